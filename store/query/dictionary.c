#include "store/query/dictionary.h"

#include "decode/model/symbol_order.h"
#include "store/frames/stack_texts.h"

#include <pthread.h>

/* With more, a column of objects gets a row for each object. Grouping is then slower, but the column small.
 */
enum {
    MANY_SYMBOLS = 1 << 18
};

enum {
    SYMBOL_BYTES = 52,
    LOCATION_BYTES = 24,
    USUAL_BYTES = 16 << 20,
};

struct dictionary {
    const struct store *store;
    pthread_mutex_t lock;
    struct property properties[COLUMN_COUNT];
    struct string_pool texts[COLUMN_COUNT];
    uint32_t *functions; /* by location */
    bool *in_use;        /* by function */
    uint32_t *objects;   /* by location */
    VEC(const char *) symbol_texts;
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
    free(dictionary->objects);
    VEC_FREE(dictionary->symbol_texts);
    free(dictionary);
}

size_t dictionary_excess_bytes(const struct catalog *catalog)
{
    size_t bytes = catalog->symbols.count * SYMBOL_BYTES + catalog->locations.count * LOCATION_BYTES;
    return bytes - MIN(bytes, USUAL_BYTES);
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
    const struct location *locations = catalog->locations.at;
    size_t count = catalog->locations.count;
    uint32_t symbols = (uint32_t)catalog->symbols.count;
    uint32_t *functions = dictionary->functions = alloc_scattered(count * sizeof *functions);
    bool *in_use = dictionary->in_use = alloc_zeroed(symbols + catalog->objects.count, 1);
    for (size_t row = 0; row < count; row++) {
        uint32_t symbol = locations[row].symbol, unnamed = symbols + locations[row].object;
        functions[row] = symbol | (unnamed & -(uint32_t)!symbol); /* a branch would often be mispredicted */
        in_use[functions[row]] = true;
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

static void end_texts(struct property *property, struct string_pool *texts)
{
    property_sort_texts(property, texts);
    property->heading.texts = (const char *const *)texts->texts.at;
    property->heading.text_count = (uint32_t)texts->texts.count;
}

static void list_texts(struct dictionary *dictionary, enum column column, struct property *property)
{
    const struct column_definition *definition = column_at(column);
    const char *last = NULL; /* neighbours often have the very same */
    uint32_t number = 0;
    for (size_t row = 0; row < property->rows; row++) {
        if (definition->by_function && !dictionary->in_use[row])
            continue;
        const char *text = definition->text(dictionary->store, row);
        if (!text && !definition->always)
            continue;
        text = text ? text : UNKNOWN_NAME;
        number = text == last ? number : string_pool_add(&dictionary->texts[column], text);
        last = text;
        property->present[row] = true;
        property->cells[row] = number;
    }
    end_texts(property, &dictionary->texts[column]);
}

static void list_objects(struct dictionary *dictionary, enum column column, struct property *property)
{
    const struct catalog *catalog = &dictionary->store->catalog;
    bool known = dictionary->objects;
    if (!known)
        dictionary->objects = alloc_resize(NULL, catalog->locations.count, sizeof *dictionary->objects);
    property->through = dictionary->objects;
    property_allocate(property, catalog->objects.count);
    for (size_t row = 0; row < catalog->locations.count; row++) {
        property->present[catalog->locations.at[row].object] = true;
        if (!known)
            dictionary->objects[row] = catalog->locations.at[row].object;
    }
    for (size_t row = 0; row < property->rows; row++) {
        const char *text = column_at(column)->text(dictionary->store, catalog->symbols.count + row);
        if (property->present[row])
            property->cells[row] = string_pool_add(&dictionary->texts[column], text ? text : UNKNOWN_NAME);
    }
    end_texts(property, &dictionary->texts[column]);
}

struct symbol_numbering {
    struct dictionary *dictionary;
    struct property *property;
    struct buffer last;
    bool out_of_order;
};

static void number_symbol(void *context, uint32_t row, struct symbol_names names)
{
    struct symbol_numbering *numbering = context;
    struct dictionary *dictionary = numbering->dictionary;
    const char *name = symbol_names_choose(names, dictionary->store->metadata.demangle);
    if (!name || !dictionary->in_use[row])
        return;
    int step = numbering->last.count ? strcmp(name, numbering->last.at) : 1;
    numbering->out_of_order |= step < 0;
    if (step) {
        VEC_PUSH(dictionary->symbol_texts, symbol_names_keep(&dictionary->store->catalog, row, names, name));
        numbering->last.count = 0;
        buffer_add(&numbering->last, name, strlen(name) + 1);
    }
    numbering->property->present[row] = true;
    numbering->property->cells[row] = dictionary->symbol_texts.count - 1;
}

/* Gives the functions without a name UNKNOWN_NAME, in its place among the others. */
static void add_unknown_symbol(struct dictionary *dictionary, struct property *property)
{
    size_t at = 0, count = dictionary->symbol_texts.count;
    const char **texts = VEC_RESERVE(dictionary->symbol_texts, 1);
    for (size_t high = count; at < high;) {
        size_t middle = (at + high) / 2;
        if (strcmp(texts[middle], UNKNOWN_NAME) < 0)
            at = middle + 1;
        else
            high = middle;
    }
    bool is_new = at == count || strcmp(texts[at], UNKNOWN_NAME) != 0;
    if (is_new) {
        memmove(texts + at + 1, texts + at, (count - at) * sizeof *texts);
        texts[at] = UNKNOWN_NAME;
        dictionary->symbol_texts.count++;
    }
    for (size_t row = 0; row < property->rows; row++) {
        if (property->present[row])
            property->cells[row] += is_new && property->cells[row] >= at;
        else if ((property->present[row] = dictionary->in_use[row]))
            property->cells[row] = at;
    }
}

/* The texts are the catalog's own. A store has its symbols in the order of their names, unless it is old. */
static void list_symbols(struct dictionary *dictionary, struct property *property)
{
    const struct store *store = dictionary->store;
    struct symbol_numbering numbering = {.dictionary = dictionary, .property = property};
    VEC_RESERVE(dictionary->symbol_texts, property->rows);
    for (uint32_t row = 0; !numbering.out_of_order && row < store->catalog.symbols.count; row++)
        number_symbol(&numbering, row, symbol_names(&store->catalog, row));
    if (numbering.out_of_order) {
        dictionary->symbol_texts.count = numbering.last.count = 0;
        symbols_in_name_order(&store->catalog, store->metadata.demangle, number_symbol, &numbering);
    }
    buffer_free(&numbering.last);
    if (memcmp(property->present, dictionary->in_use, property->rows) != 0)
        add_unknown_symbol(dictionary, property);
    property->heading.texts = dictionary->symbol_texts.at;
    property->heading.text_count = (uint32_t)dictionary->symbol_texts.count;
    property->heading.heap = &store->catalog.symbol_names;
}

static void list_rows(struct dictionary *dictionary, enum column column, struct property *property)
{
    const struct catalog *catalog = &dictionary->store->catalog;
    if (column_at(column)->by_object && catalog->symbols.count > MANY_SYMBOLS) {
        list_objects(dictionary, column, property);
        return;
    }
    if (column_at(column)->by_function) {
        if (!dictionary->functions)
            number_functions(dictionary);
        property->through = dictionary->functions;
    }
    property_allocate(property, property->through ? catalog->symbols.count + catalog->objects.count
                                                  : dictionary_rows(catalog, column_at(column)->field));
    if (column == COLUMN_SYMBOL)
        list_symbols(dictionary, property);
    else if (column_at(column)->text)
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
