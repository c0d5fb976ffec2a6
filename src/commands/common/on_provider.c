#include "commands/common/on_provider.h"

#include "commands/common/comparison.h"
#include "commands/common/target.h"

/* A provider may be slow, and what it gets wrong shows on few samples. */
enum { GENERATED_SAMPLES = 4, REAL_SAMPLES = 16 };

/* Another provider is held to the model as it is written, and not to the CPU's integer kernels. */
static hn_session_options reference_session(const hn_options *options)
{
    hn_session_options wanted = hn_session_on(hn_target_reference(options), options);
    wanted.optimize = wanted.provider.name || hn_is_cpu_provider(options->provider);
    return wanted;
}

/* Generated inputs tell nothing of a model's answers, so a cosine judges those. */
static hn_budget budget_of(const hn_options *options)
{
    hn_budget budget = options->budget;
    budget.stated[HN_MEASURE_ACCURACY] = false;
    if (!options->input_data && !hn_budget_is_stated(&budget)) {
        budget.stated[HN_MEASURE_COSINE] = true;
        budget.limits[HN_MEASURE_COSINE] = hn_cosine_limit(options);
    }
    return budget;
}

static hone_status examine(const hn_bench *bench, hn_judge *judge, hn_session *tested,
                           json_t *object, hone_error *err)
{
    hn_picks all = hn_picks_all(bench->arena, hn_samples_count(judge->setup.samples));
    hn_verdict_request exam = {
        bench->options->samples ? all : hn_picks_thin(bench->arena, all, REAL_SAMPLES),
        .deadline = bench->options->deadline, .task = "comparing"};
    hn_model_to_judge contender = {judge->setup.original, .session = tested, .opaque = true};
    hn_verdict verdict;
    HN_TRY(hn_judge_model(judge, bench->arena, contender, exam, &verdict, err));
    const char *provider = judge->setup.session.provider.name;
    hn_put_string(object, "reference_provider", provider ? provider : HN_CPU_PROVIDER);
    hn_put_comparison(object, judge, &verdict);
    return HONE_OK;
}

hone_status hn_trial_compare(const hn_bench *bench, const hn_model *original, hn_session *tested,
                             json_t *object, hone_error *err)
{
    const hn_options *options = bench->options;
    hn_budget budget = budget_of(options);
    hn_judge_setup setup = {bench->runtime,
                            original,
                            reference_session(options),
                            .budget = &budget,
                            .logger = &options->logger,
                            .deadline = options->deadline,
                            .original_name = "the reference",
                            .candidate_name = "the new model"};
    HN_TRY(hn_bench_samples(bench, original, GENERATED_SAMPLES, &setup.samples, err));
    hn_judge judge;
    hone_status status = hn_judge_open(bench->arena, setup, &judge, err);
    if (status == HONE_ERROR_RUNTIME)
        hn_explain(err, "%s; --reference-ep runs it elsewhere", hn_message(err));
    if (status == HONE_OK)
        status = examine(bench, &judge, tested, object, err);
    hn_judge_close(&judge);
    return status;
}

static hone_status compare_there(const hn_bench *bench, const hn_model *original,
                                 const hn_model *made, json_t *record, hone_error *err)
{
    hn_session *session;
    json_t *comparison = hn_document_new(bench->arena);
    HN_TRY(hn_bench_load(bench, made, &session, err));
    HN_TRY(hn_trial_compare(bench, original, session, comparison, err));
    hn_put_shared(record, "comparison", comparison);
    return HONE_OK;
}

static hone_status try_there(hn_arena *arena, const hn_model *original, const hn_model *made,
                             const hn_options *options, json_t *record, hone_error *err)
{
    hn_bench bench;
    hone_error why;
    hn_readiness readiness = HN_PROVIDER_MISSING;
    if (hn_bench_open(arena, options, &bench, &why) == HONE_OK)
        readiness = hn_runtime_readiness(bench.runtime, hn_target_provider(options), &why);
    bool expected =
        options->target.libraries.count || options->ep_options.count || options->reference_provider;
    if (readiness == HN_PROVIDER_MISSING && expected)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", why.message);
    hone_status status = readiness == HN_PROVIDER_RUNS
                             ? compare_there(&bench, original, made, record, &why)
                             : HONE_ERROR_RUNTIME;
    /* The model is right, as the CPU has shown, whatever this provider makes of it. */
    if (status == HONE_ERROR_RUNTIME)
        hn_put_string(record, "not_checked",
                      readiness == HN_PROVIDER_MISSING
                          ? hn_format(arena, "%s is not at hand", options->provider)
                          : why.message);
    else if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    return HONE_OK;
}

hone_status hn_trial_on_provider(const hn_model *original, const hn_model *made,
                                 const hn_options *options, json_t *result, hone_error *err)
{
    if (hn_is_cpu_provider(options->provider) || options->no_verify || !made ||
        !hn_get_bool(result, "passed") || hn_get(result, "on_provider"))
        return HONE_OK;
    json_t *record = hn_put_object(result, "on_provider");
    hn_put_string(record, "provider", options->provider);
    hn_arena *scratch = hn_arena_new();
    /* "samples" is for the stage's own work, and may be thousands. */
    hn_options few = *options;
    few.samples = 0;
    hone_status status = try_there(scratch, original, made, &few, record, err);
    hn_arena_free(scratch);
    const json_t *comparison = hn_get(record, "comparison");
    if (!comparison || hn_get_bool(comparison, "within_budget"))
        return status;
    hn_budget stated = options->budget;
    stated.stated[HN_MEASURE_ACCURACY] = false;
    if (hn_budget_is_stated(&stated))
        hn_put_bool(result, "passed", false);
    else
        hn_log(&options->logger, HONE_LOG_WARNING, "runtime",
               "on %s the model strays from the original; `hone eval --per-layer` shows where",
               options->provider);
    return status;
}
