#include "decode/sampler_state.h"

struct sampler *sampler_create(struct capture *capture)
{
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->capture = capture;
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (sampler)
        unwinder_destroy(sampler->unwinder);
    free(sampler);
}

bool sampler_flush(struct sampler *sampler, struct error *error)
{
    bool ok = !sampler->batch.count || sampler->sink(sampler->context, &sampler->batch, error);
    sampler->counts.samples += sampler->batch.count;
    sampler->batch.count = 0;
    return ok;
}

bool sampler_decode(struct sampler *sampler, const struct piece *piece, uint64_t records_before,
                    batch_sink *sink, void *context, struct decode_counts *counts, struct error *error)
{
    struct capture *capture = sampler->capture;
    if (sampler->generation != capture->generation)
        locator_init(&sampler->locator, &capture->history, &capture->catalog, &capture->numbering);
    sampler->generation = capture->generation;
    sampler->until_kept = capture->options.every - records_before % capture->options.every;
    sampler->counts = (struct decode_counts){0};
    sampler->sink = sink;
    sampler->context = context;
    bool ordinary = capture->rings.all.at[piece->ring].index == RING_OF_SAMPLES;
    bool ok = (ordinary ? perf_samples_decode : capture->format->decode)(sampler, piece, error) &&
              sampler_flush(sampler, error);
    *counts = sampler->counts;
    return ok;
}

void decode_counts_add(struct decode_counts *sum, const struct decode_counts *more)
{
    sum->records += more->records;
    sum->samples += more->samples;
    sum->bad_packets += more->bad_packets;
    sum->fragments += more->fragments;
    sum->duplicates += more->duplicates;
    sum->bad_samples += more->bad_samples;
    sum->by_context += more->by_context;
    sum->no_thread += more->no_thread;
    sum->no_process += more->no_process;
    sum->untimed += more->untimed;
    sum->short_stacks += more->short_stacks;
    sum->at_12_bits += more->at_12_bits;
    sum->at_16_bits += more->at_16_bits;
    sum->longest = MAX(sum->longest, more->longest);
}
