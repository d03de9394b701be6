#include "check.h"

#include "decode/elf/functions.h"
#include "decode/model/symbol_names.h"
#include "decode/os/file.h"
#include "decode/symbols/lookup.h"
#include "decode/symbols/resolve.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *name_at(const struct catalog *catalog, size_t location)
{
    const char *name = symbol_names(catalog, catalog->locations.at[location].symbol).name;
    return name ? name : "";
}

static void resolve_after_writing(struct resolver *resolver, struct catalog *catalog, int fd,
                                  const char *line)
{
    struct error error;
    CHECK(file_write(fd, line, strlen(line)));
    CHECK(resolver_run(resolver, catalog, NULL, &error));
}

TEST(symbols_follow_a_perf_map_that_lags_behind_a_recording)
{
    struct catalog catalog;
    struct resolver resolver = {.keeps_files = true};
    char folder[] = "/tmp/spescope-test-XXXXXX";
    CHECK(mkdtemp(folder));
    resolver.search.symfs = folder;
    char *path = alloc_format("%s/perf-5.map", folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    CHECK(fd >= 0);
    catalog_init(&catalog);
    VEC_PUSH(catalog.objects, (struct object){.path = path, .kind = OBJECT_JIT});
    VEC_PUSH(catalog.locations, (struct location){0x2000, 1, 0});
    VEC_PUSH(catalog.locations, (struct location){0x1000, 1, 0});
    resolve_after_writing(&resolver, &catalog, fd, "");
    resolve_after_writing(&resolver, &catalog, fd, "2000 10 early\n");
    CHECK_TEXT(name_at(&catalog, 1), "early");
    CHECK_TEXT(name_at(&catalog, 2), "");

    VEC_PUSH(catalog.locations, (struct location){0x2004, 1, 0});
    resolve_after_writing(&resolver, &catalog, fd, "1000 10 late\n");
    CHECK_TEXT(name_at(&catalog, 2), "late");
    CHECK_EQUAL(catalog.locations.at[3].symbol, catalog.locations.at[1].symbol);
    close(fd);
    unlink(path);
    rmdir(folder);
    resolver_free(&resolver);
    catalog_free(&catalog);
}

/* Of those that cover the address: the one that starts last, or NULL. *several says that their names differ.
 */
static const struct function *covering(const struct functions *functions, uint64_t address, bool *several)
{
    const struct function *found = NULL;
    *several = false;
    VEC_EACH (function, functions->all) {
        if (address - function->address >= function->size)
            continue;
        *several |= found && strcmp(found->name, function->name) != 0;
        found = function;
    }
    return found;
}

TEST(symbols_are_found_among_overlapping_functions)
{
    static const char *const names[] = {"a", "b", "c"};
    uint64_t state = 17;
    for (int round = 0; round < 400; round++) {
        struct functions functions = {0};
        bool ranked = round % 2, several;
        for (uint64_t left = random_below(&state, 60); left; left--)
            VEC_PUSH(functions.all, (struct function){random_below(&state, 300), 1 + random_below(&state, 24),
                                                      names[random_below(&state, LENGTH(names))],
                                                      functions_rank("a", true, false, true), false});
        (ranked ? functions_settle : functions_settle_unranked)(&functions);
        for (size_t i = 1; i < functions.all.count; i++)
            CHECK(functions.all.at[i - 1].address <= functions.all.at[i].address);
        for (uint64_t address = 0; address < 330; address++) {
            const struct function *expected = covering(&functions, address, &several);
            size_t found = functions_find(&functions, address);
            CHECK_TEXT(found == SIZE_MAX ? "" : functions_at(&functions, found)->name,
                       expected && (ranked || !several) ? expected->name : "");
        }
        functions_free(&functions);
    }
}

/* Kept results, types and names all hold for as long as the stamps do. */
TEST(a_file_has_another_stamp_while_it_cannot_be_opened)
{
    char *path;
    struct rlimit usual;
    int fd = file_scratch(&path, &(struct error){""});
    CHECK(fd >= 0 && getrlimit(RLIMIT_NOFILE, &usual) == 0);
    uint64_t before = lookup_file_stamp(path);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}) == 0);
    uint64_t meanwhile = lookup_file_stamp(path);
    CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    CHECK(meanwhile && meanwhile != before);
    CHECK_EQUAL(lookup_file_stamp(path), before);
    close(fd);
    unlink(path);
    free(path);
}
