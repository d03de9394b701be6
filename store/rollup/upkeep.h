/* Gives a session its rollups, before its first query. They only save time, so whatever goes wrong here
 * leaves the session without, and its queries scan. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/session.h"

/* Those that the store keeps. If it is large and has none that hold, makes them and keeps them there.
 * False, with a sentence for the user, if that fails. */
bool rollups_attach(struct session *session, struct progress *progress, struct error *warning);

/* The rollups of a growing store. Zero it to begin, and release `latest` at the end. */
struct rollup_follower {
    struct rollups *latest;
    uint64_t pause_until;   /* samples */
    uint64_t first_samples; /* when they were last made from nothing */
};

/* For each session of the store in turn. */
void rollups_follow(struct rollup_follower *follower, struct session *session, struct progress *progress);
