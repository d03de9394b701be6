#include "record/trigger/locator.h"

#include "decode/base/text.h"
#include "record/trigger/target_files.h"

#include <sys/stat.h>

struct searched_file {
    dev_t device;
    ino_t inode;
    struct timespec changed;
    struct entry_points entries;
};

static const struct entry_points nothing;

static const struct entry_points *search_file(struct locator *locator, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return &nothing;
    VEC_EACH (file, locator->searched)
        if (file->device == status.st_dev && file->inode == status.st_ino &&
            file->changed.tv_sec == status.st_mtim.tv_sec && file->changed.tv_nsec == status.st_mtim.tv_nsec)
            return &file->entries;
    VEC_PUSH(locator->searched, (struct searched_file){status.st_dev, status.st_ino, status.st_mtim,
                                                       entry_points_find(path, locator->symbol)});
    return &VEC_LAST(locator->searched).entries;
}

/* "libc" and "libc.so" both name libc.so.6. */
static bool has_name(const struct locator *locator, const char *name)
{
    const char *wanted = locator->file_name;
    return !wanted || (text_starts_with(name, wanted) && strchr(".", name[strlen(wanted)]));
}

const struct entry_points *locator_search(struct locator *locator, const struct perf_mmap *map,
                                          const char *path)
{
    char *name = target_files_name(path),
         *reached = has_name(locator, name) ? target_files_reach(map, path) : NULL;
    const struct entry_points *entries = reached ? search_file(locator, reached) : &nothing;
    locator->found |= entries->count > 0;
    if (entries->problem && !locator->problem)
        locator->problem = alloc_string(entries->problem);
    free(reached);
    free(name);
    return entries;
}

static bool is_anywhere(struct locator *locator, const struct target_files *files)
{
    for (size_t i = 0; i < files->paths.count; i++)
        if (has_name(locator, files->names.at[i]) && search_file(locator, files->paths.at[i])->match)
            return true;
    return false;
}

/* A later word of a command may be the program that the first one starts. */
static bool list_files(struct locator *locator, const struct request *request, struct target_files *files,
                       struct error *error)
{
    const char *dso = request->trigger.dso;
    if (dso && strchr(dso, '/'))
        return target_files_add(files, dso) || FAIL_ERRNO(error, "--trigger-dso %s", dso);
    locator->file_name = alloc_optional(dso);
    const struct id_list *tasks = request->pids.ids.count ? &request->pids : &request->tids;
    VEC_EACH (task, tasks->ids)
        if (!target_files_of_task(files, *task, error))
            return false;
    for (char **word = request->command; !tasks->ids.count && *word && !is_anywhere(locator, files); word++)
        target_files_of_word(files, *word);
    files->incomplete |= !files->paths.count;
    return true;
}

static bool explain_absence(struct locator *locator, const struct target_files *files, struct error *error)
{
    const char *first = "";
    for (size_t i = 0; i < files->paths.count; i++) {
        const char *path = files->paths.at[i];
        if (!has_name(locator, files->names.at[i]))
            continue;
        first = *first ? first : path;
        if (entry_points_is_inlined(path, locator->symbol))
            return FAIL(error,
                        "the trigger %s is only inlined in %s, so it has no address to stop at; mark it "
                        "__attribute__((noinline)), or choose a function that is called",
                        locator->symbol, path);
    }
    return FAIL(error, "the trigger %s is not a function of %s%s%s", locator->symbol, first,
                search_file(locator, first)->stripped ? ", which is stripped and has no debug file here" : "",
                locator->file_name || files->paths.count == 1
                    ? ""
                    : ", nor of its libraries; for one that is loaded later, give --trigger-dso");
}

static bool settle_on(struct locator *locator, const char *path, const char *name, struct buffer *remarks,
                      struct error *error)
{
    const struct entry_points *entries = search_file(locator, path);
    if (entries->problem)
        return FAIL(error, "the trigger %s %s", locator->symbol, entries->problem);
    free(locator->file_name);
    locator->file_name = alloc_string(name);
    locator->found = true;
    if (entry_points_is_inlined(path, locator->symbol))
        buffer_format(remarks, "Some calls of %s are inlined, and those take no snapshot. ", locator->symbol);
    return true;
}

static bool choose_file(struct locator *locator, const struct target_files *files, struct buffer *remarks,
                        struct error *error)
{
    enum name_match best = MATCH_NONE;
    size_t chosen = 0, rival = 0, named = 0;
    for (size_t i = 0; i < files->paths.count; i++) {
        if (!has_name(locator, files->names.at[i]))
            continue;
        named++;
        enum name_match match = search_file(locator, files->paths.at[i])->match;
        if (match > best)
            best = match, chosen = rival = i;
        else if (match == best && !text_same(files->names.at[i], files->names.at[chosen]))
            rival = i;
    }
    if (best && rival != chosen)
        return FAIL(error, "the trigger %s is ambiguous: both %s and %s have it; choose with --trigger-dso",
                    locator->symbol, files->paths.at[chosen], files->paths.at[rival]);
    if (best)
        return settle_on(locator, files->paths.at[chosen], files->names.at[chosen], remarks, error);
    if (named && (!files->incomplete || locator->file_name))
        return explain_absence(locator, files, error);
    buffer_format(remarks,
                  "%s will be looked for in each file as it is loaded; --trigger-dso PATH checks it now. ",
                  locator->symbol);
    return true;
}

bool locator_begin(struct locator *locator, const struct request *request, struct buffer *remarks,
                   struct error *error)
{
    *locator = (struct locator){.symbol = request->trigger.symbol};
    struct target_files files = {0};
    bool ok = list_files(locator, request, &files, error) && choose_file(locator, &files, remarks, error);
    target_files_free(&files);
    return ok;
}

void locator_free(struct locator *locator)
{
    VEC_EACH (file, locator->searched)
        free(file->entries.problem);
    VEC_FREE(locator->searched);
    free(locator->file_name);
    free(locator->problem);
}
