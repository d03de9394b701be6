/* A view names its columns in strings, which the compiler cannot check. */
#include "tests/unit/check.h"

#include "decode/base/text.h"
#include "store/diff/diff.h"
#include "store/table/rows.h"

static void check_names(const struct table *table, const char *list)
{
    for (char *name; list && (name = text_list_next(&list)); free(name))
        CHECK(strcmp(name, "*") == 0 || table_find(table, name) < table->count);
}

/* These have the names of sample columns, which a table may shorten. */
static void check_keys(const struct table *table, const char *list)
{
    for (char *name; list && (name = text_list_next(&list)); free(name)) {
        bool is_key = false;
        for (size_t k = 0; k < table->grouping.key_count; k++)
            is_key |= table->grouping.keys[k] == column_find(name);
        CHECK(is_key);
    }
}

static void check_view(struct query query)
{
    const struct view *view = query.view;
    struct error error;
    CHECK(view->name && view->title && view->help && view->produce && view->columns && view->screen);
    CHECK(!view->ignores_filter == !view->caption);
    CHECK((view->pane == VIEW_PANE_TIMELINE) == (view->other_lanes != NULL));
    CHECK(GROUP_KEYS_LIMIT + table_own_headings(view) + (view->has_measures ? MEASURE_COUNT : 0) <=
          TABLE_COLUMNS);
    query.extra = EVERY_COLUMN;
    struct table *table = table_create(&query, &error);
    CHECK(table);
    check_names(table, view->screen);
    check_names(table, view->report);
    check_keys(table, view->selected_by);
    table_destroy(table);
}

TEST(every_view_is_whole_and_names_only_columns_that_it_has)
{
    check_view((struct query){&groups_view, .group_by = "symbol"});
    for (size_t i = 0; view_at(i); i++) {
        check_view((struct query){.view = view_at(i)});
        if (diff_view_of(view_at(i)))
            check_view((struct query){diff_view_of(view_at(i)), .compared = view_at(i)});
    }
    check_view((struct query){&totals_diff_view, .compared = view_at(0)});
}

TEST(no_two_views_share_a_name_or_a_key)
{
    for (size_t i = 0; view_at(i); i++)
        for (size_t other = 0; other < i; other++)
            CHECK(strcmp(view_at(i)->name, view_at(other)->name) != 0 &&
                  (!view_at(i)->key || view_at(i)->key != view_at(other)->key));
}
