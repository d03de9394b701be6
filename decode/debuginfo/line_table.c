#include "decode/debuginfo/line_table.h"

#include "decode/base/search.h"

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    size_t after = UPPER_BOUND(table->rows.at, table->rows.count, address, address);
    const struct line_row *row = after ? &table->rows.at[after - 1] : NULL;
    return row && address - row->address < row->size ? row : NULL;
}

struct source_line line_table_line(const struct line_table *table, uint64_t address)
{
    const struct line_row *row = line_table_find(table, address);
    return row ? table->calls.at[row->call].call.line : (struct source_line){0};
}

void line_table_list_calls(const struct line_table *table, uint64_t address, struct source_calls *calls)
{
    const struct line_row *row = line_table_find(table, address);
    for (uint32_t at = row ? row->call : 0; at && calls->all.count < LINE_TABLE_DEPTH_LIMIT;
         at = table->calls.at[at].caller)
        VEC_PUSH(calls->all, table->calls.at[at].call);
    if (!calls->all.count)
        VEC_PUSH(calls->all, (struct source_call){0});
}
