#include "decode/symbols/advice.h"

#include "base/text.h"

#include <errno.h>

static void add_remedy(const struct hunt *hunt, struct buffer *text)
{
    const struct object *object = hunt->object;
    switch (object->kind) {
    case OBJECT_KERNEL:
        buffer_text(text,
                    " Name the recorded kernel's image with --vmlinux, or a copy of its /proc/kallsyms, made "
                    "as root, with --kallsyms.");
        break;
    case OBJECT_MODULE:
        buffer_text(text,
                    " Name a copy of the recorded boot's /proc/kallsyms with --kallsyms, or a folder that "
                    "holds the module's .ko file with --symfs.");
        break;
    case OBJECT_VDSO:
        buffer_format(text, " Put the recorded kernel's vDSO in a folder as %s, and name that with --symfs.",
                      strcmp(object->path, "[vdso]") == 0 ? "vdso.so" : object->path);
        break;
    case OBJECT_JIT:
        buffer_format(text,
                      " Have the runtime write %s (node --perf-basic-prof, java -XX:+DumpPerfMapAtExit), "
                      "and put it in /tmp, or in a folder named with --symfs.",
                      text_basename(object->path));
        break;
    default:
        buffer_format(text, " Put the recorded build%s in a folder, and name that with --symfs.",
                      hunt->image->mapped ? " with symbols, or its debug file," : "");
    }
}

static void add_download(const struct hunt *hunt, struct buffer *text)
{
    const struct downloader *downloader = &hunt->memory->downloader;
    if (hunt->asked && downloader->failure == ELIBACC)
        buffer_text(text, " DEBUGINFOD_URLS is set, but libdebuginfod is not installed.");
    else if (hunt->asked && downloader->failure)
        buffer_format(text, " debuginfod could not be reached (%s)%s.", strerror(downloader->failure),
                      downloader->slow ? "; --rebuild asks again" : "");
    else if (hunt->asked)
        buffer_text(text, " debuginfod has no symbols for it; --rebuild asks again.");
    else if (build_id_known(&hunt->id) && !download_servers())
        buffer_text(text, " Or set DEBUGINFOD_URLS to a server that has it.");
}

static void add_absence(const struct hunt *hunt, struct buffer *text)
{
    const struct object *object = hunt->object;
    const char *symfs = hunt->search->symfs;
    if (object->kind == OBJECT_KERNEL)
        buffer_text(text, "No vmlinux or kallsyms on this machine is known to be of the recorded kernel.");
    else if (object->kind == OBJECT_MODULE)
        buffer_text(text, "Neither this module's file nor a kallsyms of the recorded boot was found.");
    else if (object->kind == OBJECT_VDSO)
        buffer_text(text, "No copy of this vDSO was found, and this machine's is not known to be the same.");
    else if (object->kind == OBJECT_JIT)
        buffer_text(text, "This code was generated at run time, and its perf map was not found.");
    else if (symfs)
        buffer_format(text, "Not under %s, by its full path or by its file name.", symfs);
    else
        buffer_text(text, "No such file on this machine.");
    if (object->build_id && object->kind == OBJECT_PLAIN)
        buffer_text(text,
                    " Its build ID is not in the cache that perf archive fills, nor in " DEBUG_FOLDER ".");
}

char *advice_for_nothing(const struct hunt *hunt)
{
    struct buffer text = {0};
    const struct image *image = hunt->image;
    const struct elf_file *file = image->mapped ? image->mapped : image->symbols;
    if (file)
        buffer_format(&text, "%s has no symbols.", file->path);
    if (hunt->reason)
        buffer_format(&text, "%s%s.", file ? " " : "", hunt->reason);
    if (!text.count)
        add_absence(hunt, &text);
    add_remedy(hunt, &text);
    add_download(hunt, &text);
    return buffer_take(&text);
}

char *advice_for_gaps(const struct hunt *hunt, const char *source)
{
    struct buffer text = {0};
    const struct image *image = hunt->image;
    int64_t kind = hunt->object->kind;
    buffer_format(&text, "no symbol in %s covers these addresses.", source);
    if (kind == OBJECT_JIT) {
        buffer_text(&text, " A later copy of the map may, in a folder named with --symfs.");
    } else if (kind == OBJECT_KERNEL || kind == OBJECT_MODULE) {
        buffer_text(&text, " A copy of the recorded boot's /proc/kallsyms may, with --kallsyms.");
    } else if (image->symbols && !image->mapped) {
        buffer_text(&text, " Stubs in the PLT are named only from the file that ran.");
        add_remedy(hunt, &text);
    } else if (!image->symbols) {
        buffer_text(&text, " It is stripped.");
        if (hunt->reason)
            buffer_format(&text, " %s.", hunt->reason);
        add_remedy(hunt, &text);
        if (!build_id_known(&hunt->id))
            buffer_text(&text, " It has no build ID, so a copy with symbols also needs --rebuild.");
        add_download(hunt, &text);
    }
    return buffer_take(&text);
}
