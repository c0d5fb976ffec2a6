#include "commands/common/testbed.h"

#include <math.h>

#include "commands/common/comparison.h"
#include "commands/common/target.h"
#include "os/system.h"

/* Unless the user says how many samples. A build calibrates and judges many times over. */
enum {
    MOST_TO_JUDGE = 64,
    MOST_TO_FIT = 1024,
    MOST_TO_FIT_IN_A_BUILD = 128,
    GENERATED_TO_FIT = 16
};

static void share_samples(hn_arena *arena, const hn_options *options, hn_sample_use use,
                          hn_testbed *bed)
{
    /* A point of accuracy takes hundreds of samples to see. */
    bool takes_all = options->samples || hn_states_limit(options, HN_MEASURE_ACCURACY);
    size_t most = takes_all ? SIZE_MAX : use == HN_JUDGE_ONLY ? MOST_TO_JUDGE : MOST_TO_FIT;
    bed->split = hn_split_samples(arena, hn_samples_count(bed->samples), use, most);
    if (!options->samples)
        bed->split.fitting = hn_picks_thin(arena, bed->split.fitting, MOST_TO_FIT);
}

static hone_status open_labels(const hn_bench *bench, hn_samples *samples, const hn_labels **out,
                               hone_error *err)
{
    const hn_options *options = bench->options;
    if (!options->labels && !hn_states_limit(options, HN_MEASURE_ACCURACY))
        return HONE_OK;
    if (!options->input_data)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "accuracy is measured on labelled samples; give them with --input-data");
    return hn_labels_open(bench->arena, samples, options->labels, &options->logger, out, err);
}

static hone_status run_original(hn_arena *arena, const hn_model *model, const hn_options *options,
                                hn_provider reference, hn_sample_use use, hn_testbed *bed,
                                hone_error *err)
{
    hn_bench bench;
    HN_TRY(hn_bench_open(arena, options, &bench, err));
    bed->runtime = bench.runtime;
    size_t generated = use == HN_JUDGE_ONLY ? HN_GENERATED_TO_COMPARE : GENERATED_TO_FIT;
    HN_TRY(hn_bench_samples(&bench, model, generated, &bed->samples, err));
    share_samples(arena, options, use, bed);
    if (use == HN_FIT_ONLY)
        return HONE_OK;
    hn_judge_setup setup = {bench.runtime,
                            model,
                            hn_session_on(reference, options),
                            bed->samples,
                            NULL,
                            &options->budget,
                            &options->logger,
                            bed->schedule.statistics,
                            "the original",
                            "the new model"};
    HN_TRY(open_labels(&bench, bed->samples, &setup.labels, err));
    bed->judge = HN_NEW(arena, hn_judge);
    return hn_judge_open(arena, setup, bed->judge, err);
}

static bool can_do_without(const hn_options *options, hone_status status)
{
    if (hn_has_budget(options) || options->input_data || options->labels ||
        options->reference_provider)
        return false;
    if (status == HONE_ERROR_NO_RUNTIME)
        return !options->ort_lib;
    return status == HONE_ERROR_RUNTIME || status == HONE_ERROR_DATA;
}

static hone_status open_on_cpu(hn_arena *arena, const hn_model *original, const hn_options *options,
                               hn_provider reference, hn_sample_use use, hn_testbed *bed,
                               hone_error *err)
{
    hn_options *on_cpu = HN_COPY(arena, hn_options, options, 1);
    on_cpu->provider = HN_CPU_PROVIDER;
    if (!hn_is_cpu_provider(options->provider)) {
        on_cpu->device = NULL;
        on_cpu->ep_options = (hn_strings){0};
    }
    bed->logger = &on_cpu->logger;
    bed->budget = &on_cpu->budget;
    bed->real_samples = options->input_data != NULL;
    bed->candidates = HN_SESSION_DEPLOYED;
    bed->candidates.threads = (int)options->threads;
    bed->warmup = (int)options->warmup;
    bed->iterations = (int)options->iterations;
    HN_TRY(hn_sizes_check(&options->sizes, original, err));
    hone_error problem;
    bed->status = run_original(arena, original, on_cpu, reference, use, bed, &problem);
    if (bed->status == HONE_OK)
        return HONE_OK;
    hn_testbed_close(bed);
    bed->problem = hn_strdup(arena, problem.message);
    return can_do_without(options, bed->status) ? HONE_OK
                                                : hn_fail(err, bed->status, "%s", bed->problem);
}

hone_status hn_testbed_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                            hn_sample_use use, hn_testbed *out, hone_error *err)
{
    *out = (hn_testbed){0};
    return open_on_cpu(arena, original, options, hn_target_reference(options), use, out, err);
}

