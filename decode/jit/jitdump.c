#include "decode/jit/jitdump.h"

#include "decode/os/file.h"

enum {
    LONGEST_NAME = 64 << 10
};

/* Keeps the span on the address's side of a place where other loads begin to hold. */
static void cut_at(struct jitdump_cover *cover, uint64_t edge)
{
    if (edge <= cover->address)
        cover->start = MAX(cover->start, edge);
    else
        cover->last = MIN(cover->last, edge - 1);
}

struct jitdump_cover jitdump_cover(const struct jitdump *dump, uint64_t address)
{
    struct jitdump_cover cover = {dump, address, .last = UINT64_MAX};
    for (size_t high = dump->loads.count; cover.end < high;) {
        size_t middle = cover.end + (high - cover.end) / 2;
        if (dump->loads.at[dump->by_address[middle]].address <= address)
            cover.end = middle + 1;
        else
            high = middle;
    }
    cover.next = cover.end ? dump->reach[cover.end - 1] : 0;
    if (cover.end < dump->loads.count)
        cut_at(&cover, dump->loads.at[dump->by_address[cover.end]].address);
    if (dump->excess.count) {
        cut_at(&cover, dump->excess.start);
        cut_at(&cover, dump->excess.end);
        cover.in_excess = dump->excess.start <= address && address < dump->excess.end;
    }
    return cover;
}

const struct jit_load *jitdump_cover_next(struct jitdump_cover *cover)
{
    while (cover->next < cover->end) {
        const struct jit_load *load = &cover->dump->loads.at[cover->dump->by_address[cover->next++]];
        cut_at(cover, load->address);
        cut_at(cover, load->address + load->size);
        if (cover->address - load->address < load->size)
            return load;
    }
    return NULL;
}

uint32_t jitdump_record_size(const struct jitdump *dump, uint64_t offset)
{
    uint8_t size[4];
    return file_read_at(dump->fd, size, sizeof size, offset + 4) ? jitdump_u32(&dump->header, size) : 0;
}

/* The name follows the function in one block. It is empty if it cannot be read. */
static struct function *read_function(const struct jitdump *dump, const struct jit_load *load)
{
    uint64_t size = load->record ? jitdump_record_size(dump, load->record) : 0;
    size_t room = MIN(size - MIN(size, (uint64_t)JITDUMP_LOAD_BYTES + load->size), LONGEST_NAME);
    struct function *function = alloc_zeroed(1, sizeof *function + room + 1);
    char *name = (char *)(function + 1);
    if (!file_read_at(dump->fd, name, room, (uint64_t)load->record + JITDUMP_LOAD_BYTES))
        *name = '\0';
    *function = (struct function){load->address, load->size, name, .verbatim = true};
    return function;
}

const struct function *jitdump_function(struct jitdump *dump, size_t load)
{
    pthread_mutex_lock(&dump->lock);
    uint32_t number = hash_index_add(&dump->named, &(uint64_t){load});
    if (number == dump->functions.count)
        VEC_PUSH(dump->functions, read_function(dump, &dump->loads.at[load]));
    const struct function *function = dump->functions.at[number];
    pthread_mutex_unlock(&dump->lock);
    return function;
}

/* The name is not kept, since most such loads never name anything. */
static bool is_named(const struct jitdump *dump, const struct jit_load *load, const char *name)
{
    struct function *function = read_function(dump, load);
    bool same = strcmp(function->name, name) == 0;
    free(function);
    return same;
}

static const struct jit_load *next_of_version(struct jitdump_cover *cover, uint32_t version)
{
    const struct jit_load *load;
    while ((load = jitdump_cover_next(cover)) && version != JITDUMP_ANY_TIME && load->version != version)
        continue;
    return load;
}

size_t jitdump_find(struct jitdump *dump, uint32_t version, uint64_t address)
{
    struct jitdump_cover cover = jitdump_cover(dump, address);
    const struct jit_load *found = next_of_version(&cover, version);
    if (!found || (version == JITDUMP_ANY_TIME && cover.in_excess))
        return SIZE_MAX;
    size_t place = (size_t)(found - dump->loads.at);
    const char *name = jitdump_function(dump, place)->name;
    for (const struct jit_load *other; version == JITDUMP_ANY_TIME && (other = jitdump_cover_next(&cover));)
        if (!is_named(dump, other, name))
            return SIZE_MAX;
    return *name ? place : SIZE_MAX;
}

const struct jit_load *jitdump_code_at(const struct jitdump *dump, uint32_t version, uint64_t address,
                                       uint64_t *last)
{
    struct jitdump_cover cover = jitdump_cover(dump, address);
    const struct jit_load *load = next_of_version(&cover, version);
    if (!load || !load->record ||
        (version == JITDUMP_ANY_TIME && (cover.in_excess || jitdump_cover_next(&cover))))
        return NULL;
    *last = version == JITDUMP_ANY_TIME ? cover.last : load->address + load->size - 1;
    return load;
}

bool jitdump_read(const struct jitdump *dump, const struct jit_load *load, uint64_t address, void *into,
                  size_t size)
{
    uint64_t record_size = jitdump_record_size(dump, load->record);
    return record_size > load->size &&
           file_read_at(dump->fd, into, size,
                        load->record + record_size - load->size + (address - load->address));
}
