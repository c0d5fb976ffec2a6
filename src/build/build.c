#include "build/fingerprint.h"
#include "build/job.h"
#include "commands/compile/compile.h"
#include "format/format.h"
#include "ir/clone.h"
#include "os/file.h"
#include "os/system.h"
#include "passes/specialize.h"

enum { MANIFEST_VERSION = 1, COMPILE_SECONDS = 3600 };

/* Those that it may write. The rest is checked once it is known. */
static hn_strings likely_files(const hn_build_job *job)
{
    const hn_options *options = &job->plan.options;
    const char *models[] = {HN_SHIPPED_FILE, hn_build_file(job, "original"),
                            options->no_optimize ? NULL : hn_build_file(job, "optimized"),
                            options->no_quant || options->precision == HN_PRECISION_FP32
                                ? NULL
                                : hn_build_file(job, "quantized"),
                            hn_build_compiles(options) ? hn_build_file(job, "compiled") : NULL};
    const char *records[] = {HN_CONFIG_FILE, HN_ANALYSIS_FILE, HN_REPORT_FILE, HN_MANIFEST_FILE,
                             options->calibration_save ? HN_STATISTICS_FILE : NULL};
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
    const char *path = job->plan.options.calibration_save;
    for (size_t i = 0; i < files.count; i++)
        if (hn_path_same_place(path, hn_path_join(job->arena, folder->path, files.items[i])))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "the build writes '%s' itself; save the statistics under another name",
                           path);
    job->may_save_statistics =
        flags->calibration_save || hn_build_folder_made(folder, HN_STATISTICS_FILE, path);
    hone_status status = hn_check_write(folder->guard, path, job->may_save_statistics, err);
    if (status == HONE_OK || flags->calibration_save)
        return status;
    return hn_fail(err, status, "config '%s': quant.calibration_save_path: %s", flags->config,
                   hn_message(err));
}

static hone_status open_folder(hn_build_job *job, const char *path, const hn_options *flags,
                               hone_error *err)
{
    hn_options *options = &job->plan.options;
    hn_write_guard *guard = HN_NEW(job->arena, hn_write_guard);
    *guard = (hn_write_guard){job->arena, .replacing = flags->guard->replacing};
    hn_guard_merge(guard, flags->guard);
    /* A build's own record counts as any file of that build, and not as an input. */
    if (job->plan.config_is_record &&
        hn_path_same_entry(flags->config, hn_path_join(job->arena, path, HN_CONFIG_FILE)))
        hn_guard_forget(guard, flags->config);
    hn_build_folder *folder = &job->folder;
    *folder = (hn_build_folder){job->arena, path, .original = hn_build_file(job, "original"),
                                .guard = guard, .manifest = job->manifest};
    /* No key can tell whether a user's function is still the same. */
    HN_TRY(hn_build_folder_open(folder, !options->build.rebuild && !options->budget.custom, err));
    options->guard = &folder->work_guard;
    hn_strings files = likely_files(job);
    /* First, so that whoever adds --overwrite has been told of the file outside the folder. */
    if (options->calibration_save)
        HN_TRY(check_statistics(job, flags, files, err));
    for (size_t i = 0; i < files.count; i++)
        HN_TRY(hn_build_folder_check(folder, files.items[i], err));
    return HONE_OK;
}

/* From the build's own copy, so that a reused build saves them too. */
static hone_status save_statistics(const hn_build_job *job, hone_error *err)
{
    const hn_build_folder *folder = &job->folder;
    const char *path = job->plan.options.calibration_save;
    const char *own = hn_build_folder_find(folder, HN_STATISTICS_FILE);
    if (!path || !hn_path_exists(own))
        return HONE_OK;
    const hn_mapping *file;
    HN_TRY(hn_file_map(job->arena, own, &file, err));
    HN_TRY(hn_check_write(folder->guard, path, job->may_save_statistics, err));
    return hn_guarded_write(folder->guard, path, file->bytes, err);
}

