#include "store/excerpts/shared_memory.h"

#include "store/file/codec.h"

void shared_memory_add(struct shared_memory *memory, struct shared_place place)
{
    place.name = string_pool_text(&memory->names, string_pool_add(&memory->names, place.name));
    VEC_PUSH(memory->all, place);
}

static bool code_places(struct codec *codec, struct shared_memory *memory, size_t maps)
{
    codec_names(codec);
    CODE_COUNT(memory->all);
    VEC_EACH (place, memory->all) {
        CODE(place->map, maps - 1);
        CODE(place->page, UINT64_MAX);
        codec_name(codec, &place->name);
        CODE(place->shift, UINT64_MAX);
        codec->in.overrun |= !place->name;
    }
    return !codec->in.overrun;
}

void shared_memory_encode(struct shared_memory *memory, struct buffer *out)
{
    string_pool_add(&memory->names, "");
    code_places(&(struct codec){&memory->names, out, {0}}, memory, 0);
}

bool shared_memory_decode(struct cursor bytes, size_t maps, struct shared_memory *memory)
{
    return bytes.left && code_places(&(struct codec){&memory->names, NULL, bytes}, memory, maps);
}

void shared_memory_free(struct shared_memory *memory)
{
    VEC_FREE(memory->all);
    string_pool_free(&memory->names);
}
