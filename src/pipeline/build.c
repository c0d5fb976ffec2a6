#include "pipeline/build.h"

#include "format/format.h"
#include "pipeline/optimize.h"
#include "pipeline/quantize.h"
#include "pipeline/quantize_recipe.h"

enum { MANIFEST_VERSION = 1 };

typedef enum stage_id { ORIGINAL, OPTIMIZED, QUANTIZED, STAGE_COUNT } stage_id;

static const char *const stage_names[] = {"original", "optimized", "quantized"};
static const char shipped_name[] = "model.onnx", manifest_name[] = "build_manifest.json";

typedef struct stage {
    const hn_model *model; /* NULL if the stage did not run, or made nothing */
    const char *file;
    json_t *record;
    bool within_budget;
    hn_timing timing;
} stage;

typedef struct build {
    hn_arena *arena;
    hn_options options;
    const char *folder;
    stage stages[STAGE_COUNT];
    hn_quantize_job quantization;
    hn_judge judge;
    json_t *result;
} build;

static void progress(const build *b, const char *message)
{
    hn_log(&b->options.logger, HONE_LOG_INFO, "build", "%s", message);
}

static bool wants_quantization(const hn_options *options)
{
    return !options->no_quant && options->precision != HN_PRECISION_FP32;
}

static bool states_quantization(const hn_options *options)
{
    return options->precision != HN_PRECISION_AUTO && options->precision != HN_PRECISION_FP32;
}

static hone_status plan_quantization(build *b, hone_error *err)
{
    hn_options *options = &b->options;
    hn_quantize_job *job = &b->quantization;
    bool stated = states_quantization(options);
    if (options->no_quant && stated)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--no-quant contradicts --precision %s; drop one",
                       hn_precision_name(options->precision));
    if (!wants_quantization(options))
        return hn_choose_recipe(options, HN_PRECISION_FP32, &job->recipe, err);
    /* Nobody asked for int8 then, so it must be right on every machine. */
    options->reduce_range |= !stated;
    *job = (hn_quantize_job){b->arena, b->stages[ORIGINAL].model, options,
                             stated ? options->precision : HN_PRECISION_DYNAMIC,
                             .searches = stated && hn_has_budget(options)};
    return hn_quantize_plan(job, err);
}

/* Fails if writing `name`, or its external data, would replace a file of the input. */
static hone_status check_spares_input(const build *b, const char *name, hone_error *err)
{
    const hn_model *model = b->stages[ORIGINAL].model;
    const char *path = hn_path_join(b->arena, b->folder, name);
    const char *data = hn_format(b->arena, "%s.data", path);
    for (size_t i = 0; i < model->files.count; i++) {
        const char *input = model->files.items[i]->path;
        bool same = hn_path_same_file(path, input);
        if (same || hn_path_same_file(data, input))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "the build would overwrite its own input, '%s'; choose another folder",
                           same ? path : data);
    }
    return HONE_OK;
}

static hone_status plan(build *b, hone_error *err)
{
    const hn_model *model = b->stages[ORIGINAL].model;
    HN_TRY(hn_require_cpu(&b->options, err));
    HN_TRY(plan_quantization(b, err));
    if (!*b->folder || (hn_path_exists(b->folder) && !hn_path_is_folder(b->folder)))
        return hn_fail(err, HONE_ERROR_IO, "cannot build into '%s': it is not a folder", b->folder);
    const char *name = *model->path ? hn_path_stem(b->arena, model->path) : "model";
    for (stage_id id = 0; id < STAGE_COUNT; id++) {
        b->stages[id].file = hn_format(b->arena, "%s_%s.onnx", name, stage_names[id]);
        HN_TRY(check_spares_input(b, b->stages[id].file, err));
    }
    return check_spares_input(b, shipped_name, err);
}

static void put_origin(const build *b)
{
    const hn_model *model = b->stages[ORIGINAL].model;
    hn_put_int(b->result, "manifest_version", MANIFEST_VERSION);
    json_t *files = hn_put_array(b->result, "input_files");
    for (size_t i = 0; *model->path && i < model->files.count; i++) {
        const hn_mapping *mapping = model->files.items[i];
        unsigned long long hash = hn_hash(mapping->bytes.data, mapping->bytes.size, 0);
        json_t *file = hn_put_object(files, NULL);
        hn_put_string(file, "name", hn_path_name(i == 0 ? model->path : mapping->path));
        hn_put_int(file, "bytes", (int64_t)mapping->bytes.size);
        hn_put_string(file, "xxh3_64", hn_format(b->arena, "%016llx", hash));
    }
    const hn_runtime *runtime = b->judge.bench.runtime;
    hn_put_string(b->result, "hone_version", HONE_VERSION);
    hn_put_string(b->result, "runtime_version", runtime ? hn_runtime_version(runtime) : NULL);
    hn_put_string(b->result, "provider", b->options.provider);
    hn_put_string(b->result, "requested_precision", hn_precision_name(b->options.precision));
}

