#include "commands/report/report.h"

#include <math.h>

#include "commands/common/drop_folders.h"
#include "commands/common/json.h"
#include "commands/common/target.h"
#include "commands/eval/eval.h"
#include "commands/inspect/inspect.h"
#include "commands/perf/perf.h"
#include "commands/sys/sys.h"
#include "os/system.h"

enum { LAYER_SAMPLES = 4, SLOWEST_NODES = 10 };
enum { FEWEST_TRACED = 3, MOST_TRACED = 10, FEWEST_TIMED = 7, SWEEP_SECONDS = 30 };

typedef struct {
    hn_report_request request;
    json_t *result;
    double deadline;
    hn_budget budget;
    size_t model_count;
    hn_model_bulk bulks[2];
    bool within_budget;
} reporter;

static const char *side(size_t index)
{
    return index ? "reference" : "model";
}

/* For planning only: the measured time if there is one, else a guess from the model's size. */
static double seconds_to(const reporter *r, bool run)
{
    double total = 0;
    for (size_t i = 0; i < r->model_count; i++) {
        hn_model_bulk bulk = r->bulks[i];
        hn_pace pace = r->request.paces[i];
        double measured = run ? pace.run : pace.load;
        double guess =
            run ? bulk.flops / 3e10 + bulk.nodes * 2e-6 : bulk.bytes / 4e8 + bulk.nodes * 2e-4;
        total += measured > 0 ? measured : guess;
        if (pace.prompt > 0) /* which is loaded and run apart */
            total += run ? pace.prompt : guess;
    }
    return total;
}

static hn_perf_request perf_request(const reporter *r)
{
    hn_perf_request request = {{r->request.model, r->request.reference},
                               .repeat = r->request.repeat};
    request.repeat.batch_sizes = (hn_batch_sizes){0};
    request.repeat.levels = false;
    return request;
}

/* Enough for a chart, unless the user says how to time. */
static void time_briefly(hn_repeat_options *repeat, double seconds)
{
    if (!repeat->loads)
        repeat->loads = 1;
    if (!repeat->iterations && repeat->duration == 0)
        repeat->duration = seconds;
}

/* The parts */

static hn_eval_request eval_request(const reporter *r)
{
    return (hn_eval_request){r->request.model, r->request.reference, .budget = &r->budget};
}

static hone_status compare_outputs(reporter *r, hn_bench *bench, hone_error *err)
{
    hn_evaluation found;
    HN_TRY(hn_eval_compare(bench, eval_request(r), &found, err));
    if (found.input_mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "%s", found.input_mismatch);
    hn_put_judgement(r->result, "comparison", &found.judgement);
    r->within_budget = found.passed;
    return HONE_OK;
}

static hone_status compare_layers(reporter *r, hn_bench *bench, hone_error *err)
{
    hn_evaluation found;
    HN_TRY(hn_eval_layers(bench, eval_request(r), r->request.seconds > 0 ? 1 : LAYER_SAMPLES,
                          &found, err));
    if (found.input_mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "%s", found.input_mismatch);
    hn_put_per_layer(r->result, &found);
    return HONE_OK;
}

/* "speed" is laid out as a build has its figures. */
static hone_status time_models(reporter *r, hn_bench *bench, hone_error *err)
{
    hn_perf_request request = perf_request(r);
    if (r->request.seconds > 0)
        time_briefly(&request.repeat, r->request.seconds / 4);
    hn_timed timed;
    HN_TRY(hn_perf(bench, request, &timed, err));
    json_t *speed = hn_put_object(r->result, "speed");
    hn_put_int(speed, "threads", timed.main->results[HN_PERF_MODEL].threads);
    hn_put_inputs(speed, timed.main->inputs);
    hn_put_shared(speed, "reference", NULL);
    hn_put_shared(speed, "speedup", NULL);
    for (size_t i = 0; i < r->model_count; i++) {
        const hn_timing *timing = &timed.main->results[i].timing;
        r->request.paces[i] =
            (hn_pace){timing->load.wall, timing->wall.p50,
                      timed.prompt ? timed.prompt->results[i].timing.wall.p50 : 0};
        json_t *figures = hn_put_object(speed, side(i));
        hn_put_perf_figures(figures, &timed, timed.main, i);
        if (!timed.prompt)
            continue;
        figures = hn_put_object(figures, "prompt");
        hn_put_perf_figures(figures, &timed, timed.prompt, i);
        if (i == HN_PERF_MODEL && r->request.reference)
            hn_put_row_speedup(figures, timed.prompt);
    }
    if (r->request.reference)
        hn_put_row_speedup(speed, timed.main);
    hn_put_perf_conditions(speed, &timed);
    if (timed.prompt)
        hn_put_inputs(hn_put_object(speed, "prompt"), timed.prompt->inputs);
    return HONE_OK;
}

