#include "store/file/seal.h"

#include "decode/base/shell.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "decode/symbols/reach.h"
#include "store/file/db.h"
#include "store/file/pack.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_BYTES = 64, /* a block of SHA-1 */
    DIGEST_BYTES = SEAL_SIGNATURE_BYTES,
    STAMPS_TRIED = 64, /* a stranger could make each a guess at the inode of a well-known file */
};

/* libiberty's. Not every distribution installs its header. */
void *sha1_buffer(const char *bytes, size_t size, void *digest);

/* NULL if the user has no home folder. */
static char *key_path(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && state[0] == '/')
        return alloc_format("%s/spescope/store-key", state);
    return home && *home ? alloc_format("%s/.local/state/spescope/store-key", home) : NULL;
}

static bool read_key(const char *path, uint8_t key[KEY_BYTES])
{
    int fd = file_open_regular(path);
    bool ok = fd >= 0 && file_read_at(fd, key, KEY_BYTES, 0);
    if (fd >= 0)
        close(fd);
    return ok;
}

/* Of two programs that do this at once, the first to link its file decides. */
static void create_key(const char *path)
{
    uint8_t key[KEY_BYTES];
    char *temporary = alloc_format("%s.XXXXXX", path);
    int fd = file_make_parents(path) ? mkstemp(temporary) : -1;
    if (fd >= 0) {
        if (getrandom(key, sizeof key, 0) == sizeof key && file_write(fd, key, sizeof key) && fsync(fd) == 0)
            (void)!link(temporary, path);
        close(fd);
        unlink(temporary);
    }
    free(temporary);
}

static bool find_key(bool create, uint8_t key[KEY_BYTES])
{
    char *path = key_path();
    bool found = path && read_key(path, key);
    if (path && !found && create) {
        create_key(path);
        found = read_key(path, key);
    }
    free(path);
    return found;
}

/* False for a file of another user's, who could have looked at it and at any other. */
static bool stat_own(sqlite3 *db, struct statx *status)
{
    return statx(AT_FDCWD, sqlite3_db_filename(db, "main"), 0, STATX_UID | STATX_INO | STATX_BTIME, status) ==
               0 &&
           (status->stx_uid == geteuid() || status->stx_uid == 0);
}

/* Not the device, which each container may number differently. */
static bool find_file_key(sqlite3 *db, uint8_t key[KEY_BYTES])
{
    struct statx status;
    if (!stat_own(db, &status) || !(status.stx_mask & STATX_BTIME) || !status.stx_btime.tv_sec)
        return false;
    const uint64_t words[KEY_BYTES / sizeof(uint64_t)] = {status.stx_ino, (uint64_t)status.stx_btime.tv_sec,
                                                          status.stx_btime.tv_nsec};
    memcpy(key, words, KEY_BYTES);
    return true;
}

static void add_texts(struct buffer *message, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_varint(message, texts[i] ? strlen(texts[i]) + 1 : 0);
        buffer_text(message, texts[i] ? texts[i] : "");
    }
}

/* Replaces the message with its digest. */
static void condense(struct buffer *message)
{
    uint32_t digest[DIGEST_BYTES / sizeof(uint32_t)];
    sha1_buffer(message->at, message->count, digest);
    message->count = 0;
    buffer_add(message, digest, sizeof digest);
}

/* Of all that a search makes paths from. It is a hash chain, since 100,000 objects have many megabytes of
 * names. */
static void digest_names(struct buffer *message, const struct catalog *catalog, const struct metadata *about)
{
    const char *texts[] = {about->symfs,   about->vmlinux,   about->kallsyms, about->kcore_dir,   about->host,
                           about->release, about->kernel_id, about->boot_id,  about->recording_id};
    buffer_varint(message, about->reach);
    add_texts(message, texts, LENGTH(texts));
    condense(message);
    VEC_EACH (object, catalog->objects) {
        const char *own[] = {object->path,     object->build_id,   object->identity, object->note,
                             object->searched, object->unanswered, object->processes};
        add_texts(message, own, LENGTH(own));
        buffer_varint(message, (uint64_t)object->kind);
        buffer_varint(message, object->mapped_by);
        condense(message);
    }
}

