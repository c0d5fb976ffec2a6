#include "pipeline/eval.h"

#include "measure/baseline.h"
#include "pipeline/bench.h"

static hone_status compare(hn_arena *arena, const hn_model *model, const hn_model *reference,
                           const hn_options *options, json_t *result, hone_error *err)
{
    hn_put_string(result, "mode", "compare");
    hn_put_string(result, "model", model->path);
    hn_put_string(result, "reference", reference->path);
    const char *mismatch = hn_input_mismatch(arena, model, reference);
    hn_put_string(result, "input_mismatch", mismatch);
    if (mismatch) {
        hn_put_bool(result, "passed", false);
        hn_put_shared(result, "comparison", NULL);
        return HONE_OK;
    }
    hn_bench bench;
    hn_samples *samples;
    hn_session *expected, *actual;
    HN_TRY(hn_bench_open(arena, options, &bench, err));
    HN_TRY(hn_bench_samples(&bench, reference, 0, &samples, err));
    hone_status status = hn_bench_load(&bench, reference, &expected, err);
    if (status != HONE_OK)
        return hn_fail(err, status, "the reference: %s", hn_message(err));
    HN_TRY(hn_bench_load(&bench, model, &actual, err));
    hn_comparison comparison;
    HN_TRY(hn_sessions_compare(arena, expected, hn_model_precision(reference), actual, samples,
                               &comparison, err));
    hn_put_comparison(hn_put_object(result, "comparison"), &comparison, options);
    hn_put_bool(result, "passed", hn_comparison_meets(&comparison, hn_budget(options)));
    return HONE_OK;
}

hone_status hn_eval_compare(const hn_model *model, const hn_model *reference,
                            const hn_options *options, json_t *result, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = compare(scratch, model, reference, options, result, err);
    hn_arena_free(scratch);
    return status;
}
