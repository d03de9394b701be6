/* Finds how far from a trigger's hit its thread did something unusual. The thread's samples are counted by
 * distance from the hit and by category, and the cut is made where the category says most about the side of
 * the cut that a sample is on: where their mutual information is greatest. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CONTRAST_BINS = 256, /* eight to each doubling of the distance */
    CONTRAST_CATEGORIES = 127,
};

enum hit_side {
    BEFORE_HIT,
    AFTER_HIT,
    HIT_SIDES,
};

/* Of one event. Zeroed, it is empty. */
struct hit_contrast {
    _Atomic uint64_t weights[HIT_SIDES][CONTRAST_BINS][CONTRAST_CATEGORIES];
};

/* Any thread may call it. Distances are nanoseconds, and categories any numbers. */
void hit_contrast_add(struct hit_contrast *contrast, enum hit_side side, uint64_t distance, uint64_t category,
                      uint64_t weight);
uint64_t hit_contrast_weight(const struct hit_contrast *contrast);
/* The same between two distances before the hit. */
uint64_t hit_contrast_weight_between(const struct hit_contrast *contrast, uint64_t near, uint64_t far);
/* A distance that takes in all samples of that side; 0 if there are none. */
uint64_t hit_contrast_reach(const struct hit_contrast *contrast, enum hit_side side);
/* One that takes in the unusual ones; 0 if no stretch stands out. A cut at the far end must leave `least` of
 * weight beyond it: the few odd waits with which a program starts are not its ordinary time. */
uint64_t hit_contrast_cut(const struct hit_contrast *contrast, enum hit_side side, uint64_t least);
/* For weights that are nanoseconds: the distance, from `near` to `far`, at which the weight beyond `near`
 * most exceeds `share` of the time beyond it. */
uint64_t hit_contrast_trim(const struct hit_contrast *contrast, enum hit_side side, uint64_t near,
                           uint64_t far, double share);
/* For such weights: a distance before the hit, moved back to the start of a wait that lasts across it. */
uint64_t hit_contrast_include_crossing(const struct hit_contrast *contrast, uint64_t distance);
