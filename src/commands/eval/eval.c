#include "commands/eval/eval.h"

#include "commands/common/bench.h"
#include "commands/common/comparison.h"
#include "commands/common/target.h"
#include "measure/accuracy.h"
#include "measure/layers.h"

/* Where models part shows on few samples, and looking at every value is slow. */
enum { LAYER_SAMPLES = 16 };

typedef struct {
    const hn_model *model; /* NULL for a reference that was not given */
    hn_session_options options;
    hn_session *session;
    hn_accuracy accuracy;
} side;

typedef struct {
    hn_bench bench;
    side tested, reference;
    hn_samples *samples;
    const hn_labels *labels; /* in accuracy mode */
    size_t layer_samples;    /* the most that inner values are compared on */
    json_t *result;
} evaluation;

static const char *provider_of(const side *s)
{
    return s->options.provider.name ? s->options.provider.name : HN_CPU_PROVIDER;
}

/* Unless the models can be fed alike, the result is final. */
static bool describe(evaluation *e, const char *mode)
{
    const hn_model *reference = e->reference.model;
    const char *mismatch =
        reference ? hn_input_mismatch(e->bench.arena, e->tested.model, reference) : NULL;
    hn_put_string(e->result, "mode", mode);
    hn_put_string(e->result, "model", e->tested.model->path);
    hn_put_string(e->result, "provider", provider_of(&e->tested));
    hn_put_string(e->result, "reference", reference ? reference->path : NULL);
    hn_put_string(e->result, "reference_provider", reference ? provider_of(&e->reference) : NULL);
    hn_put_string(e->result, "reference_device",
                  reference ? e->reference.options.provider.device : NULL);
    hn_put_string(e->result, "input_mismatch", mismatch);
    hn_put_bool(e->result, "passed", !mismatch);
    return !mismatch;
}

/* The one that the samples are made for. */
static side *leader(evaluation *e)
{
    return e->reference.model ? &e->reference : &e->tested;
}

static hone_status prepare(evaluation *e, hone_error *err)
{
    hn_bench *bench = &e->bench;
    const hn_options *options = bench->options;
    HN_TRY(hn_target_open_runtime(bench->arena, options, &bench->runtime, err));
    if (hn_runtime_readiness(bench->runtime, e->tested.options.provider, err) != HN_PROVIDER_RUNS ||
        hn_runtime_readiness(bench->runtime, e->reference.options.provider, err) !=
            HN_PROVIDER_RUNS)
        return HONE_ERROR_NO_RUNTIME;
    return hn_bench_samples(bench, leader(e)->model, HN_GENERATED_TO_COMPARE, &e->samples, err);
}

static hone_status blame(const evaluation *e, const side *s, hone_status status, hone_error *err)
{
    if (status == HONE_OK || s != &e->reference)
        return status;
    return hn_fail(err, status, "the reference: %s", hn_message(err));
}

static hone_status run_side(evaluation *e, side *s, size_t index, hn_arena *arena,
                            hn_record *inputs, hn_record *outputs, hone_error *err)
{
    hone_status status =
        s == leader(e) ? hn_samples_run(e->samples, index, s->session, arena, inputs, outputs, err)
                       : hn_session_run(s->session, inputs, arena, outputs, err);
    if (status == HONE_ERROR_RUNTIME)
        return hn_fail(err, status, "the %s fails on sample %zu: %s",
                       s == &e->reference ? "reference" : "model under test", index + 1,
                       hn_message(err));
    HN_TRY(status);
    return blame(e, s, hn_accuracy_add(&s->accuracy, e->labels, index, outputs, err), err);
}

static hone_status run_sample(evaluation *e, size_t index, hn_arena *arena, hone_error *err)
{
    hn_record inputs, expected, actual;
    if (e->reference.model)
        HN_TRY(run_side(e, &e->reference, index, arena, &inputs, &expected, err));
    return run_side(e, &e->tested, index, arena, &inputs, &actual, err);
}

static hone_status load(const evaluation *e, side *s, hn_arena *arena, hone_error *err)
{
    if (!s->model)
        return HONE_OK;
    hone_status status =
        hn_session_open(arena, e->bench.runtime, s->model, s->options, &s->session, err);
    return blame(e, s, status, err);
}

