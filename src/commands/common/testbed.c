#include "commands/common/testbed.h"

#include "commands/common/target.h"

enum { GENERATED_TO_FIT = 16 }; /* unless the user says how many samples */

static void share_samples(const hn_bench *bench, hn_sample_use use, hn_testbed *bed)
{
    /* A point of accuracy takes hundreds of samples to see. */
    bool takes_all = bench->inputs.samples || bed->budget->stated[HN_MEASURE_ACCURACY];
    size_t most = takes_all ? SIZE_MAX : use == HN_JUDGE_ONLY ? HN_MOST_TO_JUDGE : HN_MOST_TO_FIT;
    bed->split = hn_split_samples(bench->arena, hn_samples_count(bed->samples), use, most);
    if (!bench->inputs.samples)
        bed->split.fitting = hn_picks_thin(bench->arena, bed->split.fitting, HN_MOST_TO_FIT);
}

static hone_status open_labels(const hn_bench *bench, const hn_testbed *bed, const hn_labels **out,
                               hone_error *err)
{
    if (hn_graded_samples(&bench->inputs) ||
        (!bench->inputs.labels && !bed->budget->stated[HN_MEASURE_ACCURACY]))
        return HONE_OK;
    if (!bench->inputs.data)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "accuracy is measured on labelled samples; give them with --input-data");
    return hn_labels_open(bench->arena, bed->samples, bench->inputs.labels, &bench->logger, out,
                          err);
}

static hone_status run_original(hn_bench *bench, const hn_model *model, hn_provider reference,
                                hn_sample_use use, hn_testbed *bed, hone_error *err)
{
    HN_TRY(hn_bench_open(bench, err));
    bed->runtime = bench->runtime;
    size_t generated = use == HN_JUDGE_ONLY ? HN_GENERATED_TO_COMPARE : GENERATED_TO_FIT;
    HN_TRY(hn_bench_samples(bench, model, generated, &bed->samples, err));
    share_samples(bench, use, bed);
    if (use == HN_FIT_ONLY)
        return HONE_OK;
    hn_judge_setup setup = {bench->runtime,
                            model,
                            hn_bench_session_on(bench, reference),
                            bed->samples,
                            NULL,
                            bed->budget,
                            bed->logger,
                            bed->schedule.statistics,
                            "the original",
                            "the new model",
                            hn_graded_samples(&bench->inputs)};
    HN_TRY(open_labels(bench, bed, &setup.labels, err));
    bed->judge = HN_NEW(bench->arena, hn_judge);
    return hn_judge_open(bench->arena, setup, bed->judge, err);
}

static bool can_do_without(const hn_bench *bench, const hn_testbed *bed)
{
    if (hn_budget_is_stated(bed->budget) || bench->inputs.data || bench->inputs.labels ||
        bench->target.reference_provider)
        return false;
    if (bed->status == HONE_ERROR_NO_RUNTIME)
        return !bench->target.runtimes.count;
    return bed->status == HONE_ERROR_RUNTIME || bed->status == HONE_ERROR_DATA;
}

hone_status hn_testbed_open(const hn_bench *given, const hn_budget *budget,
                            const hn_model *original, hn_provider reference, hn_sample_use use,
                            hn_testbed *bed, hone_error *err)
{
    hn_bench *bench = hn_bench_copy(given->arena, given);
    bed->logger = &bench->logger;
    bed->budget = budget;
    bed->real_samples = bench->inputs.data != NULL;
    bed->candidates = hn_bench_session_on(bench, (hn_provider){0});
    HN_TRY(hn_sizes_check(&bench->inputs.sizes, original, err));
    hone_error problem;
    bed->status = run_original(bench, original, reference, use, bed, &problem);
    if (bed->status == HONE_OK)
        return HONE_OK;
    hn_testbed_close(bed);
    bed->problem = hn_strdup(bench->arena, problem.message);
    return can_do_without(bench, bed) ? HONE_OK : hn_fail(err, bed->status, "%s", bed->problem);
}

void hn_testbed_close(hn_testbed *bed)
{
    if (bed->judge)
        hn_judge_close(bed->judge);
    bed->judge = NULL;
}

hn_judgement hn_testbed_judgement(const hn_testbed *bed, const hn_verdict *verdict)
{
    bool held_out = bed->split.fitting.count && !hn_split_is_biased(&bed->split);
    return (hn_judgement){bed->judge, *verdict, .held_out = held_out ? HN_ON : HN_OFF};
}
