/* `hone run`: a model run on its samples, or each model of a folder. */
#ifndef HN_COMMANDS_RUN_RUN_H
#define HN_COMMANDS_RUN_RUN_H

#include "commands/common/child.h"
#include "measure/compare.h"
#include "views/view.h"

typedef struct hn_run_request {
    const hn_model *model;
    hn_run_options options;
    hn_repeat_options repeat;
    const hn_budget *budget; /* of which only a cosine counts */
} hn_run_request;

typedef struct hn_outputs {
    HN_VEC(hn_record) samples;
    size_t batch; /* the examples in each */
} hn_outputs;

/* An output beside the one that the data holds. */
typedef struct hn_checked_output {
    const hn_difference *difference;
    const char *summary;
    bool matches;
} hn_checked_output;

/* All of it lives in the bench's arena. */
typedef struct hn_ran {
    hn_run_request request;
    const char *provider, *runtime_version;
    hn_samples *samples;
    json_t *runs; /* written as each run ends, since its inputs are not kept */
    HN_VEC(hn_checked_output) checked;
    bool passed;
} hn_ran;

/* Unless `kept` is NULL, it gets a copy of the outputs, in `keeper`. */
hone_status hn_run_model(hn_bench *bench, hn_run_request request, hn_ran *out, hn_arena *keeper,
                         hn_outputs *kept, hone_error *err);

void hn_put_ran(json_t *result, const hn_ran *ran);

/* The part of that which says how the model was run. */
void hn_put_run_conditions(json_t *object, const hn_ran *ran);

/* save.c */

/* As an .npz or .npy file, with the samples along the leading axis where their shapes allow. */
hone_status hn_outputs_save(const hn_outputs *outputs, const hn_write_guard *guard,
                            const char *path, hone_error *err);

/* folder.c */

/* `path` is a folder or one model. With `timed`, the rows have the figures of hn_perf(). It takes
 * all options, since "each" may vary any of several. */
hone_status hn_run_folder(hn_arena *arena, const char *path, bool timed, const hn_options *options,
                          json_t *result, bool *passed, hone_error *err);

hn_child_job hn_run_in_child, hn_time_in_child;

/* text.c, folder_text.c and outputs_csv.c */

hn_view hn_view_run, hn_view_folder, hn_view_folder_csv, hn_view_outputs_csv;

/* The values that tell a model's rows apart: "cpu rgb", or with `named`, "device=cpu color=rgb". */
const char *hn_show_settings(const hn_text *out, const json_t *row, bool named);

#endif
