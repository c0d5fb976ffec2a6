#include "commands/perf/perf.h"

#include <math.h>

#include "commands/perf/job.h"
#include "commands/perf/levels.h"
#include "data/batch.h"
#include "os/system.h"

enum { TRACE_WARMUP = 2, MOST_TRACED_RUNS = 10 };

/* The document */

static void put_figures(json_t *object, const hn_model *model, const hn_benchmark_result *standing,
                        int64_t batch_size)
{
    const hn_timing *timing = &standing->timing;
    hn_put_string(object, "path", model->path);
    hn_put_real(object, "load_ms", timing->load.wall * 1000);
    hn_put_real(object, "load_cpu_ms", timing->load.cpu * 1000);
    hn_put_int(object, "load_memory_bytes", (int64_t)timing->load.memory);
    hn_put_real(object, "bind_ms", timing->bind * 1000);
    hn_put_real(object, "bind_cpu_ms", timing->bind_cpu * 1000);
    hn_put_int(object, "bind_memory_bytes", (int64_t)timing->bind_memory);
    hn_put_real(object, "first_run_ms", timing->first_run * 1000);
    hn_put_real(object, "first_run_cpu_ms", timing->first_run_cpu * 1000);
    hn_put_int(object, "run_memory_bytes", (int64_t)timing->run_memory);
    hn_put_int(object, "loads", standing->loads);
    hn_put_timing(object, timing);
    hn_put_real(object, "samples_per_second",
                timing->throughput * (double)(batch_size ? batch_size : 1));
    hn_put_int(object, "evaluate_memory_bytes", (int64_t)timing->later_memory);
    hn_put_shared(object, "gpu_ms", NULL);
    hn_put_shared(object, "gpu_memory_bytes", NULL);
    if (!isnan(standing->device_memory))
        hn_put_int(object, "gpu_memory_bytes", (int64_t)standing->device_memory);
}

static void put_phase(const hn_perf_job *j, const hn_perf_row *r)
{
    const char *phase = r->feed < j->batch_count ? "generation" : "prompt";
    hn_put_string(r->document, "phase", j->decoder ? phase : NULL);
    if (!j->decoder)
        return;
    const hn_record *inputs = &j->inputs[r->feed];
    hn_put_int(r->document, "tokens", hn_decoder_token_count(j->decoder, inputs));
    hn_put_int(r->document, "cached_tokens", hn_decoder_cache_length(j->decoder, inputs));
}

static void put_row(const hn_perf_job *j, const hn_perf_row *r)
{
    json_t *object = r->document;
    const hn_record *inputs = &j->inputs[r->feed];
    int64_t batch_size = hn_batch_size_of(j->fed, inputs);
    hn_put_setup(object, r->setup);
    hn_put_string(object, "bind", r->setup->session.bind_on_device ? "device" : "cpu");
    hn_put_shared(object, "batch_size", NULL);
    if (batch_size)
        hn_put_int(object, "batch_size", batch_size);
    put_phase(j, r);
    if (j->options.measure.top_k)
        hn_put_int(object, "top_k", j->options.measure.top_k);
    hn_put_inputs(object, inputs);
    if (r->problem) {
        hn_put_string(object, "error", r->problem);
        return;
    }
    const hn_benchmark_result *own = &r->standings[HN_PERF_MODEL],
                              *reference = &r->standings[HN_PERF_REFERENCE];
    hn_put_int(object, "threads", own->threads);
    hn_put_bool(object, "busy", own->timing.was_busy);
    put_figures(hn_put_object(object, "model"), j->models[HN_PERF_MODEL], own, batch_size);
    if (j->models[HN_PERF_REFERENCE]) {
        put_figures(hn_put_object(object, "reference"), j->models[HN_PERF_REFERENCE], reference,
                    batch_size);
        hn_put_verdict(object, "speedup", reference, own);
    }
    if (r->first != r)
        hn_put_verdict(object, "over_first", &r->first->standings[HN_PERF_MODEL], own);
}

/* The first that was timed as a deployment would run it, or else the first that was timed. */
static const hn_perf_row *leading_row(const hn_perf_job *j)
{
    const hn_perf_row *found = NULL;
    for (const hn_perf_row *r = j->rows; r < j->rows + j->row_count; r++) {
        if (!r->problem && r->setup->level == HN_LEVEL_ALL)
            return r;
        found = found || r->problem ? found : r;
    }
    return found;
}

