#include "decode/tasks/traced_code.h"
#include "decode/unwind/unwind_state.h"
#include "decode/unwind/v8_builtins.h"

#include "decode/base/hash_index.h"

#include <elf.h>

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_NONE
#endif

/* clang-format off */
static const struct walk_machine machines[] = {
    {EM_X86_64, 6, 7, 16, UINT64_MAX,
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8,
      -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}},
    {EM_AARCH64, 29, 31, 32, UINT64_MAX >> 16,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}},
};
/* clang-format on */

enum {
    /* How far above the stack pointer an address is still taken for part of the stack. */
    STACK_REACH = 64 << 20
};

struct tried_image {
    bool tried, has_rules, sought_debug_file, sought_builtins;
    struct image *image;
    struct frame_rules rules;
    struct v8_builtins builtins;
};

struct unwinder {
    struct locator *locator;
    struct code *code;
    struct symbol_search search;
    const struct walk_machine *machine; /* NULL for one that we cannot unwind */
    VEC(struct tried_image) images;     /* by object */
    void *cache;
    uint32_t cached_space;
    size_t cached_maps;
    bool outran_copy;
    struct hash_index places; /* (object, offset) */
    VEC(bool) link_verdicts;  /* for each of those */
    struct call_stack other;
};

struct unwinder *unwinder_create(struct locator *locator, struct code *code, struct symbol_search search)
{
    struct unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
    unwinder->locator = locator;
    unwinder->code = code;
    unwinder->search = search;
    unwinder->places.width = 2;
    for (size_t i = 0; i < LENGTH(machines); i++)
        if (machines[i].elf_machine == image_machine_of_arch(search.arch))
            unwinder->machine = &machines[i];
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    walk_free_cache(unwinder->cache);
    VEC_EACH (entry, unwinder->images) {
        frame_rules_free(&entry->rules);
        image_close(entry->image);
    }
    VEC_FREE(unwinder->images);
    hash_index_free(&unwinder->places);
    VEC_FREE(unwinder->link_verdicts);
    free(unwinder);
}

static struct image *find_image(const struct unwinder *unwinder, uint32_t object, unsigned needs)
{
    struct object own = unwinder->locator->catalog->objects.at[object]; /* other threads read the catalog's */
    struct symbol_search search = unwinder->search;
    own.note = NULL;
    search.needs = needs;
    struct image *image = search_object(&own, &search);
    free(own.note);
    return image;
}

static struct image *image_of(struct unwinder *unwinder, uint32_t object)
{
    while (unwinder->images.count <= object)
        VEC_PUSH(unwinder->images, (struct tried_image){0});
    struct tried_image *entry = &unwinder->images.at[object];
    if (!entry->tried) {
        *entry = (struct tried_image){true, .image = find_image(unwinder, object, NEED_CODE)};
        code_depend_on(unwinder->code, unwinder->locator->catalog, object,
                       entry->image && image_has_code(entry->image));
    }
    return entry->image;
}

bool walk_enter(struct stack_walk *walk, uint64_t address)
{
    struct locator *locator = walk->unwinder->locator;
    const struct known_map *map = locator_map(locator, address, walk->time);
    const struct object *object = &locator->catalog->objects.at[map->object];
    if (object->kind != OBJECT_VDSO && (object->kind != OBJECT_PLAIN || !catalog_object_is_file(object)))
        return false;
    struct image *image = image_of(walk->unwinder, map->object);
    uint64_t own_address;
    bool lacking = !image || !image_has_code(image);
    walk->lacked_file |= lacking;
    if (lacking || !image_address_of(image, address - map->bias, &own_address))
        return false;
    walk->module = (struct module){image, map->object, address - own_address};
    return true;
}

