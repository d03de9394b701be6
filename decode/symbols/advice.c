#include "decode/symbols/advice.h"

#include "decode/base/text.h"
#include "decode/jit/jit_processes.h"
#include "decode/jit/jitdump.h"
#include "decode/symbols/lookup.h"

#include <errno.h>

#define VOUCH "If the files at the recorded paths are the builds that ran, add --symfs / to say so."

enum {
    NAMES_IN_A_WARNING = 3
};

static void add_module_file(const struct object *object, struct buffer *text)
{
    char *name = lookup_module_name(object->path);
    buffer_format(text, " the module's file in a folder as DIR/%s.ko, and add --symfs DIR.", name);
    free(name);
}

/* False if the process mapped no dump. */
static bool add_dump_remedy(const struct object *object, struct buffer *text)
{
    struct jit_process process;
    if (!jit_process_with_dump(object->processes, &process))
        return false;
    char *path = jit_process_dump_path(&process);
    buffer_format(
        text, " The process wrote %s. If you have that, put it in a folder DIR, and add --symfs DIR.", path);
    free(path);
    return true;
}

static bool has_dump(const struct object *object)
{
    return jit_process_with_dump(object->processes, &(struct jit_process){0});
}

static void add_remedy(const struct lookup *lookup, struct buffer *text)
{
    const struct object *object = lookup->object;
    switch (object->kind) {
    case OBJECT_KERNEL:
        buffer_text(text,
                    " Name the recorded kernel's image with --vmlinux, or a copy of its /proc/kallsyms, made "
                    "as root, with --kallsyms.");
        break;
    case OBJECT_MODULE:
        buffer_text(text,
                    " Copy the recorded boot's /proc/kallsyms as root, and name the copy with --kallsyms.");
        if (!lookup->image->files.count) {
            buffer_text(text, " Or put");
            add_module_file(object, text);
        }
        break;
    case OBJECT_VDSO:
        buffer_format(text, " Put the recorded kernel's vDSO in a folder as %s, and name that with --symfs.",
                      strcmp(object->path, "[vdso]") == 0 ? "vdso.so" : object->path);
        break;
    case OBJECT_JIT:
        if (add_dump_remedy(object, text))
            break;
        if (lookup->refusal != OBJECT_MISMATCHED)
            buffer_text(
                text, " Have the runtime write one while you record (node --perf-basic-prof, python -X perf, "
                      "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit).");
        buffer_format(
            text,
            " If you have the process's map, put it in a folder as DIR/perf-%ld.map, and add --symfs DIR.",
            strtol(object->processes ? object->processes : object->path + strcspn(object->path, "0123456789"),
                   NULL, 10));
        break;
    default:
        buffer_format(text, " Put the recorded build%s in a folder DIR%s, and add --symfs DIR.",
                      !lookup->image->mapped        ? ""
                      : build_id_known(&lookup->id) ? " with symbols, or its debug file,"
                                                    : " with symbols",
                      object->has_namesake && !build_id_known(&lookup->id) ? " under its full path" : "");
    }
    if (lookup->unproved && !lookup->image->files.count)
        buffer_text(text, " " VOUCH);
}

#define SERVER_LACKS " debuginfod has no symbols for it; --rebuild asks again."

bool advice_tells_of_lack_on_server(const struct object *object)
{
    return (object->note && strstr(object->note, SERVER_LACKS)) ||
           (object->gaps && strstr(object->gaps, SERVER_LACKS));
}

static void add_download(const struct lookup *lookup, struct buffer *text)
{
    const struct downloader *downloader = &lookup->memory->downloader;
    if (lookup->asked && downloader->failure == ELIBACC)
        buffer_format(text, " DEBUGINFOD_URLS is set, but %s.", debuginfod_why_absent());
    else if (lookup->asked && downloader->failure)
        buffer_format(text, " debuginfod could not be reached (%s)%s.", strerror(downloader->failure),
                      downloader->slow ? "; --rebuild asks again" : "");
    else if (lookup->asked)
        buffer_text(text, SERVER_LACKS);
    else if (build_id_known(&lookup->id) && !build_id_is_synthetic_id(&lookup->id) && !debuginfod_servers())
        buffer_text(text, " Or set DEBUGINFOD_URLS to a server that has it.");
}

static void add_absence(const struct lookup *lookup, struct buffer *text)
{
    const struct object *object = lookup->object;
    const char *symfs = lookup->search->symfs;
    if (object->kind == OBJECT_KERNEL)
        buffer_text(text, "No vmlinux or kallsyms on this machine is known to be of the recorded kernel.");
    else if (object->kind == OBJECT_MODULE)
        buffer_text(text, "Neither this module's file nor a kallsyms of the recorded boot was found.");
    else if (object->kind == OBJECT_VDSO)
        buffer_text(text, "No copy of this vDSO was found, and this machine's is not known to be the same.");
    else if (object->kind == OBJECT_JIT)
        buffer_format(text, "This code was generated at run time, and its %s was not found.",
                      has_dump(object) ? "jitdump" : "perf map");
    else if (symfs)
        buffer_format(text, "Not under %s, by its full path or by its file name.",
                      strchr(symfs, '\n') ? "any --symfs folder" : symfs);
    else
        buffer_text(text, "No such file on this machine.");
    if (object->build_id && object->kind == OBJECT_PLAIN)
        buffer_text(text,
                    " Its build ID is not in the cache that perf archive fills, nor in " DEBUG_FOLDER ".");
}

