/* Where a session's time goes, by node and by operator, from the runtime's own profiler. The nodes
 * are those that the runtime runs after its own optimizer, so some have names and operators that
 * the model lacks. All times are in seconds.
 *
 * The profiler times a node on the CPU. For an asynchronous provider that is the time to launch it,
 * or to wait for others, so there a node's time is that of its kernels on the device. If the
 * profile has none, the time is NaN, and is left out of every sum. */
#ifndef HN_MEASURE_OP_TRACE_H
#define HN_MEASURE_OP_TRACE_H

#include "runtime/session.h"

typedef struct hn_node_time {
    const char *name; /* "Relu_3" for a node without one */
    const char *op, *provider;
    const char *inputs, *outputs; /* "float[1,3,224,224], float[64]" */
    double output_rows;           /* all sizes of the first output but the last, multiplied */
    double time;                  /* in a typical run, less that of the nodes in its subgraphs */
    double share;     /* of all nodes' time, from 0 to 1; NaN if a device's is missing */
    bool is_launched; /* by an asynchronous provider */
    double calls;     /* in a run: a loop's body has many */
} hn_node_time;

typedef struct hn_op_time {
    const char *op, *provider;
    size_t nodes;
    double time, share;
    bool is_launched;
} hn_op_time;

typedef enum hn_span_kind { HN_SPAN_SESSION, HN_SPAN_NODE, HN_SPAN_DEVICE } hn_span_kind;

/* A bar of the timeline. */
typedef struct hn_span {
    hn_span_kind kind;
    const char *name;
    const hn_node_time *node; /* for HN_SPAN_NODE */
    int64_t thread;
    int64_t start, duration; /* in microseconds */
} hn_span;

typedef struct hn_op_trace {
    int runs;           /* fewer than were asked for if the profiler ran out of room */
    double time;        /* of all nodes in a run */
    double device_time; /* of a GPU's kernels in a run; NaN unless the provider reports them */
    HN_VEC(const hn_node_time *) nodes; /* the slowest first */
    HN_VEC(hn_op_time) operators;       /* the same; one for each operator on each provider */
    HN_VEC(hn_span) spans;              /* of the counted runs */
} hn_op_trace;

/* Sets the options so that a session opened with them in the same arena is profiled. Its files go
 * to a private folder, which is removed with the arena. */
hone_status hn_op_trace_prepare(hn_arena *arena, hn_session_options *options, hone_error *err);

/* Runs such a session, which has not run yet, `warmup` times and then `runs` times that count. */
hone_status hn_op_trace_take(hn_arena *arena, hn_session *session, const hn_record *inputs,
                             int warmup, int runs, hn_op_trace *out, hone_error *err);

/* Sums up the text of a profile, without its first `warmup` runs. */
hone_status hn_op_trace_read(hn_arena *arena, hn_bytes profile, int warmup, bool asynchronous,
                             hn_op_trace *out, hone_error *err);

#endif