static hone_status run_samples(evaluation *e, hone_error *err)
{
    hn_arena *sessions = hn_arena_new();
    hone_status status = load(e, &e->reference, sessions, err);
    if (status == HONE_OK)
        status = load(e, &e->tested, sessions, err);
    size_t count = hn_samples_count(e->samples);
    for (size_t i = 0; i < count && status == HONE_OK; i++) {
        hn_arena *scratch = hn_arena_new();
        status = run_sample(e, i, scratch, err);
        hn_arena_free(scratch);
        hn_progress(&e->bench.options->logger, "evaluating", i + 1, count);
    }
    hn_arena_free(sessions);
    return status;
}

static void put_layers(json_t *object, hn_layer_differences layers, double budget)
{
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

/* The runtime's optimizer would move and merge the very values that are looked at. */
static hn_layer_side as_written(const side *s)
{
    hn_layer_side written = {s->model, s->options};
    written.options.optimize = false;
    return written;
}

static hone_status compare_layers(const evaluation *e, hone_error *err)
{
    const hn_options *options = e->bench.options;
    size_t count = hn_samples_count(e->samples);
    hn_layer_job job = {e->bench.runtime,
                        as_written(&e->reference),
                        as_written(&e->tested),
                        e->samples,
                        count < e->layer_samples ? count : e->layer_samples,
                        &options->logger};
    hn_layer_differences layers;
    HN_TRY(hn_layers_compare(e->bench.arena, &job, &layers, err));
    json_t *object = hn_put_object(e->result, "per_layer");
    hn_put_int(object, "samples", (int64_t)job.count);
    put_layers(object, layers, hn_cosine_limit(options));
    return HONE_OK;
}

static hone_status refuse_option(const evaluation *e, const char *name, const char *mode,
                                 hone_error *err)
{
    if (!hn_option_given(e->bench.options, name))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "--%s is for --mode %s", name, mode);
}

static hone_status judge_outputs(const evaluation *e, hn_judge *judge, hone_error *err)
{
    hn_arena *arena = e->bench.arena;
    const hn_options *options = e->bench.options;
    hn_judge_setup setup = {e->bench.runtime,
                            e->reference.model,
                            e->reference.options,
                            e->samples,
                            .budget = &options->budget,
                            .logger = &options->logger,
                            .original_name = "the reference",
                            .candidate_name = "the model under test"};
    HN_TRY(hn_judge_open(arena, setup, judge, err));
    judge->room = 0; /* no sample is run twice */
    hn_verdict_request exam = {hn_picks_all(arena, hn_samples_count(e->samples)),
                               .batches = hn_batch_test_for(&options->budget),
                               .task = "evaluating"};
    hn_verdict verdict;
    HN_TRY(hn_judge_model(judge, arena,
                          (hn_model_to_judge){e->tested.model, .options = e->tested.options}, exam,
                          &verdict, err));
    hn_put_comparison(hn_put_object(e->result, "comparison"), judge, &verdict);
    hn_put_bool(e->result, "passed", verdict.within);
    return HONE_OK;
}

static hone_status compare(evaluation *e, hone_error *err)
{
    const hn_options *options = e->bench.options;
    HN_TRY(refuse_option(e, "labels", "accuracy", err));
    HN_TRY(refuse_option(e, "max-accuracy-drop", "accuracy", err));
    if (!describe(e, "compare")) {
        hn_put_shared(e->result, "comparison", NULL);
        return HONE_OK;
    }
    HN_TRY(prepare(e, err));
    hn_judge judge;
    hone_status status = judge_outputs(e, &judge, err);
    hn_judge_close(&judge);
    HN_TRY(status);
    e->layer_samples = options->samples ? SIZE_MAX : LAYER_SAMPLES;
    return options->per_layer ? compare_layers(e, err) : HONE_OK;
}

static void put_accuracy(json_t *object, const hn_accuracy *accuracy)
{
    hn_put_string(object, "output", accuracy->output);
    hn_put_int(object, "labels", (int64_t)accuracy->labels);
    hn_put_int(object, "correct", (int64_t)accuracy->top1);
    hn_put_real(object, "top1", hn_accuracy_top1(accuracy));
    hn_put_real(object, "top5", hn_accuracy_top5(accuracy));
}

static void put_drop(const evaluation *e)
{
    const hn_accuracy *before = &e->reference.accuracy, *after = &e->tested.accuracy;
    double drop = 100 * ((double)before->top1 - (double)after->top1) / (double)before->labels;
    double allowed = e->bench.options->budget.limits[HN_MEASURE_ACCURACY];
    put_accuracy(hn_put_object(e->result, "reference_accuracy"), before);
    hn_put_real(e->result, "drop", drop);
    if (hn_states_limit(e->bench.options, HN_MEASURE_ACCURACY)) {
        hn_put_real(e->result, "max_drop", allowed);
        hn_put_bool(e->result, "passed", drop <= allowed);
    }
}

