#include <math.h>

#include "commands/perf/job.h"
#include "os/system.h"

enum { TRACE_WARMUP = 2, MOST_TRACED_RUNS = 10 };

/* Tracing */

static bool wants_op_trace(const hn_perf_job *j, const hn_perf_row *r)
{
    return (j->request.options.op_tracing || j->request.options.trace) &&
           r->setup->level == HN_LEVEL_ALL;
}

/* Only the profiler knows a GPU's time. */
static bool is_traced(const hn_perf_job *j, const hn_perf_row *r)
{
    bool on_gpu = (r->setup->device && hn_streq(r->setup->device, "gpu")) ||
                  !isnan(r->results[HN_PERF_MODEL].device_memory);
    return !r->problem && (on_gpu || wants_op_trace(j, r));
}

static const char *title_of(const hn_perf_job *j, const hn_perf_row *r, size_t which)
{
    hn_text title = {.arena = j->arena};
    hn_text_printf(&title, "%s %s", which == HN_PERF_MODEL ? "model" : "reference",
                   hn_path_name(j->request.models[which]->path));
    if (*r->setup->label)
        hn_text_printf(&title, ", %s", r->setup->label);
    if (j->feed_count > j->batch_count)
        hn_text_printf(&title, ", %s", r->phase);
    if (j->batch_count > 1)
        hn_text_printf(&title, ", batch %lld", (long long)r->batch_size);
    return hn_text_string(&title);
}

static hone_status trace_model(hn_perf_job *j, hn_perf_row *r, size_t which, hn_arena *scratch,
                               hone_error *err)
{
    const hn_timing *timing = &r->results[which].timing;
    int runs = (int)fmin(fmin(MOST_TRACED_RUNS, timing->iterations), fmax(3, 2 / timing->wall.p50));
    hn_session_options options = r->setup->session;
    hn_session *session;
    hn_op_trace *trace = HN_NEW(j->arena, hn_op_trace);
    HN_TRY(hn_op_trace_prepare(scratch, &options, err));
    HN_TRY(hn_open_as_saved(scratch, r->setup->runtime, j->request.models[which], options, &session,
                            err));
    HN_TRY(hn_op_trace_take(j->arena, session, r->inputs, TRACE_WARMUP, runs, trace, err));
    r->gpu_times[which] = trace->device_time;
    r->traces[which] = wants_op_trace(j, r) ? trace : NULL;
    if (r->traces[which] && j->timeline.draft)
        hn_timeline_add(&j->timeline, title_of(j, r, which), trace);
    return HONE_OK;
}

