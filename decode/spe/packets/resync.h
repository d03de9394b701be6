/* Finding where records start after damage. The stream has no start marks, and payload read as headers can
 * look like anything, so the tail of a record can parse as a whole one. These tell the two apart by what
 * the damaged record already had, and by the shapes of the records that follow. */
#pragma once

#include "decode/spe/packets/parse.h"

/* Whether the record that parses at `start`, right after damage, is one of its own. */
bool spe_is_own_record(struct spe_reader *reader, size_t start);
/* The same for the first record of a buffer, which is trusted unless something speaks against it. */
bool spe_is_first_record(struct spe_reader *reader, size_t start);
/* Where to go on after a bad or repeated packet at `at`. Notes the damaged record's fields in the reader. */
size_t spe_resynchronize(struct spe_reader *reader, size_t at, struct spe_record *damaged);
/* How many records there were, at least, in a damaged stretch. */
uint64_t spe_records_in(const struct spe_reader *reader, size_t start, size_t end);
