#include "commands/common/judgement.h"

#include "commands/common/target.h"

/* A provider may be slow, and what it gets wrong shows on few samples. */
enum { GENERATED_SAMPLES = 4, REAL_SAMPLES = 16 };

/* Another provider is held to the model as it is written, and not to the CPU's integer kernels. */
static hn_session_options reference_session(const hn_bench *bench)
{
    hn_session_options wanted = hn_bench_session_on(bench, hn_target_reference(&bench->target));
    wanted.optimize = wanted.provider.name || hn_is_cpu_provider(bench->target.provider);
    return wanted;
}

/* Generated inputs tell nothing of a model's answers, so a cosine judges those. */
static const hn_budget *budget_for(const hn_bench *bench, const hn_budget *given)
{
    hn_budget budget = hn_budget_without_accuracy(given);
    if (!bench->inputs.data && !hn_budget_is_stated(&budget)) {
        budget.limits[HN_MEASURE_COSINE] = hn_cosine_limit(given);
        budget.stated[HN_MEASURE_COSINE] = true;
    }
    return HN_COPY(bench->arena, hn_budget, &budget, 1);
}

hone_status hn_judge_session(const hn_bench *bench, const hn_budget *budget,
                             const hn_model *original, hn_session *tested, hn_judgement *out,
                             hone_error *err)
{
    hn_arena *arena = bench->arena;
    hn_judge_setup setup = {bench->runtime,
                            original,
                            reference_session(bench),
                            .budget = budget_for(bench, budget),
                            .logger = &bench->logger,
                            .deadline = bench->deadline,
                            .original_name = "the reference",
                            .candidate_name = "the new model"};
    HN_TRY(hn_bench_samples(bench, original, GENERATED_SAMPLES, &setup.samples, err));
    hn_picks all = hn_picks_all(arena, hn_samples_count(setup.samples));
    hn_verdict_request request = {bench->inputs.samples ? all
                                                        : hn_picks_thin(arena, all, REAL_SAMPLES),
                                  .deadline = bench->deadline, .task = "comparing"};
    hn_judge *judge = HN_NEW(arena, hn_judge);
    hone_status status = hn_judge_open(arena, setup, judge, err);
    if (status == HONE_ERROR_RUNTIME)
        hn_explain(err, "%s; --reference-ep runs it elsewhere", hn_message(err));
    if (status == HONE_OK)
        status = hn_judge_model(judge, arena,
                                (hn_model_to_judge){original, .session = tested, .opaque = true},
                                request, &out->verdict, err);
    hn_judge_close(judge);
    out->judge = status == HONE_OK ? judge : NULL;
    out->names_its_reference = true;
    return status;
}

static hone_status judge_there(hn_bench *bench, const hn_budget *budget, const hn_model *original,
                               const hn_model *made, hn_judgement *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hone_status status =
        hn_session_open(scratch, bench->runtime, made, hn_bench_session(bench), &session, err);
    if (status == HONE_OK)
        status = hn_judge_session(bench, budget, original, session, out, err);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_check_on_provider(const hn_bench *given, const hn_budget *budget,
                                 const hn_model *original, const hn_model *made,
                                 hn_provider_check *out, hone_error *err)
{
    const hn_target_options *target = &given->target;
    if (hn_is_cpu_provider(target->provider))
        return HONE_OK;
    out->provider = target->provider;
    hn_bench *bench = hn_bench_copy(given->arena, given);
    bench->inputs.samples = 0; /* that is for the stage's own work, and may be thousands */
    hone_error why;
    hn_readiness readiness = HN_PROVIDER_MISSING;
    if (hn_bench_open(bench, &why) == HONE_OK)
        readiness = hn_runtime_readiness(bench->runtime, hn_target_provider(target), &why);
    bool expected = target->libraries.count || target->settings.count || target->reference_provider;
    if (readiness == HN_PROVIDER_MISSING && expected)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", why.message);
    if (readiness == HN_PROVIDER_MISSING)
        hn_explain(&why, "%s is not at hand", target->provider);
    hone_status status = readiness == HN_PROVIDER_RUNS
                             ? judge_there(bench, budget, original, made, &out->judgement, &why)
                             : HONE_ERROR_RUNTIME;
    /* The model is right, as the CPU has shown, whatever this provider makes of it. */
    if (status == HONE_ERROR_RUNTIME)
        out->not_checked = hn_strdup(bench->arena, why.message);
    else if (status != HONE_OK)
        return hn_fail(err, status, "%s", why.message);
    if (out->not_checked || out->judgement.verdict.within)
        return HONE_OK;
    hn_budget limits = hn_budget_without_accuracy(budget);
    out->misses_limit = hn_budget_is_stated(&limits);
    if (!out->misses_limit)
        hn_log(&bench->logger, HONE_LOG_WARNING, "runtime",
               "on %s the model strays from the original; `hone eval --per-layer` shows where",
               target->provider);
    return HONE_OK;
}
