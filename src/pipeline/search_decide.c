#include "pipeline/search_decide.h"

#include <math.h>

/* How far the luck of loading moves the mean of one, two and three bouts. A win must clear it. A
 * loss need not quite, since all that it can cost is a gain too small to show. */
static const double doubt_of_win[HN_MOST_BOUTS] = {1.04, 1.01, 1};
static const double doubt_of_loss[HN_MOST_BOUTS] = {1.005, 1, 1};

hn_speedup hn_bout_speedup(const double *holder, const double *challenger, size_t turns)
{
    hn_speedup speedup = hn_speedup_of(holder, challenger, turns);
    double fastest = hn_statistics_of(challenger, turns).min;
    double at_best = fastest > 0 ? hn_statistics_of(holder, turns).min / fastest : 1;
    return (hn_speedup){speedup.median, fmin(speedup.low, at_best), fmax(speedup.high, at_best)};
}

double hn_duel_ratio(const hn_speedup *bouts, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(bouts[i].median);
    return exp(sum / (double)count);
}

hn_duel_state hn_duel_decide(const hn_speedup *bouts, size_t count, double lead)
{
    if (count == 0)
        return HN_DUEL_OPEN;
    double ratio = hn_duel_ratio(bouts, count);
    size_t ahead = 0, surely_ahead = 0;
    for (size_t i = 0; i < count; i++) {
        ahead += bouts[i].median > 1;
        surely_ahead += bouts[i].low > 1;
    }
    bool last = count == HN_MOST_BOUTS;
    bool agreed = last ? ahead == count || surely_ahead == count - 1 : surely_ahead == count;
    if (agreed && ratio >= lead * doubt_of_win[count - 1])
        return HN_DUEL_WON;
    /* A bout so noisy that it allows a clear win proves no loss. */
    bool noisy = count == 1 && bouts[0].high > lead * doubt_of_win[0];
    return last || (!noisy && ratio * doubt_of_loss[count - 1] < lead) ? HN_DUEL_LOST
                                                                       : HN_DUEL_OPEN;
}

bool hn_bout_is_settled(hn_speedup so_far, double lead)
{
    const double narrow = 1.015;
    return so_far.high < lead || so_far.low > lead * doubt_of_win[0] ||
           so_far.high < so_far.low * narrow;
}

/* Two standard errors of the difference between the two means. Harms that vary wildly, as the
 * cosines of single numbers do, say little of the pooled one, so there is a ceiling. */
double hn_harm_margin(const double *harms, size_t count)
{
    const double least = 1.05, most = 1.5, further_samples = 16;
    if (count < 2)
        return most;
    hn_statistics seen = hn_statistics_of(harms, count);
    if (!(seen.mean > 0))
        return least;
    double error = seen.std / seen.mean * sqrt(1 / (double)count + 1 / further_samples);
    return fmin(most, fmax(least, 1 + 2 * error));
}

double hn_drop_with_margin(double drop, uint64_t changed, uint64_t labels)
{
    return labels ? drop + 100 * sqrt((double)changed) / (double)labels : drop;
}

double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept)
{
    return kept * float_cost + (1 - kept) * quantized_cost;
}

/* Were the harm spread evenly, the share would be that of the harm to be rid of. It seldom is. */
double hn_share_to_keep(double strain)
{
    double excess = strain > 1 ? 1 - 1 / strain : 0;
    return excess * excess;
}
