#include "store/table/notes.h"

#include "decode/base/text.h"

enum {
    NOTE_BYTES = 600
};

void notes_say(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = text_format_escaped(format, arguments);
    va_end(arguments);
    if (table->note.count < NOTE_BYTES && !strstr(buffer_string(&table->note), sentence))
        buffer_join(&table->note, " ", sentence);
    free(sentence);
}

static bool has_data_maps(const struct catalog *catalog)
{
    VEC_EACH (map, catalog->maps)
        if (map->length && map->pid != ABSENT && !map->executable)
            return true;
    return false;
}

static void note_short_stacks(struct table *table)
{
    static const char *const items[] = {"one_frame_stacks", "short_stacks", "cut_stack_copies",
                                        "cut_call_chains"};
    for (size_t i = 0; i < LENGTH(items); i++) {
        VEC_EACH (fact, table->session->store->catalog.facts) {
            if (!text_same(fact->item, items[i]) || !fact->detail)
                continue;
            struct buffer count = {0};
            buffer_thousands(&count, (uint64_t)fact->count);
            notes_say(table, "%s sample%s%s: %s", buffer_string(&count), text_plural((uint64_t)fact->count),
                      table->filtered ? " of the whole capture" : "", fact->detail);
            buffer_free(&count);
        }
    }
}

/* The views of paths say what share of their samples it is. */
static void note_estimated_stacks(struct table *table)
{
    bool shows_paths = table->view->names_any_frame || table->view->lists_samples;
    bool by_path = (table->compared || table->view->keys_from_query) &&
                   table_find_sample_column(table, COLUMN_STACK) < table->count;
    if (!by_path && (shows_paths || !filter_find(&table->filter, COLUMN_UNDER)))
        return;
    VEC_EACH (fact, table->session->store->catalog.facts)
        if (text_same(fact->item, "estimated_stacks") && fact->count)
            notes_say(table, "The callers of SPE samples are estimates.");
}

void notes_add(struct table *table)
{
    struct session *session = table->session;
    if (table->view->add_notes)
        table->view->add_notes(table);
    note_estimated_stacks(table);
    if (table->view->names_any_frame ||
        (table->sort < table->count && table->sort == table_find(table, "inclusive_percent")))
        note_short_stacks(table);
    if (table->view->lists_samples || !table->grouping.key_count)
        return;
    if (table_find_sample_column(table, COLUMN_STACK) < table->count)
        note_short_stacks(table);
    if (table->grouping.keys[0] == COLUMN_OBJECT && store_has(session->store, FIELD_VADDR) &&
        !has_data_maps(&session->store->catalog))
        notes_say(table, "Only globals have names: the capture has no maps of data (perf record -d).");
    if (table_lacks(table, COLUMN_MEM_NODE) && !column_is_lacking(session, COLUMN_SOURCE))
        notes_say(table, "No %s: local and remote go by data source.",
                  session->store->catalog.memory_ranges.count
                      ? "physical addresses (record as root with -a; perf also needs pa_enable=1)"
                      : "memory topology");
}
