/* A rollup: the samples of some blocks, added up by key. Its rows lie in pages, in a temporary file or in the
 * store. Once written it never changes. */
#pragma once

#include "store/file/store.h"
#include "store/rollup/row.h"

/* What a key has beside the event and the kind. */
enum rollup_shape {
    ROLLUP_BY_TASK,
    ROLLUP_BY_FUNCTION,
    ROLLUP_BY_FUNCTION_AND_PROCESS,
    ROLLUP_SHAPES,
};

enum {
    ROLLUP_IN_STORE = -1
};

struct rollup_page {
    uint64_t first_key, last_key;
    uint64_t place; /* an offset in the temporary file, or a row of the store's table */
    uint32_t size, checksum;
};

struct rollup {
    enum rollup_shape shape;
    uint32_t first_slab, end_slab; /* see rollups.h */
    int fd;                        /* borrowed; or ROLLUP_IN_STORE */
    uint64_t bytes;
    VEC(struct rollup_page) pages;
};

struct rollup_list {
    VEC(struct rollup) all;
};

/* A temporary file that any thread may add pages to. */
struct page_file {
    int fd;
    _Atomic uint64_t size;
};

/* Set `file`, and zero the rest. */
struct rollup_writer {
    struct page_file *file;
    struct rollup rollup;
    struct rollup_page page;
    struct buffer bytes;
};

bool page_file_open(struct page_file *file, struct error *error);
/* Its rollups can no longer be read. */
void page_file_empty(struct page_file *file);
void page_file_close(struct page_file *file);

/* Rows come in the order of their keys. */
bool rollup_writer_add(struct rollup_writer *writer, const struct rollup_row *row, struct error *error);
/* Call even if `ok` is false. The caller then owns writer->rollup. */
bool rollup_writer_finish(struct rollup_writer *writer, bool ok, struct error *error);

/* Replaces `bytes` with the page's rows, which ROLLUP_SLACK follows. `job` is below store->jobs. */
bool rollup_read_page(struct store *store, size_t job, const struct rollup *rollup, size_t page,
                      struct buffer *bytes, struct error *error);
/* Leaves it empty and usable. */
void rollup_list_free(struct rollup_list *list);
