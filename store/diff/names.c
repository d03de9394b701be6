#include "store/diff/names.h"

#include "decode/base/text.h"
#include "store/frames/stack_texts.h"
#include "store/query/event_units.h"
#include "store/query/filter_names.h"
#include "store/table/row_builder.h"

#include <fnmatch.h>

enum {
    RENAMED_LIMIT = 256 /* of events: each is compared with all others */
};

/* The name that `chosen` has for one of a run's own events, if they spell it in different ways. */
static const char *rename_event(const struct heading *own, const struct heading *chosen, const char *name)
{
    const struct heading *lists[] = {own, chosen};
    const char *found = name;
    size_t alike[2] = {0};
    for (size_t list = 0; list < 2 && lists[list]->text_count <= RENAMED_LIMIT; list++) {
        for (size_t i = 0; i < lists[list]->text_count; i++) {
            if (event_units_are_alike(name, lists[list]->texts[i])) {
                alike[list]++;
                found = lists[list]->texts[i];
            }
        }
    }
    return alike[0] == 1 && alike[1] == 1 ? found : name;
}

static bool is_clone(enum column column, const char *text)
{
    bool names_code = column == COLUMN_SYMBOL || column == COLUMN_FUNCTION || column == COLUMN_ALLOC_SITE;
    return names_code && text && text[symbol_stem_length(text)];
}

/* A perf map's name has a pid, which differs from run to run. */
static bool is_perf_map(enum column column, const char *text)
{
    return (column == COLUMN_DSO || column == COLUMN_PATH) &&
           fnmatch("perf-[0-9]*.map", text_basename(text), 0) == 0;
}

/* A clone keeps its own name only if the other side has it too. */
static uint32_t add_name(struct string_pool *texts, enum column column, const char *text,
                         const struct string_pool *other_clones)
{
    if (is_perf_map(column, text))
        return string_pool_add(texts, "[jit]");
    if (!is_clone(column, text) || string_pool_find(other_clones, text) != HASH_INDEX_NONE)
        return string_pool_add(texts, column == COLUMN_FILE ? text_basename(text) : text);
    char *stem = alloc_substring(text, symbol_stem_length(text));
    uint32_t number = string_pool_add(texts, stem);
    free(stem);
    return number;
}

bool names_match(const struct runs *runs, enum column column, struct string_pool *texts, uint32_t **numbers,
                 struct progress *progress, struct error *error)
{
    for (size_t run = 0; run < runs->count; run++)
        if (!column_prepare(runs->at[run].session, column, progress, error))
            return false;
    struct string_pool clones[SIDES] = {0};
    for (const struct run *run = runs->at; run < runs->at + runs->count; run++) {
        struct heading own = column_heading(run->session, column);
        for (size_t i = 0; i < own.text_count; i++)
            if (is_clone(column, own.texts[i]))
                string_pool_add(&clones[run->side], own.texts[i]);
    }
    struct heading chosen = column_heading(runs_first(runs, AFTER)->session, column);
    for (size_t run = 0; run < runs->count; run++) {
        struct heading own = column_heading(runs->at[run].session, column);
        numbers[run] = alloc_zeroed(own.text_count, sizeof **numbers);
        for (size_t i = 0; i < own.text_count; i++)
            if (own.texts[i])
                numbers[run][i] = add_name(texts, column,
                                           column == COLUMN_EVENT ? rename_event(&own, &chosen, own.texts[i])
                                                                  : own.texts[i],
                                           &clones[!runs->at[run].side]);
    }
    string_pool_free(&clones[BEFORE]);
    string_pool_free(&clones[AFTER]);
    return true;
}

static bool match_texts(struct matched_names *names, const struct runs *runs, size_t k,
                        struct execution *execution, struct error *error)
{
    enum column column = execution->table->grouping.keys[k];
    struct string_pool texts = {0};
    if (!names_match(runs, column, &texts, names->numbers[k], execution->progress, error))
        return false;
    uint32_t *sorted = row_builder_adopt_texts(execution->table, k, &texts);
    for (size_t run = 0; run < runs->count; run++) {
        struct heading own = column_heading(runs->at[run].session, column);
        for (size_t i = 0; i < own.text_count; i++)
            if (own.texts[i])
                names->numbers[k][run][i] = sorted[names->numbers[k][run][i]];
    }
    free(sorted);
    return true;
}

/* Call paths are too long to be copied, so the column reads them from the stores. Each run's are merged into
 * those of the runs before it. */
static bool match_stacks(struct matched_names *names, const struct runs *runs, struct execution *execution,
                         struct error *error)
{
    struct table *table = execution->table;
    for (size_t run = 0; run < runs->count; run++) {
        if (!column_prepare(runs->at[run].session, COLUMN_STACK, execution->progress, error))
            return false;
        const struct stack_texts *own = column_heading(runs->at[run].session, COLUMN_STACK).stacks;
        if (table->stacks)
            VEC_PUSH(table->diff.merged_stacks, table->stacks);
        if (run)
            table->stacks = stack_texts_merge(names->stacks[run - 1], own);
        names->stacks[run] = run ? table->stacks : own;
    }
    size_t column = table_find_sample_column(table, COLUMN_STACK);
    if (column < table->count) {
        table->columns[column].heading.stacks = table->stacks;
        table->columns[column].heading.text_count = stack_texts_count(table->stacks);
    }
    return true;
}

bool names_match_keys(struct matched_names *names, const struct runs *runs, struct execution *execution,
                      struct error *error)
{
    const struct grouping *grouping = &execution->table->grouping;
    bool ok = true;
    for (size_t k = 0; ok && k < grouping->key_count; k++) {
        if (grouping->keys[k] == COLUMN_STACK)
            ok = names->stacks[0] || match_stacks(names, runs, execution, error);
        else if (column_at(grouping->keys[k])->heading.type == CELL_TEXT)
            ok = match_texts(names, runs, k, execution, error);
    }
    return ok;
}

uint64_t names_cell(const struct matched_names *names, const struct grouping *grouping, size_t k, size_t run,
                    uint64_t cell)
{
    if (grouping->keys[k] != COLUMN_STACK)
        return names->numbers[k][run] ? names->numbers[k][run][cell] : cell;
    for (size_t merged = MAX(run, 1); merged < LENGTH(names->stacks) && names->stacks[merged]; merged++)
        cell = stack_texts_merged_number(names->stacks[merged], merged == run, cell);
    return cell;
}

void names_free(struct matched_names *names)
{
    for (size_t k = 0; k < LENGTH(names->numbers); k++)
        for (size_t run = 0; run < LENGTH(names->numbers[k]); run++)
            free(names->numbers[k][run]);
}
