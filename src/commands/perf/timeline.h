/* The runtime's profile as a timeline in the Trace Event Format, which
 * Perfetto and chrome://tracing open. */
#ifndef HN_COMMANDS_PERF_TIMELINE_H
#define HN_COMMANDS_PERF_TIMELINE_H

#include "format/write_guard.h"
#include "measure/op_trace.h"

typedef struct hn_timeline {
    hn_draft *draft;
    int processes;
} hn_timeline;

/* The file appears once it is published. */
hone_status hn_timeline_open(hn_arena *arena, const hn_write_guard *guard, const char *path,
                             hn_timeline *out, hone_error *err);

/* As a process of its own, which starts at time 0. */
void hn_timeline_add(hn_timeline *timeline, const char *title, const hn_op_trace *trace);

hone_status hn_timeline_publish(hn_timeline *timeline, hone_error *err);

#endif
