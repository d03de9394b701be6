#include "decode/elf/kallsyms.h"

#include "decode/base/text.h"
#include "decode/elf/symbol_lines.h"

enum {
    PAGE = 4096,
    FUNCTION_LIMIT = 1 << 20,
    VARIABLE_LIMIT = 64 << 20,
    MODULE_VARIABLE_LIMIT = 64 << 10, /* the parts of a module lie apart, with other memory between */
    LAST_VARIABLE = 8,
};

struct list_reader {
    struct kallsyms *list;
    bool hidden, unsorted;
};

static const char *module_of(const struct kallsyms *list, const struct kallsym *symbol)
{
    return list->modules.at + symbol->module;
}

static const char *name_of(const struct kallsyms *list, const struct kallsym *symbol, struct buffer *scratch)
{
    return string_heap_read(&list->names, string_heap_at(&list->names, symbol->name), 1, scratch);
}

static bool is_code(char type, const char *name)
{
    return strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;
}

static uint32_t add_module(struct kallsyms *list, const char *module)
{
    if (!list->modules.count)
        buffer_char(&list->modules, '\0');
    if (!*module)
        return 0;
    if (list->all.count && strcmp(module, module_of(list, &VEC_LAST(list->all))) == 0)
        return VEC_LAST(list->all).module;
    size_t offset = list->modules.count;
    buffer_add(&list->modules, module, strlen(module) + 1);
    return (uint32_t)offset;
}

/* Until sizes are guessed, that of code is 1. */
static void add_line(void *context, char *line)
{
    struct list_reader *reader = context;
    struct kallsyms *list = reader->list;
    uint64_t address;
    if (!lines_hex(&line, &address))
        return;
    const char *type = lines_word(&line), *name = lines_word(&line);
    size_t rest = strlen(line);
    bool tagged = rest > 2 && line[0] == '[' && line[rest - 1] == ']';
    if (tagged)
        line[rest - 1] = '\0';
    /* Names with $ only mark code and data, and .L is the assembler's own. */
    if ((!tagged && rest) || !name[0] || type[1] || name[0] == '$' || strncmp(name, ".L", 2) == 0)
        return;
    reader->hidden |= !address;
    if (!address)
        return;
    reader->unsorted |= list->all.count && VEC_LAST(list->all).address > address;
    struct kallsym symbol = {address, (uint32_t)string_heap_add(&list->names, name, strlen(name) + 1),
                             add_module(list, line + tagged), is_code(type[0], name), type[0]};
    VEC_PUSH(list->all, symbol);
}

static bool same_module(const struct kallsyms *list, const struct kallsym *a, const struct kallsym *b)
{
    return a->module == b->module || strcmp(module_of(list, a), module_of(list, b)) == 0;
}

