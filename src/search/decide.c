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

/* A long run averages much of the noise away by itself, so it takes fewer rounds. */
bool hn_timing_is_over(hn_speedup so_far, size_t rounds, double seconds, double least_gain)
{
    enum { FEWEST_ROUNDS = 3, FOR_AN_INTERVAL = 6 };
    static const struct {
        size_t rounds;
        double seconds;
    } enough[] = {{HN_MOST_ROUNDS, 0}, {6, 0.25}, {4, 0.7}};
    const double obvious_gain = 1.15;
    for (size_t i = 0; i < HN_COUNT(enough); i++)
        if (rounds >= enough[i].rounds && seconds >= enough[i].seconds)
            return true;
    if (rounds >= FOR_AN_INTERVAL)
        return hn_timing_is_settled(so_far, least_gain);
    /* The interval is the whole range so far, so every round agrees. */
    return rounds >= FEWEST_ROUNDS &&
           (so_far.low > least_gain * obvious_gain || so_far.high < least_gain);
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

bool hn_ranking_is_futile(double expected, double to_beat, double seconds)
{
    const double long_seconds = 300;
    return seconds > long_seconds && expected * HN_SAME_SPEED > to_beat;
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

double hn_share_to_keep_of(const double *errors, const double *savings, size_t count, double used)
{
    double all = 0, kept = 1;
    for (size_t i = 0; i < count; i++)
        all += errors[i];
    /* Layers are quantized in the order of their error over their saving, while the budget lasts,
     * and the one that ends it counts too, to be safe.
     */
    for (size_t i = 0; i < count; i++) {
        double before = 0;
        for (size_t k = 0; k < count; k++) {
            double ours = errors[i] * savings[k], theirs = errors[k] * savings[i];
            before += theirs < ours || (theirs == ours && k < i) ? errors[k] : 0;
        }
        kept -= before * used <= all ? savings[i] : 0;
    }
    return kept * kept;
}
