#include "build/plan.h"

#include "analysis/costs.h"
#include "analysis/limits.h"
#include "build/fingerprint.h"
#include "commands/common/prepare.h"
#include "commands/common/target.h"
#include "commands/compile/compile.h"
#include "commands/config/config.h"
#include "options/config/apply.h"
#include "os/encoding.h"
#include "os/system.h"
#include "runtime/operators.h"

static bool is_quantized(const hn_model *model)
{
    static const char *const signs[] = {
        "DequantizeLinear",    "DynamicQuantize", "QLinear",     "QGemm",
        "QAttention",          "MatMulInteger",   "ConvInteger", "MatMulNBits",
        "GatherBlockQuantized"};
    HN_EACH_NODE_DEEP (node, model->graph) {
        /* A float model may take its pixels as integers. */
        if (node->op == HN_OP_DequantizeLinear && hn_input(node, 0) &&
            hn_is_required_input(hn_input(node, 0)))
            continue;
        for (size_t i = 0; i < HN_COUNT(signs); i++) {
            if (hn_starts_with(node->op_type, signs[i]))
                return true;
        }
    }
    return hn_uses_kernels(model);
}

/* Flags of a recipe show that the user wants the rest of the model quantized too. */
static bool preserves(const hn_model *model, const hn_options *options)
{
    hn_options as_float = *options;
    as_float.build.no_quant = true;
    return options->recipe.precision == HN_PRECISION_AUTO && !options->build.no_quant &&
           is_quantized(model) && hn_check_recipe_options(&as_float, NULL) == HONE_OK;
}

static hone_status refuse_target(const char *why, hone_error *err)
{
    /* The advice comes first, so that a long reason cannot push it out. */
    return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                   "the target is not at hand; add --no-compile to build for it all the same, with "
                   "accuracy checked on the CPU. The cause: %s",
                   why);
}

/* Leaves the bench open if it can be. */
static hone_status find_target(hn_bench *bench, hn_build_plan *plan, hone_error *err)
{
    hn_options *options = &plan->options;
    bool for_cpu = hn_is_cpu_provider(bench->target.provider),
         is_named = hn_names_libraries(&bench->target);
    hone_error why;
    hone_status status = hn_bench_open(bench, &why);
    if (status != HONE_OK && (is_named || hn_build_compiles(options)))
        return for_cpu || is_named ? hn_fail(err, status, "%s", why.message)
                                   : refuse_target(why.message, err);
    plan->origin.runtime_version = bench->runtime ? hn_runtime_version(bench->runtime) : NULL;
    if (for_cpu)
        return HONE_OK;
    hn_readiness least = options->build.no_compile ? HN_PROVIDER_MISSING : HN_PROVIDER_COMPILES;
    if (hn_target_resolve(bench, least, err) != HONE_OK)
        return refuse_target(hn_message(err), err);
    options->target = bench->target;
    hn_readiness readiness =
        bench->runtime
            ? hn_runtime_readiness(bench->runtime, hn_target_provider(&bench->target), &why)
            : HN_PROVIDER_MISSING;
    if (readiness < least)
        return refuse_target(why.message, err);
    plan->off_target = readiness == HN_PROVIDER_RUNS ? NULL : hn_strdup(bench->arena, why.message);
    return HONE_OK;
}

/* Otherwise the compiler would be the first to say so, after the whole search. */
static hone_status check_sizes_are_fixed(hn_arena *arena, const hn_model *model,
                                         const hn_options *options, hone_error *err)
{
    if (!hn_build_compiles(options) || !hn_needs_fixed_shapes(hn_target_provider(&options->target)))
        return HONE_OK;
    hn_model *sized = hn_model_sized(model, &options->inputs.sizes);
    const hn_declaration *input = hn_open_input(sized);
    hone_status status = HONE_OK;
    if (input)
        status = hn_fail(err, HONE_ERROR_ARGUMENT,
                         "%s compiles only fixed shapes; fix the sizes with --dim or --shape, or "
                         "add --no-compile. Input '%s' is %s",
                         hn_provider_word(options->target.provider), input->value->name,
                         hn_type_string(arena, input->type));
    hn_model_free(sized);
    return status;
}

