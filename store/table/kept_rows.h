/* The rows of a costly view, kept in the store. They are kept unsorted and with all their columns, so that
 * they serve any order, window and format. Keys and cells are the same whether rows were kept or made, but
 * the texts that no row has may then read as empty, and no sample column is prepared. */
#pragma once

#include "store/table/rows.h"

bool kept_rows_apply(const struct table *table);
/* In place of the view's `produce`, which it calls if need be. It also readies the table's sample columns. */
bool kept_rows_produce(struct execution *execution, struct error *error);
