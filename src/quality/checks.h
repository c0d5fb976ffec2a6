/* The values that are judged, and by which measures. */
#ifndef HN_QUALITY_CHECKS_H
#define HN_QUALITY_CHECKS_H

#include "quality/budget.h"
#include "quality/value_stats.h"

/* An output, or a float that feeds one and is made an output for the comparison. */
typedef struct hn_judged_value {
    const char *name; /* among a run's outputs */
    hn_feeder feeder; /* `value` is the original's, in either case */
    hn_origin origin;
    bool is_ranked; /* the largest element of a row is taken for the answer */
    int column_axis;
    bool picks_token; /* as in hn_stated_kind */
    hn_value_stats stats;
} hn_judged_value;

typedef struct hn_output_role {
    hn_judged_value own;
    HN_VEC(hn_judged_value *) feeders;
    hn_kind kind;
    bool stated;
    bool unproven; /* neither it nor anything before it tells the samples apart */
} hn_output_role;

/* One measure on one value, or on the whole model. */
typedef struct hn_check {
    hn_measure_id measure;
    const hn_output_role *output; /* NULL for the whole model, as is the next */
    const hn_judged_value *judged;
    const bool *columns; /* those that it covers; NULL for all */
    hn_kind kind;        /* that it takes the value for */
    double limit;
    bool enforced;
    bool stated;
    bool backs_up; /* a better measure decides, so this one fails only on what chance cannot explain
                    */
} hn_check;

typedef HN_VEC(hn_check) hn_checks;

/* Settles each output's kind, and the checks that the budget comes to. Fails on a stated limit
 * that no output is for. `labelled` adds the accuracy, whether or not it has a limit. */
hone_status hn_choose_checks(hn_arena *arena, hn_output_role *outputs, size_t count,
                             const hn_budget *budget, hn_measure_id by_labels, hn_checks *out,
                             hone_error *err);

#endif
