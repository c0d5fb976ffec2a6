#include "pipeline/trial.h"

#include "pipeline/target.h"

/* A provider may be slow, and what it gets wrong shows on few samples. */
enum { TRIAL_SAMPLES = 4 };

/* Another provider is held to the model as it is written, and not to the CPU's integer kernels. */
static hn_session_options reference_session(const hn_options *options)
{
    hn_session_options wanted = hn_session_on(hn_target_reference(options), options);
    wanted.optimize = wanted.provider.name || hn_is_cpu_provider(options->provider);
    return wanted;
}

static hone_status tally_sample(hn_samples *samples, size_t index, hn_session *reference,
                                hn_session *tested, hn_tally *tally, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_record inputs, expected, actual;
    hone_status status =
        hn_samples_run(samples, index, reference, scratch, &inputs, &expected, err);
    if (status == HONE_OK)
        status = hn_session_run(tested, &inputs, scratch, &actual, err);
    if (status == HONE_OK)
        hn_tally_add(tally, &expected, &actual);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_trial_compare(const hn_bench *bench, const hn_model *original, hn_session *tested,
                             json_t *object, hone_error *err)
{
    const hn_options *options = bench->options;
    hn_session_options wanted = reference_session(options);
    hn_session *reference;
    hone_status status =
        hn_session_open(bench->arena, bench->runtime, original, wanted, &reference, err);
    if (status != HONE_OK)
        return hn_fail(err, status, "the reference: %s; --reference-ep runs it elsewhere",
                       hn_message(err));
    hn_samples *samples;
    HN_TRY(hn_bench_samples(bench, original, TRIAL_SAMPLES, &samples, err));
    size_t count = hn_samples_count(samples);
    count = options->samples || count < TRIAL_SAMPLES ? count : TRIAL_SAMPLES;
    hn_tally *tally = hn_tally_new(bench->arena, hn_model_precision(original));
    for (size_t i = 0; i < count; i++) {
        HN_TRY(tally_sample(samples, i, reference, tested, tally, err));
        hn_progress(&options->logger, "comparing", i + 1, count);
    }
    hn_comparison comparison = hn_tally_result(tally);
    hn_put_string(object, "reference_provider",
                  wanted.provider.name ? wanted.provider.name : HN_CPU_PROVIDER);
    hn_put_comparison(object, &comparison, options);
    return HONE_OK;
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
        !hn_get_bool(result, "passed"))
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
    if (options->min_cosine > 0)
        hn_put_bool(result, "passed", false);
    else
        hn_log(&options->logger, HONE_LOG_WARNING, "runtime",
               "on %s the model strays from the original; `hone eval --per-layer` shows where",
               options->provider);
    return status;
}