static const char *hash_of_files(const hn_bench *bench, const char *folder,
                                 const char *const *paths, size_t count)
{
    uint64_t hash = 0;
    if (count == 0 || !paths[0])
        return NULL;
    for (size_t i = 0; i < count; i++)
        hash = hn_hash_path(paths[i], folder, &bench->logger, hash);
    return hn_show_hash(bench->arena, hash);
}

static hone_status hash_inputs(const hn_bench *bench, const hn_model *model, const char *folder,
                               hn_build_plan *plan, hone_error *err)
{
    const hn_input_options *inputs = &bench->inputs;
    hn_strings statistics = plan->options.recipe.calibration_load;
    uint64_t hash;
    HN_TRY(hn_hash_model(model, &hash, err));
    plan->origin.model = hn_show_hash(bench->arena, hash);
    plan->origin.data = inputs->prepared ? inputs->prepared->digest
                        : inputs->held   ? hn_show_hash(bench->arena, hn_hash_samples(inputs->held))
                                         : hash_of_files(bench, folder, &inputs->data, 1);
    plan->origin.labels = hash_of_files(bench, folder, &inputs->labels, 1);
    plan->origin.calibration = hash_of_files(bench, folder, statistics.items, statistics.count);
    return HONE_OK;
}

void hn_put_origin(json_t *object, const hn_build_origin *origin)
{
    const char *const hashes[][2] = {{"model_xxh3_64", origin->model},
                                     {"data_xxh3_64", origin->data},
                                     {"labels_xxh3_64", origin->labels},
                                     {"calibration_xxh3_64", origin->calibration}};
    json_t *record = hn_put_object(object, "origin");
    hn_put_string(record, "hone_version", HONE_VERSION);
    hn_put_string(record, "runtime_version", origin->runtime_version);
    for (size_t i = 0; i < HN_COUNT(hashes); i++)
        if (hashes[i][1])
            hn_put_string(record, hashes[i][0], hashes[i][1]);
}

/* `recorded` is the origin in the config's file. */
static void warn_of_changes(const hn_bench *bench, const hn_build_origin *now,
                            const json_t *recorded)
{
    const struct {
        const char *key, *now, *words;
    } parts[] = {{"model_xxh3_64", now->model, "another model"},
                 {"data_xxh3_64", now->data, "other input data"},
                 {"calibration_xxh3_64", now->calibration, "other statistics"},
                 {"hone_version", HONE_VERSION, "another version of hone"},
                 {"runtime_version", now->runtime_version, "another version of ONNX Runtime"}};
    hn_text list = {.arena = bench->arena};
    for (size_t i = 0; i < HN_COUNT(parts); i++) {
        if (!hn_streq(hn_get_string(recorded, parts[i].key), parts[i].now ? parts[i].now : ""))
            hn_text_printf(&list, "%s%s", list.size ? " and " : "", parts[i].words);
    }
    if (list.size)
        hn_log(&bench->logger, HONE_LOG_WARNING, "config",
               "the config was recorded with %s, so its recipe may give other bytes, and may no "
               "longer be the best; --precision auto searches again",
               hn_text_string(&list));
}

