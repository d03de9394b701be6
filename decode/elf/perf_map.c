#include "decode/elf/perf_map.h"

#include "decode/elf/symbol_lines.h"

struct map_reader {
    struct functions *functions;
    struct string_heap names;
};

static void add_line(void *context, char *line)
{
    struct map_reader *reader = context;
    struct function function = {.verbatim = true};
    if (lines_hex(&line, &function.address) && lines_hex(&line, &function.size) && function.size && *line) {
        string_heap_add(&reader->names, line, strlen(line) + 1);
        VEC_PUSH(reader->functions->all, function);
    }
}

static void finish(const struct map_reader *reader)
{
    functions_adopt_names(reader->functions, 0, reader->names);
    functions_settle_unranked(reader->functions);
}

void perf_map_parse(struct functions *functions, const void *bytes, size_t size)
{
    struct map_reader reader = {.functions = functions};
    lines_visit(bytes, size, add_line, &reader);
    finish(&reader);
}

bool perf_map_read(struct functions *functions, const char *path, struct error *error)
{
    struct map_reader reader = {.functions = functions};
    size_t size;
    bool ok = lines_visit_file(path, add_line, &reader, &size, error);
    finish(&reader);
    return ok && (functions->all.count ||
                  FAIL(error, size ? "has no line of the form START SIZE NAME" : "is empty"));
}
