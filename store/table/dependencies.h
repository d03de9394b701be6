/* What a result rests on besides the samples and its query: the symbol options, the names that the store has,
 * the files that were looked for, and the types. It errs on the side of too much, by listing all that the
 * session has used. */
#pragma once

#include "decode/base/bytes.h"
#include "store/query/session.h"

/* Call once the result has been worked out. False if they are too many to list, or have changed already. */
bool dependencies_write(struct session *session, struct buffer *out, struct progress *progress);
/* Reads them, and says whether all is as it was. */
bool dependencies_hold(struct session *session, struct cursor *in, struct progress *progress);
