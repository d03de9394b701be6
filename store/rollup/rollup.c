#include "store/rollup/rollup.h"

#include "decode/base/hash.h"
#include "decode/os/file.h"

#include <errno.h>
#include <unistd.h>

/* A filter by function or thread reads one page, and a merge holds one of each input. */
enum {
    PAGE_BYTES = 32 << 10
};

bool page_file_open(struct page_file *file, struct error *error)
{
    file->size = 0;
    file->fd = file_scratch(NULL, error);
    return file->fd >= 0;
}

/* Not truncated, so that the next pages find their memory ready. */
void page_file_empty(struct page_file *file)
{
    file->size = 0;
}

void page_file_close(struct page_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

static bool write_page(struct rollup_writer *writer, struct error *error)
{
    struct rollup_page *page = &writer->page;
    page->size = (uint32_t)writer->bytes.count;
    page->checksum = (uint32_t)hash_bytes(writer->bytes.at, page->size);
    page->place = atomic_fetch_add(&writer->file->size, page->size);
    VEC_PUSH(writer->rollup.pages, *page);
    writer->rollup.bytes += page->size;
    writer->bytes.count = 0;
    errno = ENOSPC; /* the cause of a short write */
    return pwrite(writer->file->fd, writer->bytes.at, page->size, (off_t)page->place) ==
               (ssize_t)page->size ||
           FAIL_ERRNO(error, "cannot write a temporary file");
}

/* A page ends between subjects where it can, so that a reader meets all of one together. */
bool rollup_writer_add(struct rollup_writer *writer, const struct rollup_row *row, struct error *error)
{
    bool goes_on = key_subject(row->key) == key_subject(writer->page.last_key);
    if (writer->bytes.count >= (goes_on ? 4 * PAGE_BYTES : PAGE_BYTES) && !write_page(writer, error))
        return false;
    if (!writer->bytes.count)
        writer->page = (struct rollup_page){.first_key = row->key};
    rollup_row_write(row, writer->page.last_key, &writer->bytes);
    writer->page.last_key = row->key;
    return true;
}

bool rollup_writer_finish(struct rollup_writer *writer, bool ok, struct error *error)
{
    ok = ok && (!writer->bytes.count || write_page(writer, error));
    writer->rollup.fd = writer->file->fd;
    buffer_free(&writer->bytes);
    return ok;
}

bool rollup_read_page(struct store *store, size_t job, const struct rollup *rollup, size_t page,
                      struct buffer *bytes, struct error *error)
{
    const struct rollup_page *own = &rollup->pages.at[page];
    bytes->count = 0;
    if (rollup->fd == ROLLUP_IN_STORE) {
        if (!store_read_blob(store, job, "rollup_pages", (int64_t)own->place, bytes, error))
            return false;
    } else {
        if (!file_read_at(rollup->fd, buffer_room(bytes, own->size), own->size, own->place))
            return FAIL_ERRNO(error, "cannot read a temporary file");
        bytes->count = own->size;
    }
    memset(buffer_room(bytes, ROLLUP_SLACK), 0, ROLLUP_SLACK);
    return (bytes->count == own->size && (uint32_t)hash_bytes(bytes->at, bytes->count) == own->checksum) ||
           FAIL(error, "a page of a rollup fails its checks");
}

void rollup_list_free(struct rollup_list *list)
{
    VEC_EACH (rollup, list->all)
        VEC_FREE(rollup->pages);
    VEC_FREE(list->all);
}
