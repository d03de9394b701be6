#include "import/load.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "import/earlier_names.h"
#include "import/follow_rename.h"
#include "import/input.h"
#include "import/trust.h"
#include "store/file/pack.h"
#include "store/rollup/upkeep.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Raise it when the same capture would now decode to other samples, so that older stores are rebuilt. */
enum {
    DECODER_REVISION = 5
};

struct loading {
    const struct load_options *options;
    struct loaded *loaded;
    struct store *store;
    struct input input;
    bool unpacked;
    bool older;   /* the store is an older decoder's */
    char *beside; /* the path of a store beside the capture that cannot be replaced */
    struct metadata wanted;
    struct progress *progress;
};

static bool refresh_symbols(struct loading *loading, bool have_capture, struct error *error)
{
    return symbols_refresh(loading->store, &loading->wanted, have_capture, &loading->loaded->warning,
                           loading->progress, error);
}

static bool open_given_store(struct loading *loading, struct error *error)
{
    const struct load_options *options = loading->options;
    if (options->store || options->rebuild || options->capture.midr || options->capture.every > 1)
        return FAIL(error, "%s: is a store; --store, --rebuild, --cpu-model and --every need the capture",
                    options->file);
    struct store *store = loading->store = store_open(options->file, options->jobs, error);
    struct stat status;
    if (!store)
        return false;
    if (stat(options->file, &status) == 0)
        store->readers = (struct readers){status.st_mode, status.st_gid};
    symbols_inherit(&loading->options->symbols, &store->metadata, &loading->wanted);
    return !trust_store_alone(store, &loading->wanted, &loading->loaded->note) ||
           refresh_symbols(loading, false, error);
}

/* A copy has another time. So has a file that was edited in place, where a checksum of a part could miss it.
 */
static bool is_unchanged(const struct input *input, const struct metadata *stored)
{
    if (input->modified && input->modified == stored->modified)
        return true;
    return (input->inode != stored->inode || input->size <= INPUT_CHECKSUM_BYTES) &&
           input_checksum(input) == stored->checksum;
}

static struct store *open_store_of_capture(const struct loading *loading, const char *path,
                                           struct error *error)
{
    struct store *store = store_open(path, loading->options->jobs, error);
    trust_store_of_capture(store, &loading->wanted);
    return store;
}

/* Sets loading->store if the store at `path` is up to date. One that is damaged is simply not. */
static void try_reuse(struct loading *loading, const char *path)
{
    struct error ignored;
    struct store *store = open_store_of_capture(loading, path, &ignored);
    if (store && text_same(store->metadata.content, loading->wanted.content))
        symbols_inherit(&loading->options->symbols, &store->metadata, &loading->wanted);
    if (store && !store->pack && !loading->options->rebuild &&
        text_same(store->metadata.fingerprint, loading->wanted.fingerprint) &&
        is_unchanged(&loading->input, &store->metadata) && !import_code_changed(store, &loading->wanted))
        loading->store = store;
    else
        store_close(store);
}

static bool check_replaceable(const struct loading *loading, const char *path, struct error *error)
{
    enum store_identity identity = store_identify(path);
    if (identity == STORE_NEWER)
        return FAIL(error,
                    "%s: this store was written by a newer version of spescope; name another with --store",
                    path);
    if (pack_is_at(path))
        return FAIL(error, "%s: is a pack, so it is not overwritten; name another store with --store", path);
    /* A name of our own choosing can only hold a store of ours, however damaged. */
    if (loading->options->store && identity != STORE_ABSENT && identity != STORE_OURS)
        return FAIL(error, "%s: exists and is not a spescope store, so it is not overwritten", path);
    return true;
}

static bool has_current_decoder(const struct metadata *metadata)
{
    char *ending = alloc_format(" decoder=%d", DECODER_REVISION);
    bool current = metadata->fingerprint && text_ends_with(metadata->fingerprint, ending);
    free(ending);
    return current;
}

static bool unpack(struct loading *loading, struct error *error)
{
    if (loading->unpacked)
        return true;
    loading->unpacked = true;
    loading->wanted.checksum = input_checksum(&loading->input);
    return input_unpack(&loading->input, loading->progress, error);
}

static bool has_same_options(const struct metadata *stored, const struct metadata *wanted)
{
    const char *own = strstr(wanted->fingerprint, " raw_spe=");
    const char *other = stored->fingerprint ? strstr(stored->fingerprint, " raw_spe=") : NULL;
    return own && other && strncmp(own, other, (size_t)(strrchr(own, '=') - own)) == 0;
}

/* Sets loading->store to an older decoder's, if decoding again would lose stacks or instruction trace. Not if
 * samples carry counter values, which that decoder weighed wrongly. */
