#include "commands/quantize/calibrate.h"

static bool needs_statistics(const hn_quantize_job *job)
{
    return job->recipe.mode == HN_QUANT_STATIC || job->request.options.calibration_save;
}

/* Generated inputs can show fp16 what overflows, but say nothing of which channels matter. */
bool hn_wants_calibration(const hn_quantize_job *job)
{
    bool has_data = job->bench->inputs.data != NULL;
    if (job->request.options.calibration_load.count)
        return false;
    if (needs_statistics(job))
        return true;
    if (job->recipe.mode == HN_QUANT_FP16)
        return has_data || !job->request.no_verify;
    return has_data;
}

static void report_progress(void *logger, size_t done, size_t total)
{
    hn_progress(logger, "calibrating", done, total);
}

static bool is_for_matrices(const hn_quantize_job *job)
{
    return job->recipe.mode == HN_QUANT_DYNAMIC || job->recipe.mode == HN_QUANT_BLOCKS;
}

/* A limit on the samples is there to save time, so a decoder's own texts are then short too. */
static int text_steps(const hn_quantize_job *job, const hn_testbed *bed)
{
    enum { USUAL = 48, FEW = 8 };
    if (!bed->real_samples || job->recipe.mode == HN_QUANT_FP16)
        return 0;
    return job->request.options.calibration_samples ? FEW : USUAL;
}

static hone_status gather(hn_calibration *calibration, const hn_quantize_job *job,
                          const hn_testbed *bed, const hn_quantizer *quantizer, hn_watches watches,
                          hn_picks picks, hone_error *err)
{
    hn_logger logger = job->bench->logger;
    hn_calibration_job run = {.runtime = bed->runtime,
                              .model = quantizer->model,
                              .watches = watches,
                              .samples = bed->samples,
                              .indices = picks.items,
                              .count = picks.count,
                              .trims_padding = is_for_matrices(job),
                              .text_steps = text_steps(job, bed),
                              .threads = (int)job->bench->target.threads,
                              .progress = report_progress,
                              .user = &logger};
    return hn_calibration_run(calibration, &run, err);
}

/* Candidates mostly have the same values, and these statistics take long to gather. */
static hone_status share(const hn_quantize_job *job, const hn_testbed *bed, hn_quantizer *quantizer,
                         hn_watches watches, hone_error *err)
{
    quantizer->calibration = job->shared;
    HN_KEEP_IF(watches, i, hn_calibration_lack(job->shared, &watches.items[i]));
    for (size_t i = 0; i < watches.count; i++)
        hn_calibration_forget(job->shared, watches.items[i].name);
    return watches.count
               ? gather(job->shared, job, bed, quantizer, watches, bed->split.fitting, err)
               : HONE_OK;
}

static void warn_of_samples(const hn_quantize_job *job, const hn_testbed *bed)
{
    if (!job->bench->inputs.data && needs_statistics(job))
        hn_log(&job->bench->logger, HONE_LOG_WARNING, "calibrate",
               "calibrating on random inputs, which can cost much accuracy on real ones; give "
               "real samples with --input-data");
    if (hn_split_is_biased(&bed->split))
        hn_log(&job->bench->logger, HONE_LOG_WARNING, "calibrate",
               "the only sample both calibrates and judges, so the result looks better than it is");
}

/* Without second moments there is no GPTQ, which is an error only if the user asked for it. */
static hone_status load(hn_calibration *calibration, const hn_quantize_job *job, hn_watches watches,
                        hone_error *err)
{
    hn_strings paths = job->request.options.calibration_load;
    for (size_t i = 0; i < paths.count; i++)
        HN_TRY(hn_calibration_load(calibration, paths.items[i], err));
    for (size_t i = 0; job->request.options.gptq != HN_ON && i < watches.count; i++)
        watches.items[i].moments = 0;
    return hn_calibration_covers(calibration, watches, err);
}

hone_status hn_check_statistics(const hn_quantize_job *job, hone_error *err)
{
    const hn_recipe_options *options = &job->request.options;
    const char *flag = options->gptq == HN_ON                        ? "--gptq"
                       : options->float_channels == HN_ON            ? "--float-channels"
                       : options->activation_scale == HN_SCALE_FIXED ? "--activation-scale fixed"
                                                                     : NULL;
    if (!flag || job->bench->inputs.data || options->calibration_load.count)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "%s needs samples; give them with --input-data, or drop it", flag);
}

hone_status hn_calibrate(const hn_quantize_job *job, const hn_testbed *bed, hn_quantizer *quantizer,
                         hn_quantization *made, hone_error *err)
{
    const hn_bench *bench = job->bench;
    hn_strings files = job->request.options.calibration_load;
    const char *save_path = job->request.options.calibration_save;
    if (!files.count && !hn_wants_calibration(job))
        return HONE_OK;
    hn_watches watches = hn_quantizer_watches(bench->arena, quantizer);
    hn_calibration *calibration = hn_calibration_new(bench->arena, job->request.model);
    if (watches.count == 0 && !files.count && !save_path) {
        quantizer->calibration = calibration;
        return HONE_OK;
    }
    if (!files.count && bed->problem) {
        if (!needs_statistics(job))
            return HONE_OK;
        return hn_fail(err, bed->status,
                       "cannot run the model to calibrate it (--precision dynamic need not): %s",
                       bed->problem);
    }
    if (job->shared && is_for_matrices(job) && !files.count && !save_path)
        return share(job, bed, quantizer, watches, err);
    if (!files.count)
        warn_of_samples(job, bed);
    HN_TRY(files.count
               ? load(calibration, job, watches, err)
               : gather(calibration, job, bed, quantizer, watches, bed->split.fitting, err));
    quantizer->calibration = calibration;
    made->calibration.used = true;
    for (size_t i = 0; i < calibration->values.count; i++)
        made->used_gptq |= job->recipe.gptq && calibration->values.items[i]->moments;
    made->calibration.samples = calibration->samples;
    made->calibration.files = files.count;
    made->calibration.source = files.count ? NULL : bed->samples;
    return save_path ? hn_calibration_save(calibration, bench->guard, save_path, err) : HONE_OK;
}

hone_status hn_recalibrate(const hn_quantize_job *job, const hn_testbed *bed, hn_picks picks,
                           hn_quantizer *quantizer, hone_error *err)
{
    hn_arena *arena = job->bench->arena;
    hn_calibration *calibration = hn_calibration_new(arena, quantizer->model);
    quantizer->calibration = calibration;
    return gather(calibration, job, bed, quantizer, hn_quantizer_watches(arena, quantizer), picks,
                  err);
}
