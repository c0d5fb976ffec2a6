#include "build/plan.h"

#include "analysis/costs.h"
#include "analysis/limits.h"
#include "base/unicode.h"
#include "build/fingerprint.h"
#include "build/search.h"
#include "commands/common/target.h"
#include "commands/compile/compile.h"
#include "options/capabilities.h"
#include "options/config/apply.h"
#include "os/system.h"

bool hn_build_compiles(const hn_options *options)
{
    const hn_known_provider *known = hn_known_provider_named(options->provider);
    return !options->build.no_compile &&
           (options->build.compile_asked || !known || known->compiles);
}

static hone_status check_compile_flags(const hn_options *options, hone_error *err)
{
    const char *flag = options->target.embed ? "embed" : "no-validate";
    if ((!options->target.embed && !options->target.no_validate) || options->build.no_compile ||
        hn_build_compiles(options))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "--%s is for the compile stage, which a build for %s skips; drop it", flag,
                   options->provider);
}

hone_status hn_build_check(const hn_model *model, hn_options *options, hone_error *err)
{
    HN_TRY(hn_require_one_provider(options, err));
    hn_arena *scratch = hn_arena_new();
    hone_status status = hn_is_cpu_provider(options->provider)
                             ? hn_target_resolve(scratch, options, HN_PROVIDER_MISSING, err)
                             : HONE_OK;
    hn_arena_free(scratch);
    HN_TRY(status);
    options->provider = options->provider ? options->provider : HN_CPU_PROVIDER;
    hn_choices choices;
    HN_TRY(hn_choose_capabilities(options, &choices, err));
    HN_TRY(check_compile_flags(options, err));
    HN_TRY(hn_build_search_check(options, err));
    return model ? hn_sizes_check(&options->sizes, model, err) : HONE_OK;
}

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
    return false;
}

/* Flags of a recipe show that the user wants the rest of the model quantized too. */
static bool preserves(const hn_model *model, const hn_options *options)
{
    hn_options as_float = *options;
    as_float.no_quant = true;
    return options->precision == HN_PRECISION_AUTO && !options->no_quant && is_quantized(model) &&
           hn_build_search_check(&as_float, NULL) == HONE_OK;
}

static hone_status refuse_target(const char *why, hone_error *err)
{
    /* The advice comes first, so that a long reason cannot push it out. */
    return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                   "the target is not at hand; add --no-compile to build for it all the same, with "
                   "accuracy checked on the CPU. The cause: %s",
                   why);
}

static hone_status find_target(hn_arena *arena, hn_build_plan *plan, hone_error *err)
{
    hn_options *options = &plan->options;
    const hn_runtime *runtime;
    hone_error why;
    hone_status status = hn_target_open_runtime(arena, options, &runtime, &why);
    if (status != HONE_OK && (options->ort_lib || hn_build_compiles(options)))
        return hn_is_cpu_provider(options->provider) || options->ort_lib
                   ? hn_fail(err, status, "%s", why.message)
                   : refuse_target(why.message, err);
    plan->runtime_version = status == HONE_OK ? hn_runtime_version(runtime) : NULL;
    if (hn_is_cpu_provider(options->provider))
        return HONE_OK;
    hn_readiness least = options->build.no_compile ? HN_PROVIDER_MISSING : HN_PROVIDER_COMPILES;
    if (hn_target_resolve(arena, options, least, err) != HONE_OK)
        return refuse_target(hn_message(err), err);
    hn_readiness readiness = status == HONE_OK
                                 ? hn_runtime_readiness(runtime, hn_target_provider(options), &why)
                                 : HN_PROVIDER_MISSING;
    if (readiness < least)
        return refuse_target(why.message, err);
    plan->off_target = readiness == HN_PROVIDER_RUNS ? NULL : hn_strdup(arena, why.message);
    return HONE_OK;
}

/* Otherwise the compiler would be the first to say so, after the whole search. */
static hone_status check_sizes_are_fixed(hn_arena *arena, const hn_model *model,
                                         const hn_options *options, hone_error *err)
{
    if (!hn_build_compiles(options) || !hn_needs_fixed_shapes(hn_target_provider(options)))
        return HONE_OK;
    hn_model *sized = hn_model_sized(model, &options->sizes);
    const hn_declaration *input = hn_open_input(sized);
    hone_status status = HONE_OK;
    if (input)
        status = hn_fail(err, HONE_ERROR_ARGUMENT,
                         "%s compiles only fixed shapes; fix the sizes with --dim or --shape, or "
                         "add --no-compile. Input '%s' is %s",
                         hn_provider_word(options->provider), input->value->name,
                         hn_type_string(arena, input->type));
    hn_model_free(sized);
    return status;
}

