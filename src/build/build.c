#include "build/build.h"

#include "build/kernels.h"
#include "commands/compile/compile.h"
#include "format/format.h"
#include "ir/clone.h"
#include "options/config/write.h"
#include "os/file.h"
#include "os/system.h"
#include "os/temporary.h"
#include "passes/specialize.h"
#include "runtime/operators.h"

enum { COMPILE_SECONDS = 3600 };

/* Those that it may write. The rest is checked once it is known. */
static hn_strings likely_files(const hn_build_job *job)
{
    const hn_options *options = &job->plan.options;
    bool kernels = !hn_why_no_kernels(options, job->original) && options->inputs.data;
    const char *models[] = {HN_SHIPPED_FILE,
                            kernels ? HN_KERNELS_MODEL : NULL,
                            hn_build_file(job, "original"),
                            options->no_optimize ? NULL : hn_build_file(job, "optimized"),
                            hn_stays_float(options) ? NULL : hn_build_file(job, "quantized"),
                            hn_build_compiles(options) ? hn_build_file(job, "compiled") : NULL};
    const char *records[] = {HN_CONFIG_FILE,
                             HN_ANALYSIS_FILE,
                             HN_REPORT_FILE,
                             HN_MANIFEST_FILE,
                             kernels ? HN_KERNELS_LIBRARY : NULL,
                             options->recipe.calibration_save ? HN_STATISTICS_FILE : NULL};
    bool external = options->external_data || job->original->had_external_data;
    hn_strings names = {0};
    for (size_t i = 0; i < HN_COUNT(models); i++) {
        if (models[i])
            HN_PUSH(job->arena, names, models[i]);
        if (models[i] && external)
            HN_PUSH(job->arena, names, hn_format(job->arena, "%s.data", models[i]));
    }
    for (size_t i = 0; i < HN_COUNT(records); i++)
        if (records[i])
            HN_PUSH(job->arena, names, records[i]);
    return names;
}

/* A config's word does not count as the user's. */
static hone_status check_statistics(hn_build_job *job, const hn_options *flags, hn_strings files,
                                    hone_error *err)
{
    const hn_build_folder *folder = &job->folder;
    const char *path = job->plan.options.recipe.calibration_save;
    for (size_t i = 0; i < files.count; i++)
        if (hn_path_same_place(path, hn_path_join(job->arena, folder->path, files.items[i])))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "the build writes '%s' itself; save the statistics under another name",
                           path);
    job->may_save_statistics =
        flags->recipe.calibration_save || hn_build_folder_made(folder, HN_STATISTICS_FILE, path);
    hone_status status = hn_check_write(folder->guard, path, job->may_save_statistics, err);
    if (status == HONE_OK || flags->recipe.calibration_save)
        return status;
    return hn_fail(err, status, "config '%s': quant.calibration_save_path: %s", flags->config,
                   hn_message(err));
}

/* No key can tell whether a user's function is still the same. */
static bool may_reuse(const hn_options *options)
{
    return !options->build.rebuild && !options->budget.custom;
}

static hone_status open_folder(hn_build_job *job, hn_build_request request, hone_error *err)
{
    const char *path = request.folder;
    const hn_options *flags = request.flags;
    const hn_options *options = &job->plan.options;
    hn_write_guard *guard = HN_NEW(job->arena, hn_write_guard);
    *guard = (hn_write_guard){job->arena, .replacing = request.guard->replacing};
    hn_guard_merge(guard, request.guard);
    /* A build's own record counts as any file of that build, and not as an input. */
    if (job->plan.config_is_record &&
        hn_path_same_entry(flags->config, hn_path_join(job->arena, path, HN_CONFIG_FILE)))
        hn_guard_forget(guard, flags->config);
    hn_build_folder *folder = &job->folder;
    *folder = (hn_build_folder){job->arena, path, .original = hn_build_file(job, "original"),
                                .guard = guard, .manifest.document = job->manifest};
    HN_TRY(hn_build_folder_open(folder, may_reuse(options), err));
    hn_strings files = likely_files(job);
    /* First, so that whoever adds --overwrite has been told of the file outside the folder. */
    if (options->recipe.calibration_save)
        HN_TRY(check_statistics(job, flags, files, err));
    for (size_t i = 0; i < files.count; i++)
        HN_TRY(hn_build_folder_check(folder, files.items[i], err));
    return hn_plan_processor(folder, request.is_part ? NULL : options->inputs.processor,
                             &job->processor, err);
}