/* The debug file is looked for only once the file that ran is found to lack some rule. */
Dwarf_Frame *walk_rules(struct stack_walk *walk, uint64_t address)
{
    if (!walk_enter(walk, address))
        return NULL;
    struct tried_image *entry = &walk->unwinder->images.at[walk->module.object];
    if (!entry->has_rules)
        frame_rules_add_eh_frame(&entry->rules, entry->image);
    entry->has_rules = true;
    Dwarf_Frame *frame = frame_rules_find(&entry->rules, address - walk->module.bias);
    if (frame || entry->sought_debug_file || image_is_generated(entry->image))
        return frame;
    entry->sought_debug_file = true;
    frame_rules_add_debug_frame(&entry->rules, entry->image);
    struct image *fuller =
        entry->rules.debug_frame ? NULL : find_image(walk->unwinder, walk->module.object, NEED_DWARF);
    if (fuller)
        frame_rules_add_debug_frame(&entry->rules, fuller);
    if (!image_has_debug_frame(entry->image) && !(fuller && image_has_debug_frame(fuller)))
        walk->unwinder->code->files.at[walk->module.object].lacked_frames = true;
    image_close(fuller);
    return frame_rules_find(&entry->rules, address - walk->module.bias);
}

bool walk_is_code(const struct stack_walk *walk, uint64_t address)
{
    struct locator *locator = walk->unwinder->locator;
    const struct known_map *map = locator_map_in(locator, locator->current.space, address, walk->time);
    return map->span.map && locator->catalog->maps.at[map->span.map].executable == 1;
}

static bool is_builtin_of_v8(struct tried_image *entry, uint64_t offset)
{
    uint64_t address;
    if (!entry->sought_builtins)
        entry->builtins = v8_builtins_find(entry->image);
    entry->sought_builtins = true;
    return image_address_of(entry->image, offset, &address) && address >= entry->builtins.start &&
           address < entry->builtins.end;
}

bool walk_is_generated(const struct stack_walk *walk, uint64_t address)
{
    const struct unwinder *unwinder = walk->unwinder;
    const struct known_map *map = locator_map(unwinder->locator, address, walk->time);
    struct tried_image *entry =
        map->object < unwinder->images.count ? &unwinder->images.at[map->object] : NULL;
    return unwinder->locator->catalog->objects.at[map->object].kind == OBJECT_JIT ||
           (entry && entry->image &&
            (image_is_generated(entry->image) || is_builtin_of_v8(entry, address - map->bias)));
}

static bool read_copy(const struct stack_walk *walk, uint64_t address, uint64_t *word)
{
    uint64_t depth = address - walk->stack_start;
    if (depth >= walk->stack.left || walk->stack.left - depth < 8)
        return false;
    *word = bytes_u64(walk->stack.at + depth);
    return true;
}

bool walk_read_stack(struct stack_walk *walk, uint64_t address, uint64_t *word)
{
    if (read_copy(walk, address, word))
        return true;
    walk->lacked_stack |= address - walk->stack_start < STACK_REACH;
    return false;
}

bool walk_read(struct stack_walk *walk, uint64_t address, uint64_t *word)
{
    return read_copy(walk, address, word) ||
           (walk->module.image && image_read_word(walk->module.image, address - walk->module.bias, word)) ||
           walk_read_stack(walk, address, word);
}

static void load_registers(struct stack_walk *walk, uint64_t mask, const uint8_t *values)
{
    for (unsigned i = 0; i < WALK_REGISTERS; i++) {
        int number = walk->machine->perf_numbers[i];
        if (number < 0 || !(mask >> number & 1))
            continue;
        walk->registers[i] =
            bytes_u64(values + 8 * (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1)));
        walk->known |= UINT64_C(1) << i;
    }
}

/* libunwind remembers frames by address, which holds only while the same maps do. */
static void walk_on_host(struct unwinder *unwinder, struct stack_walk *walk, struct call_stack *stack)
{
    uint32_t space = unwinder->locator->current.space;
    size_t maps = spaces_changes(&unwinder->locator->history->spaces, space, walk->time);
    walk_with_libunwind(walk, &unwinder->cache,
                        space != unwinder->cached_space || maps != unwinder->cached_maps, stack);
    unwinder->cached_space = space;
    unwinder->cached_maps = maps;
}

