#include "commands/common/json.h"

#include <math.h>

#include "commands/common/target.h"
#include "format/format.h"

void hn_put_difference(json_t *output, const hn_difference *difference, bool within_budget)
{
    hn_put_string(output, "name", difference->name);
    hn_put_string(output, "dtype", hn_dtype_name(difference->dtype));
    hn_put_bool(output, "within_budget", within_budget);
    hn_put_string(output, "mismatch", difference->mismatch);
    hn_put_real(output, "max_error", difference->max_error);
    hn_put_real(output, "mean_error", difference->mean_error);
    hn_put_real(output, "equal_share", difference->equal_share);
    if (!difference->is_float)
        return;
    hn_put_real(output, "cosine", difference->cosine);
    hn_put_real(output, "norm_ratio", difference->norm_ratio);
    hn_put_real(output, "sqnr_db", difference->sqnr);
    hn_put_real(output, "top1_agreement", difference->top1);
}

static void put_output(hn_arena *scratch, json_t *object, const hn_judge *judge,
                       const hn_verdict *verdict, const hn_difference *difference)
{
    const hn_budget *budget = judge->setup.budget;
    const hn_output_role *role = judge->outputs;
    while (!hn_streq(role->own.name, difference->name))
        role++;
    bool within = budget->stated[HN_MEASURE_COSINE]
                      ? hn_difference_meets(difference, budget->limits[HN_MEASURE_COSINE])
                      : !difference->mismatch;
    const hn_reading *told = NULL;
    for (size_t i = 0; i < verdict->reading_count; i++) {
        const hn_reading *reading = &verdict->readings[i];
        if (reading->check->output != role)
            continue;
        bool misses = reading->check->enforced && !reading->within;
        told = !told || (misses && within) ? reading : told;
        within &= !misses;
    }
    hn_put_difference(object, difference, within);
    hn_put_string(object, "kind", hn_kind_names[role->kind]);
    hn_put_bool(object, "kind_stated", role->stated);
    hn_put_string(object, "summary", told ? hn_reading_words(scratch, told) : NULL);
    hn_put_bool(object, "unproven", role->unproven);
    json_t *feeders = hn_put_array(object, "judged_by");
    for (size_t i = 0; i < role->feeders.count; i++)
        hn_put_string(feeders, NULL, role->feeders.items[i]->feeder.value->name);
}

static void put_reading(hn_arena *scratch, json_t *object, const hn_reading *reading)
{
    const hn_check *check = reading->check;
    hn_put_string(object, "measure", hn_measures[check->measure]->name);
    hn_put_string(object, "output", check->output ? check->output->own.name : NULL);
    hn_put_string(object, "judged", check->judged ? check->judged->feeder.value->name : NULL);
    hn_put_real(object, "value", reading->value);
    hn_put_real(object, "limit", check->enforced ? reading->limit : NAN);
    hn_put_bool(object, "within_budget", reading->within || !check->enforced);
    if (reading->answers) {
        hn_put_int(object, "answers", (int64_t)reading->answers);
        hn_put_int(object, "changed", (int64_t)reading->changed);
    }
    hn_put_string(object, "summary", hn_reading_words(scratch, reading));
}

void hn_put_metric(json_t *parent, hn_metric metric)
{
    json_t *object = hn_put_object(parent, "metric");
    hn_put_string(object, "name", metric.name);
    hn_put_string(object, "title", metric.title);
    hn_put_bool(object, "relative", metric.is_relative);
}

void hn_put_scores(json_t *object, const hn_scores *scores)
{
    hn_put_metric(object, scores->metric);
    hn_put_int(object, "labels", (int64_t)scores->model.labels);
    hn_put_real(object, "before", scores->reference.value);
    hn_put_real(object, "after", scores->model.value);
}

static void put_accuracy(json_t *object, const hn_reading *reading)
{
    if (reading->scores.metric.name) {
        hn_put_scores(object, &reading->scores);
    } else {
        hn_put_int(object, "labels", (int64_t)reading->before.labels);
        hn_put_real(object, "before", hn_accuracy_top1(&reading->before));
        hn_put_real(object, "after", hn_accuracy_top1(&reading->after));
    }
    if (reading->check->enforced) {
        hn_put_real(object, "budget", reading->limit);
        hn_put_bool(object, "within_budget", reading->within);
    }
}

