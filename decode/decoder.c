#include "decode/decoder.h"

#include "decode/samples/sample_rows.h"

struct decoder *decoder_create(struct capture *capture)
{
    struct decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->capture = capture;
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    unwinder_destroy(decoder->unwinder);
    if (decoder->format_state)
        decoder->capture->format->destroy_decoder(decoder->format_state);
    free(decoder->branch_rows);
    free(decoder->intervals);
    VEC_FREE(decoder->chain.all);
    free(decoder);
}

bool decoder_decode(struct decoder *decoder, const struct decode_unit *unit, uint64_t records_before,
                    batch_sink *sink, void *context, struct decode_counts *counts, struct error *error)
{
    struct capture *capture = decoder->capture;
    if (decoder->generation != capture->generation)
        locator_init(&decoder->locator, &capture->history, &capture->catalog, &capture->numbering);
    decoder->generation = capture->generation;
    decoder->until_kept = capture->options.every - records_before % capture->options.every;
    decoder->counts = (struct decode_counts){0};
    decoder->sink = sink;
    decoder->context = context;
    bool ordinary = capture->rings.all.at[unit->ring].index == RING_OF_SAMPLES;
    if (!ordinary && !decoder->format_state)
        decoder->format_state = capture->format->create_decoder(decoder);
    bool ok = (ordinary ? ordinary_samples_decode : capture->format->decode)(decoder, unit, error) &&
              decoder_flush(decoder, error);
    *counts = decoder->counts;
    return ok;
}
