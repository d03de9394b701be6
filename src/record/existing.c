#include "record/existing.h"

#include "base/names.h"
#include "base/text.h"
#include "decode/symbols/image.h"
#include "record/wire.h"

#include <stdio.h>

struct survey {
    struct buffer *out;
    bool with_tables;   /* maps that are not code may hold unwind tables */
    struct names files; /* each as its device, inode and path */
    VEC(struct build_id) build_ids;
};

/* Through the process's own root, which may be a container's. */
static struct build_id build_id_of(struct survey *survey, int pid, const char *identity, const char *path)
{
    uint32_t number = names_add(&survey->files, identity);
    if (number < survey->build_ids.count)
        return survey->build_ids.at[number];
    struct error unreadable;
    char *reachable = alloc_format("/proc/%d/root%s", pid, path);
    struct image *image = path[0] == '/' ? image_open(reachable, &unreadable) : NULL;
    VEC_PUSH(survey->build_ids, image ? image_build_id(image) : (struct build_id){{0}});
    image_close(image);
    free(reachable);
    return VEC_LAST(survey->build_ids);
}

static char *next_word(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void describe_map(struct survey *survey, int pid, char *line)
{
    line[strcspn(line, "\n")] = '\0';
    char *dash, *permissions = next_word(line), *offset = next_word(permissions),
                *identity = next_word(offset);
    const char *path = next_word(next_word(identity));
    struct perf_mmap map = {
        .task = {pid, pid}, .start = strtoull(line, &dash, 16), .file_offset = strtoull(offset, NULL, 16)};
    if (*dash != '-' || strlen(permissions) < 3 ||
        (permissions[2] != 'x' && !(survey->with_tables && path[0] == '/')))
        return;
    map.length = strtoull(dash + 1, NULL, 16) - map.start;
    map.build_id = build_id_of(survey, pid, identity, path);
    wire_mmap(survey->out, &map, *path ? path : "//anon", 0);
}

static void describe_process(struct survey *survey, int pid)
{
    struct id_list threads = {0};
    char *path = alloc_format("/proc/%d/task", pid), line[8192];
    host_list_numbers(path, &threads);
    VEC_EACH (tid, threads.ids) {
        char *name = host_read("%s/%d/comm", path, *tid);
        if (name)
            wire_comm(survey->out, (struct perf_task){pid, *tid}, name, 0);
        free(name);
    }
    free(path);
    path = alloc_format("/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    while (maps && fgets(line, sizeof line, maps))
        describe_map(survey, pid, line);
    if (maps)
        fclose(maps);
    free(path);
    VEC_FREE(threads.ids);
}

/* The first line of a file that ends, or else starts, with a text; for the caller to free. */
static char *find_line(const char *path, const char *text, bool (*has)(const char *, const char *))
{
    char line[1024];
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = has(line, text);
    if (file)
        fclose(file);
    return found ? alloc_string(line) : NULL;
}

static int process_of(int tid)
{
    char *path = alloc_format("/proc/%d/status", tid), *line = find_line(path, "Tgid:", text_starts_with);
    int pid = line ? (int)strtol(line + strlen("Tgid:"), NULL, 10) : tid;
    free(line);
    free(path);
    return pid;
}

/* Where the kernel's address is hidden from us, the map is simply the upper half of the address space. */
static void describe_kernel(struct buffer *out)
{
    char *line = find_line("/proc/kallsyms", "text\n", text_ends_with);
    uint64_t text = line && strstr(line, " _text\n") ? strtoull(line, NULL, 16) : 0;
    uint64_t start = text ? text : UINT64_C(1) << 63;
    wire_mmap(out,
              &(struct perf_mmap){.task = {-1, 0}, .start = start, .length = ~start, .file_offset = start},
              text ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]", 0);
    free(line);
}

void existing_describe(const struct events *events, struct buffer *out)
{
    const struct request *request = events->plan->request;
    struct survey survey = {.out = out, .with_tables = VEC_LAST(events->plan->events).wide.attr.mmap_data};
    struct id_list processes = {0};
    if (!events->plan->events.at[0].wide.attr.exclude_kernel)
        describe_kernel(out);
    if (request_is_cpu_wide(request))
        host_list_numbers("/proc", &processes);
    VEC_EACH (tid, events->threads.ids) {
        int pid = *tid > 0 ? process_of(*tid) : 0;
        if (pid && !id_list_has(&processes, pid))
            VEC_PUSH(processes.ids, pid);
    }
    VEC_EACH (pid, processes.ids)
        describe_process(&survey, *pid);
    VEC_FREE(processes.ids);
    VEC_FREE(survey.build_ids);
    names_free(&survey.files);
}
