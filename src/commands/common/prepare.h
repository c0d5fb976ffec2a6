/* Deciding whether the samples need the helper, and asking it for them. */
#ifndef HN_COMMANDS_COMMON_PREPARE_H
#define HN_COMMANDS_COMMON_PREPARE_H

#include "options/options.h"

typedef struct hn_preparing {
    const hn_model *model; /* that the samples are for */
    const hn_model *other; /* that may also say how to prepare them, or NULL */
    bool wants_data;       /* if none is given, a task's usual data set stands in */
    bool graded;           /* the labels are needed */
    bool digested;
    bool by_config; /* only a config names the task or the model's ID */
} hn_preparing;

/* Fills in `inputs.prepared` and `inputs.processor` where they apply, and states the kinds of the
 * task's outputs. Tensors that the user has saved need no helper. All lives in `arena`. */
hone_status hn_prepare_samples(hn_arena *arena, hn_preparing request, hn_options *options,
                               hone_error *err);

/* For a stage that quantizes. Like winml, it fetches no data set for a float model. */
hn_preparing hn_preparing_to_quantize(const hn_model *model, const hn_options *options);

#endif
