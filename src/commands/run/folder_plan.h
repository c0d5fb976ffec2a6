/* What a run over a folder is to try: which models, on which data, with which settings. */
#ifndef HN_COMMANDS_RUN_FOLDER_PLAN_H
#define HN_COMMANDS_RUN_FOLDER_PLAN_H

#include "options/options.h"

typedef struct hn_folder_run {
    const char *path, *name; /* of the model; the name is its path from the folder */
    const char *data;        /* as it is shown; NULL if the inputs are generated */
    HN_VEC(hn_given) varied; /* one value for each variation */
    hn_options options;
    const char *problem; /* why it is bound to fail, or NULL */
} hn_folder_run;

typedef HN_VEC(hn_folder_run) hn_folder_runs;

/* One for each model and each combination of the variations. `path` may be a single model. */
hone_status hn_plan_folder(hn_arena *arena, const char *path, const hn_options *options,
                           hn_folder_runs *out, hone_error *err);

#endif
