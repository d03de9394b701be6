#include "store/query/dictionary.h"

#include "store/frames/stack_texts.h"

#include <pthread.h>

struct dictionary {
    const struct store *store;
    pthread_mutex_t lock;
    struct property properties[COLUMN_COUNT];
    struct string_pool texts[COLUMN_COUNT];
    uint32_t *functions; /* by location */
    bool *in_use;        /* by function */
};

struct dictionary *dictionary_create(const struct store *store)
{
    struct dictionary *dictionary = alloc_zeroed(1, sizeof *dictionary);
    *dictionary = (struct dictionary){.store = store, .lock = PTHREAD_MUTEX_INITIALIZER};
    return dictionary;
}

static void forget(struct dictionary *dictionary, enum column column)
{
    free(dictionary->properties[column].cells);
    free(dictionary->properties[column].present);
    stack_texts_destroy((struct stack_texts *)dictionary->properties[column].heading.stacks);
    string_pool_free(&dictionary->texts[column]);
}

void dictionary_destroy(struct dictionary *dictionary)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        forget(dictionary, column);
    free(dictionary->functions);
    free(dictionary->in_use);
    free(dictionary);
}

size_t dictionary_rows(const struct catalog *catalog, enum field field)
{
    switch (field) {
    case FIELD_ORIGIN: return catalog->origins.count;
    case FIELD_TASK: return catalog->tasks.count;
    case FIELD_KIND: return catalog->kinds.count;
    case FIELD_LOCATION: return catalog->locations.count;
    case FIELD_MAP: return catalog->maps.count;
    case FIELD_STACK: return catalog->frames.count;
    case FIELD_ALLOC_SITE: return catalog->alloc_sites.count;
    case FIELD_SNAPSHOT: return catalog->recorded_snapshots + 2; /* with none, and the one never taken */
    default: return 0;
    }
}

void property_allocate(struct property *property, size_t rows)
{
    property->rows = rows;
    property->cells = alloc_zeroed(rows, sizeof *property->cells);
    property->present = alloc_zeroed(rows, 1);
}

void property_sort_texts(struct property *property, struct string_pool *texts)
{
    uint32_t *sorted = string_pool_sort(texts);
    for (size_t row = 0; row < property->rows; row++)
        if (property->present[row])
            property->cells[row] = sorted[property->cells[row]];
    free(sorted);
}

static void number_functions(struct dictionary *dictionary)
{
    const struct catalog *catalog = &dictionary->store->catalog;
    dictionary->functions = alloc_resize(NULL, catalog->locations.count, sizeof *dictionary->functions);
    dictionary->in_use = alloc_zeroed(catalog->symbols.count + catalog->objects.count, 1);
    for (size_t row = 0; row < catalog->locations.count; row++) {
        const struct location *location = &catalog->locations.at[row];
        dictionary->functions[row] =
            location->symbol ? location->symbol : (uint32_t)catalog->symbols.count + location->object;
        dictionary->in_use[dictionary->functions[row]] = true;
    }
}

const char *dictionary_symbol_name(const struct dictionary *dictionary, size_t row)
{
    return store_symbol_name(dictionary->store, row);
}

static void list_numbers(const struct catalog *catalog, enum column column, struct property *property)
{
    for (size_t row = 0; row < property->rows; row++) {
        int64_t number = column_at(column)->number(catalog, row);
        property->present[row] = number != ABSENT;
        property->cells[row] = number != ABSENT ? (uint64_t)number : 0;
    }
}

static void list_texts(struct dictionary *dictionary, enum column column, struct property *property)
{
    struct string_pool *texts = &dictionary->texts[column];
    for (size_t row = 0; row < property->rows; row++) {
        if (column_at(column)->by_function && !dictionary->in_use[row])
            continue;
        const char *text = column_at(column)->text(dictionary->store, row);
        property->present[row] = text || column_at(column)->always;
        if (property->present[row])
            property->cells[row] = string_pool_add(texts, text ? text : UNKNOWN_NAME);
    }
    property_sort_texts(property, texts);
    property->heading.texts = (const char *const *)texts->texts.at;
    property->heading.text_count = (uint32_t)texts->texts.count;
}

static void list_rows(struct dictionary *dictionary, enum column column, struct property *property)
{
    const struct catalog *catalog = &dictionary->store->catalog;
    if (column_at(column)->by_function) {
        if (!dictionary->functions)
            number_functions(dictionary);
        property->through = dictionary->functions;
    }
    property_allocate(property, property->through ? catalog->symbols.count + catalog->objects.count
                                                  : dictionary_rows(catalog, column_at(column)->field));
    if (column_at(column)->text)
        list_texts(dictionary, column, property);
    else
        list_numbers(catalog, column, property);
}

const struct property *dictionary_property(struct dictionary *dictionary, enum column column)
{
    struct property *property = &dictionary->properties[column];
    pthread_mutex_lock(&dictionary->lock);
    if (!property->cells && !column_at(column)->prepare) {
        property->heading = column_at(column)->heading;
        if (column_at(column)->dictionary)
            column_at(column)->dictionary(dictionary->store, property);
        else
            list_rows(dictionary, column, property);
        property->anywhere = memchr(property->present, 1, property->rows) != NULL;
    }
    pthread_mutex_unlock(&dictionary->lock);
    return property;
}

void dictionary_adopt(struct dictionary *dictionary, enum column column, struct property property,
                      struct string_pool texts)
{
    if (!property.heading.name) {
        property.heading = column_at(column)->heading;
        property.heading.texts = (const char *const *)texts.texts.at;
        property.heading.text_count = (uint32_t)texts.texts.count;
    }
    property.anywhere = property.rows && memchr(property.present, 1, property.rows);
    pthread_mutex_lock(&dictionary->lock);
    forget(dictionary, column);
    dictionary->properties[column] = property;
    dictionary->texts[column] = texts;
    pthread_mutex_unlock(&dictionary->lock);
}
