/* Splits large chunks of SPE trace into decode units. Nothing marks where a record starts, so a split is
 * either found by reading from the start of its stretch, or guessed by reading from a little before it. A
 * guess is verified by the decode unit that ends there: see struct split_guesses. */
#pragma once

#include "decode/capture/capture.h"

bool spe_split(struct capture *capture, const struct split_options *options, struct error *error);
