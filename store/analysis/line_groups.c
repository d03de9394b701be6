#include "store/analysis/line_groups.h"

enum {
    NOTABLE = 50, /* one with fewer than one in so many of the first's samples is not named */
    MAJORITY_PERCENT = 75,
    REPEATED = 3, /* samples; fewer writes may be those that set the object up */
};

/* What waited longest; then what wrote most, since a writer need not wait at all. */
static bool is_hotter(const struct catalog *catalog, const struct access *a, const struct access *b)
{
    uint64_t ranks[2][5];
    for (size_t k = 0; k < 2; k++) {
        const struct access *access = k ? b : a;
        memcpy(ranks[k],
               (uint64_t[]){access->transfers.cycles[PEER_LOAD], access->transfers.samples[PEER_LOAD],
                            access->transfers.cycles[WRITE_MISS], access->writes * access->samples,
                            ~catalog->locations.at[access->location].offset},
               sizeof ranks[k]);
    }
    size_t i = 0;
    while (i + 1 < LENGTH(ranks[0]) && ranks[0][i] == ranks[1][i])
        i++;
    return ranks[0][i] > ranks[1][i];
}

/* The hottest access that differs from those already named, in its byte or else in its thread. */
static const struct access *next_to_name(const struct catalog *catalog, const struct line_group *group)
{
    const struct contended_line *line = group->example;
    const struct access *best = NULL, *const *named = group->named;
    bool by_byte = group->verdict == VERDICT_FALSE || group->verdict == VERDICT_MIXED;
    for (const struct access *access = line->accesses; access < line->accesses + line->access_count;
         access++) {
        bool fresh = (access->transfers.samples[PEER_LOAD] || access->writes) &&
                     (!group->named_count || NOTABLE * access->samples >= named[0]->samples);
        fresh &=
            group->named_count < 2 || access->transfers.samples[PEER_LOAD] || access->samples >= REPEATED;
        for (size_t i = 0; i < group->named_count; i++)
            fresh &= by_byte ? access->offset != named[i]->offset : access->tid != named[i]->tid;
        best = fresh && (!best || is_hotter(catalog, access, best)) ? access : best;
    }
    return best;
}

static void name_places(const struct catalog *catalog, struct line_group *group)
{
    while (group->named_count < PLACES_NAMED &&
           (group->named[group->named_count] = next_to_name(catalog, group)))
        group->named_count++;
}

struct group_builder {
    struct session *session;
    const struct catalog *catalog;
    struct line_groups *groups;
    struct hash_index keys;         /* (verdict, transfer + 1 or 0 for lines, object, a place in it, cause) */
    struct hash_index instructions; /* (location, transfer) */
    VEC(uint32_t) of_instruction;
    struct field_cells *data; /* by location */
};

/* Each field that is truly shared is a cause of its own. */
static struct line_group *group_at(struct group_builder *builder, const uint64_t *by_code,
                                   struct field_cells data)
{
    uint64_t cause = field_cells_cause(builder->session, data, by_code[0] == VERDICT_TRUE);
    uint64_t key[] = {by_code[0], by_code[1], cause ? 0 : by_code[2], cause ? 0 : by_code[3], cause};
    uint32_t number = hash_index_add(&builder->keys, key);
    if (number >= builder->groups->all.count)
        VEC_PUSH(builder->groups->all, (struct line_group){.verdict = (enum verdict)key[0], .cause = cause});
    return &builder->groups->all.at[number];
}

/* Those of one struct, or else of one function, make one group. */
static void add_instruction(struct group_builder *builder, const struct contending_instruction *instruction)
{
    const struct location *location = &builder->catalog->locations.at[instruction->location];
    uint64_t place =
        location->symbol ? builder->catalog->symbols.at[location->symbol].address : location->offset;
    struct line_group *group = group_at(
        builder, (uint64_t[]){instruction->verdict, instruction->transfer + 1, location->object, place},
        builder->data[instruction->location]);
    group->transfer = instruction->transfer;
    group->transfers.samples[instruction->transfer] += instruction->samples;
    group->transfers.cycles[instruction->transfer] += instruction->cycles;
    VEC_PUSH(group->instructions, instruction->location);
    hash_index_add(&builder->instructions, (uint64_t[]){instruction->location, instruction->transfer});
    VEC_PUSH(builder->of_instruction, (uint32_t)(group - builder->groups->all.at));
}

/* The group of instructions, with this verdict, that the access is part of; or NULL. */
static struct line_group *group_of_access(struct group_builder *builder, const struct access *access,
                                          enum transfer transfer, enum verdict verdict)
{
    uint32_t number = hash_index_find(&builder->instructions, (uint64_t[]){access->location, transfer});
    if (number >= builder->of_instruction.count || !access->transfers.samples[transfer])
        return NULL;
    struct line_group *group = &builder->groups->all.at[builder->of_instruction.at[number]];
    return group->verdict == verdict || group->verdict == VERDICT_MIXED ? group : NULL;
}

