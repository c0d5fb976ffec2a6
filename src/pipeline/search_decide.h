/* The search's decisions, as arithmetic on figures that were measured elsewhere. */
#ifndef HN_PIPELINE_SEARCH_DECIDE_H
#define HN_PIPELINE_SEARCH_DECIDE_H

#include "measure/timing.h"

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

/* By what factor the mean harm of a few further samples may exceed that of these. */
double hn_harm_margin(const double *harms, size_t count);

/* The points of accuracy lost, plus their standard error. `changed` labels were right for just one
 * of the two models. */
double hn_drop_with_margin(double drop, uint64_t changed, uint64_t labels);

/* The cost, in time or in bytes, once `kept` of the layers' share is as in the float model. */
double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept);

/* A guess at that share, for a model that does `strain` times the harm that the budget allows. */
double hn_share_to_keep(double strain);

#endif
