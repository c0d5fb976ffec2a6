/* How fast sessions run. All times are in seconds. */
#ifndef HN_MEASURE_TIMING_H
#define HN_MEASURE_TIMING_H

#include "os/gpu_memory.h"
#include "runtime/session.h"

#define HN_MOST_ITERATIONS 10000000

void hn_sort_numbers(double *values, size_t count); /* the smallest first */

typedef struct hn_statistics {
    double mean, min, max, std, p50, p90, p95, p99;
} hn_statistics;

/* Percentiles interpolate between ranks; `std` is the sample's. `count` is at least 1. */
hn_statistics hn_statistics_of(const double *values, size_t count);

/* Above 1 is faster. */
typedef struct hn_speedup {
    double median;    /* of the ratios of runs made side by side */
    double low, high; /* its 95% confidence interval; with under 6 runs, their whole range */
} hn_speedup;

hn_speedup hn_speedup_of(const double *before, const double *after, size_t count);

typedef struct hn_timing_options {
    int warmup;           /* runs before the timed ones; negative: a few, as the budget allows */
    int iterations;       /* 0: as many as fit the budget, but at least 6 and at most 10,000 */
    double budget;        /* for all sessions together; 0: two seconds */
    int fewest;           /* iterations that the budget may come down to; 0: six */
    int most;             /* and go up to; 0: 10,000 */
    bool ends_when_clear; /* before the budget is spent, once the speed-ups are known closely */
    /* Make a short run twice and time the second, so that it finds the caches as it would in a
     * loop of its own, whichever session ran before it. */
    bool settle;
    bool cpu_clock;    /* a run takes its CPU time, which on one thread leaves other programs out */
    hn_gpu_meter *gpu; /* may be NULL */
    void (*tick)(void *user, double done); /* before each round, from 0 to 1; may be NULL */
    void *user;
} hn_timing_options;

/* The last stands for the next few runs. */
typedef enum hn_timed_step {
    HN_LOAD_STEP,
    HN_BIND_STEP,
    HN_FIRST_RUN_STEP,
    HN_LATER_STEP,
    HN_TIMED_STEPS
} hn_timed_step;

typedef struct hn_timing {
    hn_load_cost load;
    double bind, bind_cpu, first_run, first_run_cpu;
    uint64_t bind_memory, run_memory; /* by how many bytes the process grew in each of those */
    int warmup, iterations;
    const double *runs, *cpu_runs; /* the wall and the CPU time of each iteration */
    hn_statistics wall, cpu;
    double throughput;     /* runs a second */
    uint64_t later_memory; /* by how many bytes the process grew in its next few runs */
    hn_gpu_memory gpu_growth[HN_TIMED_STEPS]; /* that of loading is known only to a benchmark */
    bool failed;                              /* it was this session that made the timing fail */
    bool was_busy;                            /* its threads had to wait for a core */
} hn_timing;

/* Times the sessions in turns on the same inputs, so that whatever else the machine does falls on
 * all alike. Open them with `stop_spinning` if there are several. `out` has a slot for each. */
hone_status hn_sessions_time(hn_arena *arena, hn_session *const *sessions, size_t count,
                             const hn_record *inputs, hn_timing_options options, hn_timing *out,
                             hone_error *err);

#endif
