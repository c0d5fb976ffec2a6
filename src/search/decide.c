#include "search/decide.h"

#include <math.h>

/* How much the mean of one, two and three timings varies between loads. A gain must exceed that.
 * Less is needed to decide on no gain, since a mistake there costs little. */
static const double noise_for_gain[HN_MOST_TIMINGS] = {1.04, 1.01, 1};
static const double noise_for_no_gain[HN_MOST_TIMINGS] = {1.005, 1, 1};

hn_speedup hn_speedup_of_turns(const double *current, const double *other, size_t turns)
{
    hn_speedup speedup = hn_speedup_of(current, other, turns);
    double fastest = hn_statistics_of(other, turns).min;
    double at_best = fastest > 0 ? hn_statistics_of(current, turns).min / fastest : 1;
    return (hn_speedup){speedup.median, fmin(speedup.low, at_best), fmax(speedup.high, at_best)};
}

double hn_mean_speedup(const hn_speedup *timings, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(timings[i].median);
    return exp(sum / (double)count);
}

hn_speed_decision hn_decide_speed(const hn_speedup *timings, size_t count, double least_gain)
{
    if (count == 0)
        return HN_SPEED_UNDECIDED;
    double ratio = hn_mean_speedup(timings, count);
    size_t ahead = 0, surely_ahead = 0;
    for (size_t i = 0; i < count; i++) {
        ahead += timings[i].median > 1;
        surely_ahead += timings[i].low > 1;
    }
    bool last = count == HN_MOST_TIMINGS;
    bool agreed = last ? ahead == count || surely_ahead == count - 1 : surely_ahead == count;
    if (agreed && ratio >= least_gain * noise_for_gain[count - 1])
        return HN_SPEED_GAINS;
    /* A timing so noisy that it allows a clear gain does not show that there is none. */
    bool noisy = count == 1 && timings[0].high > least_gain * noise_for_gain[0];
    return last || (!noisy && ratio * noise_for_no_gain[count - 1] < least_gain)
               ? HN_SPEED_NO_GAIN
               : HN_SPEED_UNDECIDED;
}

bool hn_timing_is_settled(hn_speedup so_far, double least_gain)
{
    const double narrow = 1.015;
    return so_far.high < least_gain || so_far.low > least_gain * noise_for_gain[0] ||
           so_far.high < so_far.low * narrow;
}

bool hn_keeps_budget(const hn_verdict *verdict, bool margin)
{
    return verdict->within && (!margin || verdict->with_margin <= 1);
}

/* A smaller difference may come from rounding alone. */
bool hn_is_more_accurate(double used, double other_used)
{
    const double clearly = 1.1, noticeably = 0.01;
    return used * clearly < other_used && used + noticeably < other_used;
}

double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept)
{
    return kept * float_cost + (1 - kept) * quantized_cost;
}

/* If all layers added equal error, the share would be `excess`. Usually a few add most of it. */
double hn_share_to_keep(double used)
{
    double excess = used > 1 ? 1 - 1 / used : 0;
    return excess * excess;
}