char *advice_for_nothing(const struct lookup *lookup)
{
    struct buffer text = {0};
    const struct image *image = lookup->image;
    const struct elf_file *file = image->mapped ? image->mapped : image->symbols;
    if (file && file->has_symbols && lookup->object->kind == OBJECT_MODULE)
        buffer_format(&text, "%s does not tell where the kernel put its functions.", file->path);
    else if (file)
        buffer_format(&text, "%s has no symbols.", file->path);
    if (lookup->reason)
        buffer_format(&text, "%s%s.", file ? " " : "", lookup->reason);
    if (!text.count)
        add_absence(lookup, &text);
    add_remedy(lookup, &text);
    add_download(lookup, &text);
    return buffer_take(&text);
}

char *advice_for_gaps(const struct lookup *lookup, const char *source)
{
    struct buffer text = {0};
    const struct image *image = lookup->image;
    int64_t kind = lookup->object->kind;
    buffer_format(&text, "no symbol in %s covers these addresses%s.", source,
                  image->functions.conflicts ? ", or several do" : "");
    if (image->jitdump) {
        buffer_text(&text, " A runtime that still runs may write more; open the capture again once it has.");
        if (image->jitdump->versions > 1)
            buffer_text(&text,
                        " Where it reused memory, names need the times that spescope record or perf record "
                        "-k mono give.");
    } else if (kind == OBJECT_JIT) {
        buffer_text(&text, " A later copy of the map may, in a folder named with --symfs.");
        if (image->functions.conflicts)
            buffer_text(
                &text,
                " Where lines of the map overlap, the runtime reused memory, and the map does not say when. "
                "For those, have it write a jitdump (node --perf-prof), and record with spescope record or "
                "perf record -k mono.");
    } else if (kind == OBJECT_KERNEL || kind == OBJECT_MODULE) {
        buffer_text(&text, " A copy of the recorded boot's /proc/kallsyms may, with --kallsyms.");
    } else if (text_same(lookup->listing, LOOKUP_CAPTURE)) {
        if (catalog_object_is_file(lookup->object))
            add_remedy(lookup, &text);
    } else if (image->symbols && !image->mapped) {
        buffer_text(&text, " Stubs in the PLT are named only from the file that ran.");
        add_remedy(lookup, &text);
    } else if (!image->symbols) {
        buffer_text(&text, " It is stripped.");
        if (lookup->reason)
            buffer_format(&text, " %s.", lookup->reason);
        add_remedy(lookup, &text);
        add_download(lookup, &text);
    }
    return buffer_take(&text);
}

char *advice_for_code(const struct object *object)
{
    struct buffer text = {0};
    if (object->kind == OBJECT_JIT || object->kind == OBJECT_KSYMBOL)
        return NULL;
    buffer_format(&text, "%s has names but no code.", catalog_object_name(object));
    if (object->kind == OBJECT_KERNEL) {
        buffer_text(&text, " Name the recorded kernel's image with --vmlinux.");
    } else if (object->kind == OBJECT_MODULE) {
        buffer_text(&text, " Put");
        add_module_file(object, &text);
    } else {
        buffer_text(&text, " Put the file that ran in a folder DIR, and add --symfs DIR.");
    }
    return buffer_take(&text);
}

char *advice_in_brief(const struct object *object)
{
    switch (object->kind) {
    case OBJECT_KERNEL: return alloc_string(": add --kallsyms FILE or --vmlinux FILE");
    case OBJECT_MODULE: return alloc_string(": add --kallsyms FILE");
    case OBJECT_VDSO: return alloc_string(": put a copy in a folder as DIR/vdso.so, and add --symfs DIR");
    case OBJECT_JIT:
        if (has_dump(object))
            return alloc_string(": put the process's jitdump in a folder, and add --symfs DIR");
        return alloc_string(": have the runtime write that map, or add --symfs DIR if it is in DIR");
    default:
        if (object->state == OBJECT_UNVERIFIED)
            return alloc_string(": add --symfs / if the files at the recorded paths are the builds that ran");
        return alloc_string(
            catalog_object_is_file(object)
                ? ": put the build that ran, with its symbols, in a folder and add --symfs DIR"
                : "");
    }
}

void advice_add_names(struct string_pool *names, struct buffer *text)
{
    free(string_pool_sort(names));
    for (size_t i = 0; i < MIN(names->texts.count, NAMES_IN_A_WARNING); i++)
        buffer_format(text, "%s%s", i ? ", " : "", string_pool_text(names, i));
    if (names->texts.count > NAMES_IN_A_WARNING)
        buffer_format(text, " and %zu more", names->texts.count - NAMES_IN_A_WARNING);
}

bool advice_for_refused(const struct catalog *catalog, enum object_state state, struct buffer *label,
                        struct buffer *detail)
{
    struct string_pool names = {0};
    const struct object *last = NULL;
    size_t objects = 0;
    VEC_EACH (object, catalog->objects)
        if (object->state == state && object->kind != OBJECT_JIT && object->path && object->note) {
            string_pool_add(&names, catalog_object_name(object));
            last = object;
            objects++;
        }
    if (!last)
        return false;
    buffer_text(label, state == OBJECT_MISMATCHED ? "wrong build of " : "cannot verify ");
    advice_add_names(&names, label);
    if (objects == 1)
        buffer_text(detail, last->note);
    else
        buffer_format(detail,
                      "%zu files were not used, and the health view says why. Put the recorded builds in a "
                      "folder DIR under their full paths, and add --symfs DIR.%s",
                      objects, state == OBJECT_UNVERIFIED ? " " VOUCH : "");
    string_pool_free(&names);
    return true;
}
