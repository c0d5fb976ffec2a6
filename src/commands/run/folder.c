/* Each model of a folder in a process of its own. */
#include "commands/common/json.h"
#include "commands/common/prepare.h"
#include "commands/common/target.h"
#include "commands/perf/perf.h"
#include "commands/run/folder_plan.h"
#include "commands/run/run.h"
#include "format/format.h"

enum { USUAL_SECONDS = 300 };

typedef struct row {
    const char *reason; /* why it failed, or NULL */
    json_t *settings;   /* those that tell it from the model's other rows, or NULL */
    json_t *figures;
} row;

/* What one process makes of one model. */
typedef struct outcome {
    const char *problem; /* or else: */
    HN_VEC(row) rows;
    json_t *runs; /* with the outputs, if those are wanted */
} outcome;

typedef hone_status work_fn(hn_bench *bench, const hn_options *options, const hn_model *model,
                            outcome *out, hone_error *err);

static bool wants_outputs(const hn_options *options)
{
    return options->run.top || options->run.elements;
}

static hone_status run_one(hn_bench *bench, const hn_options *options, const hn_model *model,
                           outcome *out, hone_error *err)
{
    hn_ran ran;
    hn_run_request request = {model, options->run, options->repeat, &options->budget};
    HN_TRY(hn_run_model(bench, request, &ran, NULL, NULL, err));
    row made = {.figures = hn_document_new(bench->arena)};
    for (size_t i = 0; i < ran.checked.count && !made.reason; i++)
        if (!ran.checked.items[i].matches)
            made.reason =
                hn_format(bench->arena, "output '%s' is not as expected: %s",
                          ran.checked.items[i].difference->name, ran.checked.items[i].summary);
    hn_put_run_conditions(made.figures, &ran);
    hn_put_int(made.figures, "samples", (int64_t)hn_samples_count(ran.samples));
    hn_put_int(made.figures, "checked_outputs", (int64_t)ran.checked.count);
    HN_PUSH(bench->arena, out->rows, made);
    out->runs = wants_outputs(options) ? ran.runs : NULL;
    return HONE_OK;
}

/* What may tell the rows of one timing apart, beside the batch size. */
static const char *const conditions[] = {"provider", "runtime_version", "level", "phase"};

static const char *condition_of(const hn_perf_row *r, size_t which)
{
    const char *values[] = {r->setup->provider, hn_runtime_version(r->setup->runtime),
                            hn_level_names[r->setup->level], r->phase};
    return values[which];
}

static void put_conditions(const hn_timed *timed, const hn_perf_row *r, const row *made)
{
    const hn_perf_row *end = timed->rows + timed->row_count;
    for (size_t i = 0; i < HN_COUNT(conditions); i++) {
        const char *own = condition_of(r, i);
        hn_put_string(made->figures, conditions[i], own);
        for (const hn_perf_row *other = timed->rows; own && other < end; other++)
            if (!hn_streq(own, condition_of(other, i)))
                hn_put_string(made->settings, conditions[i], own);
    }
    hn_put_int_or_null(made->figures, "batch_size", r->batch_size);
    for (const hn_perf_row *other = timed->rows; r->batch_size && other < end; other++)
        if (r->batch_size != other->batch_size)
            hn_put_int(made->settings, "batch_size", r->batch_size);
}

static hone_status time_one(hn_bench *bench, const hn_options *options, const hn_model *model,
                            outcome *out, hone_error *err)
{
    hn_timed timed;
    HN_TRY(hn_perf(bench, (hn_perf_request){{model}, .repeat = options->repeat}, &timed, err));
    for (const hn_perf_row *r = timed.rows; r < timed.rows + timed.row_count; r++) {
        row made = {r->problem, hn_document_new(bench->arena), hn_document_new(bench->arena)};
        const hn_benchmark_result *own = &r->results[HN_PERF_MODEL];
        put_conditions(&timed, r, &made);
        hn_put_string(made.figures, "bind", hn_bind_names[options->repeat.bind]);
        hn_put_int_or_null(made.figures, "threads", own->threads);
        hn_put_inputs(made.figures, r->inputs);
        hn_put_perf_conditions(made.figures, &timed);
        hn_put_int(made.figures, "peak_memory_bytes", (int64_t)timed.peak_memory);
        if (r->problem) {
            hn_put_shared(made.figures, "timing", NULL);
            hn_put_shared(made.figures, "busy", NULL);
        } else {
            hn_put_perf_figures(hn_put_object(made.figures, "timing"), &timed, r, HN_PERF_MODEL);
            hn_put_bool(made.figures, "busy", own->timing.was_busy);
        }
        HN_PUSH(bench->arena, out->rows, made);
    }
    return HONE_OK;
}

/* In a child */

static hone_status answer_with(work_fn *work, hn_bench *bench, const hn_child_request *request,
                               const hn_model *model, json_t *answer, hone_error *err)
{
    outcome made = {0};
    HN_TRY(work(bench, &request->options, model, &made, err));
    hn_put_shared(answer, "runs", made.runs);
    json_t *rows = hn_put_array(answer, "rows");
    for (size_t i = 0; i < made.rows.count; i++) {
        json_t *entry = hn_put_object(rows, NULL);
        hn_put_string(entry, "reason", made.rows.items[i].reason);
        hn_put_shared(entry, "settings", made.rows.items[i].settings);
        hn_put_shared(entry, "figures", made.rows.items[i].figures);
    }
    return HONE_OK;
}

hone_status hn_run_in_child(hn_bench *bench, const hn_child_request *request, const hn_model *model,
                            json_t *answer, hone_error *err)
{
    return answer_with(run_one, bench, request, model, answer, err);
}

