#include "store/rollup/classes.h"

#include "decode/base/hash.h"
#include "decode/base/string_pool.h"

uint32_t *classes_of_origins(const struct catalog *catalog)
{
    uint32_t *classes = alloc_zeroed(catalog->origins.count, sizeof *classes);
    uint32_t *firsts = alloc_zeroed(catalog->origins.count, sizeof *firsts);
    struct string_pool events = {0};
    for (uint32_t row = 0; row < catalog->origins.count; row++) {
        const char *event = catalog->origins.at[row].event;
        size_t known = events.texts.count, number = event ? string_pool_add(&events, event) : 0;
        if (known < events.texts.count)
            firsts[number] = row;
        classes[row] = event ? firsts[number] : row;
    }
    string_pool_free(&events);
    free(firsts);
    return classes;
}

static inline uint32_t function_of(const struct catalog *catalog, size_t row)
{
    const struct location *location = &catalog->locations.at[row];
    return location->symbol ? location->symbol : (uint32_t)catalog->symbols.count + location->object;
}

uint32_t *classes_of_locations(const struct catalog *catalog)
{
    uint32_t *classes = alloc_scattered(catalog->locations.count * sizeof *classes);
    uint32_t *firsts = alloc_resize(NULL, catalog->symbols.count + catalog->objects.count, sizeof *firsts);
    for (size_t row = catalog->locations.count; row--;)
        firsts[classes[row] = function_of(catalog, row)] = (uint32_t)row;
    for (size_t row = 0; row < catalog->locations.count; row++)
        classes[row] = firsts[classes[row]];
    free(firsts);
    return classes;
}

void classes_keep_first_locations(const struct catalog *catalog, uint8_t *flags)
{
    bool *seen = alloc_zeroed(catalog->symbols.count + catalog->objects.count, sizeof *seen);
    const uint8_t *end = flags + catalog->locations.count;
    for (uint8_t *flag = flags; (flag = memchr(flag, 1, (size_t)(end - flag))); flag++) {
        uint32_t function = function_of(catalog, (size_t)(flag - flags));
        *flag = !seen[function];
        seen[function] = true;
    }
    free(seen);
}

uint32_t *classes_of_tasks(const struct catalog *catalog, const struct rollups *rollups,
                           enum rollup_shape shape)
{
    uint32_t *classes = alloc_zeroed(catalog->tasks.count, sizeof *classes);
    for (uint32_t row = 0; shape == ROLLUP_BY_TASK && row < catalog->tasks.count; row++)
        classes[row] = row;
    for (uint32_t i = 0; shape == ROLLUP_BY_FUNCTION_AND_PROCESS && i < rollups->pids.count; i++)
        for (size_t row = 0; row < catalog->tasks.count; row++)
            if ((uint64_t)catalog->tasks.at[row].pid == rollups->pids.at[i])
                classes[row] = i + 1;
    return classes;
}

uint64_t classes_hash(const struct catalog *catalog, size_t locations)
{
    return hash_bytes(catalog->locations.at,
                      MIN(locations, catalog->locations.count) * sizeof(struct location));
}
