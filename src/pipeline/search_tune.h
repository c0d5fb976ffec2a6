/* The choices that only a measurement settles. Each function tries changes to a trial one at a
 * time, and returns the fastest trial, having dropped the others. */
#ifndef HN_PIPELINE_SEARCH_TUNE_H
#define HN_PIPELINE_SEARCH_TUNE_H

#include "pipeline/search_trial.h"

/* Fused operators, layouts, and layers too small to gain. With `after`, the tuned trial of another
 * precision, it takes over what does not depend on the precision. */
hn_trial *hn_tune_exact(hn_seeker *s, hn_trial *trial, const hn_trial *after);

/* What spends the rest of the budget, such as approximate activations. */
hn_trial *hn_tune_inexact(hn_seeker *s, hn_trial *trial, const hn_trial *after);

#endif