static bool try_older(struct loading *loading, const char *path, struct error *error)
{
    struct store *store =
        loading->options->rebuild ? NULL : open_store_of_capture(loading, path, &(struct error){""});
    bool candidate = store && text_same(store->metadata.content, loading->wanted.content) &&
                     !has_current_decoder(&store->metadata) &&
                     has_same_options(&store->metadata, &loading->wanted) &&
                     earlier_names_lost_code(store, &loading->wanted, store->catalog.frames.count > 1);
    bool ok = !candidate || input_is_perf_data(&loading->input) || unpack(loading, error);
    uint64_t fields = candidate && ok ? input_sample_fields(&loading->input) : 0;
    const struct object *lost =
        candidate && ok && !(fields & PERF_SAMPLE_READ)
            ? earlier_names_lost_code(store, &loading->wanted, fields & PERF_SAMPLE_STACK_USER)
            : NULL;
    if (!lost) {
        store_close(store);
        return ok;
    }
    error_format(
        &loading->loaded->note,
        "An earlier version of spescope made %s. It is used as it is, because decoding again needs %s, "
        "which is gone. Supply that with --symfs DIR, or add --rebuild to do without.",
        path, lost->path);
    loading->store = store;
    loading->older = true;
    return true;
}

/* Returns whether the store at `path` has more than `catalog` could take, from files that are gone. */
static bool take_earlier_names(const struct loading *loading, const char *path, struct catalog *catalog)
{
    const struct metadata *wanted = &loading->wanted;
    struct store *store = open_store_of_capture(loading, path, &(struct error){""});
    bool same_options = store && text_same(store->metadata.symfs, wanted->symfs) &&
                        text_same(store->metadata.vmlinux, wanted->vmlinux) &&
                        text_same(store->metadata.kallsyms, wanted->kallsyms);
    bool more = store && text_same(store->metadata.content, wanted->content) &&
                earlier_names_take(catalog, store,
                                   (struct earlier_names_rule){!has_current_decoder(&store->metadata),
                                                               same_options, loading->options->rebuild});
    store_close(store);
    return more;
}

/* The earlier store stays locked until it is replaced, so that a filter saved meanwhile goes to the new one.
 */
static bool replace(struct loading *loading, struct import *import, const char *path, struct error *error)
{
    struct error *note = &loading->loaded->note;
    struct metadata current = {.content = loading->wanted.content,
                               .recording_id = (char *)mappings_search(&import->capture).recording_id};
    bool irreplaceable = take_earlier_names(loading, path, &import->capture.catalog), ok = true;
    if (loading->beside)
        take_earlier_names(loading, loading->beside, &import->capture.catalog);
    struct store_file earlier;
    if (store_file_open(&earlier, path)) {
        store_file_lock(&earlier, error); /* one that cannot be written needs no lock */
        if (!metadata_same_capture(&earlier.metadata, &current)) {
            ok = follow_rename_vacate(&earlier, note, error);
            snapshots_free(&earlier.snapshots);
        } else if (irreplaceable) {
            ok = follow_rename_keep(&earlier, "names or code from files that are gone", note, error);
        }
    }
    ok = ok && import_commit(import, &earlier.snapshots, error);
    store_file_close(&earlier);
    return ok;
}

static bool import_into(struct loading *loading, struct writer *writer, const char *path, struct error *error)
{
    struct input *input = &loading->input;
    if (!unpack(loading, error))
        return false;
    struct import import = {.fd = input->fd,
                            .name = input->name,
                            .options = loading->options->capture,
                            .jobs = loading->options->jobs,
                            .metadata = loading->wanted,
                            .writer = writer,
                            .progress = loading->progress,
                            .preview = loading->options->preview};
    import.options.modified = input->modified;
    import.options.clock_zero = symbols_clock_zero;
    import.options.damage = input->damage.count ? buffer_string(&input->damage) : NULL;
    bool ok = import_begin(&import, error) && replace(loading, &import, path, error);
    import_end(&import);
    return ok;
}

static bool build(struct loading *loading, const char *path, struct error *error)
{
    struct writer *writer =
        check_replaceable(loading, path, error) ? writer_open(path, loading->progress, error) : NULL;
    if (!writer)
        return false;
    bool ok = loading->loaded->temporary ||
              follow_rename_reclaim(path, &loading->wanted, &loading->loaded->note, error);
    char *kept = follow_rename_kept_path(path, &loading->wanted);
    try_reuse(loading, path); /* it may have been reclaimed, or built by someone we waited for */
    if (!loading->store)
        try_reuse(loading, kept);
    free(kept);
    if (ok && !loading->store) {
        ok = loading->loaded->imported = import_into(loading, writer, path, error);
        ok = ok && (loading->store = open_store_of_capture(loading, path, error));
    }
    writer_close(writer);
    return ok;
}

