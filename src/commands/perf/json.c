#include "commands/common/json.h"

#include <math.h>
#include <stdio.h>

#include "commands/perf/perf.h"

/* As PREFIXdedicated_bytes and PREFIXshared_bytes. */
static void put_gpu_memory(json_t *object, const char *prefix, hn_gpu_memory memory)
{
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        char key[32];
        snprintf(key, sizeof key, "%s%s_bytes", prefix, is_shared ? "shared" : "dedicated");
        if (memory.known)
            hn_put_int(object, key, (int64_t)(is_shared ? memory.shared : memory.dedicated));
        else
            hn_put_shared(object, key, NULL);
    }
}

static void put_gpu_growth(json_t *object, const hn_timing *timing)
{
    static const char *const prefixes[HN_TIMED_STEPS] = {"load_", "bind_", "run_", "evaluate_"};
    hn_gpu_memory total = {.known = true};
    for (hn_timed_step step = 0; step < HN_TIMED_STEPS; step++) {
        put_gpu_memory(object, prefixes[step], timing->gpu_growth[step]);
        total = hn_gpu_sum(total, timing->gpu_growth[step]);
    }
    put_gpu_memory(object, "total_", total);
}

void hn_put_perf_figures(json_t *object, const hn_timed *timed, const hn_perf_row *row,
                         size_t which)
{
    const hn_benchmark_result *result = &row->results[which];
    const hn_timing *timing = &result->timing;
    hn_put_string(object, "path", timed->request.models[which]->path);
    hn_put_real(object, "load_ms", timing->load.wall * 1000);
    hn_put_real(object, "load_cpu_ms", timing->load.cpu * 1000);
    hn_put_int(object, "load_memory_bytes", (int64_t)timing->load.memory);
    hn_put_real(object, "bind_ms", timing->bind * 1000);
    hn_put_real(object, "bind_cpu_ms", timing->bind_cpu * 1000);
    hn_put_int(object, "bind_memory_bytes", (int64_t)timing->bind_memory);
    hn_put_real(object, "first_run_ms", timing->first_run * 1000);
    hn_put_real(object, "first_run_cpu_ms", timing->first_run_cpu * 1000);
    hn_put_int(object, "run_memory_bytes", (int64_t)timing->run_memory);
    hn_put_int(object, "loads", result->loads);
    hn_put_timing(object, timing);
    hn_put_real(object, "samples_per_second",
                timing->throughput * (double)(row->batch_size ? row->batch_size : 1));
    hn_put_int(object, "evaluate_memory_bytes", (int64_t)timing->later_memory);
    hn_put_real(object, "gpu_ms", row->gpu_times[which] * 1000);
    hn_put_shared(object, "gpu_memory_bytes", NULL);
    if (!isnan(result->device_memory))
        hn_put_int(object, "gpu_memory_bytes", (int64_t)result->device_memory);
    put_gpu_growth(object, timing);
}

static void put_time(json_t *entry, double time, double share, bool is_launched)
{
    hn_put_real(entry, "time_ms", time * 1000);
    hn_put_real(entry, "share", share);
    hn_put_string(entry, "timed_on", isnan(time) ? NULL : is_launched ? "device" : "host");
}

void hn_put_operator_times(json_t *list, const hn_op_trace *trace)
{
    for (size_t i = 0; i < trace->operators.count; i++) {
        const hn_op_time *op = &trace->operators.items[i];
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "op", op->op);
        hn_put_string(entry, "provider", op->provider);
        hn_put_int(entry, "nodes", (int64_t)op->nodes);
        put_time(entry, op->time, op->share, op->is_launched);
    }
}

void hn_put_node_times(json_t *list, const hn_op_trace *trace, size_t most)
{
    for (size_t i = 0; i < trace->nodes.count && i < most; i++) {
        const hn_node_time *node = trace->nodes.items[i];
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "name", node->name);
        hn_put_string(entry, "op", node->op);
        hn_put_string(entry, "provider", node->provider);
        hn_put_string(entry, "inputs", node->inputs);
        hn_put_string(entry, "outputs", node->outputs);
        hn_put_real(entry, "calls", node->calls);
        put_time(entry, node->time, node->share, node->is_launched);
    }
}