static json_t *begin_stage(build *b, stage_id id)
{
    return b->stages[id].record = hn_put_object(hn_get(b->result, "stages"), stage_names[id]);
}

static void end_stage(build *b, stage_id id, const hn_model *model)
{
    stage *s = &b->stages[id];
    s->model = model;
    hn_put_string(s->record, "file", model ? s->file : NULL);
    if (model)
        hn_put_size(s->record, model);
}

/* The last stage that is not quantized. */
static stage_id float_stage(const build *b)
{
    return b->stages[OPTIMIZED].model ? OPTIMIZED : ORIGINAL;
}

static hone_status optimize(build *b, hone_error *err)
{
    progress(b, "optimizing");
    hn_options options = b->options;
    options.no_verify |= b->judge.problem != NULL;
    options.samples = 0; /* the user's count is for the comparison that follows */
    hn_model *model;
    json_t *details = hn_document_new(b->arena);
    HN_TRY(hn_optimize(b->stages[ORIGINAL].model, &options, &model, details, err));
    hn_arena_hold(b->arena, model->arena);
    hn_model_free(model);
    json_t *record = begin_stage(b, OPTIMIZED);
    end_stage(b, OPTIMIZED, model);
    hn_put_shared(record, "rules", hn_get(details, "rules"));
    hn_put_shared(record, "banned", hn_get(hn_get(details, "verification"), "banned"));
    return HONE_OK;
}

static hone_status quantize(build *b, hone_error *err)
{
    progress(b, "quantizing");
    hn_model *model;
    HN_TRY(hn_quantize_clean(&b->quantization, b->stages[float_stage(b)].model, &b->judge, &model,
                             begin_stage(b, QUANTIZED), err));
    end_stage(b, QUANTIZED, model);
    return HONE_OK;
}

static hone_status measure(build *b, hone_error *err)
{
    progress(b, "comparing and timing");
    stage *timed[STAGE_COUNT] = {&b->stages[ORIGINAL]};
    hn_session *sessions[STAGE_COUNT] = {b->judge.original};
    size_t count = 1;
    for (stage_id id = OPTIMIZED; id < STAGE_COUNT; id++) {
        stage *s = &b->stages[id];
        if (!s->model)
            continue;
        hone_status status = hn_judge_compare(&b->judge, s->model, &sessions[count], s->record,
                                              &s->within_budget, err);
        if (status != HONE_OK)
            return hn_fail(err, status, "the %s model: %s", stage_names[id], hn_message(err));
        timed[count++] = s;
    }
    hn_timing timings[STAGE_COUNT];
    HN_TRY(hn_bench_time(&b->judge.bench, b->stages[ORIGINAL].model, sessions, count, timings,
                         b->result, err));
    for (size_t i = 0; i < count; i++) {
        timed[i]->timing = timings[i];
        hn_put_timing(timed[i]->record, &timings[i]);
        if (i > 0)
            hn_put_speedup(timed[i]->record, timings[i].speedup);
    }
    return HONE_OK;
}

static hn_speedup gain_of_quantizing(const build *b)
{
    const hn_timing *before = &b->stages[float_stage(b)].timing;
    return hn_speedup_of(before->runs, b->stages[QUANTIZED].timing.runs,
                         (size_t)before->iterations);
}

static const char *recipe_name(const build *b)
{
    hn_precision precision = b->quantization.precision;
    return precision == HN_PRECISION_DYNAMIC ? "dynamic int8" : hn_precision_name(precision);
}

/* Why the quantized model is not the one to ship, or NULL if it is. */
static const char *objection(const build *b)
{
    const hn_options *options = &b->options;
    bool stated = states_quantization(options);
    if (!wants_quantization(options))
        return "quantization was not asked for";
    if (!b->stages[QUANTIZED].model)
        return "there is nothing to quantize";
    if (b->judge.problem)
        return stated ? NULL : "dynamic int8 cannot be measured here";
    if (!b->stages[QUANTIZED].within_budget && (!stated || hn_has_budget(options)))
        return hn_format(b->arena, "%s misses the budget", recipe_name(b));
    if (!stated && !(gain_of_quantizing(b).low > 1 && b->stages[QUANTIZED].timing.speedup.low > 1))
        return "dynamic int8 is not measurably faster";
    return NULL;
}

