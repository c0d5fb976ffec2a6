#include "options/config/write.h"

#include <math.h>

#include "base/json.h"
#include "build/make.h"
#include "build/plan.h"
#include "options/config/apply.h"
#include "options/config/keys.h"
#include "options/recipe.h"
#include "options/setting.h"
#include "quality/measure.h"
#include "runtime/catalog.h"

typedef struct writer {
    hn_arena *arena;
    const hn_options *options;
    const char *folder;
    hn_precision precision;
    hn_quant_recipe recipe; /* of a precision that is stated */
} writer;

static const char *last_given(const writer *w, const char *option)
{
    for (size_t i = w->options->given.count; i-- > 0;) {
        if (hn_streq(w->options->given.items[i].name, option))
            return w->options->given.items[i].value;
    }
    return NULL;
}

/* A value whose path starts at `from`, for a config in the folder `to`. A library that is not
 * there is left for the system to find. */
static const char *placed(hn_arena *arena, const hn_config_key *key, const char *value,
                          const char *from, const char *to)
{
    if (!value)
        return NULL;
    const char *path = hn_option_path(key->option, value);
    const char *whole = *path == '/' ? path : hn_path_join(arena, from, path);
    if (key->kind == HN_KEY_PATHS && !hn_path_exists(whole))
        return value;
    const char *way = hn_path_relative(arena, whole, to);
    return hn_format(arena, "%.*s%s%s", (int)(path - value), value,
                     hn_option_path(key->option, way) == way ? "" : "./", way);
}

json_t *hn_config_moved(hn_arena *arena, const json_t *config, const char *from, const char *to)
{
    json_t *moved = hn_json_own(arena, json_deep_copy(config));
    for (const hn_config_key *key = hn_config_keys; key->name; key++) {
        json_t *section = hn_get(moved, key->section), *value = hn_get(section, key->name);
        if (value && key->kind == HN_KEY_PATH)
            hn_put_string(section, key->name,
                          placed(arena, key, json_string_value(value), from, to));
        if (!value || key->kind != HN_KEY_PATHS)
            continue;
        json_t *list = hn_put_array(section, key->name);
        HN_EACH_JSON (item, hn_get(hn_get(config, key->section), key->name))
            hn_put_string(list, NULL, placed(arena, key, json_string_value(item), from, to));
    }
    return moved;
}

static void put_list(const writer *w, const hn_config_key *key, json_t *section)
{
    json_t *list = key->kind == HN_KEY_PAIRS ? hn_put_object(section, key->name)
                                             : hn_put_array(section, key->name);
    for (size_t i = 0; i < w->options->given.count; i++) {
        const hn_given *given = &w->options->given.items[i];
        if (!hn_streq(given->name, key->option))
            continue;
        if (key->kind != HN_KEY_PAIRS) {
            hn_put_string(list, NULL,
                          key->kind == HN_KEY_PATHS
                              ? placed(w->arena, key, given->value, ".", w->folder)
                              : given->value);
            continue;
        }
        char *name = hn_strdup(w->arena, given->value);
        size_t size = hn_key_name_size(key, name);
        name[size] = '\0';
        int64_t number;
        if (hn_streq(key->option, "dim") && hn_read_integer(name + size + 1, 0, INT64_MAX, &number))
            hn_put_int(list, name, number);
        else
            hn_put_string(list, name, name + size + 1);
    }
}

/* As the user gave it, or null. */
static void put_given(const writer *w, const hn_config_key *key, json_t *section)
{
    const char *value = last_given(w, key->option);
    int64_t number;
    bool is_list = key->kind == HN_KEY_PATHS || key->kind == HN_KEY_TEXTS;
    if (key->kind == HN_KEY_PAIRS || (value && is_list))
        put_list(w, key, section);
    else if (value && key->kind == HN_KEY_INTEGER && hn_read_integer(value, 0, INT64_MAX, &number))
        hn_put_int(section, key->name, number);
    else if (value && key->kind == HN_KEY_SWITCH)
        hn_put_bool(section, key->name, hn_streq_nocase(value, "true"));
    else
        hn_put_string(section, key->name,
                      key->kind == HN_KEY_PATH ? placed(w->arena, key, value, ".", w->folder)
                                               : value);
}

/* Lays out a section in the table's order. What follows fills in what is known better. */
static json_t *put_section(const writer *w, json_t *parent, const char *name)
{
    json_t *section = *name ? hn_put_object(parent, name) : parent;
    for (const hn_config_key *key = hn_config_keys; key->name; key++) {
        if (!hn_streq(key->section, name) || key->read_only || key->kind == HN_KEY_FOREIGN ||
            !hn_key_applies(key, w->precision))
            continue;
        if (key->option)
            put_given(w, key, section);
        else
            hn_put_string(section, key->name, NULL);
    }
    return section;
}

static void put_limits(const hn_budget *budget, json_t *section)
{
    for (const hn_config_key *key = hn_config_keys; key->name; key++) {
        for (int i = 0; i < HN_MEASURE_COUNT; i++) {
            if (budget->stated[i] && key->option && hn_streq(key->option, hn_measures[i]->flag))
                hn_put_real(section, key->name, budget->limits[i]);
        }
    }
}

static void put_provider(const writer *w, json_t *section)
{
    const hn_options *options = w->options;
    const hn_known_provider *known = hn_known_provider_named(options->provider);
    hn_put_string(section, "provider", known ? known->word : options->provider);
    const char *usual = hn_is_cpu_provider(options->provider) ? "cpu" : "auto";
    hn_put_string(section, "device", hn_is_any_device(options->device) ? usual : options->device);
}

