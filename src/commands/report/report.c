#include "commands/report/report.h"
#include "commands/common/drop_folders.h"

#include <math.h>

#include "commands/common/bench.h"
#include "commands/common/target.h"
#include "commands/eval/eval.h"
#include "commands/inspect/inspect.h"
#include "commands/perf/levels.h"
#include "commands/perf/perf.h"
#include "commands/sys/sys.h"
#include "os/system.h"

enum { LAYER_SAMPLES = 4, SLOWEST_NODES = 10 };
enum { FEWEST_TRACED = 3, MOST_TRACED = 10, FEWEST_TIMED = 7, SWEEP_SECONDS = 30 };

typedef struct {
    hn_arena *arena;
    const hn_report_request *request;
    const hn_options *options;
    json_t *result;
    double deadline;
} reporter;

/* The user's options, without those that would make a stage measure or write more than is shown. */
static hn_options plain_options(const reporter *r)
{
    /* Of several runtimes the last stays, in `ort_lib`. */
    static const char *const dropped[] = {"labels", "max-accuracy-drop", "ort-lib"};
    hn_options plain = hn_options_copy(r->arena, r->options);
    plain.measure = (hn_measure_choices){.duration = r->options->measure.duration,
                                         .loads = r->options->measure.loads};
    plain.per_layer = false;
    plain.budget.stated[HN_MEASURE_ACCURACY] = false;
    plain.given.count = 0;
    for (size_t i = 0; i < r->options->given.count; i++) {
        bool kept = true;
        for (size_t k = 0; k < HN_COUNT(dropped); k++)
            kept = kept && !hn_streq(r->options->given.items[i].name, dropped[k]);
        if (kept)
            HN_PUSH(r->arena, plain.given, r->options->given.items[i]);
    }
    return plain;
}

/* For planning only: the measured time if there is one, else a guess from the model's size. */
static double seconds_to(const reporter *r, bool run)
{
    static const char *const sides[] = {"model", "reference"};
    double total = 0;
    for (size_t i = 0; i < HN_COUNT(sides) && hn_get(r->result, sides[i]); i++) {
        const json_t *summary = hn_get(r->result, sides[i]);
        const json_t *timing = hn_get(hn_get(r->result, "speed"), sides[i]);
        double nodes = hn_get_real(summary, "node_count"), bytes = hn_get_real(summary, "bytes");
        double measured =
            run ? hn_get_real(hn_get(timing, "latency_ms"), "p50") : hn_get_real(timing, "load_ms");
        double guess = run ? hn_get_real(hn_get(summary, "work"), "flops") / 3e10 + nodes * 2e-6
                           : bytes / 4e8 + nodes * 2e-4;
        total += isnan(measured) ? guess : measured / 1000;
        const json_t *prompt = hn_get(timing, "prompt"); /* which is loaded and run apart */
        if (prompt)
            total += run ? hn_get_real(hn_get(prompt, "latency_ms"), "p50") / 1000 : guess;
    }
    return total;
}

/* Enough for a chart, unless the user says how to time. */
static void time_briefly(hn_options *options, double seconds)
{
    if (!options->measure.loads)
        options->measure.loads = 1;
    if (!options->iterations && options->measure.duration == 0)
        options->measure.duration = seconds;
}

static void share(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        hn_put_shared(to, *keys, hn_get(from, *keys));
}

static hone_status run_perf(const reporter *r, const hn_options *options, json_t **out,
                            hone_error *err)
{
    *out = hn_document_new(r->arena);
    return hn_perf(r->request->model, r->request->reference, options, *out, err);
}

static hone_status check_inputs_match(const reporter *r, hone_error *err)
{
    const char *mismatch = hn_input_mismatch(r->arena, r->request->model, r->request->reference);
    return mismatch ? hn_fail(err, HONE_ERROR_MODEL, "%s", mismatch) : HONE_OK;
}

static hone_status compare_outputs(const reporter *r, hn_options *options, hone_error *err)
{
    json_t *found = hn_document_new(r->arena);
    HN_TRY(check_inputs_match(r, err));
    HN_TRY(hn_eval_compare(r->request->model, r->request->reference, options, found, err));
    hn_put_shared(r->result, "comparison", hn_get(found, "comparison"));
    return HONE_OK;
}

static hone_status compare_layers(const reporter *r, hn_options *options, hone_error *err)
{
    HN_TRY(check_inputs_match(r, err));
    size_t most = r->request->seconds > 0 ? 1 : LAYER_SAMPLES;
    return hn_eval_layers(r->request->model, r->request->reference, options, most, r->result, err);
}

