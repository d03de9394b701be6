/* Runs of rows in a temporary file, for results that do not fit in memory. Each row is written as
 * its differences from the one before. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/base/error.h"

#include <pthread.h>

enum {
    SPILL_ROW_WORDS = 128
};

/* Start with SPILL_FILE_INITIALIZER. */
struct spill_file {
    pthread_mutex_t lock;
    int fd; /* -1 until something is written */
    uint64_t size;
};

#define SPILL_FILE_INITIALIZER ((struct spill_file){PTHREAD_MUTEX_INITIALIZER, .fd = -1})

/* Any thread may. Sets *offset to where the bytes went. */
bool spill_file_append(struct spill_file *file, const void *bytes, size_t size, uint64_t *offset,
                       struct error *error);
bool spill_file_read(const struct spill_file *file, void *bytes, size_t size, uint64_t offset,
                     struct error *error);
void spill_file_close(struct spill_file *file);

struct spill_run {
    uint64_t offset, size, rows;
};

struct spill {
    size_t row_words;
    struct spill_file file;
    pthread_mutex_t lock; /* over the runs */
    VEC(struct spill_run) runs;
};

/* Zero it to begin, and free `bytes` after the last run. */
struct spill_writer {
    struct buffer bytes;
    struct spill_run run; /* so far; its size is of what has been flushed */
    uint64_t last[SPILL_ROW_WORDS];
};

struct spill_reader {
    const struct spill *spill;
    struct spill_run left; /* what is still in the file, and all rows not yet returned */
    uint8_t *bytes;
    size_t capacity, size, at;
    uint64_t row[SPILL_ROW_WORDS];
};

void spill_init(struct spill *spill, size_t row_words);
void spill_free(struct spill *spill);
void spill_put(const struct spill *spill, struct spill_writer *writer, const uint64_t *row);
/* Writes out what there is of a long run. No other may be written until that is finished. */
bool spill_flush(struct spill *spill, struct spill_writer *writer, struct error *error);
/* Adds the run to the file and readies the writer for the next. Any thread may. */
bool spill_finish_run(struct spill *spill, struct spill_writer *writer, struct error *error);
/* Forgets the first few runs, and gives their disk space back where the file system can. */
void spill_drop_runs(struct spill *spill, size_t count);

/* The caller frees reader->bytes. */
void spill_read_run(const struct spill *spill, size_t run, size_t buffer_bytes, struct spill_reader *reader);
/* Moves reader->row on. Call only while reader->left.rows is not 0. */
bool spill_next(struct spill_reader *reader, struct error *error);