/* From the build's own copy, so that a reused build saves them too. */
static hone_status save_statistics(const hn_build_job *job, hone_error *err)
{
    const hn_build_folder *folder = &job->folder;
    const char *path = job->plan.options.recipe.calibration_save;
    const char *own = hn_build_folder_find(folder, HN_STATISTICS_FILE);
    if (!path || !hn_path_exists(own))
        return HONE_OK;
    const hn_mapping *file;
    HN_TRY(hn_file_map(job->arena, own, &file, err));
    HN_TRY(hn_check_write(folder->guard, path, job->may_save_statistics, err));
    return hn_guarded_write(folder->guard, path, file->bytes, err);
}

static void put_request(const hn_build_job *job)
{
    const hn_model *model = job->original;
    const hn_options *options = &job->plan.options;
    json_t *manifest = job->manifest;
    hn_put_int(manifest, "manifest_version", HN_MANIFEST_VERSION);
    json_t *files = hn_put_array(manifest, "input_files");
    for (size_t i = 0; *model->path && i < model->files.count; i++) {
        const hn_mapping *file = model->files.items[i];
        hn_put_file_print(files, hn_file_print_of(job->arena,
                                                  hn_path_name(i == 0 ? model->path : file->path),
                                                  file->bytes));
    }
    hn_put_string(manifest, "hone_version", HONE_VERSION);
    hn_put_string(manifest, "runtime_version", job->plan.origin.runtime_version);
    hn_put_string(manifest, "provider", options->target.provider);
    hn_put_string(manifest, "requested_precision", hn_precision_names[options->recipe.precision]);
    hn_put_string(manifest, "goal", hn_goal_names[options->build.goal]);
}

/* Each step is either reused or finished. */

static bool reuse(hn_build_job *job, const char *step, const char *key)
{
    const hn_manifest *earlier = hn_build_folder_reuse(&job->folder, step, key);
    if (!earlier)
        return false;
    HN_PUSH(job->arena, job->reused, step);
    job->saved = earlier;
    job->built = hn_manifest_read(job->arena, earlier);
    return true;
}

static hone_status finish(hn_build_job *job, const char *step, const char **keys, size_t count,
                          hone_error *err)
{
    HN_TRY(hn_build_folder_finish(&job->folder, step, (hn_strings){keys, count, count}, &job->saved,
                                  err));
    job->built = hn_manifest_read(job->arena, job->saved);
    return HONE_OK;
}

static const char *measurements_path(const hn_build_job *job)
{
    return hn_path_join(job->arena, job->folder.work, HN_MEASUREMENTS_FILE);
}

/* Those that a killed build left, if it had the same key. */
static hn_measurements *load_measurements(const hn_build_job *job, const char *key)
{
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *file;
    bool found = may_reuse(&job->plan.options) &&
                 hn_file_map(scratch, measurements_path(job), &file, NULL) == HONE_OK;
    hn_measurements *loaded =
        hn_measurements_new(job->arena, key, found ? file->bytes : (hn_bytes){0});
    hn_arena_free(scratch);
    return loaded;
}

static hone_status search_or_resume(hn_build_job *job, hn_measurements *measurements,
                                    const char **recipe_key, hone_error *err)
{
    const hn_options *options = &job->plan.options;
    if (hn_measurements_count(measurements))
        hn_log(&options->logger, HONE_LOG_INFO, "build",
               "reusing %zu measurements of an interrupted build; --rebuild makes them anew",
               hn_measurements_count(measurements));
    if (!options->budget.custom)
        hn_measurements_keep_in(measurements, &job->folder.work_guard, measurements_path(job));
    hone_status status = hn_build_models(job, measurements, recipe_key, err);
    if (status != HONE_OK) /* only a finished step is of use after a failure */
        hn_remove_tree(job->folder.work);
    return status;
}

