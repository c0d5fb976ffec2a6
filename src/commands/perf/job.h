/* A timing under way. */
#ifndef HN_COMMANDS_PERF_JOB_H
#define HN_COMMANDS_PERF_JOB_H

#include "commands/perf/perf.h"
#include "commands/perf/timeline.h"
#include "commands/perf/watch.h"

typedef struct hn_perf_job {
    hn_arena *arena;
    hn_bench *bench;
    hn_perf_request request;
    hn_timed *out;
    hn_perf_watch watch;
    hn_timeline timeline;
    const hn_model *fed; /* the one that the inputs are made for */
    bool samples_settled;
    hn_record *inputs; /* for each phase and batch size, the latter changing faster */
    size_t batch_count, feed_count;
} hn_perf_job;

/* Sets `fed` and the `inputs`, and the result's `samples` and `decoder`. */
hone_status hn_perf_make_inputs(hn_perf_job *j, hone_error *err);

/* Makes the rows, each with its results or else a problem. */
hone_status hn_perf_time_rows(hn_perf_job *j, hone_error *err);

#endif