static void put_hash_of_files(hn_arena *arena, const hn_options *options, const char *folder,
                              json_t *origin, const char *key, hn_strings paths)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < paths.count; i++) {
        if (!paths.items[i])
            return;
        hash = hn_hash_path(paths.items[i], folder, &options->logger, hash);
    }
    if (paths.count)
        hn_put_string(origin, key, hn_show_hash(arena, hash));
}

static json_t *describe_origin(hn_arena *arena, hn_build_plan *plan, const char *model_hash,
                               const char *folder)
{
    hn_options *options = &plan->options;
    json_t *origin = hn_document_new(arena);
    hn_put_string(origin, "hone_version", HONE_VERSION);
    hn_put_string(origin, "runtime_version", plan->runtime_version);
    hn_put_string(origin, "model_xxh3_64", model_hash);
    if (options->held_samples)
        hn_put_string(origin, "data_xxh3_64",
                      hn_show_hash(arena, hn_hash_samples(options->held_samples)));
    else
        put_hash_of_files(arena, options, folder, origin, "data_xxh3_64",
                          (hn_strings){&options->input_data, 1, 1});
    put_hash_of_files(arena, options, folder, origin, "labels_xxh3_64",
                      (hn_strings){&options->labels, 1, 1});
    put_hash_of_files(arena, options, folder, origin, "calibration_xxh3_64",
                      options->calibration_load);
    return origin;
}

static void warn_of_changes(hn_arena *arena, const hn_build_plan *plan, const json_t *recorded)
{
    static const struct {
        const char *key, *words;
    } parts[] = {{"model_xxh3_64", "another model"},
                 {"data_xxh3_64", "other input data"},
                 {"calibration_xxh3_64", "other statistics"},
                 {"hone_version", "another version of hone"},
                 {"runtime_version", "another version of ONNX Runtime"}};
    hn_text list = {.arena = arena};
    for (size_t i = 0; i < HN_COUNT(parts); i++) {
        if (!hn_streq(hn_get_string(recorded, parts[i].key),
                      hn_get_string(plan->origin, parts[i].key)))
            hn_text_printf(&list, "%s%s", list.size ? " and " : "", parts[i].words);
    }
    if (list.size)
        hn_log(&plan->options.logger, HONE_LOG_WARNING, "config",
               "the config was recorded with %s, so its recipe may give other bytes, and may no "
               "longer be the best; --precision auto searches again",
               hn_text_string(&list));
}

/* A search's outcome also depends on what it was timed on. */
static void put_bench(hn_arena *arena, const hn_build_plan *plan, json_t *facts)
{
    const hn_options *options = &plan->options;
    hn_machine machine = hn_machine_describe(arena);
    hn_put_string(facts, "processor", machine.processor);
    hn_put_int(facts, "cores", machine.cores);
    json_t *more = hn_put_array(facts, "more");
    for (size_t i = 0; i < machine.extensions.count; i++)
        hn_put_string(more, NULL, machine.extensions.items[i]);
    hn_put_int(facts, "warmup", options->warmup);
    hn_put_int(facts, "iterations", options->iterations);
    hn_put_bool(facts, "on_target", !plan->off_target);
    hn_put_bool(facts, "preserves", plan->preserves);
    const hn_runtime *runtime;
    if (hn_is_cpu_provider(options->provider) ||
        hn_target_open_runtime(arena, options, &runtime, NULL) != HONE_OK)
        return;
    hn_provider_info provider =
        hn_runtime_find_provider(arena, runtime, hn_target_provider(options));
    hn_put_string(more, NULL, provider.version);
    hn_put_string(more, NULL, provider.library);
}

static void gather_facts(hn_arena *arena, const hn_model *model, hn_build_plan *plan)
{
    plan->facts = hn_document_new(arena);
    hn_put_string(plan->facts, "name", plan->name);
    hn_put_bool(plan->facts, "had_external_data", model->had_external_data);
    hn_put_shared(plan->facts, "origin", plan->origin);
    put_bench(arena, plan, plan->facts);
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
    HN_TRY(hn_build_check(model, options, err));
    if (options->input_data && !flags->input_data && !hn_path_exists(options->input_data))
        return hn_fail(
            err, HONE_ERROR_IO,
            "config '%s' takes its samples from '%s', which is not there; say where they "
            "are with --input-data",
            flags->config, options->input_data);
    out->preserves = preserves(model, options);
    options->no_quant |= out->preserves;
    HN_TRY(find_target(arena, out, err));
    HN_TRY(check_sizes_are_fixed(arena, model, options, err));
    uint64_t hash;
    HN_TRY(hn_hash_model(model, &hash, err));
    out->origin = describe_origin(arena, out, hn_show_hash(arena, hash), folder);
    if (recorded && options->build.no_search)
        warn_of_changes(arena, out, recorded);
    out->config_is_record = recorded != NULL;
    out->name = name_for_files(arena, model);
    gather_facts(arena, model, out);
    return HONE_OK;
}
