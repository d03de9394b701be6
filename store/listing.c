#include "store/listing.h"

void listing_number(struct listing *listing, uint64_t number, bool present)
{
    VEC_PUSH(listing->cells, (struct listed){present, present ? number : 0, NULL});
}

void listing_text(struct listing *listing, const char *text)
{
    VEC_PUSH(listing->cells, (struct listed){text != NULL, 0, alloc_optional(text)});
}

/* Gives the column its texts, and each of its cells the number of one. */
static void number_texts(struct listing *listing, struct table *table, size_t column)
{
    struct names *texts = &table->texts[column];
    for (size_t at = table->columns[column].id; at < listing->cells.count; at += listing->width)
        if (listing->cells.at[at].text)
            listing->cells.at[at].number = names_add(texts, listing->cells.at[at].text);
    uint32_t *sorted = names_sort(texts);
    for (size_t at = table->columns[column].id; at < listing->cells.count; at += listing->width)
        if (listing->cells.at[at].text)
            listing->cells.at[at].number = sorted[listing->cells.at[at].number];
    free(sorted);
    table->columns[column].heading.texts = (const char *const *)texts->texts.at;
    table->columns[column].heading.text_count = texts->texts.count;
}

static bool offer_row(struct production *production, const struct listed *cells, size_t place,
                      struct error *error)
{
    const struct table *table = production->table;
    uint64_t *row = memset(sorter_room(production->sorter, 0), 0, 8 * table->row_words);
    row[ORDER_WORDS] = place;
    for (size_t column = 0; column < table->count; column++) {
        row[table->key_words] |= (uint64_t)cells[table->columns[column].id].present << column;
        row[table->key_words + 1 + column] = cells[table->columns[column].id].number;
    }
    return rows_offer(production, row, error);
}

bool listing_finish(struct listing *listing, bool ok, struct production *production, struct error *error)
{
    for (size_t column = 0; column < production->table->count; column++)
        number_texts(listing, production->table, column);
    for (size_t at = 0; ok && at < listing->cells.count; at += listing->width)
        ok = offer_row(production, listing->cells.at + at, at, error);
    production->totals->samples = production->table->store->samples;
    VEC_EACH (cell, listing->cells)
        free(cell->text);
    VEC_FREE(listing->cells);
    return ok;
}