static void put_origin(const hn_build_job *job)
{
    const hn_model *model = job->original;
    const hn_options *options = &job->plan.options;
    json_t *manifest = job->manifest;
    hn_put_int(manifest, "manifest_version", MANIFEST_VERSION);
    json_t *files = hn_put_array(manifest, "input_files");
    for (size_t i = 0; *model->path && i < model->files.count; i++) {
        const hn_mapping *file = model->files.items[i];
        hn_put_file(job->arena, files, hn_path_name(i == 0 ? model->path : file->path),
                    file->bytes);
    }
    hn_put_string(manifest, "hone_version", HONE_VERSION);
    hn_put_string(manifest, "runtime_version", job->plan.runtime_version);
    hn_put_string(manifest, "provider", options->provider);
    hn_put_string(manifest, "requested_precision", hn_precision_name(options->precision));
    hn_put_string(manifest, "goal", hn_goal_name(&options->build));
}

/* Whatever this build has not said for itself. */
static void inherit(const hn_build_job *job, json_t *earlier)
{
    const char *key;
    json_t *value;
    json_object_foreach (earlier, key, value) {
        if (!json_object_get(job->manifest, key))
            hn_put_shared(job->manifest, key, value);
    }
}

static json_t *reuse(hn_build_job *job, const char *step, const char *key, json_t *reused)
{
    json_t *earlier = hn_build_folder_reuse(&job->folder, step, key);
    if (earlier)
        hn_put_string(reused, NULL, step);
    return earlier;
}

static hone_status make_models(hn_build_job *job, json_t *reused, hone_error *err)
{
    const char *keys[2];
    HN_TRY(hn_build_models_key(job, &job->plan.options, &keys[0], err));
    json_t *earlier = reuse(job, "models", keys[0], reused);
    if (earlier) {
        hn_log(&job->plan.options.logger, HONE_LOG_INFO, "build",
               "reusing the models in '%s', since nothing has changed; --rebuild makes them anew",
               job->folder.path);
        inherit(job, earlier);
        return HONE_OK;
    }
    HN_TRY(hn_build_models(job, &keys[1], err));
    /* What kept the original from running may be gone the next time. */
    size_t count = job->problem || job->plan.options.budget.custom ? 0 : HN_COUNT(keys);
    return hn_build_folder_finish(&job->folder, "models", (hn_strings){keys, count, count}, err);
}

static const char *chosen_file(const hn_build_job *job)
{
    return hn_build_file(job, hn_get_string(job->manifest, "chosen"));
}

/* From its file, so that a resumed build goes on from the same as a fresh one. */
static hone_status open_chosen(hn_build_job *job, hone_error *err)
{
    hn_model *model;
    const char *path = hn_build_folder_find(&job->folder, chosen_file(job));
    HN_TRY(hn_model_open_in(job->arena, path, &model, err));
    job->chosen = model;
    job->reference = job->original;
    job->onward = job->plan.options;
    if (hn_sizes_check(&job->onward.sizes, model, NULL) == HONE_OK)
        return HONE_OK;
    /* The optimizer has fixed the dimensions, so their names are gone. */
    hn_model *sized = hn_model_clone_in(job->arena, job->original);
    job->reference = sized;
    job->onward.sizes = (hn_sizes){0};
    return hn_specialize(sized, &job->plan.options.sizes, err);
}

