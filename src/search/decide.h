/* The search's decisions, as arithmetic on figures that were measured elsewhere. */
#ifndef HN_SEARCH_DECIDE_H
#define HN_SEARCH_DECIDE_H

#include "measure/timing.h"
#include "quality/verdict.h"

/* Where a session's memory lies changes its speed by a few percent for as long as it lives. So two
 * close candidates are timed several times, each time in new sessions. */
enum { HN_MOST_TIMINGS = 3 };

typedef enum hn_speed_decision {
    HN_SPEED_UNDECIDED,
    HN_SPEED_GAINS,
    HN_SPEED_NO_GAIN
} hn_speed_decision;

/* As hn_speedup_of(), but the interval also covers the ratio of the fastest turns. A busy machine
 * only ever adds time, so a gain that does not show there is in doubt. */
hn_speedup hn_speedup_of_turns(const double *current, const double *other, size_t turns);

/* Whether the timings show a speed-up of `least_gain`. HN_MOST_TIMINGS always decide. */
hn_speed_decision hn_decide_speed(const hn_speedup *timings, size_t count, double least_gain);

double hn_mean_speedup(const hn_speedup *timings, size_t count);

/* Whether more rounds of this timing would tell nothing new. */
bool hn_timing_is_settled(hn_speedup so_far, double least_gain);

enum { HN_MOST_ROUNDS = 48 };

/* Whether a timing may end after so many rounds, which took so many seconds. */
bool hn_timing_is_over(hn_speedup so_far, size_t rounds, double seconds, double least_gain);

/* With the `margin` for other samples, or without. */
bool hn_keeps_budget(const hn_verdict *verdict, bool margin);

/* Among candidates whose times lie within this factor, the most accurate is chosen. */
#define HN_SAME_SPEED 1.05

/* By their shares of the budget. */
bool hn_is_more_accurate(double used, double other_used);

/* Whether a ranking of that many `seconds` is long, and is `expected` to give a time that is about
 * the same as the one to beat. */
bool hn_ranking_is_futile(double expected, double to_beat, double seconds);

/* The cost, in time or in bytes, once `kept` of the layers' share is as in the float model. */
double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept);

/* A guess at that share, for a model that has `used` times the error that the budget allows. */
double hn_share_to_keep(double used);

/* The same once the layers are partly ranked. A layer that is not yet told apart from its
 * neighbours has its share of their error. The savings add up to 1. */
double hn_share_to_keep_of(const double *errors, const double *savings, size_t count, double used);

#endif
