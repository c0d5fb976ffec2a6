#include "commands/eval/eval.h"

#include "commands/common/target.h"

/* Where models part shows on few samples, and looking at every value is slow. */
enum { LAYER_SAMPLES = 16 };

static hone_status blame(const hn_evaluation *e, const hn_eval_side *side, hone_status status,
                         hone_error *err)
{
    if (status == HONE_OK || side != &e->reference)
        return status;
    return hn_fail(err, status, "the reference: %s", hn_message(err));
}

/* "reference-device" chooses a provider as "device" does. */
static hone_status place_reference(const hn_bench *bench, hn_evaluation *e, hone_error *err)
{
    const hn_target_options *target = &bench->target;
    const char *name = target->reference_provider, *device = target->reference_device;
    HN_TRY(name ? hn_check_device(name, device, err) : HONE_OK);
    hn_bench own = *bench;
    hn_target_narrow(&own, (hn_provider){name, .device = device});
    own.target.provider = name ? name : hn_usual_provider(device);
    HN_TRY(hn_target_resolve(&own, HN_PROVIDER_RUNS, err));
    if (target->provider && target->device && hn_streq(own.target.provider, target->provider) &&
        hn_streq(device, target->device))
        own.target.settings = target->settings;
    e->reference.options = hn_bench_session(&own);
    return HONE_OK;
}

static hone_status begin(hn_bench *bench, hn_eval_request request, hn_evaluation *e,
                         hone_error *err)
{
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_RUNS, err));
    *e = (hn_evaluation){
        request.budget,
        {request.model, .options = hn_bench_session(bench)},
        {request.reference,
         .options = hn_bench_session_on(bench, hn_target_reference(&bench->target))},
        .input_mismatch = request.reference
                              ? hn_input_mismatch(bench->arena, request.model, request.reference)
                              : NULL};
    if (request.reference && bench->target.reference_device)
        HN_TRY(blame(e, &e->reference, place_reference(bench, e, err), err));
    return HONE_OK;
}

/* The samples are made for the reference, if there is one. */
static hone_status open_samples(hn_bench *bench, hn_evaluation *e, hone_error *err)
{
    HN_TRY(hn_bench_open(bench, err));
    if (hn_runtime_readiness(bench->runtime, e->tested.options.provider, err) != HN_PROVIDER_RUNS ||
        hn_runtime_readiness(bench->runtime, e->reference.options.provider, err) !=
            HN_PROVIDER_RUNS)
        return HONE_ERROR_NO_RUNTIME;
    const hn_model *model = e->reference.model ? e->reference.model : e->tested.model;
    return hn_bench_samples(bench, model, HN_GENERATED_TO_COMPARE, &e->samples, err);
}

/* Comparing */

/* The runtime's optimizer would move and merge the very values that are looked at. */
static hn_layer_side as_written(const hn_eval_side *s)
{
    hn_layer_side written = {s->model, s->options};
    written.options.optimize = false;
    return written;
}

static hone_status compare_layers(const hn_bench *bench, hn_evaluation *e, size_t most_samples,
                                  hone_error *err)
{
    size_t count = hn_samples_count(e->samples);
    e->layer_samples = count < most_samples ? count : most_samples;
    hn_layer_job job = {bench->runtime, as_written(&e->reference), as_written(&e->tested),
                        e->samples,     e->layer_samples,          &bench->logger};
    return hn_layers_compare(bench->arena, &job, &e->layers, err);
}

hone_status hn_eval_layers(hn_bench *bench, hn_eval_request request, size_t most_samples,
                           hn_evaluation *e, hone_error *err)
{
    HN_TRY(begin(bench, request, e, err));
    if (e->input_mismatch)
        return HONE_OK;
    HN_TRY(open_samples(bench, e, err));
    return compare_layers(bench, e, most_samples, err);
}

static hone_status judge_outputs(const hn_bench *bench, hn_evaluation *e, hn_judge *judge,
                                 hone_error *err)
{
    hn_arena *arena = bench->arena;
    hn_judge_setup setup = {bench->runtime,
                            e->reference.model,
                            e->reference.options,
                            e->samples,
                            .budget = e->budget,
                            .logger = &bench->logger,
                            .original_name = "the reference",
                            .candidate_name = "the model under test"};
    HN_TRY(hn_judge_open(arena, setup, judge, err));
    judge->room = 0; /* no sample is run twice */
    hn_verdict_request request = {hn_picks_all(arena, hn_samples_count(e->samples)),
                                  .batches = hn_batch_test_for(e->budget), .task = "evaluating"};
    e->judgement.judge = judge;
    return hn_judge_model(judge, arena,
                          (hn_model_to_judge){e->tested.model, .options = e->tested.options},
                          request, &e->judgement.verdict, err);
}

