/* Where new models are judged and timed against the original. */
#ifndef HN_SEARCH_TESTBED_H
#define HN_SEARCH_TESTBED_H

#include "measure/benchmark.h"
#include "quality/verdict.h"
#include "search/measurements.h"

/* By when each part of a build is to end, by hn_wall_time(). All are 0 without a time limit. */
typedef struct hn_schedule {
    double statistics, search, verify, confirm, timing, report, compile;
} hn_schedule;

hn_schedule hn_schedule_of(double start, double seconds, bool compiles);

typedef struct hn_testbed {
    const hn_runtime *runtime;
    const hn_logger *logger;
    const hn_budget *budget;
    hn_schedule schedule;

    hn_samples *samples;
    hn_split split;
    bool real_samples;
    bool is_thorough; /* candidates are tried on all the samples that confirm one */

    hn_judge *judge;     /* NULL if nothing is compared, or the original cannot be run: */
    const char *problem; /* then why, */
    hone_status status;  /* and as what failure */

    hn_measurements *measurements; /* may be NULL */
    hn_session_options candidates; /* how those are loaded */
    hn_phases phases;              /* what they are timed on; none for a target that is not here */
    int warmup, iterations;        /* as in hn_timing_options */
} hn_testbed;

/* On one thread of the CPU, times are CPU time, which other programs hardly disturb. */
bool hn_testbed_counts_cpu_time(const hn_testbed *bed, const hn_session *session);

/* On the judging samples. If those are few, fitted ones help to find the `margin`. A verdict
 * that is among the measurements is not found again. */
hone_status hn_testbed_try(hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                           bool margin, hn_verdict *out, hone_error *err);

/* What that gave with the margin, if it is known. */
bool hn_testbed_recall(const hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                       hn_verdict *out);

/* On as many held-out samples as the verdict needs, in batches, and with padding. `like_eval` adds
 * the fitted samples, so that the verdict holds on all that the user gave. */
hone_status hn_testbed_confirm(hn_testbed *bed, hn_arena *arena, hn_model_to_judge to_judge,
                               bool like_eval, hn_verdict *out, hone_error *err);

typedef struct hn_speed {
    hn_timing timing;
    hn_speedup speedup; /* over the original */
    hn_speed_verdict verdict;
} hn_speed;

typedef struct hn_stage_figures {
    const hn_model *model; /* NULL if the stage made none */
    hn_verdict verdict;    /* not for the original */
    hn_speed speeds[HN_MOST_PHASES];
} hn_stage_figures;

typedef enum hn_stage { HN_ORIGINAL, HN_OPTIMIZED, HN_QUANTIZED, HN_STAGE_COUNT } hn_stage;

typedef struct hn_measured {
    bool compared; /* false if the original cannot be run */
    bool timed;    /* false then too, and if the target cannot run here */
    int threads;
    bool cpu_clock, was_busy;
    hn_stage_figures stages[HN_STAGE_COUNT];
    hn_stage last; /* that has a model */
} hn_measured;

/* The last, unless that misses a budget of the user's, which binds whatever was asked for. */
hn_stage hn_stage_to_ship(const hn_testbed *bed, const hn_measured *measured);

typedef enum hn_measuring {
    HN_ALL_STAGES,
    HN_LAST_STAGE,        /* the other stages are only timed */
    HN_LAST_STAGE_BRIEFLY /* the same for a second way to run it: on held-out samples alone, and for
                             a speed that decides nothing */
} hn_measuring;

/* Judges each stage's model, confirms the last, and times all in turns. `models` has one for each
 * stage, or NULL. The figures live in `arena`. */
hone_status hn_testbed_measure(hn_testbed *bed, hn_arena *arena, const hn_model *const *models,
                               hn_measuring how, hn_measured *out, hone_error *err);

#endif
