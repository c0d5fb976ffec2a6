/* Which of two trials is faster. */
#ifndef HN_PIPELINE_SEARCH_DUEL_H
#define HN_PIPELINE_SEARCH_DUEL_H

#include "pipeline/search_trial.h"

/* By how much a challenger must be faster, since a tie goes to the plainer model. */
#define HN_LEAD_EXACT 1.01    /* for the same results by other operators */
#define HN_LEAD_INEXACT 1.015 /* for an approximation */
#define HN_LEAD_LOSSY 1.03    /* for integers over floats, and for the input over a tidied model */

/* Times the two in turns, for no longer than it takes to tell. One that has no `time` yet gets it
 * from the other's. A trial that fails loses. */
bool hn_duel(hn_seeker *s, hn_trial *holder, hn_trial *challenger, double lead);

#endif
