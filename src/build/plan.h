/* What a build will do, settled before any long work. */
#ifndef HN_BUILD_PLAN_H
#define HN_BUILD_PLAN_H

#include "base/document.h"
#include "options/options.h"

/* For a provider that has a compiler, unless told not to; for another only if a config asks. */
bool hn_build_compiles(const hn_options *options);

/* Refuses what no build could do, and makes the CPU the target if there is none. It runs nothing.
 * `model` may be NULL. */
hone_status hn_build_check(const hn_model *model, hn_options *options, hone_error *err);

typedef struct hn_build_plan {
    hn_options options;          /* the flags over the config */
    const char *name;            /* of the model, for its files */
    bool config_is_record;       /* of an earlier build */
    bool preserves;              /* the input is quantized already, and stays as it is in that */
    const char *runtime_version; /* NULL without a runtime */
    const char *off_target;      /* why the provider cannot run models here, or NULL */

    json_t *origin; /* the hashes and versions that the models depend on */
    json_t *facts;  /* those, and all else outside the config that an outcome depends on */
} hn_build_plan;

/* `folder` is that of the build, which does not count as data if it lies among them. */
hone_status hn_build_plan_make(hn_arena *arena, const hn_model *model, const char *folder,
                               const hn_options *flags, hn_build_plan *out, hone_error *err);

/* What is made under one key may be reused under the same. `config` may be a part, or NULL. */
const char *hn_build_key(hn_arena *arena, const hn_build_plan *plan, json_t *config);

#endif