static hone_status run_compiler(hn_build_job *job, hone_error *err)
{
    hn_options options = job->onward;
    options.timeout = options.timeout ? options.timeout : COMPILE_SECONDS;
    options.deadline = job->schedule.compile;
    const char *name = hn_build_file(job, "compiled");
    json_t *record = hn_put_object(hn_get(job->manifest, "stages"), "compiled");
    hn_put_bool(record, "passed", true);
    hone_status status =
        hn_compile(job->chosen, hn_build_folder_find(&job->folder, name), &options, record, err);
    if (status != HONE_OK && hn_time_is_up(options.deadline)) {
        hn_log(&options.logger, HONE_LOG_WARNING, "build",
               "the time limit ended the compiler, so the model is not compiled");
        json_object_del(hn_get(job->manifest, "stages"), "compiled");
        return HONE_OK;
    }
    if (status != HONE_OK)
        return hn_fail(err, status,
                       "cannot compile; with --no-compile the build goes on without. The cause: %s",
                       hn_message(err));
    hn_put_string(record, "file", hn_get_bool(record, "passed") ? name : NULL);
    json_object_del(record, "model");
    json_object_del(record, "output");
    const json_t *files = hn_get(record, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *file = json_array_get(files, i);
        const char *written = hn_strdup(job->arena, hn_path_name(hn_get_string(file, "path")));
        hn_put_string(file, "path", written);
        hn_build_folder_add(&job->folder, written);
    }
    return HONE_OK;
}

static hone_status compile(hn_build_job *job, json_t *section, json_t *reused, hone_error *err)
{
    const char *key = hn_build_key(job->arena, &job->plan, section);
    if (section && reuse(job, "compile", key, reused))
        return HONE_OK;
    json_object_del(hn_get(job->manifest, "stages"), "compiled");
    if (!section)
        return HONE_OK;
    HN_TRY(run_compiler(job, err));
    size_t count = hn_build_stage(job, "compiled") != NULL;
    return hn_build_folder_finish(&job->folder, "compile", (hn_strings){&key, count, count}, err);
}

static hone_status write_records(hn_build_job *job, json_t *config, json_t *reused, hone_error *err)
{
    const json_t *compiled = hn_build_stage(job, "compiled");
    hn_put_bool(job->manifest, "passed",
                !hn_get_bool(job->manifest, "misses_budget") &&
                    (!compiled || hn_get_bool(compiled, "passed")));
    const char *key = hn_build_key(job->arena, &job->plan, config);
    if (reuse(job, "records", key, reused))
        return HONE_OK;
    HN_TRY(hn_build_records(job, config, err));
    return hn_build_folder_finish(&job->folder, "records", (hn_strings){&key, 1, 1}, err);
}

static hone_status run(hn_build_job *job, const char *folder, const hn_options *flags,
                       hone_error *err)
{
    double start = hn_wall_time();
    HN_TRY(hn_build_plan_make(job->arena, job->original, folder, flags, &job->plan, err));
    job->schedule = hn_schedule_of(start, (double)job->plan.options.build.time_limit,
                                   hn_build_compiles(&job->plan.options));
    HN_TRY(open_folder(job, folder, flags, err));
    put_origin(job);
    json_t *reused = hn_put_array(hn_document_new(job->arena), "reused");
    json_t *config = hn_document_new(job->arena);
    HN_TRY(make_models(job, reused, err));
    hn_build_warn_of_drawbacks(job);
    HN_TRY(open_chosen(job, err));
    HN_TRY(hn_build_record_config(job, config, err));
    HN_TRY(compile(job, hn_get(config, "compile"), reused, err));
    HN_TRY(write_records(job, config, reused, err));
    hn_cancel_point(&flags->logger);
    HN_TRY(save_statistics(job, err));
    bool ships_alone = json_array_size(hn_get(job->manifest, "ships_with")) == 0;
    HN_TRY(hn_build_folder_publish(&job->folder, ships_alone ? NULL : chosen_file(job), err));

    /* These are of this run, or may hold this machine's paths. */
    hn_put_shared(job->manifest, "reused", reused);
    hn_put_string(job->manifest, "output", hn_path_join(job->arena, folder, HN_SHIPPED_FILE));
    hn_put_string(job->manifest, "not_measured", job->problem);
    return HONE_OK;
}

hone_status hn_build(const hn_model *model, const char *folder, const hn_options *options,
                     hn_page_fn *draw_page, json_t *result, hone_error *err)
{
    hn_build_job job = {hn_arena_new(), model, .draw_page = draw_page, .manifest = result};
    hone_status status = run(&job, folder, options, err);
    hn_arena_free(job.arena);
    return status;
}
