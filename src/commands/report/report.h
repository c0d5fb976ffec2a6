/* `hone report`: everything about a model, and how it stands against a reference, for one page. */
#ifndef HN_COMMANDS_REPORT_REPORT_H
#define HN_COMMANDS_REPORT_REPORT_H

#include "commands/common/bench.h"
#include "views/view.h"

/* How long one model takes, in seconds. What was not measured is 0. */
typedef struct hn_pace {
    double load, run;
    double prompt; /* a decoder's other phase */
} hn_pace;

/* All but `model` and `budget` may be left zero. */
typedef struct hn_report_request {
    const hn_model *model, *reference;
    const hn_budget *budget;
    hn_repeat_options repeat;

    /* For a build, which adds its own "comparison" and "speed" where it has them. */
    const char *model_name, *reference_name; /* shown in place of their paths */
    double seconds;           /* a part that would take the report past this time is not begun */
    bool is_brief;            /* without levels and batch sizes */
    const char *not_measured; /* why the models cannot be run; then none is */
    bool is_compared, is_timed;
    hn_pace paces[2]; /* of the model and the reference, if they are timed */
} hn_report_request;

/* For the report as a command. Settles the provider, and refuses sizes, inputs or a runtime that
 * the user named and that cannot serve `model`. */
hone_status hn_report_prepare(hn_bench *bench, const hn_model *model, hone_error *err);

/* Each part is written to `result` as soon as it is measured, or else why it cannot be. Returns
 * false if there is a reference, and it has not shown the outputs to be within the budget. */
bool hn_report(const hn_bench *bench, hn_report_request request, json_t *result);

hn_view hn_view_report, hn_view_report_html;

#endif
