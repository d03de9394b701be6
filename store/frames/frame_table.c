#include "store/frames/frame_table.h"

#include "decode/model/symbol_names.h"

static const struct location *location_of(const struct catalog *catalog, size_t frame)
{
    return &catalog->locations.at[frame_list_location(&catalog->frames, frame)];
}

bool frame_table_repeats_caller(const struct catalog *catalog, size_t frame)
{
    size_t caller = frame_list_caller(&catalog->frames, frame);
    const struct location *own = location_of(catalog, frame);
    return caller && !own->symbol && !location_of(catalog, caller)->symbol &&
           own->object == location_of(catalog, caller)->object;
}

void frame_table_add_location(const struct frame_table *table, uint32_t location, struct path_frames *frames)
{
    const struct location_frames *own = &table->locations[location];
    for (uint32_t call = own->inlined; call; call = table->calls.at[call].caller)
        VEC_PUSH(frames->all, (struct path_frame){table->calls.at[call].function, location, call});
    VEC_PUSH(frames->all, (struct path_frame){own->function, location, 0});
}

void frame_table_expand(const struct frame_table *table, size_t path, struct path_frames *frames)
{
    const struct catalog *catalog = table->catalog;
    frames->all.count = 0;
    if (path >= catalog->frames.paths) {
        frame_table_add_location(table, (uint32_t)(path - catalog->frames.paths), frames);
        return;
    }
    for (size_t frame = frame_list_end_of_path(&catalog->frames, path); frame;
         frame = frame_list_caller(&catalog->frames, frame)) {
        uint32_t location = frame_list_location(&catalog->frames, frame),
                 function = table->locations[location].function;
        if (!frames->all.count || VEC_LAST(frames->all).function != function ||
            table->functions.at[function].is_named)
            frame_table_add_location(table, location, frames);
    }
}

static const char *text_of(const struct frame_table *table, uint32_t number)
{
    return number ? string_pool_text(&table->texts, number - 1) : NULL;
}

/* A frame is at the line from which it called the next one inwards. */
struct frame_details frame_table_describe(const struct frame_table *table, struct path_frame frame)
{
    const struct location *location = &table->catalog->locations.at[frame.location];
    const struct location_frames *own = &table->locations[frame.location];
    const struct path_function *function = &table->functions.at[frame.function];
    uint32_t file = own->file, line = own->line;
    for (uint32_t call = own->inlined; call && call != frame.inlined; call = table->calls.at[call].caller)
        file = table->calls.at[call].file, line = table->calls.at[call].line;
    return (struct frame_details){
        .name = function->is_named ? function->name : NULL,
        .linkage_name = frame.inlined ? text_of(table, table->calls.at[frame.inlined].linkage_name)
                                      : symbol_names(table->catalog, location->symbol).linkage_name,
        .object = &table->catalog->objects.at[location->object],
        .offset = location->offset,
        .file = text_of(table, file),
        .line = line,
        .is_inlined = frame.inlined != 0};
}

void frame_table_free(struct frame_table *table)
{
    free(table->locations);
    VEC_FREE(table->calls);
    VEC_FREE(table->functions);
    string_pool_free(&table->names);
    string_pool_free(&table->texts);
}