/* Among sparse lines some get enough samples by chance. They go with the instructions that use them. */
static bool join_instructions(struct group_builder *builder, const struct contended_line *line)
{
    uint64_t all = 0, joined = 0;
    for (size_t i = 0; line->verdict && i < line->access_count * TRANSFERS; i++) {
        const struct access *access = &line->accesses[i / TRANSFERS];
        all += access->transfers.samples[i % TRANSFERS];
        if (group_of_access(builder, access, i % TRANSFERS, line->verdict))
            joined += access->transfers.samples[i % TRANSFERS];
    }
    if (100 * joined < MAJORITY_PERCENT * all)
        return false;
    for (size_t i = 0; i < line->access_count * TRANSFERS; i++) {
        const struct access *access = &line->accesses[i / TRANSFERS];
        struct line_group *group =
            group_of_access(builder, access, i % TRANSFERS, line->verdict ? line->verdict : access->evidence);
        if (!group || (!line->verdict && !access->evidence))
            continue;
        if (line->verdict && (!group->lines.count || VEC_LAST(group->lines) != line))
            VEC_PUSH(group->lines, line);
        if (!group->example) {
            group->example = line;
            group->named[group->named_count++] = access;
        }
    }
    return true;
}

/* Which of two threads waits longer is chance, so a group goes by the first of their instructions. */
static void add_line(struct group_builder *builder, const struct contended_line *line)
{
    struct line_group alone = {line->verdict, .example = line};
    uint64_t key[] = {line->verdict, 0, 0, UINT64_MAX};
    name_places(builder->catalog, &alone);
    for (size_t i = 0; i < MIN(alone.named_count, 2); i++) {
        const struct location *location = &builder->catalog->locations.at[alone.named[i]->location];
        key[2] = location->offset < key[3] ? location->object : key[2];
        key[3] = MIN(key[3], location->offset);
    }
    struct line_group *group =
        group_at(builder, key, alone.named_count ? alone.named[0]->data : (struct field_cells){0});
    group->example = group->example ? group->example : line;
    group->saturated |= line->saturated != 0;
    transfers_add(&group->transfers, &line->transfers);
    VEC_PUSH(group->lines, line);
    /* A peer load is the surer sign, so it is counted unless the writes cost far more. */
    const uint64_t *cycles = group->transfers.cycles,
                   *costs = cycles[PEER_LOAD] || cycles[WRITE_MISS] ? cycles : group->transfers.samples;
    group->transfer = costs[WRITE_MISS] > 2 * costs[PEER_LOAD] ? WRITE_MISS : PEER_LOAD;
}

static int most_cycles_first(const void *left, const void *right)
{
    const struct line_group *a = left, *b = right;
    uint64_t one = a->transfers.cycles[a->transfer], other = b->transfers.cycles[b->transfer];
    return one != other ? COMPARE(other, one) : COMPARE(a->example, b->example);
}

static void line_group_free(struct line_group *group)
{
    VEC_FREE(group->lines);
    VEC_FREE(group->instructions);
}

void line_groups_build(struct session *session, const struct contention *contention,
                       struct line_groups *groups)
{
    const struct catalog *catalog = &session->store->catalog;
    struct group_builder builder = {session,
                                    catalog,
                                    groups,
                                    .keys.width = 5,
                                    .instructions.width = 2,
                                    .data =
                                        alloc_zeroed(catalog->locations.count, sizeof(struct field_cells))};
    VEC_EACH (access, contention->accesses)
        if (access->data.type && transfers_count(&access->transfers))
            builder.data[access->location] = access->data;
    VEC_EACH (instruction, contention->instructions)
        if (instruction->location)
            add_instruction(&builder, instruction);
    VEC_EACH (line, contention->lines)
        if ((line->verdict || line->pooled) && !line->is_overruled && !join_instructions(&builder, line))
            add_line(&builder, line);
    size_t kept = 0;
    VEC_EACH (group, groups->all) {
        if (group->example) { /* the filter may have left it no line */
            name_places(catalog, group);
            groups->all.at[kept++] = *group;
        } else {
            line_group_free(group);
        }
    }
    groups->all.count = kept;
    VEC_SORT(groups->all, most_cycles_first);
    hash_index_free(&builder.keys);
    hash_index_free(&builder.instructions);
    VEC_FREE(builder.of_instruction);
    free(builder.data);
}

void line_groups_free(struct line_groups *groups)
{
    VEC_EACH (group, groups->all)
        line_group_free(group);
    VEC_FREE(groups->all);
}