static hone_status time_models(const reporter *r, hn_options *options, hone_error *err)
{
    json_t *found;
    if (r->request->seconds > 0)
        time_briefly(options, r->request->seconds / 4);
    HN_TRY(run_perf(r, options, &found, err));
    json_t *speed = hn_put_object(r->result, "speed"), *prompt = hn_get(found, "prompt");
    share(speed, found,
          (const char *const[]){"threads", "inputs", "model", "reference", "speedup", "guessed",
                                "generated_inputs", "generated", "clock", "busy", NULL});
    if (!prompt)
        return HONE_OK;
    /* Laid out as a build has it. */
    hn_put_shared(hn_put_object(speed, "prompt"), "inputs", hn_get(prompt, "inputs"));
    hn_put_shared(hn_get(speed, "model"), "prompt", hn_get(prompt, "model"));
    if (hn_get(prompt, "reference")) {
        hn_put_shared(hn_get(speed, "reference"), "prompt", hn_get(prompt, "reference"));
        hn_put_shared(hn_get(prompt, "model"), "speedup", hn_get(prompt, "speedup"));
    }
    return HONE_OK;
}

static hone_status trace_operators(const reporter *r, hn_options *options, hone_error *err)
{
    double seconds = r->request->seconds > 0 ? r->request->seconds / 10 : 2;
    options->measure = (hn_measure_choices){.loads = 1, .op_tracing = true};
    options->warmup = 0;
    options->iterations =
        (int64_t)fmax(FEWEST_TRACED, fmin(seconds / seconds_to(r, true), MOST_TRACED));
    json_t *found;
    HN_TRY(run_perf(r, options, &found, err));
    json_t *object = hn_put_object(r->result, "operator_time");
    hn_put_shared(object, "model", hn_get(found, "operators"));
    hn_put_shared(object, "reference", hn_get(hn_get(found, "reference"), "operators"));
    hn_put_shared(object, "traced_runs", hn_get(found, "traced_runs"));
    json_t *nodes = hn_get(found, "nodes"), *slowest = hn_put_array(object, "slowest_nodes");
    for (size_t i = 0; i < json_array_size(nodes) && i < SLOWEST_NODES; i++)
        hn_put_shared(slowest, NULL, json_array_get(nodes, i));
    return HONE_OK;
}

static hone_status count_level(json_t *level, const char *side, const hn_model *model,
                               const hn_setup *setup, hone_error *err)
{
    if (!model)
        return HONE_OK;
    json_t *counts = hn_put_object(level, side);
    HN_TRY(hn_put_level(counts, model, setup, NULL, NULL, err));
    if (!hn_get(counts, "error"))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_RUNTIME, "the %s: %s", side, hn_get_string(counts, "error"));
}

static hone_status count_levels(const reporter *r, hn_options *options, hone_error *err)
{
    hn_setups setups;
    options->measure.levels = true;
    HN_TRY(hn_setups_plan(r->arena, options, &setups, err));
    json_t *levels = hn_put_array(hn_document_new(r->arena), "levels");
    for (size_t i = 0; i < setups.count; i++) {
        const hn_setup *setup = &setups.items[i];
        json_t *level = hn_put_object(levels, NULL);
        hn_put_string(level, "level", hn_level_name(setup->level));
        HN_TRY(count_level(level, "model", r->request->model, setup, err));
        HN_TRY(count_level(level, "reference", r->request->reference, setup, err));
        hn_progress(&options->logger, "counting nodes", i + 1, setups.count);
    }
    hn_put_shared(r->result, "levels", levels);
    return HONE_OK;
}

/* A slow model is spared the larger ones. */
static hn_batch_sizes usual_batches(const reporter *r)
{
    static const int64_t sizes[] = {1, 2, 4, 8};
    size_t count = HN_COUNT(sizes);
    while (count > 2 &&
           2 * (double)sizes[count - 1] * FEWEST_TIMED * seconds_to(r, true) > SWEEP_SECONDS)
        count--;
    return (hn_batch_sizes){sizes, count};
}

static hone_status sweep_batches(const reporter *r, hn_options *options, hone_error *err)
{
    hn_batch_sizes asked = r->options->measure.batch_sizes;
    options->measure.batch_sizes = asked.count ? asked : usual_batches(r);
    time_briefly(options, r->request->seconds > 0 ? r->request->seconds / 20 : 1);
    json_t *found;
    HN_TRY(run_perf(r, options, &found, err));
    hn_put_shared(r->result, "batches", hn_get(found, "rows"));
    return HONE_OK;
}

typedef struct {
    hn_report_part flag;
    bool needs_reference;
    const char *key, *task;
    double loads, runs; /* about how many of each it takes */
    hone_status (*measure)(const reporter *r, hn_options *options, hone_error *err);
} part;

static const part parts[] = {
    {HN_REPORT_COMPARISON, true, "comparison", "comparing outputs", 1, 8, compare_outputs},
    {HN_REPORT_SPEED, false, "speed", "timing", 1, 10, time_models},
    {HN_REPORT_OPERATOR_TIME, false, "operator_time", "timing operators", 2, 9, trace_operators},
    {HN_REPORT_LAYERS, true, "per_layer", "comparing layers", 2, 4, compare_layers},
    {HN_REPORT_LEVELS, false, "levels", "counting nodes at each level", 5, 0, count_levels},
    {HN_REPORT_BATCHES, false, "batches", "timing batch sizes", 4, 120, sweep_batches},
};

