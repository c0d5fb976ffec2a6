/* Everything about a model, and how it stands against a reference, for one page of charts. Its
 * views are hn_view_report_html, for the page, and hn_view_report (views/views.h). */
#ifndef HN_COMMANDS_REPORT_REPORT_H
#define HN_COMMANDS_REPORT_REPORT_H

#include "base/document.h"
#include "options/options.h"

/* The parts that need the runtime, in the order in which they are measured. */
typedef enum hn_report_part {
    HN_REPORT_COMPARISON = 1 << 0,
    HN_REPORT_SPEED = 1 << 1,
    HN_REPORT_OPERATOR_TIME = 1 << 2,
    HN_REPORT_LAYERS = 1 << 3,
    HN_REPORT_LEVELS = 1 << 4,
    HN_REPORT_BATCHES = 1 << 5,
} hn_report_part;

/* All but `model` may be left zero. */
typedef struct hn_report_request {
    const hn_model *model, *reference;
    const char *model_name, *reference_name; /* shown in place of their paths */

    /* A part that would take the report past this time is not begun, and says so. */
    double seconds;
    unsigned omitted;         /* hn_report_parts that the page leaves out */
    const char *not_measured; /* why the models cannot be run; then none is */

    /* What the caller has measured already. It is shared, and not measured again. */
    json_t *comparison; /* as hn_put_comparison fills it, with "accuracy" if there is one */
    json_t *timing;     /* as hn_put_timing fills it, with "speedup" if there is a reference */
    json_t *reference_timing;
    json_t *timed_on; /* holds the "threads" and "inputs" of those timings */
} hn_report_request;

/* For the report as a command. Settles the provider in `options`, which is the caller's own copy,
 * and refuses sizes, inputs or a runtime that the user named and that cannot serve `model`. */
hone_status hn_report_prepare(hn_arena *arena, const hn_model *model, hn_options *options,
                              hone_error *err);

/* A part that cannot be measured says why. "passed" is false if the outputs miss the budget. */
void hn_report(const hn_report_request *request, const hn_options *options, json_t *result);

/* A caller's own facts, added after hn_report(). */

/* Replaces the sentence at the top of the page, and "passed". */
void hn_report_set_verdict(json_t *result, bool passed, const char *headline);

/* A line under it, such as "Chosen" and "int8, the fastest within the budget". */
void hn_report_add_fact(json_t *result, const char *label, const char *text);

/* A sentence in the list of what was not checked. */
void hn_report_add_unchecked(json_t *result, const char *text);

/* A row of the table of candidates. Of `figures`, which may be NULL, these are shown if present:
 * "nodes", "bytes", "comparison", "budget_used", "latency_ms" and "speedup", as
 * commands/common/bench.h puts them. */
void hn_report_add_candidate(json_t *result, const char *name, json_t *figures, const char *outcome,
                             bool chosen);

#endif
