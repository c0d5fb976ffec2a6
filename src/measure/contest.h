/* Comparing speeds truthfully. Where a session's memory lands moves its speed by a few percent for
 * as long as it lives, so no number of runs of one pair of sessions settles a small difference.
 * A contest loads all entrants afresh several times, and takes its interval from how far those
 * loads disagree. */
#ifndef HN_MEASURE_CONTEST_H
#define HN_MEASURE_CONTEST_H

#include "measure/timing.h"

#define HN_MOST_LOADS 30

typedef struct hn_contest {
    size_t count; /* of entrants */
    hone_status (*open)(void *user, size_t entrant, hn_arena *arena, hn_session **out,
                        hone_error *err);
    void *user;
    const hn_record *inputs;
    /* The iterations and the budget are shared out among the loads; each has the whole warm-up. */
    hn_timing_options timing;
    /* 0: one for a lone entrant, else six, or fewer if loading is slow or the runs are few. */
    int loads;
} hn_contest;

typedef struct hn_standing {
    hn_timing timing; /* the runs of all loads, and the median of what each load has one of */
    int loads;
    int ends[HN_MOST_LOADS]; /* how many runs were made by the end of each */
    int threads;
    double device_memory; /* the most bytes in use on a GPU; NaN if that is not known */
    bool unloadable;      /* it made the contest fail by not loading; else see `timing.failed` */
} hn_standing;

/* `out` has a slot for each entrant. */
hone_status hn_contest_run(hn_arena *arena, const hn_contest *contest, hn_standing *out,
                           hone_error *err);

typedef enum hn_speed_verdict {
    HN_NO_DIFFERENCE,
    HN_FASTER,
    HN_SLOWER,
    HN_TOO_FEW_RUNS
} hn_speed_verdict;

/* The ratio of the median times of `before` and `after`, which come from one contest. The interval
 * covers that and the ratios of runs made side by side. It is widened by 1% for what all
 * loads in one process share, or by 5% if there was one load. It is no difference if that holds 1.
 */
hn_speed_verdict hn_standings_compare(const hn_standing *before, const hn_standing *after,
                                      hn_speedup *speedup);

#endif
