/* A timing under way. */
#ifndef HN_COMMANDS_PERF_JOB_H
#define HN_COMMANDS_PERF_JOB_H

#include "commands/perf/setups.h"
#include "commands/perf/timeline.h"
#include "commands/perf/watch.h"

enum { HN_PERF_MODEL, HN_PERF_REFERENCE };

/* One setup in one phase at one batch size. */
typedef struct hn_perf_row {
    const hn_setup *setup;
    size_t feed; /* an index of the job's inputs */
    const char *problem;
    hone_status status;               /* if there is a problem */
    hn_benchmark_result standings[2]; /* of the model and the reference */
    const struct hn_perf_row *first;  /* of those that it took turns with */
    json_t *document;
} hn_perf_row;

typedef struct hn_perf_job {
    hn_arena *arena;
    hn_options options;
    hn_perf_watch watch;
    const hn_model *models[2];
    size_t model_count;
    const hn_model *fed; /* the one that the inputs are made for */
    hn_samples *samples;
    bool samples_settled;
    const hn_decoder *decoder; /* NULL if the samples are timed as they are */
    hn_record *inputs;         /* for each phase and batch size, the latter changing faster */
    size_t batch_count, feed_count;
    hn_setups setups;
    hn_perf_row *rows;
    size_t row_count;
    hn_timeline timeline;
} hn_perf_job;

/* Sets `fed`, `samples`, `decoder` and the `inputs`. */
hone_status hn_perf_make_inputs(hn_perf_job *j, hone_error *err);

/* Makes the rows, each with its standings or else a problem. */
hone_status hn_perf_time_rows(hn_perf_job *j, hone_error *err);

#endif