static hone_status put_optim(const writer *w, json_t *optim, hone_error *err)
{
    for (size_t i = 0; i < w->options->capabilities.count; i++) {
        hn_capability_choice choice = w->options->capabilities.items[i];
        hn_capability capability = hn_capability_find(choice.name);
        if (capability == HN_CAP_COUNT)
            return hn_fail(err, HONE_ERROR_ARGUMENT, "there is no capability '%s'", choice.name);
        hn_put_bool(optim, hn_capabilities[capability].name, choice.enabled);
    }
    return HONE_OK;
}

static void put_names(json_t *section, const char *key, hn_strings names)
{
    if (names.count)
        hn_put_strings(section, key, names);
    else
        hn_put_string(section, key, NULL);
}

static void put_scope(const writer *w, json_t *quant)
{
    hn_strings listed = w->options->op_types, others = hn_other_op_types(w->arena, listed);
    bool as_block_list = w->precision == HN_PRECISION_FP16 && others.count < listed.count;
    put_names(quant, "op_types_to_quantize", as_block_list ? (hn_strings){0} : listed);
    put_names(quant, "nodes_to_exclude", w->options->exclude_nodes);
    if (as_block_list)
        put_names(quant, "fp16_op_block_list", others);
}

static void put_calibrated(const hn_quant_recipe *recipe, json_t *quant)
{
    hn_put_string(quant, "mode", "qdq");
    hn_put_string(quant, "weight_type", hn_dtype_name(recipe->weight_type));
    hn_put_string(quant, "activation_type", hn_dtype_name(recipe->activation_type));
    hn_put_string(quant, "calibration_method", hn_method_name(recipe->method));
    hn_put_real(quant, "percentile",
                recipe->method == HN_RANGE_PERCENTILE ? recipe->percentile : NAN);
    hn_put_bool(quant, "per_channel", recipe->per_channel);
    hn_put_bool(quant, "symmetric", recipe->symmetric);
    hn_put_bool(quant, "bias_correction", recipe->bias_correction);
}

static void put_quant(const writer *w, json_t *quant)
{
    const hn_quant_recipe *recipe = &w->recipe;
    hn_put_string(quant, "mode", hn_precision_name(w->precision));
    put_scope(w, quant);
    if (w->precision == HN_PRECISION_AUTO || recipe->mode == HN_QUANT_FP16)
        return;
    hn_put_bool(quant, "equalization", recipe->equalization);
    if (recipe->mode == HN_QUANT_STATIC)
        put_calibrated(recipe, quant);
    /* The default goes by the machine, which only the record of a build should hold on to. */
    if (recipe->mode == HN_QUANT_INT4)
        hn_put_int(quant, "block_size", recipe->block_size);
    else if (w->options->build.no_search)
        hn_put_bool(quant, "reduce_range", recipe->reduce_range);
}

static void put_compile(const writer *w, json_t *config)
{
    json_t *compile = put_section(w, config, "compile");
    json_t *ep_config = put_section(w, compile, "ep_config");
    put_provider(w, ep_config);
    hn_put_bool(ep_config, "enable_ep_context", true);
    hn_put_bool(ep_config, "embed_context", w->options->target.embed);
    hn_put_bool(compile, "validate", !w->options->target.no_validate);
    json_object_del(hn_get(config, "target"), "provider_options");
}

hone_status hn_config_write(hn_arena *arena, const hn_options *options, const char *folder,
                            json_t *config, hone_error *err)
{
    writer w = {arena, options, folder,
                .precision = options->no_quant ? HN_PRECISION_FP32 : options->precision};
    if (hn_recipe_quantizes(options))
        HN_TRY(hn_choose_recipe(options, w.precision, &w.recipe, err));
    hn_put_int(config, "config_version", HN_CONFIG_VERSION);
    hn_put_string(config, "export", NULL); /* or winml would export the model first */
    put_section(&w, config, "");
    put_provider(&w, put_section(&w, config, "target"));
    json_t *inputs = put_section(&w, config, "inputs");
    hn_put_int(inputs, "seed", options->seed);
    hn_put_bool(inputs, "generate_missing", options->generate_missing);
    put_limits(&options->budget, put_section(&w, config, "budget"));
    if (!options->build.no_search)
        hn_put_string(put_section(&w, config, "search"), "goal", hn_goal_name(&options->build));
    if (!options->no_optimize)
        HN_TRY(put_optim(&w, hn_put_object(config, "optim"), err));
    hn_put_string(config, "optim_level", hn_level_name(options->level));
    hn_put_int(config, "max_optim_iterations", hn_optim_iterations(&options->build));
    if (w.precision != HN_PRECISION_FP32)
        put_quant(&w, put_section(&w, config, "quant"));
    if (hn_build_compiles(options))
        put_compile(&w, config);
    hn_put_bool(config, "external_data", options->external_data);
    return HONE_OK;
}

static hone_status make_config(hn_arena *arena, const hn_model *model, const hn_options *flags,
                               json_t *result, hone_error *err)
{
    hn_options options;
    json_t *origin;
    /* Nothing runs here, so a config needs trust only if the caller means to run what it says. */
    bool trusted = flags->build.trust_config || !hn_option_given(flags, "trust-config");
    HN_TRY(hn_config_apply(arena, flags, trusted, &options, &origin, err));
    HN_TRY(hn_build_check(model, &options, err));
    return hn_config_write(arena, &options, ".", result, err);
}

hone_status hn_config_make(const hn_model *model, const hn_options *options, json_t *result,
                           hone_error *err)
{
    hn_arena *arena = hn_arena_new();
    hone_status status = make_config(arena, model, options, result, err);
    hn_arena_free(arena);
    return status;
}