static void hash_under_key(struct buffer *digest, const uint8_t key[KEY_BYTES], uint8_t pad)
{
    struct buffer message = {0};
    for (size_t i = 0; i < KEY_BYTES; i++)
        buffer_char(&message, (char)(key[i] ^ pad));
    buffer_add(&message, digest->at, digest->count);
    condense(&message);
    buffer_free(digest);
    *digest = message;
}

/* Replaces the message with its HMAC, as in RFC 2104. */
static void authenticate(struct buffer *message, const uint8_t key[KEY_BYTES])
{
    hash_under_key(message, key, 0x36);
    hash_under_key(message, key, 0x5C);
}

bool seal_sign(sqlite3 *db, struct buffer *message, uint8_t signature[SEAL_SIGNATURE_BYTES])
{
    uint8_t key[KEY_BYTES];
    if (!find_key(false, key) && !find_file_key(db, key))
        return false;
    authenticate(message, key);
    memcpy(signature, message->at, DIGEST_BYTES);
    return true;
}

static char *compute(const uint8_t key[KEY_BYTES], const struct catalog *catalog,
                     const struct metadata *about)
{
    struct buffer digest = {0}, text = {0};
    digest_names(&digest, catalog, about);
    authenticate(&digest, key);
    for (size_t i = 0; i < digest.count; i++)
        buffer_format(&text, "%02x", (uint8_t)digest.at[i]);
    buffer_free(&digest);
    return buffer_take(&text);
}

/* Either half is empty if its key is not to be had. */
char *seal_make(sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata)
{
    uint8_t key[KEY_BYTES];
    char *of_user = find_key(!metadata->temporary, key) ? compute(key, catalog, metadata) : NULL;
    char *of_file = find_file_key(db, key) ? compute(key, catalog, metadata) : NULL;
    char *seal = alloc_format("%s/%s", of_user ? of_user : "", of_file ? of_file : "");
    free(of_user);
    free(of_file);
    return seal;
}

static bool is_sealed_by(const uint8_t key[KEY_BYTES], const struct catalog *catalog,
                         const struct metadata *metadata)
{
    char *expected = compute(key, catalog, metadata);
    bool matches = text_starts_with(metadata->seal, expected) || text_ends_with(metadata->seal, expected);
    free(expected);
    return matches;
}

static bool has_own_seal(sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata)
{
    uint8_t key[KEY_BYTES];
    return metadata->seal && ((find_key(false, key) && is_sealed_by(key, catalog, metadata)) ||
                              (find_file_key(db, key) && is_sealed_by(key, catalog, metadata)));
}

/* Whoever wrote it could stat a file of this machine. */
static bool was_written_here(sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata)
{
    struct symbol_search search = metadata_symbol_search(metadata);
    struct statx status;
    size_t tries = stat_own(db, &status) ? STAMPS_TRIED : 0;
    VEC_EACH (object, catalog->objects) {
        if (!tries || !object->stamp || object->state != OBJECT_RESOLVED)
            continue;
        if (reach_has_seen(object, &search))
            return true;
        tries--;
    }
    return false;
}

/* Frees the paths, which are one a line, and the last that was given first. */
static void set_aside(const char *option, char **paths, struct buffer *unheeded)
{
    for (char *line = NULL; *paths && option && line != *paths;) {
        char *before = strrchr(*paths, '\n');
        line = before ? before + 1 : *paths;
        buffer_join(unheeded, " ", option);
        buffer_char(unheeded, ' ');
        shell_add_word(unheeded, line);
        if (before)
            *before = '\0';
    }
    free(*paths);
    *paths = NULL;
}

void seal_check(sqlite3 *db, const struct catalog *catalog, struct metadata *metadata)
{
    /* It is from a version without seals, or its writer had nowhere to keep a key. */
    bool had_no_key = (!metadata->seal || metadata->seal[0] == '/') && !pack_has_tables(db);
    if (has_own_seal(db, catalog, metadata) || (had_no_key && was_written_here(db, catalog, metadata)))
        return;
    struct buffer unheeded = {0};
    metadata->reach = had_no_key ? REACH_CACHE : REACH_NAMED_PLACES;
    set_aside("--symfs", &metadata->symfs, &unheeded);
    set_aside("--vmlinux", &metadata->vmlinux, &unheeded);
    set_aside("--kallsyms", &metadata->kallsyms, &unheeded);
    set_aside(NULL, &metadata->kcore_dir, &unheeded);
    metadata->unheeded = unheeded.count ? buffer_take(&unheeded) : NULL;
}