static void put_trace(json_t *object, const hn_op_trace *trace)
{
    if (!trace)
        return;
    hn_put_int(object, "traced_runs", trace->runs);
    hn_put_operator_times(hn_put_array(object, "operators"), trace);
    hn_put_node_times(hn_put_array(object, "nodes"), trace, SIZE_MAX);
}

static void put_gain(json_t *object, const char *key, const hn_benchmark_result *before,
                     const hn_benchmark_result *after)
{
    hn_speedup speedup;
    hn_speed_verdict verdict = hn_benchmark_compare(before, after, &speedup);
    hn_put_speedup(object, key, speedup, verdict);
}

void hn_put_row_speedup(json_t *object, const hn_perf_row *row)
{
    put_gain(object, "speedup", &row->results[HN_PERF_REFERENCE], &row->results[HN_PERF_MODEL]);
}

/* The part of a row that the top of the result repeats for the main one. */
static void put_measurement(json_t *object, const hn_timed *timed, const hn_perf_row *r)
{
    hn_put_string(object, "provider", r->setup->provider);
    hn_put_string(object, "runtime_version", hn_runtime_version(r->setup->runtime));
    if (r->phase) {
        hn_put_string(object, "phase", r->phase);
        hn_put_int(object, "tokens", hn_decoder_token_count(timed->decoder, r->inputs));
        hn_put_int(object, "cached_tokens", hn_decoder_cache_length(timed->decoder, r->inputs));
    }
    hn_put_inputs(object, r->inputs);
    if (r->problem) {
        hn_put_string(object, "error", r->problem);
        return;
    }
    hn_put_int(object, "threads", r->results[HN_PERF_MODEL].threads);
    hn_put_perf_figures(hn_put_object(object, "model"), timed, r, HN_PERF_MODEL);
    if (timed->model_count > 1) {
        json_t *reference = hn_put_object(object, "reference");
        hn_put_perf_figures(reference, timed, r, HN_PERF_REFERENCE);
        put_trace(reference, r->traces[HN_PERF_REFERENCE]);
        hn_put_row_speedup(object, r);
    }
    put_trace(object, r->traces[HN_PERF_MODEL]);
}

static json_t *put_setup(json_t *list, const hn_setup *setup)
{
    json_t *object = hn_put_object(list, NULL);
    hn_put_string(object, "label", setup->label);
    hn_put_string(object, "runtime_version", hn_runtime_version(setup->runtime));
    hn_put_string(object, "runtime_path", hn_runtime_path(setup->runtime));
    hn_put_string(object, "provider", setup->provider);
    hn_put_string(object, "device", setup->device);
    hn_put_string(object, "level", hn_level_names[setup->level]);
    return object;
}

void hn_put_perf_rows(json_t *list, const hn_timed *timed)
{
    for (const hn_perf_row *r = timed->rows; r < timed->rows + timed->row_count; r++) {
        const hn_benchmark_result *own = &r->results[HN_PERF_MODEL];
        json_t *object = put_setup(list, r->setup);
        hn_put_string(object, "bind", hn_bind_names[timed->request.repeat.bind]);
        hn_put_int_or_null(object, "batch_size", r->batch_size);
        hn_put_string(object, "phase", r->phase);
        if (timed->request.options.top_k)
            hn_put_int(object, "top_k", timed->request.options.top_k);
        put_measurement(object, timed, r);
        if (!r->problem)
            hn_put_bool(object, "busy", own->timing.was_busy);
        if (!r->problem && r->first != r)
            put_gain(object, "over_first", &r->first->results[HN_PERF_MODEL], own);
    }
}