void hn_testbed_close(hn_testbed *bed)
{
    if (bed->judge)
        hn_judge_close(bed->judge);
    bed->judge = NULL;
}

/* So that calibrating or judging one candidate takes a small share of the search's time. */
static size_t affordable_samples(const hn_testbed *bed)
{
    const double share = 0.06, fewest = 2;
    if (!(bed->schedule.search > 0))
        return SIZE_MAX;
    double seconds = share * (bed->schedule.search - hn_wall_time());
    return (size_t)fmin(1e9, fmax(fewest, seconds / bed->judge->seconds_per_sample));
}

static hone_status thin_samples(hn_arena *arena, hn_options *options, hn_testbed *bed,
                                hone_error *err)
{
    hn_split *split = &bed->split;
    if (hn_split_is_biased(split))
        return HONE_OK;
    if (!options->samples) {
        split->fitting = hn_picks_thin(arena, split->fitting, MOST_TO_FIT_IN_A_BUILD);
        if (!hn_states_limit(options, HN_MEASURE_ACCURACY))
            split->judging = hn_picks_thin(arena, split->judging, MOST_TO_JUDGE);
    }
    size_t affordable = affordable_samples(bed);
    split->judging = hn_picks_thin(arena, split->judging, affordable);
    if (affordable < split->fitting.count && !options->calibration_samples)
        HN_TRY(hn_options_set(options, arena, "calibration-samples",
                              hn_format(arena, "%zu", affordable), err));
    if (options->calibration_samples)
        split->fitting = hn_picks_thin(arena, split->fitting, (size_t)options->calibration_samples);
    return HONE_OK;
}

static bool runs_all(hn_session *session, const hn_phases *phases)
{
    hn_arena *scratch = hn_arena_new();
    hn_record outputs;
    bool runs = true;
    for (size_t i = 0; i < phases->count && runs; i++)
        runs = hn_session_run(session, &phases->inputs[i], scratch, &outputs, NULL) == HONE_OK;
    hn_arena_free(scratch);
    return runs;
}

/* What only looks like a decoder is timed on its sample as that is. */
static hone_status choose_phases(hn_arena *arena, const hn_options *options, hn_testbed *bed,
                                 hone_error *err)
{
    hn_runner *original = &bed->judge->original;
    hn_samples *samples = bed->samples;
    hn_record inputs = {0}, outputs;
    if (!options->input_data || hn_samples_generated(samples).count) {
        HN_TRY(hn_bench_timing_samples(&(hn_bench){arena, options, bed->runtime},
                                       bed->judge->setup.original, &samples, err));
        original->has_run = true;
        HN_TRY(hn_samples_run(samples, 0, original->session, arena, &inputs, &outputs, err));
    }
    HN_TRY(hn_samples_phases(samples, arena, &bed->phases, err));
    if (!hn_samples_decoder(samples) || runs_all(original->session, &bed->phases))
        return HONE_OK;
    bed->phases.count = 1;
    return hn_samples_get(samples, 0, arena, bed->phases.inputs, err);
}

hone_status hn_testbed_open_for_build(hn_arena *arena, const hn_model *original,
                                      hn_options *options, bool on_target, hn_schedule schedule,
                                      hn_testbed *out, hone_error *err)
{
    *out = (hn_testbed){.schedule = schedule};
    bool stays_float = options->no_quant || options->precision == HN_PRECISION_FP32;
    HN_TRY(open_on_cpu(arena, original, options, (hn_provider){0},
                       stays_float ? HN_JUDGE_ONLY : HN_FIT_AND_JUDGE, out, err));
    if (!out->judge)
        return HONE_OK;
    HN_TRY(thin_samples(arena, options, out, err));
    bool for_cpu = hn_is_cpu_provider(options->provider);
    if (!for_cpu && on_target)
        out->candidates = hn_bench_session(&(hn_bench){arena, options, out->runtime});
    if (for_cpu || on_target)
        return choose_phases(arena, options, out, err);
    /* Another provider's QDQ is run as it is written, so that the faults of the CPU's integer
     * kernels do not count against it. */
    out->candidates.optimize = false;
    return HONE_OK;
}

void hn_put_testbed_verdict(json_t *record, const hn_testbed *bed, const hn_verdict *verdict)
{
    json_t *comparison = hn_put_object(record, "comparison");
    hn_put_comparison(comparison, bed->judge, verdict);
    hn_put_bool(comparison, "held_out",
                bed->split.fitting.count && !hn_split_is_biased(&bed->split));
}