static hone_status trace_operators(reporter *r, hn_bench *bench, hone_error *err)
{
    double seconds = r->request.seconds > 0 ? r->request.seconds / 10 : 2;
    hn_perf_request request = perf_request(r);
    request.options.op_tracing = true;
    request.repeat =
        (hn_repeat_options){.iterations = (int64_t)fmax(
                                FEWEST_TRACED, fmin(seconds / seconds_to(r, true), MOST_TRACED)),
                            .loads = 1,
                            .bind = request.repeat.bind};
    hn_timed timed;
    HN_TRY(hn_perf(bench, request, &timed, err));
    json_t *object = hn_put_object(r->result, "operator_time");
    hn_put_shared(object, "reference", NULL);
    for (size_t i = 0; i < r->model_count; i++)
        hn_put_operator_times(hn_put_array(object, side(i)), timed.main->traces[i]);
    hn_put_int(object, "traced_runs", timed.main->traces[HN_PERF_MODEL]->runs);
    hn_put_node_times(hn_put_array(object, "slowest_nodes"), timed.main->traces[HN_PERF_MODEL],
                      SLOWEST_NODES);
    return HONE_OK;
}

static hone_status count_levels(reporter *r, hn_bench *bench, hone_error *err)
{
    hn_perf_request request = perf_request(r);
    request.repeat.levels = true;
    hn_setups setups;
    HN_TRY(hn_setups_plan(bench, &request.repeat, &setups, err));
    json_t *levels = hn_put_array(hn_document_new(bench->arena), "levels");
    for (size_t i = 0; i < setups.count; i++) {
        json_t *level = hn_put_object(levels, NULL);
        hn_put_string(level, "level", hn_level_names[setups.items[i].level]);
        for (size_t k = 0; k < r->model_count; k++) {
            hn_level_graph graph;
            HN_TRY(
                hn_level_graph_of(bench, request.models[k], &setups.items[i], NULL, &graph, err));
            if (graph.problem)
                return hn_fail(err, HONE_ERROR_RUNTIME, "the %s: %s", side(k), graph.problem);
            hn_put_level_graph(hn_put_object(level, side(k)), &graph);
        }
        hn_progress(&bench->logger, "counting nodes", i + 1, setups.count);
    }
    hn_put_shared(r->result, "levels", levels);
    return HONE_OK;
}

static hone_status sweep_batches(reporter *r, hn_bench *bench, hone_error *err)
{
    hn_perf_request request = perf_request(r);
    hn_batch_sizes *sizes = &request.repeat.batch_sizes, asked = r->request.repeat.batch_sizes;
    /* A slow model is spared the larger ones. */
    for (int64_t size = 1; size <= 8; size *= 2)
        if (size <= 2 || !(2 * (double)size * FEWEST_TIMED * seconds_to(r, true) > SWEEP_SECONDS))
            HN_PUSH(bench->arena, *sizes, size);
    *sizes = asked.count ? asked : *sizes;
    time_briefly(&request.repeat, r->request.seconds > 0 ? r->request.seconds / 20 : 1);
    hn_timed timed;
    HN_TRY(hn_perf(bench, request, &timed, err));
    hn_put_perf_rows(hn_put_array(r->result, "batches"), &timed);
    return HONE_OK;
}

typedef struct {
    const char *key, *task;
    double loads, runs; /* about how many of each it takes */
    hone_status (*measure)(reporter *r, hn_bench *bench, hone_error *err);
    bool needs_reference, is_extra; /* a brief report leaves out the extra ones */
} part;

static const part parts[] = {
    {"comparison", "comparing outputs", 1, 8, compare_outputs, .needs_reference = true},
    {"speed", "timing", 1, 10, .measure = time_models},
    {"operator_time", "timing operators", 2, 9, .measure = trace_operators},
    {"per_layer", "comparing layers", 2, 4, compare_layers, .needs_reference = true},
    {"levels", "counting nodes at each level", 5, 0, count_levels, .is_extra = true},
    {"batches", "timing batch sizes", 4, 120, sweep_batches, .is_extra = true},
};

