/* The original model, ready to judge others by: what its outputs are, and its answers to the
 * samples. */
#ifndef HN_QUALITY_JUDGE_H
#define HN_QUALITY_JUDGE_H

#include "data/labels.h"
#include "measure/metric.h"
#include "quality/checks.h"
#include "quality/runner.h"
#include "quality/split.h"

/* All that it points to must outlive the judge. */
typedef struct hn_judge_setup {
    const hn_runtime *runtime;
    const hn_model *original;
    hn_session_options session; /* how the original is loaded */
    hn_samples *samples;
    const hn_labels *labels; /* may be NULL */
    const hn_budget *budget;
    const hn_logger *logger;                    /* may be NULL */
    double deadline;                            /* for looking at the outputs; 0 for none */
    const char *original_name, *candidate_name; /* for messages: "the reference" */
    const hn_prepared_samples
        *graded; /* in place of `labels`, samples whose labels the helper has */
} hn_judge_setup;

typedef struct hn_judge {
    hn_arena *arena;
    hn_judge_setup setup;
    hn_dtype precision; /* of the original */
    hn_mask mask;
    hn_stepping stepping;
    const hn_dataflow *flow;
    hn_output_role *outputs;
    size_t output_count;
    hn_checks checks;
    double seconds_per_sample, seconds_per_run; /* of the original */
    size_t observed_samples;                    /* that the statistics of the outputs rest on */
    size_t values_per_sample;                   /* in the outputs that are judged, on average */

    hn_runner original;
    hn_map episodes; /* by sample, or by the name of other inputs, */
    size_t room;     /* and the bytes that more of them may take */
    hn_map *grades;  /* by sample: the helper's grade of the original */
    hn_map texts;    /* by sample: the tokens that a decoder has drawn for it */
} hn_judge;

/* Runs the original on some samples, to learn what its outputs are. Refuses labels on which it does
 * no better than chance. The judge lives in `arena`, and needs closing even after a failure. */
hone_status hn_judge_open(hn_arena *arena, hn_judge_setup setup, hn_judge *out, hone_error *err);
void hn_judge_close(hn_judge *judge); /* accepts a zeroed one */

/* *out lasts at least as long as `arena`. */
hone_status hn_judge_episode(hn_judge *judge, size_t sample, hn_arena *arena,
                             const hn_episode **out, hone_error *err);

/* For a judge of `graded` samples. `outputs` are the original's, and are graded only once. */
hone_status hn_judge_grade(const hn_judge *judge, size_t sample, const hn_record *outputs,
                           int64_t *grade, hone_error *err);

/* Call it before each of the picks, with its place among them. It may prepare several at once, but
 * not under a deadline. */
void hn_judge_look_ahead(hn_judge *judge, hn_picks picks, size_t next);

/* The original's answer in one run on other inputs, such as a batch. `name` tells them from all
 * others. NULL if the original refuses them. */
const hn_episode *hn_judge_run(hn_judge *judge, const char *name, const hn_record *inputs,
                               hn_arena *arena);

/* The first output about which the samples say nothing, or NULL. */
const hn_output_role *hn_judge_unproven(const hn_judge *judge);

/* The model, or a copy in `arena` that also gives the floats that feed its outputs, as far as it
 * has them. */
const hn_model *hn_judge_expose(const hn_judge *judge, hn_arena *arena, const hn_model *model);

/* The value in one run, or an empty matrix. */
hn_row_matrix hn_judge_matrix(const hn_judge *judge, hn_arena *arena, const hn_judged_value *judged,
                              const hn_tensor *tensor, const hn_record *inputs);

#endif
