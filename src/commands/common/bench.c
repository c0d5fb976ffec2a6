#include "commands/common/bench.h"

#include "commands/common/target.h"
#include "format/format.h"
#include "runtime/operators.h"

hn_bench *hn_bench_new(hn_arena *arena, const hn_options *options, const hn_write_guard *guard)
{
    hn_bench bench = {.logger = options->logger,
                      guard,
                      .target = options->target,
                      options->children,
                      options->inputs,
                      hn_budget_states(arena, &options->budget)};
    return hn_bench_copy(arena, &bench);
}

hn_bench *hn_bench_copy(hn_arena *arena, const hn_bench *bench)
{
    hn_bench *copy = HN_COPY(arena, hn_bench, bench, 1);
    copy->arena = arena;
    copy->runtime = NULL;
    return copy;
}

hone_status hn_bench_open(hn_bench *bench, hone_error *err)
{
    if (bench->runtime)
        return HONE_OK;
    const hn_runtime *runtime;
    HN_TRY(hn_runtime_open(bench->arena, hn_named_runtime(&bench->target), &bench->logger, &runtime,
                           err));
    hn_runtime_set_plugins(runtime, bench->target.libraries);
    HN_TRY(hn_runtime_add_operators(runtime, bench->target.custom_ops, err));
    bench->runtime = runtime;
    return HONE_OK;
}

hn_session_options hn_bench_session_on(const hn_bench *bench, hn_provider provider)
{
    hn_session_options wanted = HN_SESSION_DEPLOYED;
    wanted.threads = (int)bench->target.threads;
    wanted.provider = provider;
    wanted.kernels = !bench->target.no_kernels;
    return wanted;
}

hn_session_options hn_bench_session(const hn_bench *bench)
{
    return hn_bench_session_on(bench, hn_target_provider(&bench->target));
}

hone_status hn_open_as_saved(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                             hn_session_options options, hn_session **out, hone_error *err)
{
    bool needs_names = options.profile_prefix && options.provider.name;
    options.kernels &= hn_uses_kernels(model);
    /* hone reads files that the runtime does not, such as those in the text syntax. */
    if (hn_model_is_saved(model) && !needs_names &&
        hn_session_open_file(arena, runtime, model->path, options, out, NULL) == HONE_OK)
        return HONE_OK;
    return hn_session_open(arena, runtime, model, options, out, err);
}

hone_status hn_bench_open_samples(const hn_bench *bench, const hn_model *model, hn_purpose purpose,
                                  size_t count, hn_samples **out, hone_error *err)
{
    const hn_input_options *inputs = &bench->inputs;
    hn_sample_options wanted = {.path = inputs->data,
                                .held = inputs->held,
                                .prepared = inputs->prepared,
                                .image = inputs->image,
                                .count = count,
                                .seed = (uint64_t)inputs->seed,
                                .sizes = &inputs->sizes,
                                .purpose = purpose,
                                .generate_missing = inputs->generate_missing,
                                .states = bench->states,
                                .logger = &bench->logger};
    return hn_samples_open(bench->arena, model, wanted, out, err);
}

hone_status hn_bench_samples(const hn_bench *bench, const hn_model *model, size_t generated,
                             hn_samples **out, hone_error *err)
{
    const hn_input_options *inputs = &bench->inputs;
    size_t usual = inputs->data ? 0 : generated;
    return hn_bench_open_samples(bench, model, HN_FOR_COMPARING,
                                 inputs->samples ? (size_t)inputs->samples : usual, out, err);
}

hone_status hn_bench_timing_samples(const hn_bench *bench, const hn_model *model, hn_samples **out,
                                    hone_error *err)
{
    return hn_bench_open_samples(bench, model, HN_FOR_TIMING, bench->inputs.data ? 0 : 1, out, err);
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

double hn_cosine_limit(const hn_budget *budget)
{
    const double usual = 0.99;
    return budget->stated[HN_MEASURE_COSINE] ? budget->limits[HN_MEASURE_COSINE] : usual;
}

hn_budget hn_budget_without_accuracy(const hn_budget *budget)
{
    hn_budget without = *budget;
    without.stated[HN_MEASURE_ACCURACY] = false;
    return without;
}
