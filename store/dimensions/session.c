/* Opening and closing a session is here, above the caches that it creates. */
#include "store/query/session.h"

#include "store/dimensions/binary_cache.h"
#include "store/query/dictionary.h"
#include "store/rollup/rollups.h"

struct session *session_open(struct store *store)
{
    if (!store)
        return NULL;
    struct session *session = alloc_zeroed(1, sizeof *session);
    *session = (struct session){.holders = 1,
                                .store = store,
                                .dictionary = dictionary_create(store),
                                .binary_cache = binary_cache_create(store),
                                .snapshots_lock = PTHREAD_MUTEX_INITIALIZER};
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        pthread_mutex_init(&session->columns[column].lock, NULL);
    return session;
}

struct session *session_hold(struct session *session)
{
    if (session)
        session->holders++;
    return session;
}

void session_close(struct session *session)
{
    if (!session || --session->holders)
        return;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (session->columns[column].state)
            column_at(column)->release(session->columns[column].state);
    rollups_release(session->rollups);
    binary_cache_destroy(session->binary_cache);
    dictionary_destroy(session->dictionary);
    store_close(session->store);
    free(session);
}
