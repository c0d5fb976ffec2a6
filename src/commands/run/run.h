/* A model run on its samples. */
#ifndef HN_COMMANDS_RUN_RUN_H
#define HN_COMMANDS_RUN_RUN_H

#include "base/document.h"
#include "format/write_guard.h"
#include "options/options.h"
#include "runtime/datum.h"

typedef struct hn_outputs {
    HN_VEC(hn_record) samples;
    size_t batch; /* the examples in each */
} hn_outputs;

/* The outputs live in `arena`. */
hone_status hn_run_model(hn_arena *arena, const hn_model *model, const hn_options *options,
                         json_t *result, hn_outputs *outputs, hone_error *err);

/* As an .npz or .npy file, with the samples along the leading axis where their shapes allow. */
hone_status hn_outputs_save(const hn_outputs *outputs, const hn_write_guard *guard,
                            const char *path, hone_error *err);

/* `path` is a folder or one model. With `timed`, the rows have the figures of hn_perf(). */
hone_status hn_run_folder(const char *path, bool timed, const hn_options *options, json_t *result,
                          hone_error *err);

#endif
