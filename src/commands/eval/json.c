#include <math.h>

#include "commands/common/json.h"
#include "commands/common/target.h"
#include "commands/eval/eval.h"

static void put_models(json_t *result, const hn_evaluation *e, const char *mode)
{
    const hn_model *reference = e->reference.model;
    hn_provider its_provider = e->reference.options.provider;
    hn_put_string(result, "mode", mode);
    hn_put_string(result, "model", e->tested.model->path);
    hn_put_string(result, "provider", hn_provider_name(e->tested.options.provider.name));
    hn_put_string(result, "reference", reference ? reference->path : NULL);
    hn_put_string(result, "reference_provider",
                  reference ? hn_provider_name(its_provider.name) : NULL);
    hn_put_string(result, "reference_device", reference ? its_provider.device : NULL);
    hn_put_string(result, "input_mismatch", e->input_mismatch);
}

void hn_put_per_layer(json_t *result, const hn_evaluation *e)
{
    hn_layer_differences layers = e->layers;
    double budget = hn_cosine_limit(e->budget);
    json_t *object = hn_put_object(result, "per_layer");
    hn_put_int(object, "samples", (int64_t)e->layer_samples);
    const char *first_different = NULL, *first_beyond = NULL;
    json_t *list = hn_put_array(object, "layers");
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer_difference *layer = &layers.items[i];
        json_t *entry = hn_put_object(list, NULL);
        hn_put_difference(entry, &layer->difference,
                          hn_difference_meets(&layer->difference, budget));
        hn_put_string(entry, "node", layer->node);
        hn_put_string(entry, "op_type", layer->op_type);
        hn_put_bool(entry, "within_rounding", layer->difference.equivalent);
        hn_put_bool(entry, "thinned", layer->thinned);
        if (!first_different && !layer->difference.equivalent)
            first_different = layer->difference.name;
        if (!first_beyond && !hn_difference_meets(&layer->difference, budget))
            first_beyond = layer->difference.name;
    }
    hn_put_string(object, "first_different", first_different);
    hn_put_string(object, "first_beyond_budget", first_beyond);
}

void hn_put_comparing(json_t *result, const hn_evaluation *e)
{
    put_models(result, e, "compare");
    if (e->input_mismatch)
        hn_put_shared(result, "comparison", NULL);
    else
        hn_put_judgement(result, "comparison", &e->judgement);
    if (e->layer_samples)
        hn_put_per_layer(result, e);
}

static void put_accuracy(json_t *object, const hn_accuracy *accuracy)
{
    hn_put_string(object, "output", accuracy->output);
    hn_put_int(object, "labels", (int64_t)accuracy->labels);
    hn_put_int(object, "correct", (int64_t)accuracy->top1);
    hn_put_real(object, "top1", hn_accuracy_top1(accuracy));
    hn_put_real(object, "top5", hn_accuracy_top5(accuracy));
}

static void put_score(json_t *object, hn_score score)
{
    hn_put_int(object, "labels", (int64_t)score.labels);
    hn_put_real(object, "value", score.value);
    if (isnan(score.top1))
        return;
    hn_put_int(object, "correct", score.correct);
    hn_put_real(object, "top1", score.top1);
    hn_put_real(object, "top5", score.top5);
}

void hn_put_graded(json_t *result, const hn_scores *scores, bool has_reference)
{
    hn_put_metric(result, scores->metric);
    put_score(hn_put_object(result, "accuracy"), scores->model);
    if (has_reference)
        put_score(hn_put_object(result, "reference_accuracy"), scores->reference);
}

void hn_put_grading(json_t *result, const hn_evaluation *e)
{
    put_models(result, e, "accuracy");
    if (e->input_mismatch) {
        hn_put_shared(result, "accuracy", NULL);
        return;
    }
    hn_put_int(result, "samples", (int64_t)hn_samples_count(e->samples));
    hn_put_generated(result, e->samples);
    if (e->graded)
        hn_put_graded(result, &e->scores, e->reference.model != NULL);
    else
        put_accuracy(hn_put_object(result, "accuracy"), &e->tested.accuracy);
    if (!e->reference.model)
        return;
    if (!e->graded)
        put_accuracy(hn_put_object(result, "reference_accuracy"), &e->reference.accuracy);
    hn_put_real(result, "drop", e->drop);
    if (e->budget->stated[HN_MEASURE_ACCURACY])
        hn_put_real(result, "max_drop", e->budget->limits[HN_MEASURE_ACCURACY]);
}
