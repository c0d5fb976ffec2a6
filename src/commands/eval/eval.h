/* `hone eval`: how far one model's outputs are from another's, and how often they are right. */
#ifndef HN_COMMANDS_EVAL_EVAL_H
#define HN_COMMANDS_EVAL_EVAL_H

#include "commands/common/judgement.h"
#include "measure/accuracy.h"
#include "measure/layers.h"
#include "views/view.h"

typedef struct hn_eval_request {
    const hn_model *model, *reference; /* for accuracy the reference may be NULL */
    const hn_budget *budget;
    bool per_layer;
} hn_eval_request;

typedef struct hn_eval_side {
    const hn_model *model;
    hn_session_options options;
    hn_accuracy accuracy;
    hn_grades grades; /* in place of that, by a task's metric */
} hn_eval_side;

/* All of it lives in the bench's arena. */
typedef struct hn_evaluation {
    const hn_budget *budget;
    hn_eval_side tested, reference;
    const char *input_mismatch; /* why they cannot be fed alike, so that nothing was run; or NULL */
    hn_samples *samples;
    bool passed;

    hn_judgement judgement;
    hn_layer_differences layers;
    size_t layer_samples;              /* 0 unless inner values were compared */
    const hn_prepared_samples *graded; /* NULL unless a task's metric gives the `scores` */
    hn_scores scores;
    double drop; /* of top-1 accuracy or of that metric */
} hn_evaluation;

hone_status hn_eval_compare(hn_bench *bench, hn_eval_request request, hn_evaluation *e,
                            hone_error *err);
hone_status hn_eval_accuracy(hn_bench *bench, hn_eval_request request, hn_evaluation *e,
                             hone_error *err);

/* Only the inner values, on the first `most_samples`. */
hone_status hn_eval_layers(hn_bench *bench, hn_eval_request request, size_t most_samples,
                           hn_evaluation *e, hone_error *err);

/* parts.c */

typedef struct hn_parts_request {
    hn_strings model, reference; /* the paths of their parts; for labels the second may be empty */
    bool by_labels;
    const hn_budget *budget; /* as the user has stated it */
} hn_parts_request;

hone_status hn_eval_parts(hn_arena *arena, const hn_options *options, hn_parts_request request,
                          json_t *result, bool *passed, hone_error *err);

/* json.c */

void hn_put_comparing(json_t *result, const hn_evaluation *e);
void hn_put_grading(json_t *result, const hn_evaluation *e);
void hn_put_graded(json_t *result, const hn_scores *scores, bool has_reference);
void hn_put_per_layer(json_t *result, const hn_evaluation *e); /* adds "per_layer" */

/* text.c */

hn_view hn_view_compare, hn_view_accuracy;

#endif