static hone_status grade(evaluation *e, hone_error *err)
{
    const hn_options *options = e->bench.options;
    HN_TRY(refuse_option(e, "per-layer", "compare", err));
    HN_TRY(refuse_option(e, "output-kind", "compare", err));
    for (int i = 0; i < HN_MEASURE_COUNT; i++) {
        if (i != HN_MEASURE_ACCURACY && options->budget.stated[i])
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--%s is for --mode compare",
                           hn_measures[i]->flag);
    }
    bool has_limit = hn_states_limit(options, HN_MEASURE_ACCURACY);
    if (has_limit && !e->reference.model)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--max-accuracy-drop needs a model to drop from: add --reference FILE");
    if (!describe(e, "accuracy")) {
        hn_put_shared(e->result, "accuracy", NULL);
        return HONE_OK;
    }
    HN_TRY(prepare(e, err));
    HN_TRY(hn_labels_open(e->bench.arena, e->samples, options->labels, &options->logger, &e->labels,
                          err));
    HN_TRY(run_samples(e, err));
    if (e->tested.accuracy.labels == 0)
        return hn_fail(err, HONE_ERROR_DATA, "every label is -100, which stands for none");
    if (has_limit)
        HN_TRY(hn_accuracy_check_labels(&e->reference.accuracy, "the reference", err));
    hn_put_int(e->result, "samples", (int64_t)hn_samples_count(e->samples));
    hn_put_generated(e->result, e->samples);
    put_accuracy(hn_put_object(e->result, "accuracy"), &e->tested.accuracy);
    if (e->reference.model)
        put_drop(e);
    return HONE_OK;
}

static hone_status compare_layers_only(evaluation *e, hone_error *err)
{
    HN_TRY(prepare(e, err));
    return compare_layers(e, err);
}

static evaluation evaluation_of(const hn_model *model, const hn_model *reference,
                                const hn_options *options, json_t *result)
{
    return (evaluation){
        .bench = {.options = options},
        .tested = {model, .options = hn_session_on(hn_target_provider(options), options)},
        .reference = {reference, .options = hn_session_on(hn_target_reference(options), options)},
        .result = result};
}

/* "reference-device" chooses a provider as "device" does. */
static hone_status place_reference(evaluation *e, hone_error *err)
{
    const hn_options *options = e->bench.options;
    hn_arena *arena = e->bench.arena;
    hn_options own = hn_default_options;
    own.logger = options->logger;
    own.ort_lib = options->ort_lib;
    own.target.libraries = options->target.libraries;
    if (options->reference_provider)
        HN_TRY(hn_options_set(&own, arena, "ep", options->reference_provider, err));
    HN_TRY(hn_options_set(&own, arena, "device", options->reference_device, err));
    HN_TRY(hn_target_resolve(arena, &own, HN_PROVIDER_RUNS, err));
    if (options->provider && options->device && hn_streq(own.provider, options->provider) &&
        hn_streq(own.device, options->device))
        own.ep_options = options->ep_options;
    e->reference.options = hn_session_on(hn_target_provider(&own), options);
    return HONE_OK;
}

static hone_status evaluate(hone_status (*mode)(evaluation *, hone_error *), evaluation e,
                            hone_error *err)
{
    e.bench.arena = hn_arena_new();
    hone_status status = HONE_OK;
    if (e.reference.model && e.bench.options->reference_device)
        status = blame(&e, &e.reference, place_reference(&e, err), err);
    if (status == HONE_OK)
        status = mode(&e, err);
    hn_arena_free(e.bench.arena);
    return status;
}

hone_status hn_eval_compare(const hn_model *model, const hn_model *reference,
                            const hn_options *options, json_t *result, hone_error *err)
{
    return evaluate(compare, evaluation_of(model, reference, options, result), err);
}

hone_status hn_eval_layers(const hn_model *model, const hn_model *reference,
                           const hn_options *options, size_t most_samples, json_t *result,
                           hone_error *err)
{
    evaluation e = evaluation_of(model, reference, options, result);
    e.layer_samples = most_samples;
    return evaluate(compare_layers_only, e, err);
}

hone_status hn_eval_accuracy(const hn_model *model, const hn_model *reference,
                             const hn_options *options, json_t *result, hone_error *err)
{
    return evaluate(grade, evaluation_of(model, reference, options, result), err);
}
