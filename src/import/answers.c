#include "import/answers.h"

#include "decode/base/buffer.h"
#include "decode/base/search.h"
#include "decode/os/file.h"
#include "store/aggregate/sorter.h"

#include <unistd.h>

enum {
    WRITE_BYTES = 1 << 16
};

/* Where a group is in the file, in rows. */
struct answer_group {
    uint64_t number, first, count;
};

struct answers {
    size_t words;
    uint64_t tickets_in_group;
    struct sorter *unsettled; /* made for the first row */
    int fd;
    struct buffer unwritten;
    VEC(struct answer_group) groups;
};

struct answers *answers_create(size_t words, uint64_t tickets_in_group)
{
    struct answers answers = {words, tickets_in_group, .fd = -1};
    return alloc_copy(&answers, 1, sizeof answers);
}

void answers_destroy(struct answers *answers)
{
    if (!answers)
        return;
    if (answers->unsettled)
        sorter_destroy(answers->unsettled);
    if (answers->fd >= 0)
        close(answers->fd);
    buffer_free(&answers->unwritten);
    VEC_FREE(answers->groups);
    free(answers);
}

bool answers_add(struct answers *answers, const void *row, struct error *error)
{
    if (!answers->unsettled)
        answers->unsettled =
            sorter_create((struct sorter_setup){.key_words = 1, .row_words = answers->words, .lanes = 1});
    memcpy(sorter_room(answers->unsettled, 0), row, answers->words * sizeof(uint64_t));
    return sorter_add(answers->unsettled, 0, 1, error);
}

static bool write_rows(struct answers *answers, struct error *error)
{
    size_t size = answers->unwritten.count;
    answers->unwritten.count = 0;
    return file_write(answers->fd, answers->unwritten.at, size) ||
           FAIL_ERRNO(error, "cannot write a temporary file");
}

static bool keep_row(void *context, const uint64_t *row, struct error *error)
{
    struct answers *answers = context;
    struct answer_group last = answers->groups.count ? VEC_LAST(answers->groups) : (struct answer_group){0};
    uint64_t number = row[0] / answers->tickets_in_group;
    if (!last.count || last.number != number)
        VEC_PUSH(answers->groups, (struct answer_group){number, last.first + last.count, 0});
    VEC_LAST(answers->groups).count++;
    buffer_add(&answers->unwritten, row, answers->words * sizeof *row);
    return answers->unwritten.count < WRITE_BYTES || write_rows(answers, error);
}

bool answers_settle(struct answers *answers, struct error *error)
{
    if (!answers->unsettled)
        return true;
    bool ok = (answers->fd = file_scratch(NULL, error)) >= 0 &&
              sorter_drain(answers->unsettled, keep_row, answers, NULL, error) && write_rows(answers, error);
    sorter_destroy(answers->unsettled);
    answers->unsettled = NULL;
    return ok;
}

void answer_cursor_begin(struct answer_cursor *cursor, const struct answers *answers, uint64_t group)
{
    cursor->answers = answers;
    cursor->next = cursor->end = cursor->at = cursor->count = 0;
    size_t place = answers ? LOWER_BOUND(answers->groups.at, answers->groups.count, number, group) : 0;
    if (answers && place < answers->groups.count && answers->groups.at[place].number == group) {
        cursor->next = answers->groups.at[place].first;
        cursor->end = cursor->next + answers->groups.at[place].count;
    }
}

static bool refill(struct answer_cursor *cursor, struct error *error)
{
    size_t words = cursor->answers->words;
    size_t rows = MIN(cursor->end - cursor->next, LENGTH(cursor->buffer) / words);
    uint64_t offset = cursor->next * words * sizeof(uint64_t);
    cursor->next += rows;
    cursor->at = 0;
    cursor->count = rows * words;
    return file_read_at(cursor->answers->fd, cursor->buffer, cursor->count * sizeof(uint64_t), offset) ||
           FAIL_ERRNO(error, "cannot read a temporary file");
}

bool answer_cursor_take(struct answer_cursor *cursor, uint64_t limit, const uint64_t **row,
                        struct error *error)
{
    *row = NULL;
    if (cursor->at == cursor->count && cursor->next < cursor->end && !refill(cursor, error))
        return false;
    if (cursor->at < cursor->count && cursor->buffer[cursor->at] < limit) {
        *row = cursor->buffer + cursor->at;
        cursor->at += cursor->answers->words;
    }
    return true;
}
