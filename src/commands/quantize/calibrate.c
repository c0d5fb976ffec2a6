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
    return has_data && (job->recipe.mode == HN_QUANT_BLOCKS || job->recipe.equalization ||
                        job->recipe.gptq || job->recipe.activation_scale == HN_SCALE_FIXED);
}

static void report_progress(void *logger, size_t done, size_t total)
{
    hn_progress(logger, "calibrating", done, total);
}

static hone_status gather(hn_calibration *calibration, const hn_bench *bench, const hn_testbed *bed,
                          const hn_quantizer *quantizer, hn_watches watches, hn_picks picks,
                          hone_error *err)
{
    hn_logger logger = bench->logger;
    hn_calibration_job job = {.runtime = bed->runtime,
                              .model = quantizer->model,
                              .watches = watches,
                              .samples = bed->samples,
                              .indices = picks.items,
                              .count = picks.count,
                              .writes_texts = bed->real_samples &&
                                              quantizer->request.recipe->mode != HN_QUANT_FP16,
                              .threads = (int)bench->target.threads,
                              .progress = report_progress,
                              .user = &logger};
    return hn_calibration_run(calibration, &job, err);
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

static hone_status load(hn_calibration *calibration, hn_strings paths, hn_watches watches,
                        hone_error *err)
{
    for (size_t i = 0; i < paths.count; i++)
        HN_TRY(hn_calibration_load(calibration, paths.items[i], err));
    return hn_calibration_covers(calibration, watches, err);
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
    if (!files.count)
        warn_of_samples(job, bed);
    HN_TRY(files.count
               ? load(calibration, files, watches, err)
               : gather(calibration, bench, bed, quantizer, watches, bed->split.fitting, err));
    quantizer->calibration = calibration;
    made->calibration.used = true;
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
    return gather(calibration, job->bench, bed, quantizer, hn_quantizer_watches(arena, quantizer),
                  picks, err);
}
