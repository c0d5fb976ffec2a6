/* A build under way, and its steps: models, compile and records. */
#ifndef HN_BUILD_JOB_H
#define HN_BUILD_JOB_H

#include "build/folder.h"
#include "build/plan.h"
#include "build/processor.h"
#include "search/measurements.h"

#define HN_CONFIG_FILE "build_config.json"
#define HN_ANALYSIS_FILE "analyze_result.json"
#define HN_STATISTICS_FILE "build_calibration.json"
#define HN_REPORT_FILE "report.html"
#define HN_MEASUREMENTS_FILE "measurements" /* only ever in the work folder */

typedef struct hn_build_job {
    hn_arena *arena;
    const hn_model *original;
    hn_build_plan plan;
    hn_build_folder folder;
    hn_processor processor;
    json_t *manifest; /* as it is being written */
    hn_schedule schedule;
    bool may_save_statistics; /* over a file that is there */
    const char *problem;      /* why the original cannot be run, or NULL */

    const hn_manifest *saved; /* by the last step, or by the earlier build that it was taken from */
    hn_built built;           /* as that has it */
    hn_strings reused;        /* steps */

    /* Once the models are made: the chosen one, not compiled, the original at the same sizes, and
     * the bench for both. */
    const hn_model *chosen, *reference;
    const hn_bench *bench;
} hn_build_job;

static inline const char *hn_build_file(const hn_build_job *job, const char *stage)
{
    return hn_format(job->arena, "%s_%s.onnx", job->plan.name, stage);
}

static inline bool hn_build_passed(const hn_built *built)
{
    return !built->misses_budget && (!built->compiled.tried || built->compiled.passed);
}

/* models.c */

/* The key of the models that `options` give. */
hone_status hn_build_models_key(const hn_build_job *job, const hn_options *options,
                                const char **key, hone_error *err);

/* Searches, or follows the recipe. Saves each stage's model, and puts the figures and the choice
 * into the manifest. *recipe_key is that under which the recorded config would make the same. */
hone_status hn_build_models(hn_build_job *job, hn_measurements *measurements,
                            const char **recipe_key, hone_error *err);

/* records.c */

/* Writes the model to ship, the config, the analysis and the report. */
hone_status hn_build_records(hn_build_job *job, const json_t *config, hone_error *err);

#endif
