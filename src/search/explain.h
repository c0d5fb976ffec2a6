/* Explaining a search: why each candidate was not chosen, and what the next one would gain. */
#ifndef HN_SEARCH_EXPLAIN_H
#define HN_SEARCH_EXPLAIN_H

#include "search/candidate.h"

/* Fills in the outcomes, the reason and the next candidate, once one is chosen. */
void hn_search_explain(hn_search_state *s);

#endif
