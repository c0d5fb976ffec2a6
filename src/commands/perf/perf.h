/* `hone perf`: how fast a model loads and runs. docs/perf.md lays out its JSON. */
#ifndef HN_COMMANDS_PERF_PERF_H
#define HN_COMMANDS_PERF_PERF_H

#include "commands/perf/levels.h"
#include "measure/benchmark.h"
#include "measure/op_trace.h"
#include "os/sampler.h"
#include "views/view.h"

enum { HN_PERF_MODEL, HN_PERF_REFERENCE };

typedef struct hn_perf_request {
    const hn_model *models[2]; /* the reference may be NULL */
    hn_repeat_options repeat;
    hn_perf_options options;
} hn_perf_request;

/* One setup in one phase at one batch size. */
typedef struct hn_perf_row {
    const hn_setup *setup;
    const hn_record *inputs;
    const char *phase;  /* "generation" or "prompt" for a decoder, else NULL */
    int64_t batch_size; /* 0 if the inputs have none */
    const char *problem;
    hone_status status; /* if there is a problem */

    hn_benchmark_result results[2];  /* of the model and the reference, as are the next two */
    const hn_op_trace *traces[2];    /* NULL unless "op-tracing" asks for them */
    double gpu_times[2];             /* NaN if not known */
    const struct hn_perf_row *first; /* of those that it took turns with */
} hn_perf_row;

/* All of it lives in the bench's arena. */
typedef struct hn_timed {
    hn_perf_request request;
    size_t model_count;
    hn_samples *samples;
    const hn_decoder *decoder; /* NULL if the samples are timed as they are */
    hn_setups setups;
    hn_perf_row *rows;
    size_t row_count;
    const hn_perf_row *main, *prompt; /* the rows that stand for all; `prompt` may be NULL */
    uint64_t peak_memory;
    hn_usage_history usage;      /* empty without "monitor" */
    hn_level_graph (*levels)[2]; /* for each setup and model; NULL without "levels" */
    bool passed;                 /* no row has a problem, and each level that was to be saved is */
} hn_timed;

/* Fails if no row can be timed. */
hone_status hn_perf(const hn_bench *bench, hn_perf_request request, hn_timed *out, hone_error *err);

/* json.c */

void hn_put_timed(json_t *result, const hn_timed *timed);

/* Parts of that, for other results. */
void hn_put_perf_rows(json_t *list, const hn_timed *timed);
void hn_put_perf_figures(json_t *object, const hn_timed *timed, const hn_perf_row *row,
                         size_t which);
void hn_put_row_speedup(json_t *object, const hn_perf_row *row); /* over the reference */
void hn_put_perf_conditions(json_t *object, const hn_timed *timed);
void hn_put_operator_times(json_t *list, const hn_op_trace *trace);
void hn_put_node_times(json_t *list, const hn_op_trace *trace, size_t most);
void hn_put_level_graph(json_t *object, const hn_level_graph *graph);

/* text.c and csv.c */

hn_view hn_view_perf, hn_view_perf_csv;

#endif