static int by_address(const void *left, const void *right)
{
    const struct kallsym *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

/* A function runs up to the next symbol. The last of a range of code has nothing to end it, and gets the
 * rest of its page and one more. */
static void guess_sizes(struct kallsyms *list)
{
    const struct kallsym *next = NULL;
    for (size_t i = list->all.count; i--;) {
        struct kallsym *symbol = &list->all.at[i];
        if (i + 1 < list->all.count && symbol[1].address != symbol->address)
            next = symbol + 1;
        uint64_t room = next ? next->address - symbol->address : UINT64_MAX;
        bool last = !next || room > FUNCTION_LIMIT || !same_module(list, next, symbol);
        if (symbol->size)
            symbol->size = (uint32_t)(last ? MIN(room, PAGE + PAGE - symbol->address % PAGE) : room);
    }
}

static bool finish(const struct list_reader *reader, struct error *error)
{
    struct kallsyms *list = reader->list;
    if (reader->unsorted)
        VEC_SORT(list->all, by_address);
    guess_sizes(list);
    VEC_EACH (symbol, list->all)
        if (symbol->size)
            return true;
    return reader->hidden
               ? FAIL(error, "has zeros for addresses, as when a user other than root reads /proc/kallsyms")
               : FAIL(error, "lists no function in the form of /proc/kallsyms (ADDRESS T NAME)");
}

bool kallsyms_parse(struct kallsyms *list, const void *bytes, size_t size, struct error *error)
{
    struct list_reader reader = {.list = list};
    lines_visit(bytes, size, add_line, &reader);
    return finish(&reader, error);
}

bool kallsyms_read(struct kallsyms *list, const char *path, struct error *error)
{
    struct list_reader reader = {.list = list};
    size_t size;
    if (lines_visit_file(path, add_line, &reader, &size, error))
        return finish(&reader, error);
    kallsyms_free(list);
    return false;
}

void kallsyms_free(struct kallsyms *list)
{
    string_heap_free(&list->names);
    buffer_free(&list->modules);
    VEC_FREE(list->all);
}

uint64_t kallsyms_address(const struct kallsyms *list, const char *name)
{
    struct buffer scratch = {0};
    uint64_t address = 0;
    for (size_t i = 0; !address && i < list->all.count; i++)
        if (!list->all.at[i].module && strcmp(name_of(list, &list->all.at[i], &scratch), name) == 0)
            address = list->all.at[i].address;
    buffer_free(&scratch);
    return address;
}

static bool is_function_of(const struct kallsyms *list, const struct kallsym *symbol, const char *module)
{
    if (!module)
        return symbol->size && symbol->module;
    const char *own = module_of(list, symbol);
    return symbol->size && own[0] == module[0] && strcmp(own, module) == 0;
}

uint64_t kallsyms_first(const struct kallsyms *list, const char *module)
{
    VEC_EACH (symbol, list->all)
        if (is_function_of(list, symbol, module))
            return symbol->address;
    return 0;
}

void kallsyms_add(const struct kallsyms *list, const char *module, uint64_t shift,
                  struct functions *functions)
{
    struct string_heap names = {0};
    struct buffer scratch = {0};
    size_t first = functions->all.count;
    VEC_EACH (symbol, list->all) {
        if (!is_function_of(list, symbol, module))
            continue;
        const char *name = name_of(list, symbol, &scratch);
        int rank = functions_rank(name, false, (symbol->type | 0x20) == 'w', symbol->type == 'T');
        VEC_PUSH(functions->all, (struct function){symbol->address + shift, symbol->size, NULL, rank, false});
        string_heap_add(&names, name, strlen(name) + 1);
    }
    functions_adopt_names(functions, first, names);
    buffer_free(&scratch);
}

/* The linker's names for where sections begin and end. A kernel without CONFIG_KALLSYMS_ALL lists no other
 * data. */
static bool is_boundary(const char *name)
{
    static const char *const whole[] = {"_data", "_sdata", "_edata", "_etext", "_einittext"};
    static const char *const words[] = {"start", "begin", "end", "stop"};
    if (name[0] != '_')
        return false;
    for (size_t i = 0; i < LENGTH(whole); i++)
        if (strcmp(name, whole[i]) == 0)
            return true;
    for (size_t i = 0; i < LENGTH(words); i++)
        if (text_starts_with(name + strspn(name, "_"), words[i]) ||
            strcmp(strrchr(name, '_') + 1, words[i]) == 0)
            return true;
    return false;
}

/* A variable runs up to the next symbol. */
void kallsyms_add_data(const struct kallsyms *list, bool with_modules, uint64_t shift, struct functions *data)
{
    struct buffer scratch = {0};
    const struct kallsym *next = NULL;
    for (size_t i = list->all.count; i--;) {
        const struct kallsym *symbol = &list->all.at[i];
        if (i + 1 < list->all.count && symbol[1].address != symbol->address)
            next = symbol + 1;
        if (!strchr("bBdDgGrRsSvV", symbol->type) || (symbol->module && !with_modules))
            continue;
        const char *name = name_of(list, symbol, &scratch);
        if (is_boundary(name))
            continue;
        uint64_t room = next ? next->address - symbol->address : UINT64_MAX;
        bool last = !next || !same_module(list, next, symbol) ||
                    room > (symbol->module ? MODULE_VARIABLE_LIMIT : VARIABLE_LIMIT);
        VEC_PUSH(data->texts, alloc_string(name));
        VEC_PUSH(data->all, (struct function){.address = symbol->address + shift,
                                              .size = last ? MIN(room, LAST_VARIABLE) : room,
                                              .name = VEC_LAST(data->texts)});
    }
    buffer_free(&scratch);
}