static void repeat_at_top(json_t *result, const hn_perf_row *r)
{
    static const char *const keys[] = {"provider",  "runtime_version", "threads",     "phase",
                                       "tokens",    "cached_tokens",   "inputs",      "model",
                                       "reference", "speedup",         "traced_runs", "operators",
                                       "nodes"};
    for (size_t i = 0; i < HN_COUNT(keys); i++)
        if (hn_get(r->document, keys[i]))
            hn_put_shared(result, keys[i], hn_get(r->document, keys[i]));
}

static void put_conditions(const hn_perf_job *j, json_t *result)
{
    bool busy = false;
    for (const hn_perf_row *r = j->rows; r < j->rows + j->row_count; r++)
        busy |= hn_get_bool(r->document, "busy");
    hn_put_strings(result, "guessed", hn_samples_guessed(j->samples));
    hn_put_generated(result, j->samples);
    hn_put_string(result, "clock", "wall");
    hn_put_bool(result, "busy", busy);
}

/* Tracing */

static bool wants_op_trace(const hn_perf_job *j, const hn_perf_row *r)
{
    return (j->options.measure.op_tracing || j->options.measure.trace) &&
           r->setup->level == HN_LEVEL_ALL;
}

/* Only the profiler knows a GPU's time. */
static bool is_traced(const hn_perf_job *j, const hn_perf_row *r)
{
    bool on_gpu = (r->setup->device && hn_streq(r->setup->device, "gpu")) ||
                  !isnan(r->standings[HN_PERF_MODEL].device_memory);
    return !r->problem && (on_gpu || wants_op_trace(j, r));
}

static const char *title_of(const hn_perf_job *j, const hn_perf_row *r, size_t which)
{
    hn_text title = {.arena = j->arena};
    hn_text_printf(&title, "%s %s", which == HN_PERF_MODEL ? "model" : "reference",
                   hn_path_name(j->models[which]->path));
    if (*r->setup->label)
        hn_text_printf(&title, ", %s", r->setup->label);
    if (j->feed_count > j->batch_count)
        hn_text_printf(&title, ", %s", hn_get_string(r->document, "phase"));
    if (j->batch_count > 1)
        hn_text_printf(&title, ", batch %lld", (long long)hn_get_int(r->document, "batch_size"));
    return hn_text_string(&title);
}

static hone_status trace_model(hn_perf_job *j, const hn_perf_row *r, size_t which,
                               hn_arena *scratch, hone_error *err)
{
    const hn_timing *timing = &r->standings[which].timing;
    int runs = (int)fmin(fmin(MOST_TRACED_RUNS, timing->iterations), fmax(3, 2 / timing->wall.p50));
    hn_session_options options = r->setup->session;
    hn_session *session;
    hn_op_trace trace;
    HN_TRY(hn_op_trace_prepare(scratch, &options, err));
    HN_TRY(hn_open_as_saved(scratch, r->setup->runtime, j->models[which], options, &session, err));
    HN_TRY(
        hn_op_trace_take(scratch, session, &j->inputs[r->feed], TRACE_WARMUP, runs, &trace, err));
    json_t *figures = hn_get(r->document, which == HN_PERF_MODEL ? "model" : "reference");
    hn_put_real(figures, "gpu_ms", trace.device_time * 1000);
    if (!wants_op_trace(j, r))
        return HONE_OK;
    hn_put_op_trace(which == HN_PERF_MODEL ? r->document : figures, &trace);
    if (j->timeline.draft)
        hn_timeline_add(&j->timeline, title_of(j, r, which), &trace);
    return HONE_OK;
}

static hone_status trace_rows(hn_perf_job *j, hone_error *err)
{
    size_t steps = 0, step = 0;
    for (const hn_perf_row *r = j->rows; r < j->rows + j->row_count; r++)
        steps += is_traced(j, r) ? j->model_count : 0;
    if (!steps)
        return HONE_OK;
    hn_watch_begin(&j->watch, "tracing", steps);
    for (const hn_perf_row *r = j->rows; r < j->rows + j->row_count; r++) {
        for (size_t which = 0; which < j->model_count && is_traced(j, r); which++) {
            hn_watch_step(&j->watch, step++);
            hn_arena *scratch = hn_arena_new();
            hone_status status = trace_model(j, r, which, scratch, err);
            hn_arena_free(scratch);
            if (status != HONE_OK && wants_op_trace(j, r))
                return status;
        }
    }
    hn_watch_end(&j->watch);
    return HONE_OK;
}

