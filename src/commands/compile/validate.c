/* Proving a compiled model against its original. */
#include "commands/common/json.h"
#include "commands/compile/job.h"
#include "quality/runner.h"

/* The quickest of a few, as far as time allows. `path` NULL stands for the original. */
static hone_status time_loading(const hn_compile_job *j, const char *path, const char *key,
                                hone_error *err)
{
    enum { MOST_LOADS = 3 };
    const double enough_seconds = 0.5;
    double best = 0, spent = 0;
    for (int i = 0; i < MOST_LOADS && spent < enough_seconds; i++) {
        hn_arena *scratch = hn_arena_new();
        const hn_runtime *runtime = j->bench->runtime;
        hn_session_options wanted = hn_bench_session(j->bench);
        wanted.any_placement = true;
        hn_session *session;
        hone_status status =
            path ? hn_session_open_file(scratch, runtime, path, wanted, &session, err)
                 : hn_open_as_saved(scratch, runtime, j->request.model, hn_bench_session(j->bench),
                                    &session, err);
        double seconds = status == HONE_OK ? hn_session_load_cost(session).wall : 0;
        hn_arena_free(scratch);
        HN_TRY(status);
        best = i == 0 || seconds < best ? seconds : best;
        spent += seconds;
    }
    hn_put_real(j->out->details, key, best * 1000);
    return HONE_OK;
}

/* Only a model that passes through hone gets the same seeds as the original. */
static hone_status open_result(const hn_compile_job *j, hn_session **out, hone_error *err)
{
    hn_session_options wanted = hn_bench_session(j->bench);
    /* No other provider loads its contexts, but any loads a model that is yet to be compiled. */
    wanted.any_placement = !j->compiles_on_load;
    hn_model *made = NULL;
    if (!j->out->ort_format)
        HN_TRY(hn_compile_read_back(j, &made, err));
    if (made && hn_draws_noise(made))
        return hn_session_open(j->arena, j->bench->runtime, made, wanted, out, err);
    return hn_session_open_file(j->arena, j->bench->runtime, j->staged, wanted, out, err);
}

static const char *excuse_from_validation(const hn_compile_job *j)
{
    if (j->request.options.no_validate)
        return "--no-validate was given";
    if (j->out->ort_format && hn_draws_noise(j->request.model))
        return "it draws random numbers, which hone cannot seed in an .ort file";
    return j->provider.problem;
}

hone_status hn_compile_validate(hn_compile_job *j, hone_error *err)
{
    const char *excuse = excuse_from_validation(j);
    if (excuse) {
        hn_put_string(j->out->details, "not_validated", excuse);
        return HONE_OK;
    }
    hn_log(&j->logger, HONE_LOG_INFO, "compile", "comparing with the original");
    HN_TRY(time_loading(j, j->staged, "load_ms", err));
    /* Elsewhere, loading the original is compiling it once more. */
    if (hn_is_cpu_provider(j->out->provider))
        HN_TRY(time_loading(j, NULL, "original_load_ms", err));
    hn_session *session;
    HN_TRY(open_result(j, &session, err));
    hn_judgement judgement = {0};
    HN_TRY(
        hn_judge_session(j->bench, j->request.budget, j->request.model, session, &judgement, err));
    hn_put_judgement(j->out->details, "validation", &judgement);
    j->out->passed = j->out->validated = judgement.verdict.within;
    return HONE_OK;
}