static hone_status make_models(hn_build_job *job, hone_error *err)
{
    const char *keys[2];
    HN_TRY(hn_build_models_key(job, &job->plan.options, &keys[0], err));
    /* Before the work folder is cleared. */
    hn_measurements *measurements = load_measurements(job, keys[0]);
    if (reuse(job, "models", keys[0])) {
        hn_log(&job->plan.options.logger, HONE_LOG_INFO, "build",
               "reusing the models in '%s', since nothing has changed; --rebuild makes them anew",
               job->folder.path);
        hn_manifest_inherit(job->manifest, job->saved);
        return HONE_OK;
    }
    HN_TRY(search_or_resume(job, measurements, &keys[1], err));
    /* What kept the original from running may be gone the next time. */
    HN_TRY(finish(job, "models", keys,
                  job->problem || job->plan.options.budget.custom ? 0 : HN_COUNT(keys), err));
    return hn_file_remove(measurements_path(job), err);
}

/* Of a stated precision, which is obeyed all the same. */
static void warn_of_drawbacks(const hn_options *options, const hn_built *built)
{
    if (!hn_states_quantization(options) || built->chosen != HN_QUANTIZED)
        return;
    hn_precision precision = options->recipe.precision;
    const char *name =
        precision == HN_PRECISION_DYNAMIC ? "dynamic int8" : hn_precision_names[precision];
    if (built->is_compared && !built->within_budget && !hn_budget_is_stated(&options->budget))
        hn_log(&options->logger, HONE_LOG_WARNING, "build", "%s misses the default budget: %s",
               name, built->summary);
    if (built->slower_than_float)
        hn_log(&options->logger, HONE_LOG_WARNING, "build", "%s is slower than the float model",
               name);
    else if (built->slower_on_prompt)
        hn_log(&options->logger, HONE_LOG_WARNING, "build",
               "%s reads a prompt more slowly than the input", name);
}

static const char *chosen_file(const hn_build_job *job)
{
    return hn_build_file(job, hn_stage_names[job->built.chosen]);
}

/* From its file, so that a resumed build goes on from the same as a fresh one. */
static hone_status open_chosen(hn_build_job *job, hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open_in(job->arena, hn_build_folder_find(&job->folder, chosen_file(job)),
                            &model, err));
    hn_bench *bench = hn_bench_new(job->arena, &job->plan.options, &job->folder.work_guard);
    job->bench = bench;
    job->chosen = model;
    job->reference = job->original;
    if (hn_sizes_check(&bench->inputs.sizes, model, NULL) == HONE_OK)
        return HONE_OK;
    /* The optimizer has fixed the dimensions, so their names are gone. */
    hn_model *sized = hn_model_clone_in(job->arena, job->original);
    job->reference = sized;
    bench->inputs.sizes = (hn_sizes){0};
    return hn_specialize(sized, &job->plan.options.inputs.sizes, err);
}

/* *ended stays false if the time limit came first. */
static hone_status run_compiler(hn_build_job *job, hn_bench *bench, bool *ended, hone_error *err)
{
    const hn_options *options = &job->plan.options;
    bench->children.timeout = bench->children.timeout ? bench->children.timeout : COMPILE_SECONDS;
    bench->deadline = job->schedule.compile;
    const char *name = hn_build_file(job, "compiled");
    hn_compilation request = {job->chosen, hn_build_folder_find(&job->folder, name),
                              options->compile, &options->budget};
    hn_compiled compiled;
    hone_status status = hn_compile(bench, request, &compiled, err);
    if (status != HONE_OK && hn_time_is_up(bench->deadline)) {
        hn_log(&bench->logger, HONE_LOG_WARNING, "build",
               "the time limit ended the compiler, so the model is not compiled");
        return HONE_OK;
    }
    if (status != HONE_OK)
        return hn_fail(err, status,
                       "cannot compile; with --no-compile the build goes on without. The cause: %s",
                       hn_message(err));
    for (size_t i = 0; i < compiled.files.count; i++) {
        compiled.files.items[i].path = hn_path_name(compiled.files.items[i].path);
        hn_build_folder_add(&job->folder, compiled.files.items[i].path);
    }
    json_t *record = hn_put_object(job->built.stages, "compiled");
    hn_put_bool(record, "passed", compiled.passed);
    hn_put_compiled(record, &compiled);
    hn_put_string(record, "file", compiled.passed ? name : NULL);
    *ended = true;
    return HONE_OK;
}

