/* The steps of a search, from the input to the best candidate. */
#ifndef HN_SEARCH_CHOOSE_H
#define HN_SEARCH_CHOOSE_H

#include "search/candidate.h"

/* Leaves a best candidate. It fails if the input or a stated precision cannot be made or run. */
hone_status hn_search_choose(hn_search_state *s, hone_error *err);

/* Whether the user asked for a precision or a rewrite, which is then delivered even if slower. */
bool hn_search_must_deliver(const hn_search_state *s);

#endif
