/* Which precisions are worth trying, and in what form. */
#ifndef HN_SEARCH_PRECISIONS_H
#define HN_SEARCH_PRECISIONS_H

#include "search/candidate.h"

typedef HN_VEC(hn_plan) hn_plans;

/* The likeliest first; for a target that cannot run here, in the order of preference. The others
 * are noted as skipped. */
hn_plans hn_search_precisions(hn_search_state *s);

/* Other settings that may keep the budget at no cost, for a plan that misses it. */
hn_plans hn_more_accurate_plans(hn_search_state *s, const hn_plan *plan);

/* Settings for a smaller file, the smallest first, for a plan that keeps the budget. */
hn_plans hn_smaller_plans(hn_search_state *s, const hn_plan *plan);

#endif
