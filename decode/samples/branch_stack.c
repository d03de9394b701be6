/* The entries of branch stacks (LBR, BRBE), as rows of a batch that holds no samples. */
#include "decode/samples/sample_rows.h"

/* The bits of an entry's flags. */
enum {
    MISPREDICTED = 1,
    PREDICTED = 2,
    CYCLES_AT = 4,
    TYPE_AT = 20,
    TYPES = 16,
    NOT_TAKEN_AT = 33, /* only in the stacks that perf makes of trace */
};

struct branch_rows {
    struct batch batch;
    uint32_t kinds[2][2][4][TYPES]; /* by level, taking, prediction and type; 0 until one is needed */
};

static int64_t flags_of_type(uint64_t type)
{
    switch (type) {
    case PERF_BR_UNKNOWN: return ABSENT;
    case PERF_BR_COND: return BIT(OP_CONDITIONAL);
    case PERF_BR_IND: return BIT(OP_INDIRECT);
    case PERF_BR_CALL: return BIT(OP_CALL);
    case PERF_BR_IND_CALL: return BIT(OP_INDIRECT) | BIT(OP_CALL);
    case PERF_BR_RET: return BIT(OP_INDIRECT) | BIT(OP_RETURN);
    case PERF_BR_COND_CALL: return BIT(OP_CONDITIONAL) | BIT(OP_CALL);
    case PERF_BR_COND_RET: return BIT(OP_CONDITIONAL) | BIT(OP_INDIRECT) | BIT(OP_RETURN);
    default: return 0;
    }
}

static uint32_t number_op_class(struct decoder *decoder, uint64_t flags, bool kernel)
{
    uint64_t not_taken = flags >> NOT_TAKEN_AT & 1, prediction = flags & (MISPREDICTED | PREDICTED),
             type = flags >> TYPE_AT & (TYPES - 1);
    uint32_t *known = &decoder->branch_rows->kinds[kernel][not_taken][prediction][type];
    if (!*known) {
        struct kind kind = KIND_UNKNOWN;
        kind.op = OP_BRANCH;
        kind.op_flags = flags_of_type(type);
        kind.el = kernel;
        kind.has_events = 1;
        kind.events = (int64_t)((flags & MISPREDICTED) << EVENT_MISPREDICT | not_taken << EVENT_NOT_TAKEN);
        kind.known_events = prediction ? BIT(EVENT_MISPREDICT) : 0;
        *known = op_classes_number(&decoder->capture->op_classes, &kind);
    }
    return *known;
}

/* The hardware gives 0 for an end of the branch that is at a level it may not record. */
static void add_entry(struct decoder *decoder, struct perf_branch entry, size_t index, bool mapped,
                      uint64_t time)
{
    static const enum field copied[] = {FIELD_ORIGIN, FIELD_TASK, FIELD_SNAPSHOT, FIELD_TIME};
    struct batch *batch = &decoder->branch_rows->batch;
    size_t row = batch->count++, sample = decoder->batch.count - 1;
    for (size_t i = 0; i < LENGTH(copied); i++)
        batch->values[copied[i]][row] = decoder->batch.values[copied[i]][sample];
    bool kernel = decoder_is_kernel_address(decoder, entry.from ? entry.from : entry.to, time);
    uint64_t cycles = entry.flags >> CYCLES_AT & UINT16_MAX;
    batch->values[FIELD_WEIGHT][row] = decoder->capture->options.every;
    batch->values[FIELD_KIND][row] = number_op_class(decoder, entry.flags, kernel);
    batch->values[FIELD_MAP][row] = batch->values[FIELD_LOCATION][row] = 0;
    if (entry.from && mapped)
        batch->values[FIELD_LOCATION][row] =
            decoder_locate(decoder, entry.from, time, kernel, &batch->values[FIELD_MAP][row]);
    else if (entry.from)
        batch->values[FIELD_LOCATION][row] =
            location_number(&decoder->capture->numbering.locations, 0, entry.from);
    batch->present[row] = DECODER_FIELDS | (decoder->batch.present[sample] & 1U << FIELD_TIME) |
                          batch_set_if(batch, row, FIELD_BRANCH_INDEX, index, true) |
                          batch_set_if(batch, row, FIELD_TARGET, entry.to, entry.to && mapped) |
                          batch_set_if(batch, row, FIELD_TOTAL_LAT, cycles, cycles);
}

bool branch_stack_flush(struct decoder *decoder, struct error *error)
{
    struct batch *batch = decoder->branch_rows ? &decoder->branch_rows->batch : NULL;
    if (!batch || !batch->count)
        return true;
    bool ok = decoder->sink(decoder->context, batch, error);
    decoder->counts.branch_entries += batch->count;
    batch->count = 0;
    return ok;
}

bool branch_stack_add(struct decoder *decoder, struct cursor entries, bool mapped, uint64_t time,
                      struct error *error)
{
    if (!decoder->branch_rows)
        decoder->branch_rows = alloc_zeroed(1, sizeof *decoder->branch_rows);
    for (size_t index = 0; entries.left; index++) {
        struct perf_branch entry = perf_read_branch(&entries);
        if (entry.from || entry.to)
            add_entry(decoder, entry, index, mapped, time);
        else
            decoder->counts.empty_branch_entries++;
        if (decoder->branch_rows->batch.count == BATCH_ROWS && !branch_stack_flush(decoder, error))
            return false;
    }
    return true;
}