hone_status hn_time_in_child(hn_bench *bench, const hn_child_request *request,
                             const hn_model *model, json_t *answer, hone_error *err)
{
    return answer_with(time_one, bench, request, model, answer, err);
}

static outcome try_in_child(const hn_bench *bench, const hn_folder_run *run, bool timed)
{
    hn_child_request request = hn_child_request_for(bench, timed ? "time" : "run");
    request.model = request.samples_for = run->path;
    request.options.run = run->options.run;
    request.options.repeat = run->options.repeat;
    request.options.budget = run->options.budget;
    hn_child_end end = hn_child_run(bench, &request, USUAL_SECONDS);
    for (size_t i = 0; i < end.messages.count; i++)
        hn_log(&bench->logger,
               end.messages.items[i].level == HONE_LOG_WARNING ? HONE_LOG_WARNING : HONE_LOG_DEBUG,
               "run", "%s: %s", run->name, end.messages.items[i].text);
    outcome made = {end.problem, .runs = hn_get(end.answer, "runs")};
    HN_EACH_JSON (entry, hn_get(end.answer, "rows"))
        HN_PUSH(bench->arena, made.rows,
                (row){hn_get_optional(entry, "reason"), hn_get(entry, "settings"),
                      hn_get(entry, "figures")});
    return made;
}

/* The folder */

static hone_status try_here(hn_arena *arena, const hn_folder_run *run, bool timed, outcome *out,
                            hone_error *err)
{
    hn_options *options = HN_NEW(arena, hn_options);
    *options = hn_options_copy(&run->options);
    options->logger.progress = NULL;
    hn_model *model;
    HN_TRY(hn_model_open_in(arena, run->path, &model, err));
    HN_TRY(hn_prepare_samples(arena, (hn_preparing){model, .wants_data = !timed}, options, err));
    return (timed ? time_one : run_one)(hn_bench_new(arena, options, NULL), options, model, out,
                                        err);
}

static outcome attempt(hn_arena *arena, const hn_folder_run *run, bool timed)
{
    hn_bench *bench = hn_bench_new(arena, &run->options, NULL);
    if (run->problem)
        return (outcome){.problem = run->problem};
    if (hn_can_start_child(bench))
        return try_in_child(bench, run, timed);
    outcome made = {0};
    hone_error why;
    if (try_here(arena, run, timed, &made, &why) != HONE_OK)
        made.problem = hn_strdup(arena, why.message);
    return made;
}

static json_t *put_row(json_t *rows, const hn_folder_run *run, row made)
{
    json_t *object = hn_put_object(rows, NULL);
    hn_put_string(object, "model", run->name);
    hn_put_string(object, "path", run->path);
    hn_put_bool(object, "passed", !made.reason);
    hn_put_string(object, "reason", made.reason);
    hn_put_string(object, "data", run->data);
    json_t *settings = hn_put_object(object, "settings");
    for (size_t i = 0; i < run->varied.count; i++)
        hn_put_string(settings, run->varied.items[i].option->name, run->varied.items[i].value);
    hn_put_members(settings, made.settings);
    hn_put_members(object, made.figures);
    hn_log(&run->options.logger, HONE_LOG_DEBUG, "run", "%s: %s", run->name,
           made.reason ? made.reason : "passed");
    return object;
}

/* Returns how many of its rows failed. */
static int64_t try_one(hn_arena *arena, const hn_folder_run *run, bool timed, json_t *rows)
{
    /* Timing looks at no output, so those come from a run of their own. */
    outcome made =
        !timed || wants_outputs(&run->options) ? attempt(arena, run, false) : (outcome){0};
    json_t *runs = made.runs;
    if (timed && !made.problem)
        made = attempt(arena, run, true);
    if (made.problem) {
        put_row(rows, run, (row){.reason = made.problem});
        return 1;
    }
    int64_t failed = 0;
    for (size_t i = 0; i < made.rows.count; i++) {
        json_t *object = put_row(rows, run, made.rows.items[i]);
        if (i == 0 && runs)
            hn_put_shared(object, "runs", runs);
        failed += made.rows.items[i].reason != NULL;
    }
    return failed;
}

hone_status hn_run_folder(hn_arena *arena, const char *path, bool timed, const hn_options *options,
                          json_t *result, bool *passed, hone_error *err)
{
    if (options->inputs.held)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "samples in memory cannot reach another process; save them, and set \"input-data\"");
    if (!timed)
        HN_TRY(hn_require_one_provider(&options->target, err));
    HN_TRY(hn_bench_open(hn_bench_new(arena, options, NULL), err)); /* or every row would fail */
    hn_folder_runs runs;
    HN_TRY(hn_plan_folder(arena, path, options, &runs, err));
    hn_put_string(result, "folder", path);
    hn_put_bool(result, "timed", timed);
    if (options->run.top)
        hn_put_int(result, "top", options->run.top);
    if (options->run.elements)
        hn_put_bool(result, "elements", true);
    if (options->run.all_figures)
        hn_put_bool(result, "all_figures", true);
    json_t *rows = hn_put_array(result, "rows");
    int64_t failed = 0;
    for (size_t i = 0; i < runs.count; i++) {
        const hn_folder_run *run = &runs.items[i];
        hn_progress(&options->logger, timed ? "timing" : "running", i, runs.count);
        hn_log(&options->logger, HONE_LOG_DEBUG, "run", "%s: starting on %s", run->name,
               run->data ? run->data : "generated inputs");
        hn_arena *scratch = hn_arena_new();
        failed += try_one(scratch, run, timed, rows);
        hn_arena_free(scratch);
    }
    hn_progress(&options->logger, timed ? "timing" : "running", runs.count, runs.count);
    hn_put_int(result, "failed", failed);
    *passed = failed == 0;
    return HONE_OK;
}