static hone_status count_levels(hn_perf_job *j, json_t *result, hone_error *err)
{
    const char *folder = j->options.measure.save_levels;
    json_t *levels = hn_put_array(result, "levels");
    hn_watch_begin(&j->watch, "counting nodes", j->setups.count);
    for (size_t i = 0; i < j->setups.count; i++) {
        const hn_setup *setup = &j->setups.items[i];
        hn_watch_step(&j->watch, i);
        json_t *level = hn_put_object(levels, NULL);
        hn_put_setup(level, setup);
        HN_TRY(hn_put_level(level, j->models[HN_PERF_MODEL], setup, j->options.guard, folder, err));
        if (folder && !hn_get(level, "path"))
            hn_put_bool(result, "passed", false);
        if (j->models[HN_PERF_REFERENCE])
            HN_TRY(hn_put_level(hn_put_object(level, "reference"), j->models[HN_PERF_REFERENCE],
                                setup, NULL, NULL, err));
    }
    hn_watch_end(&j->watch);
    return HONE_OK;
}

/* The stage */

static hone_status check_request(const hn_perf_job *j, hone_error *err)
{
    const hn_model *model = j->models[HN_PERF_MODEL], *reference = j->models[HN_PERF_REFERENCE];
    const char *mismatch = reference ? hn_input_mismatch(j->arena, model, reference) : NULL;
    if (mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "the two cannot be timed on the same inputs: %s",
                       mismatch);
    if (j->options.iterations && j->options.measure.duration > 0)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--iterations and --duration both say how long to time; drop one");
    if (j->options.measure.top_k && !j->options.measure.op_tracing && !j->options.measure.trace)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--top-k is for --op-tracing; add that");
    return HONE_OK;
}

/* Whatever can be refused is refused before any timing. */
static hone_status prepare(hn_perf_job *j, hone_error *err)
{
    const hn_measure_choices *wanted = &j->options.measure;
    HN_TRY(check_request(j, err));
    HN_TRY(hn_watch_start(j->arena, &j->options, &j->watch, err));
    HN_TRY(hn_setups_plan(j->arena, &j->options, &j->setups, err));
    HN_TRY(hn_perf_make_inputs(j, err));
    if (wanted->save_levels)
        HN_TRY(hn_levels_check(j->models[HN_PERF_MODEL], j->options.guard, j->setups,
                               wanted->save_levels, err));
    if (wanted->trace)
        HN_TRY(hn_timeline_open(j->arena, j->options.guard, wanted->trace, &j->timeline, err));
    for (size_t i = 0; i < j->model_count; i++)
        hn_setups_rehearse(j->arena, &j->options, j->models[i], j->setups);
    return HONE_OK;
}

static hone_status measure(hn_perf_job *j, json_t *result, hone_error *err)
{
    HN_TRY(prepare(j, err));
    HN_TRY(hn_perf_time_rows(j, err));
    const hn_perf_row *leader = leading_row(j);
    if (!leader)
        return hn_fail(err, j->rows->status, "%s", j->rows->problem);
    uint64_t peak_memory = hn_peak_memory();

    json_t *rows = hn_put_array(hn_document_new(j->arena), "rows");
    for (hn_perf_row *r = j->rows; r < j->rows + j->row_count; r++) {
        r->document = hn_put_object(rows, NULL);
        put_row(j, r);
        if (r->problem)
            hn_put_bool(result, "passed", false);
    }
    hn_watch_finish(&j->watch, result);
    HN_TRY(trace_rows(j, err));
    repeat_at_top(result, leader);
    if (leader->feed + j->batch_count < j->feed_count && !leader[j->batch_count].problem)
        repeat_at_top(hn_put_object(result, "prompt"), &leader[j->batch_count]);
    put_conditions(j, result);
    hn_put_int(result, "peak_memory_bytes", (int64_t)peak_memory);
    hn_put_shared(result, "rows", rows);
    if (hn_wants_levels(&j->options.measure))
        HN_TRY(count_levels(j, result, err));
    if (!j->timeline.draft)
        return HONE_OK;
    hn_put_string(result, "trace", j->options.measure.trace);
    return hn_timeline_publish(&j->timeline, err);
}

hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_perf_job *j =
        HN_NEW(scratch, hn_perf_job); /* a runtime may log through it until the arena is freed */
    *j = (hn_perf_job){scratch, *options, .models = {model, reference},
                       .model_count = reference ? 2 : 1};
    hone_status status = measure(j, result, err);
    hn_arena_free(scratch);
    return status;
}
