/* Which plans the search for a model with kernels tries. */
#ifndef HN_SEARCH_KERNEL_PLANS_H
#define HN_SEARCH_KERNEL_PLANS_H

#include "search/steps.h"

/* `asked` is the user's request, and `shipped` what the first search made of it. A float plan comes
 * last, and is only for when no other serves. If there are none, *why says why. */
hn_plans hn_kernel_plans(hn_search_state *s, const hn_search_request *asked,
                         const hn_search_result *shipped, const char **why);

/* One step towards a slower and more accurate plan. False if there is none left. */
bool hn_make_kernels_more_accurate(hn_plan *plan);

#endif
