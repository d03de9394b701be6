/* Included ahead of each file of the extension that calls SQLite, so that the calls go to the copy that
 * loaded it. */
#pragma once

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3
