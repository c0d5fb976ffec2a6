/* How far one model's outputs are from another's. */
#ifndef HN_MEASURE_COMPARE_H
#define HN_MEASURE_COMPARE_H

#include "data/samples.h"

/* One output, pooled over the samples. Sequences and maps count by their tensors. */
typedef struct hn_difference {
    const char *name;
    hn_dtype dtype; /* the reference's; HN_UNDEFINED if it never held a tensor */
    bool is_float;
    /* NULL, or the first difference that no number expresses: in structure, type or shape, or in
     * where the NaNs and infinities are. "float[2,3] became float[3,2]". */
    const char *mismatch;
    uint64_t elements;
    double equal_share;           /* of the elements */
    double max_error, mean_error; /* absolute; 0 for strings */
    double magnitude;             /* the reference's largest finite absolute value */

    /* For floats. The others have their equal share as the cosine, and a norm ratio of 1. */
    double cosine;     /* the lower of the plain one and that with each row's mean removed */
    double norm_ratio; /* the candidate's norm over the reference's; may be infinite */
    double sqnr;       /* in dB; infinite if there is no error, or no signal */
    double top1;       /* share of rows (last axis) with the same largest element; NaN if no rows */

    /* The worst error as a multiple of what rounding explains. Up to 1 is equivalent. */
    double excess;
    bool equivalent;
} hn_difference;

typedef struct hn_comparison {
    const hn_difference *outputs; /* in the reference's order */
    size_t output_count, samples;
    /* Over all outputs. */
    bool equivalent; /* elementwise the same but for rounding: the optimizer's verdict */
    double max_error, min_cosine;
} hn_comparison;

/* No mismatch, a cosine of at least `min_cosine`, and a norm within 1 ± sqrt(2 (1 - min_cosine)) of
 * the reference's. */
bool hn_difference_meets(const hn_difference *difference, double min_cosine);
bool hn_comparison_meets(const hn_comparison *comparison, double min_cosine);

/* The narrowest float type that a model computes in, whose rounding its outputs carry whatever
 * their own type. HN_UINT8 if it quantizes activations, where rounding can flip a whole step. */
hn_dtype hn_model_precision(const hn_model *model);

/* Pools results as they come. Outputs are paired by name. */
typedef struct hn_tally hn_tally;

/* `precision` is the reference's, from above; HN_UNDEFINED goes by each output's type alone. */
hn_tally *hn_tally_new(hn_arena *arena, hn_dtype precision);

/* These outputs round on a scale of 1, however small they are, as those of a Sigmoid do. */
void hn_tally_set_probabilities(hn_tally *tally, hn_strings outputs);

void hn_tally_add(hn_tally *tally, const hn_record *expected, const hn_record *actual);
hn_comparison hn_tally_result(const hn_tally *tally); /* in the tally's arena */

#endif
