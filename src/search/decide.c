#include "search/decide.h"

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

bool hn_keeps_budget(const hn_verdict *verdict, bool margin)
{
    return verdict->within && (!margin || verdict->cautious <= 1);
}

/* An error that differs by less is the luck of rounding. */
bool hn_is_more_accurate(double used, double other_used)
{
    const double clearly = 1.1, noticeably = 0.01;
    return used * clearly < other_used && used + noticeably < other_used;
}

double hn_cost_when_mixed(double float_cost, double quantized_cost, double kept)
{
    return kept * float_cost + (1 - kept) * quantized_cost;
}

/* Were the error spread evenly, the share would be that of the error to be rid of. It seldom is. */
double hn_share_to_keep(double used)
{
    double excess = used > 1 ? 1 - 1 / used : 0;
    return excess * excess;
}
