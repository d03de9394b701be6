/* A store with all that queries work out from it and keep. Any number of threads may query it at once. */
#pragma once

#include "store/file/store.h"
#include "store/query/columns.h"

/* See column_prepare. */
struct prepared_column {
    pthread_mutex_t lock;
    bool ready;
    void *state;
};

struct session {
    atomic_size_t holders;
    struct store *store;
    struct dictionary *dictionary;
    struct binary_cache *binary_cache;
    struct rollups *rollups; /* or NULL; set before the first query */
    struct prepared_column columns[COLUMN_COUNT];
    pthread_mutex_t snapshots_lock; /* over the catalog's snapshots */
};

/* Takes over the store. Given NULL, returns NULL. */
struct session *session_open(struct store *store);
/* Each hold takes one more session_close. Both accept NULL. */
struct session *session_hold(struct session *session);
void session_close(struct session *session);