static hone_status compile(hn_build_job *job, hone_error *err)
{
    const hn_options *options = &job->plan.options;
    json_t *section = hn_document_new(job->arena);
    hn_config_write_compile(job->arena, options, section);
    const char *key = hn_build_key(job->arena, &job->plan, section);
    if (hn_build_compiles(options) && reuse(job, "compile", key))
        return HONE_OK;
    /* Reused models come with what an earlier build compiled. */
    memset(&job->built.compiled, 0, sizeof job->built.compiled);
    json_object_del(job->built.stages, "compiled");
    hn_put_shared(job->manifest, "stages", job->built.stages);
    if (!hn_build_compiles(options))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    bool ended = false;
    hone_status status = run_compiler(job, hn_bench_copy(scratch, job->bench), &ended, err);
    hn_arena_free(scratch);
    return status == HONE_OK ? finish(job, "compile", &key, ended, err) : status;
}

static hone_status write_records(hn_build_job *job, hone_error *err)
{
    json_t *config = hn_document_new(job->arena);
    HN_TRY(hn_config_write_record(job->arena, &job->plan.options, job->built.recipe,
                                  job->folder.path, config, err));
    hn_put_origin(config, &job->plan.origin);
    hn_put_bool(job->manifest, "passed", hn_build_passed(&job->built));
    const char *key = hn_build_key(job->arena, &job->plan, config);
    if (reuse(job, "records", key))
        return HONE_OK;
    HN_TRY(hn_build_records(job, config, err));
    return finish(job, "records", &key, 1, err);
}

static hone_status write_processor(hn_build_job *job, hone_error *err)
{
    HN_TRY(hn_write_processor(&job->folder, &job->processor, err));
    return job->folder.fresh.count ? finish(job, "processor", NULL, 0, err) : HONE_OK;
}

hone_status hn_build(hn_arena *arena, hn_build_request request, json_t *result, bool *passed,
                     hone_error *err)
{
    double start = hn_wall_time();
    hn_build_job *job = HN_NEW(arena, hn_build_job);
    *job = (hn_build_job){arena, request.model, .manifest = result};
    const hn_options *options = &job->plan.options;
    HN_TRY(
        hn_build_plan_make(arena, request.model, request.folder, request.flags, &job->plan, err));
    hn_freezing freezing = job->plan.freezing;
    /* Freezing is otherwise the optimizer's first step, so that its gain shows in the figures. */
    if (options->no_optimize)
        job->original = hn_frozen_model(arena, request.model, &freezing);
    job->schedule =
        hn_schedule_of(start, (double)options->build.time_limit, hn_build_compiles(options));
    HN_TRY(open_folder(job, request, err));
    put_request(job);
    HN_TRY(make_models(job, err));
    warn_of_drawbacks(options, &job->built);
    HN_TRY(open_chosen(job, err));
    HN_TRY(hn_suggest_freezing(&freezing, compile(job, err), err));
    HN_TRY(write_records(job, err));
    HN_TRY(write_processor(job, err));
    hn_cancel_point(&options->logger);
    HN_TRY(save_statistics(job, err));
    HN_TRY(hn_build_folder_publish(&job->folder, job->built.ships_alone ? NULL : chosen_file(job),
                                   err));

    /* These are of this run, or may hold this machine's paths. */
    hn_put_strings(result, "reused", job->reused);
    hn_put_string(result, "output", hn_path_join(arena, request.folder, HN_SHIPPED_FILE));
    hn_put_string(result, "not_measured", job->problem);
    if (job->built.chosen == HN_ORIGINAL && !options->no_optimize && freezing.asked)
        freezing.names.count = 0; /* no optimized model was good enough to ship */
    hn_put_freezing(result, &freezing);
    *passed = hn_build_passed(&job->built);
    return HONE_OK;
}
