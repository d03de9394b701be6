#include "store/file/metadata.h"

#include "decode/base/alloc.h"
#include "decode/base/text.h"

#include <stdlib.h>

static void each_text(struct metadata *metadata, void (*visit)(char **text))
{
    char **texts[] = {&metadata->id,          &metadata->capture,   &metadata->content,
                      &metadata->fingerprint, &metadata->format,    &metadata->host,
                      &metadata->arch,        &metadata->symfs,     &metadata->vmlinux,
                      &metadata->kallsyms,    &metadata->kcore_dir, &metadata->release,
                      &metadata->kernel_id,   &metadata->boot_id,   &metadata->recording_id,
                      &metadata->anchor,      &metadata->seal,      &metadata->unheeded};
    for (size_t i = 0; i < LENGTH(texts); i++)
        visit(texts[i]);
}

static void own(char **text)
{
    *text = alloc_optional(*text);
}

static void release(char **text)
{
    free(*text);
}

struct metadata metadata_copy(const struct metadata *metadata)
{
    struct metadata copy = *metadata;
    each_text(&copy, own);
    return copy;
}

bool metadata_same_capture(const struct metadata *a, const struct metadata *b)
{
    return text_same(a->content, b->content) ||
           (a->recording_id && *a->recording_id && text_same(a->recording_id, b->recording_id));
}

struct symbol_search metadata_symbol_search(const struct metadata *metadata)
{
    return (struct symbol_search){
        .symfs = metadata->symfs,
        .reach = (enum search_reach)metadata->reach,
        .symfs_given = metadata->symfs_given,
        .vmlinux = metadata->vmlinux,
        .kallsyms = metadata->kallsyms,
        .kcore_dir = metadata->kcore_dir,
        .host = metadata->host,
        .arch = metadata->arch,
        .release = metadata->release,
        .kernel_id = metadata->kernel_id,
        .anchor = metadata->anchor,
        .anchor_address = metadata->anchor_address,
        .boot_id = metadata->boot_id,
        .recording_id = metadata->recording_id,
        .began = metadata->began,
        .ended = metadata->ended,
        .needs = NEED_NAMES | NEED_CODE | NEED_DWARF,
    };
}

void metadata_borrow_machine(struct metadata *metadata, struct symbol_search search)
{
    metadata->began = search.began;
    metadata->ended = search.ended;
    metadata->release = (char *)search.release;
    metadata->kernel_id = (char *)search.kernel_id;
    metadata->anchor = (char *)search.anchor;
    metadata->anchor_address = search.anchor_address;
    metadata->boot_id = (char *)search.boot_id;
    metadata->recording_id = (char *)search.recording_id;
}

void metadata_free(struct metadata *metadata)
{
    each_text(metadata, release);
    *metadata = (struct metadata){0};
}
