#include "commands/quantize/calibrate.h"

static bool needs_statistics(const hn_options *options, const hn_quant_recipe *recipe)
{
    return recipe->mode == HN_QUANT_STATIC || options->calibration_save;
}

/* Generated inputs can show fp16 what overflows, but say nothing of which channels matter. */
bool hn_wants_calibration(const hn_options *options, const hn_quant_recipe *recipe)
{
    if (options->calibration_load.count)
        return false;
    if (needs_statistics(options, recipe))
        return true;
    if (recipe->mode == HN_QUANT_FP16)
        return options->input_data || !options->no_verify;
    return options->input_data && (recipe->mode == HN_QUANT_INT4 || recipe->equalization);
}

static void report_progress(void *logger, size_t done, size_t total)
{
    hn_progress(logger, "calibrating", done, total);
}

static hone_status gather(hn_calibration *calibration, const hn_options *options,
                          const hn_testbed *bed, const hn_quantizer *quantizer, hn_watches watches,
                          hn_picks picks, hone_error *err)
{
    hn_logger logger = options->logger;
    hn_calibration_job job = {.runtime = bed->runtime,
                              .model = quantizer->model,
                              .watches = watches,
                              .samples = bed->samples,
                              .indices = picks.items,
                              .count = picks.count,
                              .threads = (int)options->threads,
                              .progress = report_progress,
                              .user = &logger};
    return hn_calibration_run(calibration, &job, err);
}

static void warn_of_samples(const hn_options *options, const hn_testbed *bed,
                            const hn_quantizer *quantizer)
{
    if (!options->input_data && needs_statistics(options, quantizer->request.recipe))
        hn_log(&options->logger, HONE_LOG_WARNING, "calibrate",
               "calibrating on random inputs, which can cost much accuracy on real ones; give "
               "real samples with --input-data");
    if (hn_split_is_biased(&bed->split))
        hn_log(&options->logger, HONE_LOG_WARNING, "calibrate",
               "the only sample both calibrates and judges, so the result looks better than it is");
}

static hone_status load(hn_calibration *calibration, hn_strings paths, hn_watches watches,
                        hone_error *err)
{
    for (size_t i = 0; i < paths.count; i++)
        HN_TRY(hn_calibration_load(calibration, paths.items[i], err));
    return hn_calibration_covers(calibration, watches, err);
}

hone_status hn_calibrate(hn_arena *arena, const hn_model *original, const hn_options *options,
                         const hn_testbed *bed, hn_quantizer *quantizer, json_t *result,
                         hone_error *err)
{
    bool loads = options->calibration_load.count > 0;
    if (!loads && !hn_wants_calibration(options, quantizer->request.recipe))
        return HONE_OK;
    hn_watches watches = hn_quantizer_watches(arena, quantizer);
    hn_calibration *calibration = hn_calibration_new(arena, original);
    if (watches.count == 0 && !loads && !options->calibration_save) {
        quantizer->calibration = calibration;
        return HONE_OK;
    }
    if (!loads && bed->problem) {
        if (!needs_statistics(options, quantizer->request.recipe))
            return HONE_OK;
        return hn_fail(err, bed->status,
                       "cannot run the model to calibrate it (--precision dynamic need not): %s",
                       bed->problem);
    }
    if (!loads)
        warn_of_samples(options, bed, quantizer);
    HN_TRY(loads ? load(calibration, options->calibration_load, watches, err)
                 : gather(calibration, options, bed, quantizer, watches, bed->split.fitting, err));
    quantizer->calibration = calibration;

    json_t *record = hn_put_object(result, "calibration");
    hn_put_int(record, "samples", (int64_t)calibration->samples);
    if (loads)
        hn_put_bool(record, "generated_inputs", false);
    else
        hn_put_generated(record, bed->samples);
    hn_put_int(record, "files", (int64_t)options->calibration_load.count);
    return options->calibration_save
               ? hn_calibration_save(calibration, options->guard, options->calibration_save, err)
               : HONE_OK;
}

hone_status hn_recalibrate(hn_arena *arena, const hn_options *options, const hn_testbed *bed,
                           hn_picks picks, hn_quantizer *quantizer, hone_error *err)
{
    hn_calibration *calibration = hn_calibration_new(arena, quantizer->model);
    quantizer->calibration = calibration;
    return gather(calibration, options, bed, quantizer, hn_quantizer_watches(arena, quantizer),
                  picks, err);
}
