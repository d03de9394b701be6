#include "decode/stacks/walk.h"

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
    {EM_X86_64, 7, 16, UINT64_MAX,
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8,
      -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}},
    {EM_AARCH64, 31, 32, UINT64_MAX >> 16,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}},
};
/* clang-format on */

struct tried_image {
    bool tried;
    struct image *image;
};

struct unwinder {
    struct locator *locator;
    struct symbol_search search;
    const struct walk_machine *machine; /* NULL for one that we cannot unwind */
    VEC(struct tried_image) images;     /* by object */
    void *cache;
    uint32_t cached_space;
    size_t cached_maps;
};

struct unwinder *unwinder_create(struct locator *locator, struct symbol_search search)
{
    struct unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
    *unwinder = (struct unwinder){.locator = locator, .search = search};
    unwinder->search.needs = NEED_CODE;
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
    VEC_EACH (entry, unwinder->images)
        image_close(entry->image);
    VEC_FREE(unwinder->images);
    free(unwinder);
}

static struct image *image_of(struct unwinder *unwinder, uint32_t object)
{
    while (unwinder->images.count <= object)
        VEC_PUSH(unwinder->images, (struct tried_image){0});
    struct tried_image *entry = &unwinder->images.at[object];
    if (!entry->tried) {
        struct object own =
            unwinder->locator->catalog->objects.at[object]; /* other threads read the catalog's */
        own.note = NULL;
        *entry = (struct tried_image){true, search_object(&own, &unwinder->search)};
        free(own.note);
    }
    return entry->image;
}

bool walk_enter(struct walk *walk, uint64_t address)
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
    walk->module = (struct module){image, address - own_address};
    return true;
}

bool walk_read(const struct walk *walk, uint64_t address, uint64_t *word)
{
    uint64_t depth = address - walk->stack_start;
    if (depth < walk->stack.left && walk->stack.left - depth >= 8) {
        *word = bytes_u64(walk->stack.at + depth);
        return true;
    }
    return walk->module.image && image_read_word(walk->module.image, address - walk->module.bias, word);
}

static void load_registers(struct walk *walk, uint64_t mask, const uint8_t *values)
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
static void walk_on_host(struct unwinder *unwinder, struct walk *walk, struct call_stack *stack)
{
    uint32_t space = unwinder->locator->current.space;
    size_t maps = spaces_changes(&unwinder->locator->history->spaces, space, walk->time);
    walk_with_libunwind(walk, &unwinder->cache,
                        space != unwinder->cached_space || maps != unwinder->cached_maps, stack);
    unwinder->cached_space = space;
    unwinder->cached_maps = maps;
}

/* libunwind cannot read the rules of a function that signs its return address, as most do in many AArch64
 * distributions, and then takes a stale link register for the caller. So libdw has the last word. */
static void walk_with_both(struct unwinder *unwinder, struct walk *walk, struct call_stack *stack)
{
    struct call_stack other = *stack;
    walk_on_host(unwinder, walk, &other);
    walk_with_libdw(walk, stack);
    bool goes_further = other.depth > stack->depth;
    for (size_t i = 0; goes_further && i < stack->depth; i++)
        goes_further = other.frames[i].address == stack->frames[i].address;
    if (goes_further)
        *stack = other;
}

bool unwinder_walk(struct unwinder *unwinder, uint64_t register_mask, const struct perf_sample *sample,
                   uint64_t time, struct call_stack *stack)
{
    const struct walk_machine *machine = unwinder->machine;
    if (!machine || !sample->registers_64_bit)
        return false;
    struct walk walk = {.unwinder = unwinder, .machine = machine, .time = time, .stack = sample->stack};
    load_registers(&walk, register_mask, sample->registers.at);
    if (!(walk.known >> machine->stack_pointer & walk.known >> machine->program_counter & 1))
        return false;
    walk.stack_start = walk.registers[machine->stack_pointer];
    call_stack_add(stack, walk.registers[machine->program_counter], true, false);
    if (machine->elf_machine != HOST_MACHINE)
        walk_with_libdw(&walk, stack);
    else if (machine->elf_machine == EM_AARCH64)
        walk_with_both(unwinder, &walk, stack);
    else
        walk_on_host(unwinder, &walk, stack);
    return !walk.lacked_file;
}
