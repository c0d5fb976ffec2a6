/* A measure of your own as the budget. */
#ifndef HONE_MEASURE_H
#define HONE_MEASURE_H

#include "run.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One run of the original and of a candidate on the same inputs. It lasts for the call only. */
typedef struct hone_pair hone_pair;

/* Gives how much worse the candidate's outputs are: 0 if they are as good, and less if they are
 * better. NaN fails the candidate. It is called on the caller's thread, for the `sample`th sample;
 * for a decoder, once for each of its steps. */
typedef double hone_measure_fn(void *user, size_t sample, const hone_pair *pair);

/* The mean of `measure` over the samples may be at most `limit`. That takes the place of the
 * default budget, and holds beside any limit that is stated. NULL removes it. */
HONE_API hone_status hone_options_set_measure(hone_options *options, hone_measure_fn *measure,
                                              void *user, double limit, hone_error *err);

typedef enum hone_pair_part {
    HONE_PAIR_INPUTS = 0,
    HONE_PAIR_EXPECTED = 1, /* the original's outputs */
    HONE_PAIR_ACTUAL = 2    /* the candidate's, in the same order */
} hone_pair_part;

/* The `index`th input or output, or NULL past the last. `name` may be NULL. */
HONE_API const hone_datum *hone_pair_datum(const hone_pair *pair, hone_pair_part part, size_t index,
                                           const char **name);

#ifdef __cplusplus
}
#endif

#endif
