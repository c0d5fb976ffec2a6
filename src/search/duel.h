/* Which of two candidates is faster. */
#ifndef HN_SEARCH_DUEL_H
#define HN_SEARCH_DUEL_H

#include "search/candidate.h"

/* By how much a challenger must be faster, since a tie goes to the plainer model. */
#define HN_LEAD_EXACT 1.01    /* for the same results by other operators */
#define HN_LEAD_INEXACT 1.015 /* for an approximation */
#define HN_LEAD_INPUT 1.03    /* for the input over a model that was made of it */
#define HN_LEAD_LOSSY 1.08    /* for a quantized model over a float one */

/* Times the two in turns, for no longer than it takes to tell. One that has no `time` yet gets it
 * from the other's. A candidate that fails loses. */
bool hn_duel(hn_search_state *s, hn_candidate *holder, hn_candidate *challenger, double lead);

/* Gives it a `time`, if the target runs here. Accepts NULL. */
void hn_candidate_time(hn_search_state *s, hn_candidate *candidate);

/* Whether it is a decoder that reads a prompt more slowly than the input does. That is then its
 * outcome. */
bool hn_lags_at_prompt(hn_search_state *s, hn_candidate *candidate);

#endif
