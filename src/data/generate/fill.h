/* Seeded elements that suit an input's role. */
#ifndef HN_DATA_GENERATE_FILL_H
#define HN_DATA_GENERATE_FILL_H

#include "data/generate/usage.h"

/* How daring the values are. The calmer ones are for a model that fails on the lively ones. */
typedef enum hn_temper { HN_LIVELY, HN_CALM, HN_ALL_ONES } hn_temper;

typedef struct hn_filling {
    const hn_usage *usage;
    hn_temper temper;
    int64_t low, high; /* the smallest and largest index or length */
    bool pads;         /* whether masks hide anything */
    bool switched_on;  /* for a single bool */
    size_t sample;     /* masks of all inputs of one sample agree */
    uint64_t state;    /* of the random numbers */
} hn_filling;

void hn_fill(hn_arena *arena, hn_filling *filling, hn_tensor *fresh);

/* Different from each other, as a map needs. There may be fewer than `count`. */
const hn_tensor *hn_fill_keys(hn_arena *arena, const hn_filling *filling, hn_dtype dtype,
                              size_t count);

#endif
