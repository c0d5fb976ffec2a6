/* Proving a compiled model against its original. */
#include "commands/common/on_provider.h"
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
        hn_bench bench = j->bench;
        bench.arena = hn_arena_new();
        hn_session_options wanted = hn_bench_session(&bench);
        wanted.any_placement = true;
        hn_session *session;
        hone_status status =
            path ? hn_session_open_file(bench.arena, bench.runtime, path, wanted, &session, err)
                 : hn_bench_load_saved(&bench, j->original, &session, err);
        double seconds = status == HONE_OK ? hn_session_load_cost(session).wall : 0;
        hn_arena_free(bench.arena);
        HN_TRY(status);
        best = i == 0 || seconds < best ? seconds : best;
        spent += seconds;
    }
    hn_put_real(j->result, key, best * 1000);
    return HONE_OK;
}

/* Only a model that passes through hone gets the same seeds as the original. */
static hone_status open_result(const hn_compile_job *j, hn_session **out, hone_error *err)
{
    hn_session_options wanted = hn_bench_session(&j->bench);
    /* No other provider loads its contexts, but any loads a model that is yet to be compiled. */
    wanted.any_placement = !hn_get_bool(j->result, "compiles_on_load");
    hn_model *made = NULL;
    if (!j->ort_format)
        HN_TRY(hn_compile_read_back(j, &made, err));
    if (made && hn_draws_noise(made))
        return hn_session_open(j->arena, j->bench.runtime, made, wanted, out, err);
    return hn_session_open_file(j->arena, j->bench.runtime, j->staged, wanted, out, err);
}

static const char *excuse_from_validation(const hn_compile_job *j)
{
    if (j->options.target.no_validate)
        return "--no-validate was given";
    if (j->ort_format && hn_draws_noise(j->original))
        return "it draws random numbers, which hone cannot seed in an .ort file";
    return j->provider.problem;
}

hone_status hn_compile_validate(hn_compile_job *j, hone_error *err)
{
    const char *excuse = excuse_from_validation(j);
    hn_put_bool(j->result, "validated", false);
    if (excuse) {
        hn_put_string(j->result, "not_validated", excuse);
        return HONE_OK;
    }
    hn_log(&j->options.logger, HONE_LOG_INFO, "compile", "comparing with the original");
    HN_TRY(time_loading(j, j->staged, "load_ms", err));
    /* Elsewhere, loading the original is compiling it once more. */
    if (hn_is_cpu_provider(j->options.provider))
        HN_TRY(time_loading(j, NULL, "original_load_ms", err));
    hn_session *session;
    HN_TRY(open_result(j, &session, err));
    json_t *validation = hn_put_object(j->result, "validation");
    HN_TRY(hn_trial_compare(&j->bench, j->original, session, validation, err));
    hn_put_bool(j->result, "validated", hn_get_bool(validation, "within_budget"));
    hn_put_bool(j->result, "passed", hn_get_bool(validation, "within_budget"));
    return HONE_OK;
}