/* Of a precision that the user stated, and that is obeyed all the same. */
static void warn_of_drawbacks(const build *b)
{
    const hn_logger *logger = &b->options.logger;
    if (!b->stages[QUANTIZED].within_budget)
        hn_log(logger, HONE_LOG_WARNING, "build", "%s misses the usual budget, a cosine of %g",
               recipe_name(b), hn_budget(&b->options));
    if (gain_of_quantizing(b).high < 1)
        hn_log(logger, HONE_LOG_WARNING, "build", "%s is slower than the float model",
               recipe_name(b));
}

static stage_id choose(const build *b)
{
    const char *reason = objection(b);
    bool stated = states_quantization(&b->options);
    stage_id chosen = reason ? float_stage(b) : QUANTIZED;
    if (stated && reason && b->stages[QUANTIZED].model)
        hn_put_bool(b->result, "passed", false);
    if (stated && !reason && !b->judge.problem)
        warn_of_drawbacks(b);
    if (!reason)
        reason = hn_format(b->arena, "%s %s", recipe_name(b),
                           stated ? "was asked for" : "is faster and within the budget");
    if (chosen == OPTIMIZED && !b->judge.problem && !b->stages[OPTIMIZED].within_budget) {
        chosen = ORIGINAL;
        reason = hn_format(b->arena, "%s, and the optimized model misses the budget", reason);
    }
    hn_put_string(b->result, "chosen", stage_names[chosen]);
    hn_put_string(b->result, "reason", reason);
    return chosen;
}

static hone_status save(const build *b, const hn_model *model, const char *name, hone_error *err)
{
    const char *path = hn_path_join(b->arena, b->folder, name);
    hn_log(&b->options.logger, HONE_LOG_DEBUG, "build", "writing %s", path);
    return hn_model_save(model, path, (hn_save_options){b->options.external_data}, NULL, err);
}

/* The manifest comes last, so that it describes only a build that was finished. */
static hone_status write_folder(const build *b, stage_id chosen, hone_error *err)
{
    for (stage_id id = 0; id < STAGE_COUNT; id++) {
        if (b->stages[id].model)
            HN_TRY(save(b, b->stages[id].model, b->stages[id].file, err));
    }
    HN_TRY(save(b, b->stages[chosen].model, shipped_name, err));
    return hn_file_write(hn_path_join(b->arena, b->folder, manifest_name),
                         hn_bytes_of(hn_document_print(b->arena, b->result)), err);
}

static hone_status run(build *b, hone_error *err)
{
    const hn_model *model = b->stages[ORIGINAL].model;
    HN_TRY(plan(b, err));
    hn_sample_use use =
        wants_quantization(&b->options) ? hn_quantize_sample_use(&b->quantization) : HN_JUDGE_ONLY;
    HN_TRY(hn_judge_open(b->arena, model, &b->options, use, &b->judge, err));
    HN_TRY(hn_folder_create(b->folder, err));
    put_origin(b);
    hn_put_object(b->result, "stages");
    begin_stage(b, ORIGINAL);
    end_stage(b, ORIGINAL, model);
    if (!b->options.no_optimize)
        HN_TRY(optimize(b, err));
    if (wants_quantization(&b->options))
        HN_TRY(quantize(b, err));
    if (!b->judge.problem)
        HN_TRY(measure(b, err));
    hn_put_bool(b->result, "measured", !b->judge.problem);
    HN_TRY(write_folder(b, choose(b), err));

    /* These may hold this machine's paths, so the manifest goes without them. */
    hn_put_string(b->result, "output", hn_path_join(b->arena, b->folder, shipped_name));
    hn_put_string(b->result, "not_measured", b->judge.problem);
    return HONE_OK;
}

hone_status hn_build(const hn_model *model, const char *folder, const hn_options *options,
                     json_t *result, hone_error *err)
{
    build b = {.arena = hn_arena_new(),
               .options = *options,
               .folder = folder,
               .stages[ORIGINAL].model = model,
               .result = result};
    if (!b.options.provider)
        b.options.provider = HN_CPU_PROVIDER;
    hone_status status = run(&b, err);
    hn_arena_free(b.arena);
    return status;
}