static hone_status trace_rows(hn_perf_job *j, hone_error *err)
{
    const hn_timed *timed = j->out;
    size_t steps = 0, step = 0;
    for (hn_perf_row *r = timed->rows; r < timed->rows + timed->row_count; r++)
        steps += is_traced(j, r) ? timed->model_count : 0;
    if (!steps)
        return HONE_OK;
    hn_watch_begin(&j->watch, "tracing", steps);
    for (hn_perf_row *r = timed->rows; r < timed->rows + timed->row_count; r++) {
        for (size_t which = 0; which < timed->model_count && is_traced(j, r); which++) {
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

static hone_status count_levels(hn_perf_job *j, hone_error *err)
{
    hn_timed *timed = j->out;
    timed->levels = hn_alloc(j->arena, timed->setups.count, sizeof *timed->levels);
    hn_watch_begin(&j->watch, "counting nodes", timed->setups.count);
    for (size_t i = 0; i < timed->setups.count; i++) {
        hn_watch_step(&j->watch, i);
        for (size_t which = 0; which < timed->model_count; which++) {
            const char *folder = which == HN_PERF_MODEL ? j->request.options.save_levels : NULL;
            hn_level_graph *graph = &timed->levels[i][which];
            HN_TRY(hn_level_graph_of(j->bench, j->request.models[which], &timed->setups.items[i],
                                     folder, graph, err));
            timed->passed &= !folder || graph->path;
        }
    }
    hn_watch_end(&j->watch);
    return HONE_OK;
}

/* The stage */

static hone_status check_request(const hn_perf_job *j, hone_error *err)
{
    const hn_perf_request *request = &j->request;
    const hn_model *model = request->models[HN_PERF_MODEL],
                   *reference = request->models[HN_PERF_REFERENCE];
    const char *mismatch = reference ? hn_input_mismatch(j->arena, model, reference) : NULL;
    if (mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "the two cannot be timed on the same inputs: %s",
                       mismatch);
    if (request->repeat.iterations && request->repeat.duration > 0)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--iterations and --duration both say how long to time; drop one");
    if (request->options.top_k && !request->options.op_tracing && !request->options.trace)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--top-k is for --op-tracing; add that");
    return HONE_OK;
}

static bool may_leave_the_cpu(const hn_target_options *target)
{
    return target->all || target->providers.count > 1 || !hn_is_cpu_provider(target->provider);
}

/* Whatever can be refused is refused before any timing. */
static hone_status prepare(hn_perf_job *j, hone_error *err)
{
    const hn_perf_request *request = &j->request;
    hn_setups *setups = &j->out->setups;
    HN_TRY(check_request(j, err));
    HN_TRY(hn_watch_start(j->arena, &j->bench->logger, request->options.monitor,
                          may_leave_the_cpu(&j->bench->target), &j->watch, err));
    HN_TRY(hn_setups_plan(j->bench, &request->repeat, setups, err));
    HN_TRY(hn_perf_make_inputs(j, err));
    if (request->options.save_levels)
        HN_TRY(hn_levels_check(request->models[HN_PERF_MODEL], j->bench->guard, *setups,
                               request->options.save_levels, err));
    if (request->options.trace)
        HN_TRY(
            hn_timeline_open(j->arena, j->bench->guard, request->options.trace, &j->timeline, err));
    for (size_t i = 0; i < j->out->model_count; i++)
        hn_setups_screen(j->bench, &request->repeat, request->models[i], *setups);
    return HONE_OK;
}

/* The main row is the first that was timed as a deployment would run it, or else the first that
 * was timed. */
static void choose_main_rows(const hn_perf_job *j)
{
    hn_timed *timed = j->out;
    timed->passed = true;
    for (const hn_perf_row *r = timed->rows; r < timed->rows + timed->row_count; r++) {
        timed->passed &= !r->problem;
        if (!r->problem && (!timed->main || (r->setup->level == HN_LEVEL_ALL &&
                                             timed->main->setup->level != HN_LEVEL_ALL)))
            timed->main = r;
    }
    if (timed->main && (size_t)(timed->main->inputs - j->inputs) + j->batch_count < j->feed_count &&
        !timed->main[j->batch_count].problem)
        timed->prompt = &timed->main[j->batch_count];
}

hone_status hn_perf(const hn_bench *bench, hn_perf_request request, hn_timed *out, hone_error *err)
{
    request.repeat.levels |= request.options.save_levels != NULL;
    *out = (hn_timed){request, .model_count = request.models[HN_PERF_REFERENCE] ? 2 : 1};
    hn_perf_job *j = HN_NEW(
        bench->arena, hn_perf_job); /* a runtime may log through it until the arena is freed */
    *j = (hn_perf_job){bench->arena, hn_bench_copy(bench->arena, bench), request, .out = out};
    HN_TRY(prepare(j, err));
    HN_TRY(hn_perf_time_rows(j, err));
    choose_main_rows(j);
    if (!out->main)
        return hn_fail(err, out->rows->status, "%s", out->rows->problem);
    out->peak_memory = hn_peak_memory();
    if (j->watch.sampler)
        out->usage = hn_sampler_stop(j->watch.sampler);
    HN_TRY(trace_rows(j, err));
    if (request.repeat.levels)
        HN_TRY(count_levels(j, err));
    return j->timeline.draft ? hn_timeline_publish(&j->timeline, err) : HONE_OK;
}
