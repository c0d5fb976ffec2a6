#include "commands/quantize/calibrate.h"

#include "commands/quantize/shared.h"
#include "format/hash.h"
#include "kernels/operators.h"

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
                          hn_picks picks, int steps, hone_error *err)
{
    hn_logger logger = job->bench->logger;
    hn_log(bed->logger, HONE_LOG_DEBUG, "samples", "watching %zu values on %zu samples",
           watches.count, picks.count);
    hn_calibration_job run = {.runtime = bed->runtime,
                              .model = quantizer->model,
                              .watches = watches,
                              .samples = bed->samples,
                              .indices = picks.items,
                              .count = picks.count,
                              .trims_padding = is_for_matrices(job),
                              .text_steps = steps,
                              .threads = (int)job->bench->target.threads,
                              .progress = report_progress,
                              .user = &logger};
    return hn_calibration_run(calibration, &run, err);
}

/* Static quantization watches more than it needs, so that one run serves any choice of layers. If
 * it comes first, as in a convolutional network, that run also serves hone's kernels. */
static hn_watches watches_for_all(const hn_quantize_job *job, hn_quantizer quantizer,
                                  hn_watches watches)
{
    hn_arena *arena = job->bench->arena;
    if (job->recipe.mode != HN_QUANT_STATIC)
        return watches;
    quantizer.request.saves_statistics = true;
    watches = hn_quantizer_watches(arena, &quantizer);
    if (!job->shared->serves_kernels || job->shared->gathered.count)
        return watches;
    quantizer.request.recipe =
        &(hn_quant_recipe){HN_QUANT_DYNAMIC, .gptq = true, .kernel_run = HK_LONG_RUN};
    hn_watches more = hn_quantizer_watches(arena, &quantizer);
    for (size_t i = 0; i < more.count; i++)
        HN_PUSH(arena, watches, more.items[i]);
    return watches;
}

/* One run costs much the same for any number of values, so it gathers all that this graph lacks. */
static hone_status gather_shared(const hn_quantize_job *job, const hn_testbed *bed,
                                 const hn_quantizer *quantizer, hn_statistics_source source,
                                 hn_watches watches, hone_error *err)
{
    hn_arena *arena = job->bench->arena;
    hn_shared_work *shared = job->shared;
    if (job->use != HN_TO_DELIVER)
        watches = watches_for_all(job, *quantizer, watches);
    watches = hn_lend_statistics(shared, source, false, watches,
                                 hn_calibration_new(arena, quantizer->model));
    hn_calibration *fresh = hn_calibration_new(shared->arena, quantizer->model);
    HN_TRY(
        gather(fresh, job, bed, quantizer, watches, bed->split.fitting, text_steps(job, bed), err));
    HN_PUSH(shared->arena, shared->gathered, (hn_gathered){source, fresh});
    return HONE_OK;
}

/* Runs the samples only for what no earlier job has seen. A range that is a little off shows in a
 * static model, so that takes another graph's statistics only to be timed. */
static hone_status share(hn_calibration *calibration, const hn_quantize_job *job,
                         const hn_testbed *bed, const hn_quantizer *quantizer, hn_watches watches,
                         bool *is_rough, hone_error *err)
{
    enum { SAMPLES_FOR_TIMING = 2 };
    enum {
        FEW_OF = 16
    }; /* if only one value in so many has few samples, a verdict hardly shows it */
    hn_arena *arena = job->bench->arena;
    hn_statistics_source source = {0, text_steps(job, bed),
                                   is_for_matrices(job) && (!bed->judge || bed->judge->mask.input)};
    HN_TRY(hn_hash_model(quantizer->model, &source.graph, err));
    bool any_graph = job->use == HN_TO_TIME || (job->use == HN_TO_JUDGE && is_for_matrices(job));
    hn_calibration *probe = hn_calibration_new(arena, quantizer->model);
    size_t lacking = hn_lend_statistics(job->shared, source, any_graph, watches, probe).count;
    bool is_sketched = lacking && lacking < watches.count && job->use == HN_TO_TIME;
    if (lacking && !is_sketched)
        HN_TRY(gather_shared(job, bed, quantizer, source, watches, err));
    hn_watches left = hn_lend_statistics(job->shared, source, any_graph, watches, calibration);
    calibration->samples = bed->split.fitting.count;
    *is_rough =
        job->use == HN_TO_TIME && (!is_for_matrices(job) || lacking * FEW_OF > watches.count);
    if (!is_sketched)
        return HONE_OK;
    hn_calibration *few = hn_calibration_new(arena, quantizer->model);
    HN_TRY(gather(few, job, bed, quantizer, left,
                  hn_picks_thin(arena, bed->split.fitting, SAMPLES_FOR_TIMING), 0, err));
    hn_shared_work own = {arena, {&(hn_gathered){source, few}, 1, 1}, .rounded = NULL};
    (void)hn_lend_statistics(&own, source, false, left, calibration);
    return HONE_OK;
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
    if (!files.count)
        warn_of_samples(job, bed);
    if (files.count)
        HN_TRY(load(calibration, job, watches, err));
    else if (job->shared && !save_path)
        HN_TRY(share(calibration, job, bed, quantizer, watches, &made->calibration.is_rough, err));
    else
        HN_TRY(gather(calibration, job, bed, quantizer, watches, bed->split.fitting,
                      text_steps(job, bed), err));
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
                  text_steps(job, bed), err);
}