hone_status hn_eval_compare(hn_bench *bench, hn_eval_request request, hn_evaluation *e,
                            hone_error *err)
{
    /* To pass a model without holding it to a stated limit would hide a mistake. */
    if (request.budget->stated[HN_MEASURE_ACCURACY])
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--max-accuracy-drop is for --mode accuracy");
    HN_TRY(begin(bench, request, e, err));
    if (e->input_mismatch)
        return HONE_OK;
    HN_TRY(open_samples(bench, e, err));
    hn_judge *judge = HN_NEW(bench->arena, hn_judge);
    hone_status status = judge_outputs(bench, e, judge, err);
    hn_judge_close(judge);
    e->passed = e->judgement.verdict.within;
    if (status != HONE_OK || !request.per_layer)
        return status;
    return compare_layers(bench, e, bench->inputs.samples ? SIZE_MAX : LAYER_SAMPLES, err);
}

/* Accuracy */

/* One model as it goes through the samples. */
typedef struct {
    hn_eval_side *side;
    hn_session *session;
} running;

/* The first of the models draws the inputs, and the other gets the same. */
static hone_status run_sample(hn_evaluation *e, const running *models, size_t count,
                              const hn_labels *labels, size_t index, hn_arena *arena,
                              hone_error *err)
{
    hn_record inputs, outputs;
    for (const running *m = models; m < models + count; m++) {
        hone_status status =
            m == models
                ? hn_samples_run(e->samples, index, m->session, arena, &inputs, &outputs, err)
                : hn_session_run(m->session, &inputs, arena, &outputs, err);
        if (status == HONE_ERROR_RUNTIME)
            return hn_fail(err, status, "the %s fails on sample %zu: %s",
                           m->side == &e->reference ? "reference" : "model under test", index + 1,
                           hn_message(err));
        HN_TRY(status);
        hn_grades *grades = &m->side->grades;
        status = e->graded
                     ? hn_grade(e->graded, index, &outputs, &grades->items[grades->count++], err)
                     : hn_accuracy_add(&m->side->accuracy, labels, index, &outputs, err);
        HN_TRY(blame(e, m->side, status, err));
    }
    return HONE_OK;
}

static hone_status run_samples(const hn_bench *bench, hn_evaluation *e, const hn_labels *labels,
                               hone_error *err)
{
    running both[] = {{.side = &e->reference}, {.side = &e->tested}};
    running *models = e->reference.model ? both : both + 1;
    size_t count = e->reference.model ? 2 : 1, samples = hn_samples_count(e->samples);
    for (running *m = models; m < models + count; m++) {
        m->side->grades.items = HN_ARRAY(bench->arena, int64_t, samples);
        HN_TRY(blame(e, m->side,
                     hn_session_open(bench->arena, bench->runtime, m->side->model, m->side->options,
                                     &m->session, err),
                     err));
    }
    for (size_t i = 0; i < samples; i++) {
        hn_arena *scratch = hn_arena_new();
        hone_status status = run_sample(e, models, count, labels, i, scratch, err);
        hn_arena_free(scratch);
        HN_TRY(status);
        hn_progress(&bench->logger, "evaluating", i + 1, samples);
    }
    return HONE_OK;
}

static hone_status count_right_answers(const hn_bench *bench, hn_evaluation *e, bool has_limit,
                                       hone_error *err)
{
    const hn_labels *labels;
    HN_TRY(hn_labels_open(bench->arena, e->samples, bench->inputs.labels, &bench->logger, &labels,
                          err));
    HN_TRY(run_samples(bench, e, labels, err));
    const hn_accuracy *before = &e->reference.accuracy, *after = &e->tested.accuracy;
    if (after->labels == 0)
        return hn_fail(err, HONE_ERROR_DATA, "every label is -100, which stands for none");
    if (e->reference.model)
        e->drop = 100 * ((double)before->top1 - (double)after->top1) / (double)before->labels;
    return has_limit ? hn_accuracy_check_labels(before, "the reference", err) : HONE_OK;
}

static hone_status score_by_metric(const hn_bench *bench, hn_evaluation *e, bool has_limit,
                                   hone_error *err)
{
    HN_TRY(run_samples(bench, e, NULL, err));
    HN_TRY(hn_score_grades(e->graded, e->tested.grades, e->reference.grades, &e->scores, err));
    e->drop = e->scores.drop;
    return hn_check_scores(&e->scores, e->reference.model != NULL, has_limit, err);
}

hone_status hn_eval_accuracy(hn_bench *bench, hn_eval_request request, hn_evaluation *e,
                             hone_error *err)
{
    const hn_budget *budget = request.budget;
    hn_budget others = hn_budget_without_accuracy(budget);
    if (hn_budget_is_stated(&others)) /* see hn_eval_compare() */
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--%s is for --mode compare",
                       hn_budget_flag(&others));
    bool has_limit = budget->stated[HN_MEASURE_ACCURACY];
    if (has_limit && !request.reference)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--max-accuracy-drop needs a model to drop from: add --reference FILE");
    HN_TRY(begin(bench, request, e, err));
    if (e->input_mismatch)
        return HONE_OK;
    HN_TRY(open_samples(bench, e, err));
    e->graded = hn_graded_samples(&bench->inputs);
    HN_TRY((e->graded ? score_by_metric : count_right_answers)(bench, e, has_limit, err));
    e->passed = !has_limit || e->drop <= budget->limits[HN_MEASURE_ACCURACY];
    return HONE_OK;
}
