/* The tables that say which blocks a query needs, without reading them.
 *
 * `block_index` leads from a cpu, pid, tid or trace ID to the blocks that hold its samples. It has a row for
 * each task and each origin, with a list of blocks: a row for each pair would be too many to write quickly.
 *
 * `block_summaries` has a row for each field, with its least and greatest value in each block, and one with a
 * copy of the table `blocks` that is quicker to read. A store of few blocks, or an older one, lacks them. */
#pragma once

#include "decode/model/catalog.h"
#include "decode/model/sample.h"
#include "store/file/block.h"
#include "store/file/db.h"

struct posting {
    struct buffer gaps; /* varints: each block's id plus one, less the same for the block before */
    uint64_t last;
};

struct postings {
    VEC(struct posting) by_row;
};

/* Zeroed, it is empty. */
struct index_builder {
    struct postings origins, tasks;
    struct posting ranges[FIELD_COUNT]; /* each gap is followed by a block_range */
    uint64_t blocks;
};

/* The catalog rows that one block refers to, seldom more than once each. */
struct index_entry {
    struct index_rows {
        size_t count;
        uint32_t at[BLOCK_ROWS];
    } origins, tasks;
    const struct block *block; /* borrowed */
};

void index_entry_make(struct index_entry *entry, const struct batch *batch, const struct block *block);
/* Blocks must come in the order of their ids. */
void index_note(struct index_builder *index, const struct index_entry *entry, uint64_t id);
bool index_save(const struct index_builder *index, sqlite3 *db, const struct catalog *catalog,
                struct error *error);
void index_free(struct index_builder *index);

/* Whether the index has a column of this name. */
bool index_covers(const char *column);
/* Sets marks[id] for each block in which the column, which the index covers, has a value in the range. */
bool index_mark(sqlite3 *db, const char *column, uint64_t low, uint64_t high, uint8_t *marks, size_t blocks,
                struct error *error);

/* Of the samples of a block that have a field. */
struct block_range {
    uint64_t least, greatest;
    bool is_dense; /* all have it */
};

/* Sets ranges[id] for each block that is known to have the field, and leaves the others. Not for FIELD_TIME.
 */
bool index_read_ranges(sqlite3 *db, enum field field, struct block_range *ranges, size_t blocks,
                       struct error *error);

/* The columns of the table `blocks`, in its order. A block without times has the first above the last. */
enum listed_word {
    LISTED_ID,
    LISTED_POSITION,
    LISTED_SAMPLES,
    LISTED_FIELDS,
    LISTED_START_NS,
    LISTED_END_NS,
    LISTED_UNTIMED,
    LISTED_WORDS,
};

/* Gives `take` each row of that table, in order. It returns false if the row is damaged. */
bool index_list_blocks(sqlite3 *db, bool (*take)(void *context, const uint64_t *words), void *context,
                       struct error *error);
