/* The course of a search, from the input to the trial that wins. */
#ifndef HN_PIPELINE_SEARCH_CHOOSE_H
#define HN_PIPELINE_SEARCH_CHOOSE_H

#include "pipeline/search_trial.h"

/* Leaves at least one champion. It fails if the input or a stated precision cannot be made or run.
 */
hone_status hn_search_choose(hn_seeker *s, hone_error *err);

/* Whether the user asked for a precision or a rewrite, which is then delivered even if slower. */
bool hn_search_is_bound(const hn_options *options);

#endif