static bool build_temporary(struct loading *loading, struct error *error)
{
    char *path = NULL;
    int fd = file_scratch(&path, error);
    if (fd < 0)
        return false;
    close(fd);
    loading->loaded->temporary = loading->wanted.temporary = true;
    bool ok = build(loading, path, error);
    unlink(path);
    free(path);
    return ok;
}

/* NULL if the user has no cache folder. */
static char *cache_path(const char *capture)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && cache[0] == '/';
    char *absolute = has_cache || (home && home[0]) ? realpath(capture, NULL) : NULL;
    if (!absolute)
        return NULL;
    char *path = alloc_format("%s%s/spescope/%.200s-%016" PRIx64 STORE_ENDING, has_cache ? cache : home,
                              has_cache ? "" : "/.cache", text_basename(absolute),
                              hash_bytes(absolute, strlen(absolute)));
    free(absolute);
    return path;
}

/* Root may write anywhere, but should respect a folder that was made read-only. */
static bool can_write_beside(const char *path)
{
    char *folder = alloc_format("%.*s.", (int)(text_basename(path) - path), path);
    struct stat status;
    bool ok = access(folder, W_OK) == 0 && stat(folder, &status) == 0 && (status.st_mode & 0222) &&
              !text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/dev/std") &&
              !text_starts_with(path, "/proc/");
    free(folder);
    return ok && (access(path, R_OK) == 0 || errno == ENOENT);
}

static bool load_from_capture(struct loading *loading, struct error *error)
{
    const struct load_options *options = loading->options;
    if (loading->input.spooled && !options->store)
        return build_temporary(loading, error);
    char *path =
        options->store ? alloc_string(options->store) : alloc_format("%s" STORE_ENDING, loading->input.path);
    try_reuse(loading, path);
    if (!loading->store && !try_older(loading, path, error)) {
        free(path);
        return false;
    }
    if (!loading->store && !options->store && !can_write_beside(path)) {
        loading->beside = path;
        path = cache_path(loading->input.path);
        if (!path || !file_make_parents(path) || !can_write_beside(path)) {
            free(path);
            return build_temporary(loading, error);
        }
        try_reuse(loading, path);
    }
    bool ok = loading->store || build(loading, path, error);
    free(path);
    return ok && (loading->loaded->imported || refresh_symbols(loading, !loading->older, error));
}

static void describe_capture(struct loading *loading)
{
    const struct capture_options *options = &loading->options->capture;
    loading->wanted.kcore_dir = alloc_optional(loading->input.folder.kcore_dir);
    loading->wanted.content = input_content(&loading->input);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    loading->wanted.id = alloc_format("%llx-%lx-%x", (long long)now.tv_sec, now.tv_nsec, getpid());
    loading->wanted.capture =
        alloc_string(text_basename(loading->input.folder.path ? loading->input.path : loading->input.name));
    loading->wanted.fingerprint =
        alloc_format("%s raw_spe=%d midr=0x%" PRIx64 " every=%" PRIu64 " decoder=%d", loading->wanted.content,
                     options->raw, options->midr, options->every, DECODER_REVISION);
    loading->wanted.modified = loading->input.modified;
    loading->wanted.inode = loading->input.inode;
}

/* What a store takes from the file that was named, which may be a copy of the one that it was made from. */
static void attach_input(const struct loading *loading)
{
    struct store *store = loading->store;
    store->readers = loading->input.readers;
    free(store->metadata.capture);
    store->metadata.capture = alloc_string(loading->wanted.capture);
}

bool load_store(const struct load_options *options, struct loaded *loaded, struct progress *progress,
                struct error *error)
{
    *loaded = (struct loaded){0};
    struct loading loading = {.options = options, .loaded = loaded, .input.fd = -1, .progress = progress};
    enum store_identity identity = strcmp(options->file, "-") ? store_identify(options->file) : STORE_FOREIGN;
    bool ok = symbols_choose(&options->symbols, &loading.wanted, error);
    loading.wanted.temporary = options->discards_store;
    if (ok && identity != STORE_FOREIGN && identity != STORE_ABSENT) {
        ok = open_given_store(&loading, error);
    } else if (ok &&
               (ok = input_find(&loading.input, options->file, options->capture.raw, progress, error))) {
        loading.input.jobs = options->jobs;
        describe_capture(&loading);
        ok = load_from_capture(&loading, error);
        if (ok)
            attach_input(&loading);
    }
    input_close(&loading.input);
    free(loading.beside);
    metadata_free(&loading.wanted);
    if (!ok) {
        store_close(loading.store);
        return false;
    }
    loaded->session = session_open(loading.store);
    /* A store that answers one question has no use for rollups. */
    struct error warning;
    bool is_wanted = !loading.wanted.temporary || options->preview.take;
    if (is_wanted && !rollups_attach(loaded->session, progress, &warning) && !loaded->warning.text[0] &&
        !loading.wanted.temporary)
        loaded->warning = warning;
    return true;
}
