/* Gives a session its rollups, before its first query. They only save time, so whatever goes wrong here
 * leaves the session without, and its queries scan. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/session.h"

/* Those that the store keeps. If it is large and has none that hold, makes them and keeps them there.
 * False, with a sentence for the user, if that fails. */
bool rollups_attach(struct session *session, struct progress *progress, struct error *warning);
/* For each session of a growing store in turn. *latest starts as NULL, and the caller releases the last. */
void rollups_follow(struct session *session, struct rollups **latest, struct progress *progress);