static const char *obstacle(const reporter *r, const part *p)
{
    if (p->needs_reference && !r->request.reference)
        return "it takes a second model, as in 'hone report MODEL --reference FILE'";
    if (r->request.not_measured)
        return r->request.not_measured;
    double cost = p->loads * seconds_to(r, false) + p->runs * seconds_to(r, true);
    if (r->request.seconds > 0 && hn_wall_time() + cost > r->deadline)
        return "it would take too long here; 'hone report' measures it";
    return NULL;
}

static void measure(reporter *r, const hn_bench *bench, const part *p, json_t *reasons)
{
    hone_error problem;
    const char *reason = obstacle(r, p);
    if (!reason) {
        hn_log(&bench->logger, r->request.seconds > 0 ? HONE_LOG_DEBUG : HONE_LOG_INFO, "report",
               "%s", p->task);
        hn_bench *own = hn_bench_copy(hn_arena_new(), bench);
        hn_target_use_runtime(own, hn_named_runtime(&bench->target));
        reason = p->measure(r, own, &problem) == HONE_OK ? NULL : problem.message;
        hn_arena_free(own->arena);
    }
    if (reason)
        hn_put_string(reasons, p->key, reason);
}

/* A page is passed around, so it names no more of a path than tells the two models apart. */
static const char *short_name(hn_arena *arena, const hn_model *model, const hn_model *other)
{
    const char *name = hn_path_name(model->path);
    if (!other || !hn_streq(name, hn_path_name(other->path)) ||
        hn_path_same_file(model->path, other->path))
        return name;
    const char *folder = hn_path_folder(arena, hn_path_absolute(arena, model->path));
    return hn_path_join(arena, hn_path_name(folder), name);
}

static void describe_models(reporter *r, const hn_bench *bench)
{
    const hn_model *models[] = {r->request.model, r->request.reference};
    const char *names[] = {r->request.model_name, r->request.reference_name};
    for (size_t i = 0; i < r->model_count; i++) {
        json_t *summary = hn_put_object(r->result, side(i));
        r->bulks[i] = hn_summarize(models[i], &bench->inputs.sizes, summary);
        hn_put_string(summary, "name",
                      names[i]           ? names[i]
                      : *models[i]->path ? short_name(bench->arena, models[i], models[1 - i])
                                         : side(i));
    }
    if (!r->request.reference)
        hn_put_shared(r->result, "reference", NULL);
}

bool hn_report(const hn_bench *bench, hn_report_request request, json_t *result)
{
    reporter r = {request, result, hn_wall_time() + request.seconds,
                  hn_budget_without_accuracy(request.budget),
                  .model_count = request.reference ? 2 : 1};
    describe_models(&r, bench);
    hn_put_string(result, "provider", hn_provider_name(bench->target.provider));
    hn_system system = hn_describe_system(hn_bench_copy(bench->arena, bench));
    hn_put_system(hn_put_object(result, "machine"), &system, &(hn_system_options){0});
    hn_put_shared(result, "comparison", NULL);
    json_t *reasons = hn_put_object(result, "not_measured");
    json_t *omitted = request.is_brief ? hn_put_array(result, "omitted") : NULL;
    for (const part *p = parts; p < parts + HN_COUNT(parts); p++) {
        bool is_known = p->measure == compare_outputs
                            ? request.is_compared
                            : p->measure == time_models && request.is_timed;
        if (omitted && p->is_extra)
            hn_put_string(omitted, NULL, p->key);
        else if (!is_known)
            measure(&r, bench, p, reasons);
    }
    hn_drop_folders(result);
    return !request.reference || r.within_budget;
}

hone_status hn_report_prepare(hn_bench *bench, const hn_model *model, hone_error *err)
{
    HN_TRY(hn_sizes_check(&bench->inputs.sizes, model, err));
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_RUNS, err));
    if (hn_names_libraries(&bench->target) || bench->target.provider) {
        HN_TRY(hn_bench_open(bench, err));
        if (hn_runtime_readiness(bench->runtime, hn_target_provider(&bench->target), err) !=
            HN_PROVIDER_RUNS)
            return HONE_ERROR_NO_RUNTIME;
    }
    hn_samples *samples;
    return bench->inputs.data ? hn_bench_samples(bench, model, 0, &samples, err) : HONE_OK;
}
