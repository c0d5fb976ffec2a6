/* Timing models over several loads. Where a session's memory lies changes its speed by a few
 * percent for as long as it lives, so more runs of the same sessions cannot show a small
 * difference. A benchmark opens all sessions again several times, and takes its interval from how
 * much those loads differ. */
#ifndef HN_MEASURE_BENCHMARK_H
#define HN_MEASURE_BENCHMARK_H

#include "measure/timing.h"

#define HN_MOST_LOADS 30

typedef struct hn_benchmark {
    size_t count; /* of sessions to time */
    hone_status (*open)(void *user, size_t index, hn_arena *arena, hn_session **out,
                        hone_error *err);
    void *user;
    const hn_record *inputs;
    /* The iterations and the budget are shared out among the loads; each has the whole warm-up. */
    hn_timing_options timing;
    /* 0: one for a single session, else six, or fewer if loading is slow or the runs are few. */
    int loads;
} hn_benchmark;

typedef struct hn_benchmark_result {
    hn_timing timing; /* the runs of all loads, and the median of what each load has one of */
    int loads;
    int ends[HN_MOST_LOADS]; /* how many runs were made by the end of each */
    int threads;
    double device_memory; /* the most bytes in use on a GPU; NaN if that is not known */
    bool unloadable;      /* it failed to load; for a failed run, see `timing.failed` */
} hn_benchmark_result;

/* `out` has a slot for each session. */
hone_status hn_benchmark_run(hn_arena *arena, const hn_benchmark *benchmark,
                             hn_benchmark_result *out, hone_error *err);

typedef enum hn_speed_verdict {
    HN_NO_DIFFERENCE,
    HN_FASTER,
    HN_SLOWER,
    HN_TOO_FEW_RUNS
} hn_speed_verdict;

/* The ratio of the median times of two results of one benchmark. The interval covers that and the
 * ratios of runs made side by side. It is widened by 1% for what all loads in one process share, or
 * by 5% if there was one load. If it holds 1, there is no difference. */
hn_speed_verdict hn_benchmark_compare(const hn_benchmark_result *before,
                                      const hn_benchmark_result *after, hn_speedup *speedup);

#endif
