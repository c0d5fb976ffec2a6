#include "build/testbed.h"

#include <math.h>

#include "os/system.h"

enum { MOST_TO_FIT = 128 }; /* unless the user says how many samples */

/* So that calibrating or judging one candidate takes a small share of the search's time. */
static size_t affordable_samples(const hn_testbed *bed)
{
    const double share = 0.06, fewest = 2;
    if (!(bed->schedule.search > 0))
        return SIZE_MAX;
    double seconds = share * (bed->schedule.search - hn_wall_time());
    return (size_t)fmin(1e9, fmax(fewest, seconds / bed->judge->seconds_per_sample));
}

static void thin_samples(const hn_bench *bench, int64_t *calibration_samples, hn_testbed *bed)
{
    hn_arena *arena = bench->arena;
    hn_split *split = &bed->split;
    if (hn_split_is_biased(split))
        return;
    if (!bench->inputs.samples) {
        split->fitting = hn_picks_thin(arena, split->fitting, MOST_TO_FIT);
        if (!bed->budget->stated[HN_MEASURE_ACCURACY])
            split->judging = hn_picks_thin(arena, split->judging, HN_MOST_TO_JUDGE);
    }
    size_t affordable = affordable_samples(bed);
    split->judging = hn_picks_thin(arena, split->judging, affordable);
    if (affordable < split->fitting.count && !*calibration_samples)
        *calibration_samples = (int64_t)affordable;
    if (*calibration_samples)
        split->fitting = hn_picks_thin(arena, split->fitting, (size_t)*calibration_samples);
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
static hone_status choose_phases(const hn_bench *bench, hn_testbed *bed, hone_error *err)
{
    hn_arena *arena = bench->arena;
    hn_runner *original = &bed->judge->original;
    hn_samples *samples = bed->samples;
    hn_record inputs = {0}, outputs;
    if (!bench->inputs.data || hn_samples_generated(samples).count) {
        HN_TRY(hn_bench_timing_samples(bench, bed->judge->setup.original, &samples, err));
        original->has_run = true;
        HN_TRY(hn_samples_run(samples, 0, original->session, arena, &inputs, &outputs, err));
    }
    HN_TRY(hn_samples_phases(samples, arena, &bed->phases, err));
    if (!hn_samples_decoder(samples) || runs_all(original->session, &bed->phases))
        return HONE_OK;
    bed->phases.count = 1;
    return hn_samples_get(samples, 0, arena, bed->phases.inputs, err);
}

hone_status hn_build_testbed_open(const hn_bench *bench, const hn_model *original,
                                  hn_options *options, bool on_target, hn_testbed *bed,
                                  hone_error *err)
{
    bed->warmup = (int)options->repeat.warmup;
    bed->iterations = (int)options->repeat.iterations;
    /* Beside a float model, the one with kernels alone is fitted. */
    const hn_options *fitted = hn_stays_float(options) ? options->build.kernel_recipe : options;
    if (fitted)
        options->recipe.calibration_samples = fitted->recipe.calibration_samples;
    HN_TRY(hn_testbed_open(bench, &options->budget, original, (hn_provider){0},
                           fitted ? HN_FIT_AND_JUDGE : HN_JUDGE_ONLY, bed, err));
    if (!bed->judge)
        return HONE_OK;
    thin_samples(bench, &options->recipe.calibration_samples, bed);
    if (on_target) {
        bed->candidates = hn_bench_session(bench);
        return choose_phases(bench, bed, err);
    }
    /* Another provider's QDQ is run as it is written, so that the faults of the CPU's integer
     * kernels do not count against it. */
    bed->candidates.optimize = false;
    return HONE_OK;
}
