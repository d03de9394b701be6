#include "store/table/path_notes.h"

#include "store/table/notes.h"

void notes_on_paths(struct table *table, const struct path_coverage *coverage)
{
    struct buffer text = {0};
    path_coverage_describe(coverage, &text);
    if (text.count)
        notes_say(table, "%s", buffer_string(&text));
    buffer_free(&text);
}
