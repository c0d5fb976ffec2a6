/* Each model of a folder in a process of its own. */
#include "commands/common/child.h"
#include "commands/common/target.h"
#include "commands/perf/perf.h"
#include "commands/run/folder_plan.h"
#include "commands/run/run.h"
#include "format/format.h"
#include "os/file.h"
#include "os/temporary.h"

enum { USUAL_SECONDS = 300 };

static const char *const shared_flags[] = {"dim",        "shape",   "ep",          "device", "bind",
                                           "iterations", "stretch", "keep-levels", NULL};
static const char *const run_flags[] = {"samples",  "min-cosine",      "top",
                                        "elements", "every-iteration", NULL};
static const char *const perf_flags[] = {"warmup",     "duration", "loads",
                                         "batch-size", "levels",   NULL};

/* A line of a log file is "TIME LEVEL STAGE: MESSAGE". */
static void relay_log(hn_arena *arena, const hn_run_trial *trial, const char *path)
{
    const hn_mapping *file;
    if (hn_file_map(arena, path, &file, NULL) != HONE_OK)
        return;
    char *line = hn_string_from(arena, file->bytes);
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        const char *level = strchr(line, ' '), *message = strstr(line, ": ");
        if (level && message)
            hn_log(&trial->options.logger,
                   hn_starts_with(level, " warning") ? HONE_LOG_WARNING : HONE_LOG_DEBUG, "run",
                   "%s%s", trial->name, message);
    }
}

/* For a host of the library that has no hone program beside it. */
static hn_child_end try_here(hn_arena *arena, const hn_run_trial *trial, bool timed)
{
    hn_options options = trial->options;
    options.logger.progress = NULL;
    hn_child_end end = {.result = hn_document_new(arena)};
    hn_put_bool(end.result, "passed", true);
    hone_error why;
    hn_model *model;
    hone_status status = hn_model_open_in(arena, trial->path, &model, &why);
    if (status == HONE_OK)
        status = timed ? hn_perf(model, NULL, &options, end.result, &why)
                       : hn_run_model(arena, model, &options, end.result, &(hn_outputs){0}, &why);
    return status == HONE_OK ? end : (hn_child_end){.problem = hn_strdup(arena, why.message)};
}

static hn_child_end attempt(hn_arena *arena, const hn_run_trial *trial, bool timed)
{
    hn_child child;
    if (trial->problem)
        return (hn_child_end){.problem = trial->problem};
    if (!hn_child_begin(arena, &trial->options, timed ? "perf" : "run", &child))
        return try_here(arena, trial, timed);
    hn_child_add(&child, "model", trial->path);
    hn_child_pass(&child, hn_target_runtime_flags);
    hn_child_pass_inputs(&child);
    hn_child_pass(&child, shared_flags);
    hn_child_pass(&child, timed ? perf_flags : run_flags);
    const char *folder, *log = NULL;
    if (hn_temporary_folder(arena, &folder, NULL) == HONE_OK) {
        log = hn_path_join(arena, folder, "log");
        hn_child_add(&child, "log-file", log);
    }
    hn_child_end end = hn_child_run(&child, USUAL_SECONDS);
    if (log)
        relay_log(arena, trial, log);
    return end;
}

static json_t *put_row(json_t *rows, const hn_run_trial *trial, const char *reason)
{
    json_t *row = hn_put_object(rows, NULL);
    hn_put_string(row, "model", trial->name);
    hn_put_string(row, "path", trial->path);
    hn_put_bool(row, "passed", !reason);
    hn_put_string(row, "reason", reason);
    hn_put_string(row, "data", trial->data);
    json_t *settings = hn_put_object(row, "settings");
    for (size_t i = 0; i < trial->varied.count; i++)
        hn_put_string(settings, trial->varied.items[i].name, trial->varied.items[i].value);
    hn_log(&trial->options.logger, HONE_LOG_DEBUG, "run", "%s: %s", trial->name,
           reason ? reason : "passed");
    return row;
}

static const char *first_wrong_output(hn_arena *arena, const json_t *expected)
{
    for (size_t i = 0; i < json_array_size(expected); i++) {
        const json_t *output = json_array_get(expected, i);
        if (!hn_get_bool(output, "matches"))
            return hn_format(arena, "output '%s' is not as expected: %s",
                             hn_get_string(output, "name"), hn_get_string(output, "difference"));
    }
    return NULL;
}

static bool wants_outputs(const hn_run_trial *trial)
{
    return trial->options.run.top || trial->options.run.elements;
}

