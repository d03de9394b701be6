/* Which files an export may replace. */
#pragma once

#include "store/query/session.h"

/* Passes text, an export that begins with its format's magic, and an SQLite export that nobody has changed.
 * Refuses captures, stores, programs, other databases and all other binary files. */
bool export_check_path(const struct session *session, const char *capture, const char *path,
                       struct error *error);
