/* Which of two candidates is faster. */
#ifndef HN_SEARCH_SPEED_H
#define HN_SEARCH_SPEED_H

#include "search/candidate.h"

/* By what factor a candidate must be faster, since on a tie the plainer model is kept. */
#define HN_GAIN_EXACT 1.01    /* for the same results by other operators */
#define HN_GAIN_INEXACT 1.015 /* for an approximation */
#define HN_GAIN_INPUT 1.03    /* for the input over a model that was made of it */
#define HN_GAIN_LOSSY 1.08    /* for a quantized model over a float one */

/* Whether `other` is faster than `current` by `least_gain`. Times them in turns, only until that is
 * clear. One that has no `time` yet gets it from the other's. One that fails counts as slower. */
bool hn_is_faster(hn_search_state *s, hn_candidate *other, hn_candidate *current,
                  double least_gain);

/* Gives it a `time`, if the target runs here. Accepts NULL. */
void hn_candidate_time(hn_search_state *s, hn_candidate *candidate);

/* Whether it is a decoder that reads a prompt more slowly than the input does. That is then its
 * outcome. */
bool hn_is_slower_at_prompt(hn_search_state *s, hn_candidate *candidate);

#endif
