#include "commands/common/bench.h"

#include "commands/common/target.h"
#include "format/format.h"

hone_status hn_bench_open(hn_arena *arena, const hn_options *options, hn_bench *out,
                          hone_error *err)
{
    *out = (hn_bench){.arena = arena, .options = options};
    return hn_target_open_runtime(arena, options, &out->runtime, err);
}

hn_session_options hn_session_on(hn_provider provider, const hn_options *options)
{
    hn_session_options wanted = HN_SESSION_DEPLOYED;
    wanted.threads = (int)options->threads;
    wanted.provider = provider;
    return wanted;
}

hn_session_options hn_bench_session(const hn_bench *bench)
{
    return hn_session_on(hn_target_provider(bench->options), bench->options);
}

hone_status hn_bench_load(const hn_bench *bench, const hn_model *model, hn_session **out,
                          hone_error *err)
{
    return hn_session_open(bench->arena, bench->runtime, model, hn_bench_session(bench), out, err);
}

hone_status hn_bench_load_saved(const hn_bench *bench, const hn_model *model, hn_session **out,
                                hone_error *err)
{
    return hn_open_as_saved(bench->arena, bench->runtime, model, hn_bench_session(bench), out, err);
}

hone_status hn_open_as_saved(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                             hn_session_options options, hn_session **out, hone_error *err)
{
    bool needs_names = options.profile_prefix && options.provider.name;
    /* hone reads files that the runtime does not, such as those in the text syntax. */
    if (hn_model_is_saved(model) && !needs_names &&
        hn_session_open_file(arena, runtime, model->path, options, out, NULL) == HONE_OK)
        return HONE_OK;
    return hn_session_open(arena, runtime, model, options, out, err);
}

hone_status hn_bench_open_samples(const hn_bench *bench, const hn_model *model, hn_purpose purpose,
                                  size_t count, hn_samples **out, hone_error *err)
{
    const hn_options *options = bench->options;
    hn_sample_options wanted = {.path = options->input_data,
                                .held = options->held_samples,
                                .image = options->image,
                                .count = count,
                                .seed = (uint64_t)options->seed,
                                .sizes = &options->sizes,
                                .purpose = purpose,
                                .generate_missing = options->generate_missing,
                                .states = hn_budget_states(bench->arena, &options->budget),
                                .logger = &options->logger};
    return hn_samples_open(bench->arena, model, wanted, out, err);
}

hone_status hn_bench_samples(const hn_bench *bench, const hn_model *model, size_t generated,
                             hn_samples **out, hone_error *err)
{
    const hn_options *options = bench->options;
    size_t usual = options->input_data ? 0 : generated;
    return hn_bench_open_samples(bench, model, HN_FOR_COMPARING,
                                 options->samples ? (size_t)options->samples : usual, out, err);
}

hone_status hn_bench_timing_samples(const hn_bench *bench, const hn_model *model, hn_samples **out,
                                    hone_error *err)
{
    return hn_bench_open_samples(bench, model, HN_FOR_TIMING, bench->options->input_data ? 0 : 1,
                                 out, err);
}

const char *hn_input_mismatch(hn_arena *arena, const hn_model *model, const hn_model *reference)
{
    hn_map offered = {.arena = arena};
    for (size_t i = 0; i < reference->graph->inputs.count; i++) {
        hn_declaration *input = &reference->graph->inputs.items[i];
        *hn_map_slot(&offered, hn_bytes_of(input->value->name)) = input;
    }
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const hn_declaration *input = &model->graph->inputs.items[i];
        const char *name = input->value->name;
        const hn_declaration *twin = hn_map_get(&offered, hn_bytes_of(name));
        if (!twin && hn_is_required_input(input->value))
            return hn_format(arena, "the model needs the input '%s', which the reference lacks",
                             name);
        if (twin && twin->type && input->type && hn_type_contradicts(twin->type, input->type))
            return hn_format(arena, "input '%s' is %s, but %s in the reference", name,
                             hn_type_string(arena, input->type), hn_type_string(arena, twin->type));
    }
    return NULL;
}

double hn_cosine_limit(const hn_options *options)
{
    const double usual = 0.99;
    return hn_states_limit(options, HN_MEASURE_COSINE) ? options->budget.limits[HN_MEASURE_COSINE]
                                                       : usual;
}

void hn_put_generated(json_t *object, const hn_samples *samples)
{
    hn_strings generated = hn_samples_generated(samples);
    hn_put_bool(object, "generated_inputs", !hn_samples_dataset(samples) || generated.count);
    hn_put_strings(object, "generated", hn_samples_dataset(samples) ? generated : (hn_strings){0});
}

static void put_statistics(json_t *object, const hn_statistics *seconds)
{
    hn_put_real(object, "mean", seconds->mean * 1000);
    hn_put_real(object, "min", seconds->min * 1000);
    hn_put_real(object, "max", seconds->max * 1000);
    hn_put_real(object, "std", seconds->std * 1000);
    hn_put_real(object, "p50", seconds->p50 * 1000);
    hn_put_real(object, "p90", seconds->p90 * 1000);
    hn_put_real(object, "p95", seconds->p95 * 1000);
    hn_put_real(object, "p99", seconds->p99 * 1000);
}

void hn_put_timing(json_t *object, const hn_timing *timing)
{
    hn_put_int(object, "warmup", timing->warmup);
    hn_put_int(object, "iterations", timing->iterations);
    put_statistics(hn_put_object(object, "latency_ms"), &timing->wall);
    put_statistics(hn_put_object(object, "cpu_ms"), &timing->cpu);
    hn_put_real(object, "runs_per_second", timing->throughput);
}

void hn_put_speedup(json_t *parent, const char *key, hn_speedup speedup, hn_speed_verdict verdict)
{
    static const char *const words[] = {[HN_NO_DIFFERENCE] = "no difference",
                                        [HN_FASTER] = "faster",
                                        [HN_SLOWER] = "slower",
                                        [HN_TOO_FEW_RUNS] = "too few runs"};
    json_t *object = hn_put_object(parent, key);
    hn_put_real(object, "median", speedup.median);
    hn_put_real(object, "low", speedup.low);
    hn_put_real(object, "high", speedup.high);
    hn_put_string(object, "verdict", words[verdict]);
}

void hn_put_verdict(json_t *parent, const char *key, const hn_benchmark_result *before,
                    const hn_benchmark_result *after)
{
    hn_speedup speedup;
    hn_speed_verdict verdict = hn_benchmark_compare(before, after, &speedup);
    hn_put_speedup(parent, key, speedup, verdict);
}

void hn_put_inputs(json_t *parent, const hn_record *inputs)
{
    json_t *types = hn_put_object(parent, "inputs");
    hn_arena *scratch = hn_arena_new();
    for (size_t i = 0; i < inputs->count; i++)
        hn_put_string(types, inputs->items[i].name,
                      hn_datum_describe(scratch, &inputs->items[i].datum));
    hn_arena_free(scratch);
}

void hn_put_size(json_t *object, const hn_model *model)
{
    hn_put_int(object, "nodes", (int64_t)hn_graph_count_deep(model->graph));
    hn_put_int(object, "bytes", (int64_t)hn_model_encoded_size(model));
}
