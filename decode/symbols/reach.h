/* Which files a search may look at. A store names files, and a stranger's store could name any. */
#pragma once

#include "decode/symbols/search.h"

/* Whether the search may so much as stat the path. */
bool reach_allows(const struct symbol_search *search, const char *path);
/* Whether the object's stamp shows that this search saw a file here as it is now, down to its inode and
 * its times. It opens nothing. */
bool reach_has_seen(const struct object *object, const struct symbol_search *search);
/* For a search of limited reach, forgets all that would lead it to /proc, the cache of JIT code or a server.
 * Both are the caller's copies. `object` may be NULL. */
void reach_restrict(struct object *object, struct symbol_search *search);