static void gather_facts(const hn_bench *bench, const hn_model *model, hn_build_plan *plan)
{
    json_t *facts = plan->facts = hn_document_new(bench->arena);
    hn_put_string(facts, "name", plan->name);
    hn_put_bool(facts, "had_external_data", model->had_external_data);
    hn_put_origin(facts, &plan->origin);
    hn_strings operators = bench->target.custom_ops;
    hn_put_string(facts, "custom_ops",
                  hash_of_files(bench, NULL, operators.items, operators.count));
    hn_put_file_print(hn_put_array(facts, "kernels"),
                      hn_file_print_of(bench->arena, HN_KERNELS_LIBRARY, hn_kernels_library()));

    /* A search's outcome also depends on what it was timed on. */
    hn_machine machine = hn_machine_describe(bench->arena);
    hn_strings more = machine.extensions;
    if (bench->runtime && !hn_is_cpu_provider(bench->target.provider)) {
        hn_provider_info provider = hn_runtime_find_provider(bench->arena, bench->runtime,
                                                             hn_target_provider(&bench->target));
        HN_PUSH(bench->arena, more, provider.version);
        HN_PUSH(bench->arena, more, provider.library);
    }
    hn_put_string(facts, "processor", machine.processor);
    hn_put_int(facts, "cores", machine.cores);
    hn_put_strings(facts, "more", more);
    hn_put_int(facts, "warmup", plan->options.repeat.warmup);
    hn_put_int(facts, "iterations", plan->options.repeat.iterations);
    hn_put_bool(facts, "on_target", !plan->off_target);
    hn_put_bool(facts, "preserves", plan->preserves);
    hn_put_real(facts, "share", plan->options.budget.share);
    for (size_t i = 0; i < plan->options.budget.kinds.count; i++) { /* also those of a task */
        hn_stated_kind stated = plan->options.budget.kinds.items[i];
        hn_put_int(facts, hn_format(bench->arena, "kind of %s", stated.output), stated.kind);
    }
}

const char *hn_build_key(hn_arena *arena, const hn_build_plan *plan, json_t *config)
{
    json_t *both = hn_document_new(arena);
    hn_put_shared(both, "facts", plan->facts);
    hn_put_shared(both, "config", config);
    return hn_hash_document(arena, both);
}

/* The manifest and a model name files in UTF-8, and a model reads a backslash as a folder. */
static const char *name_for_files(hn_arena *arena, const hn_model *model)
{
    if (!*model->path)
        return "model";
    hn_bytes stem = hn_bytes_of(hn_path_stem(arena, model->path));
    char *name = hn_strdup(arena, hn_string_from(arena, hn_decode_text(arena, stem)));
    for (char *at = name; (at = strchr(at, '\\'));)
        *at = '_';
    return name;
}

hone_status hn_build_plan_make(hn_arena *arena, const hn_model *model, const char *folder,
                               const hn_options *flags, hn_build_plan *out, hone_error *err)
{
    *out = (hn_build_plan){0};
    hn_options *options = &out->options;
    json_t *recorded;
    HN_TRY(hn_config_apply(arena, flags, flags->build.trust_config, options, &recorded, err));
    HN_TRY(hn_check_build_options(arena, model, options, err));
    if (options->inputs.data && !flags->inputs.data && !hn_path_exists(options->inputs.data))
        return hn_fail(
            err, HONE_ERROR_IO,
            "config '%s' takes its samples from '%s', which is not there; say where they "
            "are with --input-data",
            flags->config, options->inputs.data);
    out->preserves = preserves(model, options);
    options->build.no_quant |= out->preserves;
    hn_preparing preparing = hn_preparing_to_quantize(model, options);
    preparing.digested = true;
    preparing.by_config = !flags->inputs.hub.task && !flags->inputs.hub.model_id;
    HN_TRY(hn_prepare_samples(arena, preparing, options, err));
    hn_bench *bench = hn_bench_new(arena, options, NULL);
    HN_TRY(find_target(bench, out, err));
    HN_TRY(check_sizes_are_fixed(arena, model, options, err));
    HN_TRY(hn_plan_freezing(bench, model, options->freeze_weights, &out->freezing, err));
    HN_TRY(hash_inputs(bench, model, folder, out, err));
    if (recorded && options->build.no_search)
        warn_of_changes(bench, &out->origin, recorded);
    out->config_is_record = recorded != NULL;
    out->name = name_for_files(arena, model);
    gather_facts(bench, model, out);
    return HONE_OK;
}
