/* Running two models on the same samples to compare them. */
#ifndef HN_MEASURE_BASELINE_H
#define HN_MEASURE_BASELINE_H

#include "measure/compare.h"

/* A reference's inputs and outputs, kept so that any number of candidates can be judged by them. */
typedef struct hn_baseline hn_baseline;

/* Runs every sample. The session may be closed afterwards; the samples must outlive the baseline.
 * The deadline, unless it is 0, ends it after at least one. */
hone_status hn_baseline_record(hn_arena *arena, const hn_model *model, hn_session *reference,
                               hn_samples *samples, double deadline, const hn_baseline **out,
                               hone_error *err);

/* Fails only if the candidate does not run. The comparison lives in `arena`. */
hone_status hn_baseline_compare(hn_arena *arena, const hn_baseline *baseline, hn_session *candidate,
                                hn_comparison *out, hone_error *err);

#endif
