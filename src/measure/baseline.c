#include "measure/baseline.h"

#include "measure/pins.h"
#include "os/system.h"

typedef struct {
    hn_record inputs, outputs;
} sample_run;

struct hn_baseline {
    const sample_run *runs;
    size_t count;
    hn_dtype precision;
    hn_strings probabilities;
};

hone_status hn_baseline_record(hn_arena *arena, const hn_model *model, hn_session *reference,
                               hn_samples *samples, double deadline, const hn_baseline **out,
                               hone_error *err)
{
    *out = NULL;
    size_t count = hn_samples_count(samples);
    sample_run *runs = HN_ARRAY(arena, sample_run, count);
    for (size_t i = 0; i < count; i++) {
        HN_TRY(
            hn_samples_run(samples, i, reference, arena, &runs[i].inputs, &runs[i].outputs, err));
        count = hn_time_is_up(deadline) ? i + 1 : count;
    }
    hn_baseline *baseline = HN_NEW(arena, hn_baseline);
    *baseline =
        (hn_baseline){runs, count, hn_model_precision(model), hn_sigmoid_outputs(arena, model)};
    *out = baseline;
    return HONE_OK;
}

static hone_status compare_run(hn_tally *tally, const sample_run *expected, hn_session *candidate,
                               hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_record inputs = {0}, outputs;
    for (size_t i = 0; i < expected->inputs.count; i++)
        HN_PUSH(scratch, inputs, expected->inputs.items[i]);
    for (size_t i = 0; i < expected->outputs.count; i++) { /* for a candidate that has pins */
        hn_entry pinned = expected->outputs.items[i];
        pinned.name = hn_format(scratch, HN_PIN_PREFIX "%s", pinned.name);
        HN_PUSH(scratch, inputs, pinned);
    }
    hone_status status = hn_session_run(candidate, &inputs, scratch, &outputs, err);
    if (status == HONE_OK)
        hn_tally_add(tally, &expected->outputs, &outputs);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_baseline_compare(hn_arena *arena, const hn_baseline *baseline, hn_session *candidate,
                                hn_comparison *out, hone_error *err)
{
    hn_tally *tally = hn_tally_new(arena, baseline->precision);
    hn_tally_set_probabilities(tally, baseline->probabilities);
    for (size_t i = 0; i < baseline->count; i++)
        HN_TRY(compare_run(tally, &baseline->runs[i], candidate, err));
    *out = hn_tally_result(tally);
    return HONE_OK;
}