static const char *obstacle(const reporter *r, const part *p)
{
    if (p->needs_reference && !r->request->reference)
        return "it takes a second model, as in 'hone report MODEL --reference FILE'";
    if (r->request->not_measured)
        return r->request->not_measured;
    double cost = p->loads * seconds_to(r, false) + p->runs * seconds_to(r, true);
    if (r->request->seconds > 0 && hn_wall_time() + cost > r->deadline)
        return "it would take too long here; 'hone report' measures it";
    return NULL;
}

static void measure(const reporter *r, const part *p, json_t *reasons)
{
    hone_error problem;
    const char *reason = obstacle(r, p);
    if (!reason) {
        hone_log_level level = r->request->seconds > 0 ? HONE_LOG_DEBUG : HONE_LOG_INFO;
        hn_log(&r->options->logger, level, "report", "%s", p->task);
        hn_options *options = HN_NEW(r->arena, hn_options); /* a runtime keeps its logger */
        *options = plain_options(r);
        reason = p->measure(r, options, &problem) == HONE_OK ? NULL : problem.message;
    }
    if (reason)
        hn_put_string(reasons, p->key, reason);
}

/* A page is passed around, so it names no more of a path than tells the two models apart. */
static const char *short_name(const reporter *r, const hn_model *model)
{
    const hn_report_request *request = r->request;
    const hn_model *other = model == request->model ? request->reference : request->model;
    const char *name = hn_path_name(model->path);
    if (!other || !hn_streq(name, hn_path_name(other->path)) ||
        hn_path_same_file(model->path, other->path))
        return name;
    const char *folder = hn_path_folder(r->arena, hn_path_absolute(r->arena, model->path));
    return hn_path_join(r->arena, hn_path_name(folder), name);
}

static void describe(const reporter *r, const char *key, const hn_model *model, const char *name)
{
    if (!model) {
        hn_put_shared(r->result, key, NULL);
        return;
    }
    json_t *summary = hn_put_object(r->result, key);
    hn_summarize(model, &r->options->sizes, summary);
    hn_put_string(summary, "name", name ? name : *model->path ? short_name(r, model) : key);
}

static void take_measured(const reporter *r)
{
    const hn_report_request *request = r->request;
    hn_put_shared(r->result, "comparison", request->comparison);
    if (!request->timing)
        return;
    json_t *speed = hn_put_object(r->result, "speed");
    share(speed, request->timed_on,
          (const char *const[]){"threads", "inputs", "prompt", "guessed", "generated", "clock",
                                "busy", NULL});
    hn_put_shared(speed, "model", request->timing);
    hn_put_shared(speed, "reference", request->reference_timing);
    hn_put_shared(speed, "speedup", hn_get(request->timing, "speedup"));
}

void hn_report(const hn_report_request *request, const hn_options *options, json_t *result)
{
    reporter r = {hn_arena_new(), request, options, result, hn_wall_time() + request->seconds};
    describe(&r, "model", request->model, request->model_name);
    describe(&r, "reference", request->reference, request->reference_name);
    hn_put_string(result, "provider", options->provider ? options->provider : HN_CPU_PROVIDER);
    hn_report_machine(options, hn_put_object(result, "machine"));
    take_measured(&r);
    json_t *reasons = hn_put_object(result, "not_measured");
    json_t *omitted = request->omitted ? hn_put_array(result, "omitted") : NULL;
    for (size_t i = 0; i < HN_COUNT(parts); i++) {
        if (request->omitted & parts[i].flag)
            hn_put_string(omitted, NULL, parts[i].key);
        else if (!hn_get(result, parts[i].key))
            measure(&r, &parts[i], reasons);
    }
    hn_put_bool(result, "passed",
                !request->reference || hn_get_bool(hn_get(result, "comparison"), "within_budget"));
    hn_drop_folders(result);
    hn_arena_free(r.arena);
}

hone_status hn_report_prepare(hn_arena *arena, const hn_model *model, hn_options *options,
                              hone_error *err)
{
    HN_TRY(hn_sizes_check(&options->sizes, model, err));
    HN_TRY(hn_target_resolve(arena, options, HN_PROVIDER_RUNS, err));
    hn_bench bench = {arena, options, NULL};
    if (options->ort_lib || options->provider) {
        HN_TRY(hn_bench_open(arena, options, &bench, err));
        if (hn_runtime_readiness(bench.runtime, hn_target_provider(options), err) !=
            HN_PROVIDER_RUNS)
            return HONE_ERROR_NO_RUNTIME;
    }
    hn_samples *samples;
    return options->input_data ? hn_bench_samples(&bench, model, 0, &samples, err) : HONE_OK;
}
