#include "pipeline/judge.h"

#include "measure/baseline.h"

enum { MOST_SAMPLES = 64 };

static hone_status run_original(hn_arena *arena, const hn_model *model, const hn_options *options,
                                hn_judge *judge, hone_error *err)
{
    hn_record inputs = {0}, outputs = {0};
    HN_TRY(hn_bench_open(arena, options, &judge->bench, err));
    HN_TRY(hn_bench_samples(&judge->bench, model, MOST_SAMPLES, &judge->samples, err));
    HN_TRY(hn_bench_load(&judge->bench, model, &judge->original, err));
    return hn_samples_run(judge->samples, 0, judge->original, arena, &inputs, &outputs, err);
}

static bool can_do_without(const hn_options *options, hone_status status)
{
    if (options->min_cosine > 0 || options->input_data)
        return false;
    if (status == HONE_ERROR_NO_RUNTIME)
        return !options->ort_lib;
    return status == HONE_ERROR_RUNTIME || status == HONE_ERROR_DATA;
}

hone_status hn_judge_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                          hn_judge *out, hone_error *err)
{
    *out = (hn_judge){.precision = hn_model_precision(original)};
    HN_TRY(hn_sizes_check(&options->sizes, original, err));
    hone_error problem;
    hone_status status = run_original(arena, original, options, out, &problem);
    if (status == HONE_OK)
        return HONE_OK;
    out->problem = hn_strdup(arena, problem.message);
    return can_do_without(options, status) ? HONE_OK : hn_fail(err, status, "%s", problem.message);
}

hone_status hn_judge_compare(const hn_judge *judge, const hn_model *candidate, hn_session **session,
                             json_t *result, bool *within_budget, hone_error *err)
{
    const hn_bench *bench = &judge->bench;
    hn_comparison comparison;
    HN_TRY(hn_bench_load(bench, candidate, session, err));
    HN_TRY(hn_sessions_compare(bench->arena, judge->original, judge->precision, *session,
                               judge->samples, &comparison, err));
    hn_put_comparison(hn_put_object(result, "comparison"), &comparison, bench->options);
    *within_budget = hn_comparison_meets(&comparison, hn_budget(bench->options));
    return HONE_OK;
}
