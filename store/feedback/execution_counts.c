#include "store/feedback/execution_counts.h"

#include "decode/base/text.h"
#include "store/table/notes.h"

enum {
    LONGEST_INSTRUCTION = 15,
    REFUTED_PERCENT = 5, /* a few ranges of branch stacks are always broken, by interrupts */
};

struct counting {
    struct profiled_binary *profiled;
    struct counters counts; /* shaped as observations are */
    struct count_reader reader;
    uint64_t ranges, refuted_ranges, given;
};

/* An instruction of the binary. Without a function it is none that the profile can name. */
struct place {
    uint64_t address;
    const struct function *function;
    bool chosen;
};

const struct function *profiled_function_at(const struct profiled_binary *profiled, uint64_t address)
{
    const struct image *image = profiled->binary->image;
    uint64_t offset;
    size_t index = image_offset_of(image, address, &offset) ? image_find(image, offset) : SIZE_MAX;
    return index == SIZE_MAX ? NULL : image_function(image, index);
}

bool profiled_instruction_at(const struct profiled_binary *profiled, uint64_t address,
                             struct effects *effects)
{
    const struct image *image = profiled->binary->image;
    uint8_t bytes[LONGEST_INSTRUCTION];
    uint64_t offset;
    size_t size =
        image_offset_of(image, address, &offset) ? image_read(image, offset, bytes, sizeof bytes) : 0;
    if (size)
        effects_decode(profiled->decoder, bytes, size, address, effects);
    return size;
}

static struct place place_of_offset(const struct profiled_binary *profiled, uint64_t offset)
{
    const struct image *image = profiled->binary->image;
    struct place place = {0};
    size_t index = offset < PLACE_NOT_TAKEN ? image_find(image, offset) : SIZE_MAX;
    if (index != SIZE_MAX && image_address_of(image, offset, &place.address)) {
        place.function = image_function(image, index);
        place.chosen = !profiled->chosen || profiled->chosen[index];
    }
    return place;
}

static struct place place_of_address(const struct profiled_binary *profiled, uint64_t address)
{
    uint64_t offset;
    return place_of_offset(
        profiled, image_offset_of(profiled->binary->image, address, &offset) ? offset : PLACE_OUTSIDE);
}

static void add(struct counting *counting, struct place place, enum counted type, uint64_t other,
                const struct observation *seen)
{
    if (!place.chosen)
        return;
    uint64_t *sums = counters_at(&counting->counts, 0, (uint64_t[]){place.address, type, other});
    sums[0] += seen->weight;
    sums[1] += seen->mispredicted;
}

static bool is_in(const struct function *function, uint64_t address)
{
    return address - function->address < function->size;
}

/* The first instruction that may not go on to the next, or the last of the function. */
static uint64_t end_of_block(const struct profiled_binary *profiled, struct place start)
{
    uint64_t address = start.address;
    struct effects effects;
    while (profiled_instruction_at(profiled, address, &effects) && effects.control == CONTROL_NEXT &&
           is_in(start.function, address + effects.size))
        address += effects.size;
    return address;
}

/* Whether the code can get from one to the other without taking a branch. */
static bool falls_through(const struct profiled_binary *profiled, uint64_t address, uint64_t last)
{
    struct effects effects;
    while (address < last && profiled_instruction_at(profiled, address, &effects) &&
           (effects.control == CONTROL_NEXT || effects.control == CONTROL_BRANCH))
        address += effects.size;
    return address == last;
}

static void count_range(struct counting *counting, const struct observation *seen)
{
    const struct profiled_binary *profiled = counting->profiled;
    struct place first = place_of_offset(profiled, seen->from), last = place_of_offset(profiled, seen->to);
    if (!first.chosen)
        return;
    counting->ranges += seen->weight;
    if (first.function == last.function &&
        (profiled->evidence == EVIDENCE_TRACE || falls_through(profiled, first.address, last.address)))
        add(counting, first, COUNTED_RANGE, last.address, seen);
    else
        counting->refuted_ranges += seen->weight;
}

/* Where a branch of the binary went. False if that cannot be told, or if the instruction is no branch, as
 * where an interrupt came. */
static bool find_target(const struct profiled_binary *profiled, struct place from,
                        const struct observation *seen, const struct effects *branch, struct place *to)
{
    if (branch->control == CONTROL_NEXT || branch->control == CONTROL_TRAP)
        return false;
    bool is_direct = branch->control != CONTROL_RETURN && branch->through == REGISTER_NONE;
    if (seen->to == PLACE_NOT_TAKEN && branch->control == CONTROL_BRANCH)
        *to = place_of_address(profiled, from.address + branch->size);
    else if (seen->to == PLACE_NOT_TAKEN || seen->to == PLACE_UNKNOWN)
        *to = is_direct ? place_of_address(profiled, branch->target) : *to;
    else
        return true;
    return to->function;
}