static void walk_with(struct unwinder *unwinder, bool libunwind, struct stack_walk *walk,
                      struct call_stack *stack)
{
    if (libunwind)
        walk_on_host(unwinder, walk, stack);
    else
        walk_with_libdw(walk, stack);
}

/* Whether `longer` has the frames of `shorter`, and then more. Those before `first` are the same. */
static bool extends(const struct call_stack *longer, const struct call_stack *shorter, size_t first)
{
    bool same = longer->depth > shorter->depth;
    for (size_t i = first; same && i < shorter->depth; i++)
        same = longer->frames[i].address == shorter->frames[i].address;
    return same;
}

/* One library walks the stack, and the other is tried only if that one came to code for which it has no
 * rules. libunwind goes first, except on AArch64: there it cannot read the rules of a function that signs its
 * return address, and takes a stale link register for the caller without saying so. It still knows that
 * machine's signal frames, which have no rules. */
static void walk_native(struct unwinder *unwinder, struct stack_walk *walk, struct call_stack *stack)
{
    bool libunwind_first = walk->machine->elf_machine != EM_AARCH64;
    struct stack_walk again = *walk;
    size_t first = stack->depth;
    walk_with(unwinder, libunwind_first, walk, stack);
    if (!walk->lacked_rules)
        return;
    struct call_stack *other = &unwinder->other;
    other->depth = first;
    memcpy(other->frames, stack->frames, first * sizeof *stack->frames);
    walk_with(unwinder, !libunwind_first, &again, other);
    /* libunwind is believed only where it bears out all that libdw found. */
    if (libunwind_first ? extends(stack, other, first) : !extends(other, stack, first))
        return;
    *walk = again;
    stack->depth = other->depth;
    memcpy(stack->frames, other->frames, other->depth * sizeof *stack->frames);
}

bool unwinder_walk(struct unwinder *unwinder, uint64_t register_mask, const struct perf_sample *sample,
                   uint64_t time, struct call_stack *stack)
{
    const struct walk_machine *machine = unwinder->machine;
    unwinder->outran_copy = false;
    if (!machine || !sample->registers_64_bit)
        return false;
    struct stack_walk walk = {.unwinder = unwinder, .machine = machine, .time = time, .stack = sample->stack};
    load_registers(&walk, register_mask, sample->registers.at);
    if (!(walk.known >> machine->stack_pointer & walk.known >> machine->program_counter & 1))
        return false;
    walk.stack_start = walk.registers[machine->stack_pointer];
    call_stack_add(stack, walk.registers[machine->program_counter], true, false);
    if (machine->elf_machine != HOST_MACHINE)
        walk_with_libdw(&walk, stack);
    else
        walk_native(unwinder, &walk, stack);
    unwinder->outran_copy = walk.lacked_stack;
    return !walk.lacked_file && stack->depth < CALL_STACK_LIMIT;
}

bool unwinder_outran_copy(const struct unwinder *unwinder)
{
    return unwinder->outran_copy;
}

bool unwinder_returns_by_link_register(struct unwinder *unwinder, uint64_t pc, uint64_t time)
{
    if (!unwinder->machine || unwinder->machine->elf_machine != EM_AARCH64)
        return false;
    const struct known_map *map = locator_map(unwinder->locator, pc, time);
    uint32_t place = hash_index_add(&unwinder->places, (uint64_t[]){map->object, pc - map->bias});
    if (place == unwinder->link_verdicts.count) {
        struct stack_walk walk = {.unwinder = unwinder, .machine = unwinder->machine, .time = time};
        bool keeps = walk_keeps_link_register(&walk, pc);
        VEC_PUSH(unwinder->link_verdicts, keeps);
    }
    return unwinder->link_verdicts.at[place];
}
