#include "store_maker.h"

#include "check.h"
#include "decode/os/file.h"

#include <unistd.h>

struct store_maker store_maker_begin(void)
{
    struct error error;
    struct store_maker maker = {.batch = alloc_zeroed(1, sizeof *maker.batch)};
    close(file_scratch(&maker.path, &error));
    maker.writer = writer_open(maker.path, NULL, &error);
    CHECK(maker.writer);
    return maker;
}

void store_maker_flush_at(struct store_maker *maker, size_t rows)
{
    if (maker->batch->count < rows)
        return;
    CHECK(writer_add(maker->writer, maker->batch, maker->blocks++, &maker->scratch, &(struct error){""}));
    maker->batch->count = 0;
}

char *store_maker_commit(struct store_maker *maker, struct catalog *catalog, const char *id)
{
    CHECK(writer_commit(maker->writer, catalog, &(struct metadata){.id = (char *)id}, &(struct error){""}));
    writer_close(maker->writer);
    catalog_free(catalog);
    buffer_free(&maker->scratch);
    free(maker->batch);
    return maker->path;
}

struct session *store_maker_open(struct store_maker *maker, struct catalog *catalog, size_t jobs)
{
    char *path = store_maker_commit(maker, catalog, "test");
    struct session *session = session_open(store_open(path, jobs, &(struct error){""}));
    CHECK(session);
    unlink(path);
    free(path);
    return session;
}
