/* What a build will do, settled before any long work. */
#ifndef HN_BUILD_PLAN_H
#define HN_BUILD_PLAN_H

#include "commands/common/freeze.h"

/* What the models depend on beside the config: versions, and hashes of the inputs. A hash is NULL
 * where there is no such input. */
typedef struct hn_build_origin {
    const char *runtime_version; /* NULL without a runtime */
    const char *model, *data, *labels, *calibration;
} hn_build_origin;

typedef struct hn_build_plan {
    hn_options options;     /* the flags over the config */
    const char *name;       /* of the model, for its files */
    bool config_is_record;  /* of an earlier build */
    bool preserves;         /* the input is quantized already, and stays as it is in that */
    const char *off_target; /* why the provider cannot run models here, or NULL */
    hn_freezing freezing;
    hn_build_origin origin;
    json_t *facts; /* that, and all else outside the config that an outcome depends on; for keys */
} hn_build_plan;

/* `folder` is that of the build, which does not count as data if it lies among them. */
hone_status hn_build_plan_make(hn_arena *arena, const hn_model *model, const char *folder,
                               const hn_options *flags, hn_build_plan *out, hone_error *err);

/* Adds "origin". */
void hn_put_origin(json_t *object, const hn_build_origin *origin);

/* What is made under one key may be reused under the same. `config` may be a part, or NULL. */
const char *hn_build_key(hn_arena *arena, const hn_build_plan *plan, json_t *config);

#endif
