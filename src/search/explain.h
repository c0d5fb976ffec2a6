/* What a search tells of itself: why each candidate lost, and what the next one would gain. */
#ifndef HN_SEARCH_EXPLAIN_H
#define HN_SEARCH_EXPLAIN_H

#include "search/candidate.h"

/* Fills in the outcomes, the reason and the next candidate, once `s->found` has its winner. */
void hn_search_explain(hn_search_state *s);

#endif