static void put_run(hn_arena *arena, json_t *rows, const hn_run_trial *trial, const json_t *result)
{
    static const char *const conditions[] = {"provider",   "runtime_version",  "bind",
                                             "iterations", "generated_inputs", "generated"};
    const json_t *expected = hn_get(result, "expected");
    json_t *row = put_row(rows, trial, first_wrong_output(arena, expected));
    for (size_t i = 0; i < HN_COUNT(conditions); i++)
        hn_put_shared(row, conditions[i], hn_get(result, conditions[i]));
    json_t *runs = hn_get(result, "samples");
    hn_put_int(row, "samples",
               hn_get_int(json_array_get(runs, json_array_size(runs) - 1), "sample") + 1);
    if (wants_outputs(trial))
        hn_put_shared(row, "runs", runs);
    hn_put_int(row, "checked_outputs", (int64_t)json_array_size(expected));
}

/* One timing may cover several providers, runtimes, levels, phases and batch sizes. */
static void put_timings(json_t *rows, const hn_run_trial *trial, const json_t *result)
{
    static const char *const conditions[] = {"provider", "runtime_version", "level", "phase",
                                             "batch_size"};
    static const char *const overall[] = {"guessed", "generated_inputs", "generated", "clock",
                                          "peak_memory_bytes"};
    const json_t *all = hn_get(result, "rows");
    for (size_t i = 0; i < (all ? json_array_size(all) : 1); i++) {
        const json_t *timing = all ? json_array_get(all, i) : result;
        json_t *row = put_row(rows, trial, json_string_value(hn_get(timing, "error")));
        for (size_t k = 0; k < HN_COUNT(conditions); k++) {
            json_t *own = hn_get(timing, conditions[k]);
            hn_put_shared(row, conditions[k], own);
            for (size_t other = 0; own && other < json_array_size(all); other++)
                if (!json_equal(own, hn_get(json_array_get(all, other), conditions[k])))
                    hn_put_shared(hn_get(row, "settings"), conditions[k], own);
        }
        hn_put_shared(row, "bind", hn_get(timing, "bind"));
        hn_put_shared(row, "threads", hn_get(timing, "threads"));
        hn_put_shared(row, "inputs", hn_get(timing, "inputs"));
        hn_put_shared(row, "timing", hn_get(timing, "model"));
        hn_put_shared(row, "busy", hn_get(timing, "busy"));
        for (size_t k = 0; k < HN_COUNT(overall); k++)
            hn_put_shared(row, overall[k], hn_get(result, overall[k]));
    }
}

/* Timing looks at no output, so those come from a run of their own. */
static void try_one(hn_arena *arena, const hn_run_trial *trial, bool timed, json_t *rows)
{
    hn_child_end ran = {0}, timing = {0};
    if (!timed || wants_outputs(trial))
        ran = attempt(arena, trial, false);
    if (timed && !ran.problem)
        timing = attempt(arena, trial, true);
    if (ran.problem || timing.problem) {
        put_row(rows, trial, ran.problem ? ran.problem : timing.problem);
    } else if (!timed) {
        put_run(arena, rows, trial, ran.result);
    } else {
        size_t first = json_array_size(rows);
        put_timings(rows, trial, timing.result);
        if (ran.result)
            hn_put_shared(json_array_get(rows, first), "runs", hn_get(ran.result, "samples"));
    }
}

static hone_status try_all(hn_arena *arena, const char *path, bool timed, const hn_options *options,
                           json_t *result, hone_error *err)
{
    const hn_runtime *runtime;
    hn_run_trials trials;
    if (options->held_samples)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "samples in memory cannot reach another process; save them, and set \"input-data\"");
    if (!timed)
        HN_TRY(hn_require_one_provider(options, err));
    HN_TRY(hn_target_open_runtime(arena, options, &runtime, err)); /* or every row would fail */
    HN_TRY(hn_plan_trials(arena, path, options, &trials, err));
    hn_put_string(result, "folder", path);
    hn_put_bool(result, "timed", timed);
    if (options->run.top)
        hn_put_int(result, "top", options->run.top);
    if (options->run.elements)
        hn_put_bool(result, "elements", true);
    if (options->run.all_figures)
        hn_put_bool(result, "all_figures", true);
    json_t *rows = hn_put_array(result, "rows");
    for (size_t i = 0; i < trials.count; i++) {
        const hn_run_trial *trial = &trials.items[i];
        hn_progress(&options->logger, timed ? "timing" : "running", i, trials.count);
        hn_log(&options->logger, HONE_LOG_DEBUG, "run", "%s: starting on %s", trial->name,
               trial->data ? trial->data : "generated inputs");
        hn_arena *scratch = hn_arena_new();
        try_one(scratch, trial, timed, rows);
        hn_arena_free(scratch);
    }
    hn_progress(&options->logger, timed ? "timing" : "running", trials.count, trials.count);
    int64_t failed = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        failed += !hn_get_bool(json_array_get(rows, i), "passed");
    hn_put_int(result, "failed", failed);
    hn_put_bool(result, "passed", failed == 0);
    return HONE_OK;
}

hone_status hn_run_folder(const char *path, bool timed, const hn_options *options, json_t *result,
                          hone_error *err)
{
    hn_arena *arena = hn_arena_new();
    hone_status status = try_all(arena, path, timed, options, result, err);
    hn_arena_free(arena);
    return status;
}
