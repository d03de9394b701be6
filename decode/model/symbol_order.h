/* The catalog's symbols in the order of their names, which need not fit in memory. */
#pragma once

#include "decode/model/symbol_names.h"

/* Visits the rows that have a name, in the order of their chosen names. `names` last only for the call. */
typedef void symbol_visitor(void *context, uint32_t row, struct symbol_names names);
void symbols_in_name_order(const struct catalog *catalog, bool demangle, symbol_visitor *visit,
                           void *context);
/* Renumbers the symbols in the order of their names, which spares each query a sort. */
void symbols_sort(struct catalog *catalog);