void hn_put_judgement(json_t *parent, const char *key, const hn_judgement *judgement)
{
    const hn_judge *judge = judgement->judge;
    const hn_verdict *verdict = &judgement->verdict;
    json_t *object = hn_put_object(parent, key);
    if (judgement->names_its_reference)
        hn_put_string(object, "reference_provider",
                      hn_provider_name(judge->setup.session.provider.name));
    hn_arena *scratch = hn_arena_new();
    const hn_budget *budget = judge->setup.budget;
    const hn_comparison *comparison = &verdict->comparison;
    hn_put_int(object, "samples", (int64_t)verdict->samples);
    hn_put_generated(object, judge->setup.samples);
    hn_put_bool(object, "within_budget", verdict->within);
    hn_put_string(object, "summary", hn_verdict_words(scratch, verdict));
    hn_put_real(object, "budget_used", verdict->used);
    hn_put_real(object, "budget",
                budget->stated[HN_MEASURE_COSINE] ? budget->limits[HN_MEASURE_COSINE] : NAN);
    hn_put_real(object, "cosine", comparison->min_cosine);
    hn_put_real(object, "max_error", comparison->max_error);
    hn_put_bool(object, "equivalent", comparison->equivalent);
    hn_put_bool(object, "stepped", judge->stepping.feedback.count > 0);
    hn_put_bool(object, "in_batches", verdict->batches.batched);
    hn_put_bool(object, "with_padding", verdict->batches.padded);
    hn_put_bool(object, "depends_on_batch", verdict->batches.depends);
    hn_put_bool(object, "cut_short", verdict->cut_short);
    json_t *measures = hn_put_array(object, "measures"), *outputs = hn_put_array(object, "outputs");
    for (size_t i = 0; i < verdict->reading_count; i++) {
        const hn_reading *reading = &verdict->readings[i];
        put_reading(scratch, hn_put_object(measures, NULL), reading);
        if (reading->check->measure == HN_MEASURE_ACCURACY || reading->scores.metric.name)
            put_accuracy(hn_put_object(object, "accuracy"), reading);
    }
    for (size_t i = 0; i < comparison->output_count; i++)
        put_output(scratch, hn_put_object(outputs, NULL), judge, verdict, &comparison->outputs[i]);
    if (judgement->held_out != HN_UNSAID)
        hn_put_bool(object, "held_out", judgement->held_out == HN_ON);
    hn_arena_free(scratch);
}

void hn_put_provider_check(json_t *result, const hn_provider_check *check)
{
    if (!check->provider)
        return;
    json_t *object = hn_put_object(result, "on_provider");
    hn_put_string(object, "provider", check->provider);
    if (check->not_checked)
        hn_put_string(object, "not_checked", check->not_checked);
    else
        hn_put_judgement(object, "comparison", &check->judgement);
}

void hn_put_generated(json_t *object, const hn_samples *samples)
{
    hn_strings generated = hn_samples_generated(samples);
    hn_put_bool(object, "generated_inputs", !hn_samples_dataset(samples) || generated.count);
    hn_put_strings(object, "generated", hn_samples_dataset(samples) ? generated : (hn_strings){0});
}

static void put_statistics(json_t *object, const hn_statistics *seconds)
{
    hn_put_real(object, "mean", seconds->mean * 1000);
    hn_put_real(object, "min", seconds->min * 1000);
    hn_put_real(object, "max", seconds->max * 1000);
    hn_put_real(object, "std", seconds->std * 1000);
    hn_put_real(object, "p50", seconds->p50 * 1000);
    hn_put_real(object, "p90", seconds->p90 * 1000);
    hn_put_real(object, "p95", seconds->p95 * 1000);
    hn_put_real(object, "p99", seconds->p99 * 1000);
}

void hn_put_timing(json_t *object, const hn_timing *timing)
{
    hn_put_int(object, "warmup", timing->warmup);
    hn_put_int(object, "iterations", timing->iterations);
    put_statistics(hn_put_object(object, "latency_ms"), &timing->wall);
    put_statistics(hn_put_object(object, "cpu_ms"), &timing->cpu);
    hn_put_real(object, "runs_per_second", timing->throughput);
}

void hn_put_speedup(json_t *parent, const char *key, hn_speedup speedup, hn_speed_verdict verdict)
{
    static const char *const words[] = {[HN_NO_DIFFERENCE] = "no difference",
                                        [HN_FASTER] = "faster",
                                        [HN_SLOWER] = "slower",
                                        [HN_TOO_FEW_RUNS] = "too few runs"};
    json_t *object = hn_put_object(parent, key);
    hn_put_real(object, "median", speedup.median);
    hn_put_real(object, "low", speedup.low);
    hn_put_real(object, "high", speedup.high);
    hn_put_string(object, "verdict", words[verdict]);
}

void hn_put_inputs(json_t *parent, const hn_record *inputs)
{
    json_t *types = hn_put_object(parent, "inputs");
    hn_arena *scratch = hn_arena_new();
    for (size_t i = 0; i < inputs->count; i++)
        hn_put_string(types, inputs->items[i].name,
                      hn_datum_describe(scratch, &inputs->items[i].datum));
    hn_arena_free(scratch);
}

void hn_put_size(json_t *object, const hn_model *model)
{
    hn_put_int(object, "nodes", (int64_t)hn_graph_count_deep(model->graph));
    hn_put_int(object, "bytes", (int64_t)hn_model_encoded_size(model));
}
