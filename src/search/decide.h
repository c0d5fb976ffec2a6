/* The search's decisions, as arithmetic on figures that were measured elsewhere. */
#ifndef HN_SEARCH_DECIDE_H
#define HN_SEARCH_DECIDE_H

#include "measure/timing.h"
#include "quality/verdict.h"

/* Where a session's memory lands moves its speed by a few percent for as long as it lives. So a
 * close duel has several bouts, each between freshly loaded sessions. */
enum { HN_MOST_BOUTS = 3 };

typedef enum hn_duel_state { HN_DUEL_OPEN, HN_DUEL_WON, HN_DUEL_LOST } hn_duel_state;

/* As hn_speedup_of(), but the interval also covers the ratio of the fastest turns. A busy machine
 * only ever adds time, so a lead that does not show there is in doubt. */
hn_speedup hn_bout_speedup(const double *holder, const double *challenger, size_t turns);

/* For a challenger that must be `lead` times as fast as the holder, who keeps a tie. It is never
 * open after HN_MOST_BOUTS. */
hn_duel_state hn_duel_decide(const hn_speedup *bouts, size_t count, double lead);

double hn_duel_ratio(const hn_speedup *bouts, size_t count);

/* Whether more rounds of this bout would tell nothing new. */
bool hn_bout_is_settled(hn_speedup so_far, double lead);

/* With the `margin` for other samples, or without. */
bool hn_keeps_budget(const hn_verdict *verdict, bool margin);

/* Among candidates whose times lie within this factor, the most accurate wins. */
#define HN_SAME_SPEED 1.05

/* By their shares of the budget. */
bool hn_is_more_accurate(double used, double other_used);

/* The cost, in time or in bytes, once `kept` of the layers' share is as in the float model. */
double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept);

/* A guess at that share, for a model that has `used` times the error that the budget allows. */
double hn_share_to_keep(double used);

#endif