/* The part of a function that the compiler has moved away is reached by jumps, and not entered. */
static bool is_cold_part(const struct function *function)
{
    return strstr(function->name, ".cold");
}

static void count_branch(struct counting *counting, const struct observation *seen)
{
    const struct profiled_binary *profiled = counting->profiled;
    struct place from = place_of_offset(profiled, seen->from), to = place_of_offset(profiled, seen->to);
    struct effects branch = {0};
    if (from.function && (!profiled_instruction_at(profiled, from.address, &branch) ||
                          !find_target(profiled, from, seen, &branch, &to)))
        return;
    add(counting, from, COUNTED_BRANCH, to.function ? to.address : PLACE_OUTSIDE, seen);
    if (!to.function)
        return;
    if (!from.chosen)
        add(counting, to, COUNTED_FROM_OUTSIDE, 0, seen);
    bool to_start = to.address == to.function->address;
    if (to_start && !is_cold_part(to.function) &&
        (branch.control == CONTROL_CALL || from.function != to.function)) {
        add(counting, to, COUNTED_ENTRY, 0, seen);
        add(counting, from, COUNTED_CALL, to.address, seen);
    } else if (!to_start && (!from.function || branch.control == CONTROL_RETURN)) {
        add(counting, to, COUNTED_RETURN, 0, seen);
    }
    /* Each branch is as likely to be sampled as any other, and all the code up to the next one followed it.
     */
    if (profiled->evidence == EVIDENCE_SPE_BRANCH && to.chosen)
        add(counting, to, COUNTED_RANGE, end_of_block(profiled, to), seen);
}

static bool take_observation(void *context, const uint64_t *row, struct error *error)
{
    struct counting *counting = context;
    struct observation seen = {row[0], row[1], row[2], row[3], row[4]};
    if (seen.type == OBSERVED_BRANCH)
        count_branch(counting, &seen);
    else if (seen.type == OBSERVED_RANGE)
        count_range(counting, &seen);
    else
        add(counting, place_of_offset(counting->profiled, seen.from), COUNTED_SAMPLE, 0, &seen);
    return counters_spill(&counting->counts, 0, error);
}

/* What was seen at all does not become 0, which would say that it never ran. */
static uint64_t in_units(uint64_t weight, uint64_t unit)
{
    return weight ? MAX(weight / unit + (weight % unit > (unit - 1) / 2), 1) : 0;
}

static bool give_count(void *context, const uint64_t *row, struct error *error)
{
    struct counting *counting = context;
    uint64_t unit = counting->profiled->unit;
    struct execution_count count = {profiled_function_at(counting->profiled, row[0]),
                                    row[0],
                                    row[2],
                                    (enum counted)row[1],
                                    in_units(row[3], unit),
                                    in_units(row[4], unit)};
    if (!count.function) /* segments overlap, so the address has another offset too */
        return true;
    counting->given++;
    return counting->reader.take(counting->reader.context, &count, error);
}

static bool read_counts(struct counting *counting, struct counters *observations, struct error *error)
{
    struct profiled_binary *profiled = counting->profiled;
    struct progress *progress = profiled->document->progress;
    if (!counters_read(observations, take_observation, counting, progress, error) ||
        !counters_read(&counting->counts, give_count, counting, progress, error))
        return false;
    if (!counting->given)
        return FAIL(error, "no sample is in a function that %s names; record a build that is not stripped",
                    profiled->name);
    if (counting->refuted_ranges > counting->ranges / 100 * REFUTED_PERCENT + 1)
        notes_say(
            profiled->document->table,
            "%.0f%% of the ranges between branches do not fit the code, and are left out. A branch stack "
            "must have every kind of branch, as with perf record -b.",
            100.0 * (double)counting->refuted_ranges / (double)counting->ranges);
    return !counting->reader.finish || counting->reader.finish(counting->reader.context, error);
}

bool execution_counts_read(struct profiled_binary *profiled, struct count_reader reader, struct error *error)
{
    struct session *session = profiled->document->session;
    struct counters observations = observations_create(session);
    struct counting counting = {profiled, observations_create(session), .reader = reader};
    bool ok = observations_gather(profiled, &observations, error) &&
              binary_cache_enter(session->binary_cache, profiled->document->progress, error);
    if (ok) {
        ok = read_counts(&counting, &observations, error);
        binary_cache_leave(session->binary_cache);
    }
    counters_free(&observations);
    counters_free(&counting.counts);
    return ok;
}

/* LLVM reads a line that starts with a digit, or with one of these marks, as something else. */
bool profile_can_name(const char *name)
{
    if (!name || !name[0] || strchr("0123456789#![", name[0]))
        return false;
    while (*name) {
        uint32_t character = text_next(&name);
        if (character == ' ' || character == ':' || character == '\\' || !text_is_printable(character))
            return false;
    }
    return true;
}