void hn_put_perf_conditions(json_t *object, const hn_timed *timed)
{
    bool busy = false;
    for (const hn_perf_row *r = timed->rows; r < timed->rows + timed->row_count; r++)
        busy |= r->results[HN_PERF_MODEL].timing.was_busy;
    hn_put_strings(object, "guessed", hn_samples_guessed(timed->samples));
    hn_put_generated(object, timed->samples);
    hn_put_string(object, "clock", "wall");
    hn_put_bool(object, "busy", busy);
}

static double cpu_percent(const hn_usage_sample *from, const hn_usage_sample *to)
{
    return 100 * (to->cpu_time - from->cpu_time) / (to->time - from->time);
}

static hn_gpu_memory larger_of(hn_gpu_memory a, hn_gpu_memory b)
{
    return (hn_gpu_memory){a.known || b.known,
                           a.dedicated > b.dedicated ? a.dedicated : b.dedicated,
                           a.shared > b.shared ? a.shared : b.shared};
}

static void put_usage(json_t *result, hn_usage_history history)
{
    const hn_usage_sample *first = history.samples, *last = first + history.count - 1;
    json_t *monitor = hn_put_object(result, "monitor"), *samples = hn_put_array(monitor, "samples");
    double peak_cpu = 0;
    uint64_t peak_memory = first->memory;
    hn_gpu_memory peak_gpu = first->gpu;
    for (const hn_usage_sample *s = first + 1; s <= last; s++) {
        json_t *sample = hn_put_object(samples, NULL);
        hn_put_real(sample, "time_ms", s->time * 1000);
        hn_put_real(sample, "cpu_percent", cpu_percent(s - 1, s));
        hn_put_int(sample, "memory_bytes", (int64_t)s->memory);
        put_gpu_memory(sample, "", s->gpu);
        peak_gpu = larger_of(peak_gpu, s->gpu);
        peak_cpu = fmax(peak_cpu, cpu_percent(s - 1, s));
        peak_memory = s->memory > peak_memory ? s->memory : peak_memory;
    }
    hn_put_real(monitor, "interval_ms", history.interval * 1000);
    hn_put_real(monitor, "mean_cpu_percent", cpu_percent(first, last));
    hn_put_real(monitor, "peak_cpu_percent", peak_cpu);
    hn_put_int(monitor, "peak_memory_bytes", (int64_t)peak_memory);
    put_gpu_memory(monitor, "peak_", peak_gpu);
}

void hn_put_level_graph(json_t *object, const hn_level_graph *graph)
{
    if (graph->problem) {
        hn_put_shared(object, "nodes", NULL);
        hn_put_string(object, "error", graph->problem);
        return;
    }
    hn_put_int(object, "nodes", (int64_t)graph->operators.count);
    json_t *counts = hn_put_object(object, "operators");
    for (size_t i = 0; i < graph->operators.count; i++)
        hn_put_one_more(counts, graph->operators.items[i]);
    if (graph->path)
        hn_put_string(object, "path", graph->path);
}

void hn_put_timed(json_t *result, const hn_timed *timed)
{
    if (timed->usage.count)
        put_usage(result, timed->usage);
    put_measurement(result, timed, timed->main);
    if (timed->prompt)
        put_measurement(hn_put_object(result, "prompt"), timed, timed->prompt);
    hn_put_perf_conditions(result, timed);
    hn_put_int(result, "peak_memory_bytes", (int64_t)timed->peak_memory);
    hn_put_perf_rows(hn_put_array(result, "rows"), timed);
    json_t *levels = timed->levels ? hn_put_array(result, "levels") : NULL;
    for (size_t i = 0; levels && i < timed->setups.count; i++) {
        json_t *level = put_setup(levels, &timed->setups.items[i]);
        hn_put_level_graph(level, &timed->levels[i][HN_PERF_MODEL]);
        if (timed->model_count > 1)
            hn_put_level_graph(hn_put_object(level, "reference"),
                               &timed->levels[i][HN_PERF_REFERENCE]);
    }
    if (timed->request.options.trace)
        hn_put_string(result, "trace", timed->request.options.trace);
}
