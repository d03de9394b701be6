#include "store/export/document.h"

#include "store/table/summary.h"

enum {
    FLUSH_BYTES = 256 * 1024
};

bool document_check_query(const struct export_format *format, const struct query *query, bool has_view,
                          bool has_limit, struct error *error)
{
    const char *option = query->group_by                    ? "--group-by"
                         : has_view                         ? "--view"
                         : query->columns                   ? "--columns"
                         : query->sort                      ? "--sort"
                         : has_limit && !format->for_people ? "--limit"
                                                            : NULL;
    return !format->write || !option ||
           FAIL(error,
                "the %s format is not made of one view's rows, so it takes no %s; a filter chooses its "
                "samples",
                format->name, option);
}

static bool write_text(struct document *document, struct error *error)
{
    size_t size = document->text.count;
    document->text.count = 0;
    return output_write(document->output, document->text.at, size, error);
}

bool document_flush(struct document *document, struct error *error)
{
    return document->text.count < FLUSH_BYTES || write_text(document, error);
}

bool document_write(const struct export_format *format, struct table *table, uint64_t limit,
                    struct output *output, struct progress *progress, struct error *error)
{
    struct document document = {.session = table->session,
                                .filter = &table->filter,
                                .typed = &table->as_typed[AFTER],
                                .table = table,
                                .limit = limit,
                                .output = output,
                                .progress = progress};
    /* Reading a diff resolves its filters. */
    bool ok = (table->compared || table_resolve_filter(table, progress, error)) &&
              format->write(&document, error) && write_text(&document, error);
    buffer_free(&document.text);
    return ok;
}

bool document_fail_empty(const struct document *document, struct error *error)
{
    struct buffer *note = &document->table->note;
    const char *why = summary_why_none(document->session, document->filter);
    return FAIL(error, "nothing to export. %s%s%s", why ? why : "No sample matches the filter.",
                note->count ? " " : "", buffer_string(note));
}
