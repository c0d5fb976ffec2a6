/* The choices that only a measurement settles. Each function tries changes to a candidate one at a
 * time, and returns the fastest candidate, having dropped the others. */
#ifndef HN_SEARCH_TUNE_H
#define HN_SEARCH_TUNE_H

#include "search/candidate.h"

/* Fused operators, layouts, and layers too small to gain. With `after`, the tuned candidate of
 * another precision, it takes over what does not depend on the precision. */
hn_candidate *hn_tune_exact(hn_search_state *s, hn_candidate *candidate, const hn_candidate *after);

/* What spends the rest of the budget, such as approximate activations. */
hn_candidate *hn_tune_inexact(hn_search_state *s, hn_candidate *candidate,
                              const hn_candidate *after);

#endif
