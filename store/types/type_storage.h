/* Keeps the facts about types in the store, as one checksummed value in the table `data_types`. They can
 * always be worked out again, so a store that lacks them, or cannot take them, is no error. */
#pragma once

#include "decode/base/bytes.h"
#include "store/file/store.h"
#include "store/types/type_facts.h"

/* Fills zeroed facts. False, with them still zeroed, if the store has none that are sound. */
bool type_storage_load(const struct store *store, struct type_facts *facts);
/* False if it may be worth trying later, because the store is being read. It does not change the facts. */
bool type_storage_save(struct store *store, struct type_facts *facts);
/* Of the facts that the store has now; 0 if it has none. */
uint64_t type_storage_checksum(struct store *store);
/* The bytes alone. Decoding fills zeroed facts, and checks every reference in them. */
void type_storage_encode(struct type_facts *facts, const struct catalog *catalog, struct buffer *out);
bool type_storage_decode(struct cursor bytes, const struct catalog *catalog, struct type_facts *facts);
