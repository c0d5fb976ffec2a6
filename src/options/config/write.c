#include "options/config/write.h"

#include <math.h>

#include "base/json.h"
#include "options/config/keys.h"
#include "options/recipe.h"
#include "options/setting.h"
#include "os/path.h"

typedef struct writer {
    hn_arena *arena;
    const hn_options *options;
    const char *folder; /* NULL leaves out all paths */
    hn_precision precision;
    hn_config_keys keys;
    bool for_key; /* see hn_config_write_for_key() */
} writer;

/* A value whose path starts at `from`, for a config in the folder `to`. A library that is not
 * there is left for the system to find, and an ID for the hub. */
static const char *placed(hn_arena *arena, const hn_option *option, const char *value,
                          const char *from, const char *to)
{
    if (!value || !hn_holds_paths(option))
        return value;
    const char *path = hn_option_path(option, value);
    const char *whole = hn_path_root_size(path) ? path : hn_path_join(arena, from, path);
    if (option->type->form != HN_AS_PATH && !hn_path_exists(whole))
        return value;
    const char *way = hn_path_relative(arena, whole, to);
    return hn_format(arena, "%.*s%s%s", (int)(path - value), value,
                     hn_option_path(option, way) == way ? "" : "./", way);
}

json_t *hn_config_moved(hn_arena *arena, const json_t *config, const char *from, const char *to)
{
    json_t *moved = hn_json_own(arena, json_deep_copy(config));
    hn_config_keys keys = hn_list_config_keys(arena);
    for (const hn_config_key *key = keys.items; key < keys.items + keys.count; key++) {
        const json_t *value = hn_get(hn_get(config, key->section), key->name);
        json_t *section = hn_get(moved, key->section);
        if (!value || !key->in_table || !hn_holds_paths(key->option))
            continue;
        if (!json_is_array(value)) {
            hn_put_string(section, key->name,
                          placed(arena, key->option, json_string_value(value), from, to));
            continue;
        }
        json_t *list = hn_put_array(section, key->name);
        HN_EACH_JSON (item, value)
            hn_put_string(list, NULL,
                          placed(arena, key->option, json_string_value(item), from, to));
    }
    return moved;
}

static writer writer_of(hn_arena *arena, const hn_options *options, const char *folder)
{
    return (writer){arena, options, folder,
                    options->build.no_quant ? HN_PRECISION_FP32 : options->recipe.precision,
                    .keys = hn_list_config_keys(arena)};
}

/* Any key */

static void put_list(const writer *w, const hn_option *option, json_t *section, const char *key)
{
    bool of_pairs = option->type->form == HN_AS_PAIRS;
    json_t *list = of_pairs ? hn_put_object(section, key) : hn_put_array(section, key);
    for (size_t i = 0; i < w->options->given.count; i++) {
        hn_given given = w->options->given.items[i];
        if (given.option != option)
            continue;
        if (!of_pairs) {
            hn_put_string(list, NULL, placed(w->arena, option, given.value, ".", w->folder));
            continue;
        }
        size_t size = hn_pair_name_size(option, given.value);
        const char *name = hn_format(w->arena, "%.*s", (int)size, given.value),
                   *value = given.value + size + 1;
        int64_t number;
        if (option->type == &hn_dim_type && hn_is_integer_between(value, 0, INT64_MAX, &number))
            hn_put_int(list, name, number);
        else
            hn_put_string(list, name, value);
    }
}

static void put_names(json_t *section, const char *key, hn_strings names)
{
    if (names.count)
        hn_put_strings(section, key, names);
    else
        hn_put_string(section, key, NULL);
}

/* Text keeps the user's spelling, such as 1/255. What was never set is null. */
static void put_option(const writer *w, const hn_option *option, json_t *section, const char *key)
{
    const char *given = hn_option_given(w->options, option->name);
    const void *field = (const char *)w->options + option->offset;
    hn_strings values = hn_option_values(w->arena, w->options, option);
    hn_value_form form = option->type->form;
    bool is_set = given || values.count;
    if (form == HN_AS_PAIRS || (given && (form == HN_AS_PATHS || form == HN_AS_TEXTS)))
        put_list(w, option, section, key);
    else if (given && w->for_key && option->type == &hn_output_type)
        hn_put_bool(section, key, true);
    else if (form == HN_AS_NAMES)
        put_names(section, key, values);
    else if (is_set && form == HN_AS_INTEGER)
        hn_put_int(section, key, *(const int64_t *)field);
    else if (is_set && form == HN_AS_REAL)
        hn_put_real(section, key, *(const double *)field);
    else if (is_set && form == HN_AS_SWITCH)
        hn_put_bool(section, key, values.count && hn_streq(values.items[0], "true"));
    else
        hn_put_string(section, key, placed(w->arena, option, given, ".", w->folder));
}

/* In the table's order. The caller then fills in the defaults that it knows. */
static json_t *put_options(const writer *w, json_t *section, const char *name)
{
    for (const hn_config_key *key = w->keys.items; key < w->keys.items + w->keys.count; key++)
        if (key->in_table && hn_streq(key->section, name) && hn_key_applies(key, w->precision) &&
            (w->folder || !hn_holds_paths(key->option)))
            put_option(w, key->option, section, key->name);
    return section;
}

/* Sections */

static json_t *put_section(const writer *w, json_t *config, const char *name)
{
    return put_options(w, hn_put_object(config, name), name);
}

static void put_provider(const hn_target_options *target, json_t *section)
{
    const char *usual = hn_is_cpu_provider(target->provider) ? "cpu" : "auto";
    hn_put_string(section, "provider", hn_provider_word(target->provider));
    hn_put_string(section, "device", hn_is_any_device(target->device) ? usual : target->device);
}

static void put_optim(const hn_options *options, json_t *config)
{
    hn_put_shared(config, "optim", NULL);
    if (options->no_optimize)
        return;
    json_t *optim = hn_put_object(config, "optim");
    for (size_t i = 0; i < options->optimize.capabilities.count; i++) {
        hn_capability_choice choice = options->optimize.capabilities.items[i];
        hn_put_bool(optim, hn_capabilities[choice.capability].name, choice.enabled);
    }
}

static void put_calibrated(const hn_quant_recipe *recipe, json_t *quant)
{
    hn_put_string(quant, "mode", "qdq");
    hn_put_string(quant, "weight_type", hn_dtype_name(recipe->weight_type));
    hn_put_string(quant, "activation_type", hn_dtype_name(recipe->activation_type));
    hn_put_string(quant, "calibration_method", hn_method_names[recipe->method]);
    hn_put_real(quant, "percentile",
                recipe->method == HN_RANGE_PERCENTILE ? recipe->percentile : NAN);
    hn_put_bool(quant, "per_channel", recipe->per_channel);
    hn_put_bool(quant, "symmetric", recipe->symmetric);
    hn_put_bool(quant, "bias_correction", recipe->bias_correction);
}

static hone_status put_quant(const writer *w, json_t *config, hone_error *err)
{
    const hn_options *options = w->options;
    hn_put_shared(config, "quant", NULL);
    if (w->precision == HN_PRECISION_FP32)
        return HONE_OK;
    json_t *quant = hn_put_object(config, "quant");
    hn_put_string(quant, "mode", hn_precision_names[w->precision]);
    put_options(w, quant, "quant");
    if (w->precision == HN_PRECISION_AUTO)
        return HONE_OK;
    hn_quant_recipe recipe;
    HN_TRY(hn_choose_recipe(&options->recipe, &options->target, w->precision, &recipe, err));
    if (recipe.mode == HN_QUANT_FP16) {
        hn_strings blocked = hn_other_op_types(w->arena, options->recipe.op_types);
        if (blocked.count < options->recipe.op_types.count) {
            hn_put_string(quant, "op_types_to_quantize", NULL);
            put_names(quant, "fp16_op_block_list", blocked);
        }
        return HONE_OK;
    }
    hn_put_bool(quant, "equalization", recipe.equalization);
    if (recipe.mode == HN_QUANT_STATIC)
        put_calibrated(&recipe, quant);
    if (recipe.mode == HN_QUANT_DYNAMIC && options->recipe.wide_nodes.count)
        put_names(quant, "wide_nodes", options->recipe.wide_nodes); /* for the kernels */
    if (recipe.mode == HN_QUANT_DYNAMIC && options->build.no_search)
        hn_put_string(quant, "activation_scale",
                      hn_activation_scale_names[recipe.activation_scale]);
    /* The default goes by the machine, which only the record of a build should hold on to. */
    if (recipe.mode == HN_QUANT_BLOCKS)
        hn_put_int(quant, "block_size", recipe.block_size);
    else if (options->build.no_search)
        hn_put_bool(quant, "reduce_range", recipe.reduce_range);
    return HONE_OK;
}

static hone_status put_kernels(const writer *w, json_t *config, hone_error *err)
{
    const hn_options *recipe = w->options->build.kernel_recipe;
    if (!recipe)
        return HONE_OK;
    json_t *kernels = hn_put_object(config, "kernels");
    writer own = writer_of(w->arena, recipe, w->folder);
    own.for_key = w->for_key;
    hn_put_int(kernels, "run", recipe->recipe.kernel_run);
    put_optim(recipe, kernels);
    hn_put_string(kernels, "optim_level", hn_level_names[recipe->optimize.level]);
    return put_quant(&own, kernels, err);
}

void hn_config_write_compile(hn_arena *arena, const hn_options *options, json_t *section)
{
    json_t *ep_config = hn_put_object(section, "ep_config");
    put_provider(&options->target, ep_config);
    hn_put_bool(ep_config, "enable_ep_context", true);
    hn_put_bool(ep_config, "embed_context", options->compile.embed);
    writer w = writer_of(arena, options, NULL);
    put_list(&w, hn_option_named("ep-options"), ep_config, "provider_options");
    hn_put_bool(section, "validate", !options->compile.no_validate);
    put_options(&w, section, "compile");
}

/* Whole configs */

static hone_status write_config(const writer *w, json_t *config, hone_error *err)
{
    const hn_options *options = w->options;
    hn_put_int(config, "config_version", HN_CONFIG_VERSION);
    hn_put_shared(config, "export", NULL); /* or winml would export the model first */
    json_t *target = put_section(w, config, "target"), *inputs = put_section(w, config, "inputs");
    put_provider(&options->target, target);
    hn_put_int(inputs, "seed", options->inputs.seed);
    hn_put_bool(inputs, "generate_missing", options->inputs.generate_missing);
    put_section(w, config, "budget");
    hn_put_shared(config, "search", NULL);
    if (!options->build.no_search)
        hn_put_string(put_section(w, config, "search"), "goal", hn_goal_names[options->build.goal]);
    put_optim(options, config);
    put_options(w, config, "");
    hn_put_int(config, "max_optim_iterations", options->build.max_optim_iterations);
    hn_put_string(config, "optim_level", hn_level_names[options->optimize.level]);
    HN_TRY(put_quant(w, config, err));
    HN_TRY(put_kernels(w, config, err));
    hn_put_shared(config, "compile", NULL);
    if (hn_build_compiles(options) && !w->for_key) {
        hn_config_write_compile(w->arena, options, hn_put_object(config, "compile"));
        json_object_del(target, "provider_options");
    }
    json_object_del(config, "external_data"); /* so that it comes last */
    hn_put_bool(config, "external_data", options->external_data);
    return HONE_OK;
}

hone_status hn_config_write(hn_arena *arena, const hn_options *options, const char *folder,
                            json_t *config, hone_error *err)
{
    writer w = writer_of(arena, options, folder);
    return write_config(&w, config, err);
}

hone_status hn_config_write_for_key(hn_arena *arena, const hn_options *options, const char *folder,
                                    json_t *config, hone_error *err)
{
    writer w = writer_of(arena, options, folder);
    w.for_key = true;
    return write_config(&w, config, err);
}

/* The record of a build */

static void put_named(const writer *w, const char *name, json_t *section)
{
    const hn_option *option = hn_option_named(name);
    const char *dot = strchr(option->key, '.');
    put_option(w, option, section, dot ? dot + 1 : option->key);
}

hone_status hn_config_write_recipe(hn_arena *arena, const hn_options *options, json_t *recipe,
                                   hone_error *err)
{
    writer w = writer_of(arena, options, NULL);
    put_optim(options, recipe);
    hn_put_string(recipe, "optim_level", hn_level_names[options->optimize.level]);
    put_named(&w, "opset", recipe);
    put_named(&w, "avoid-ops", recipe);
    HN_TRY(put_quant(&w, recipe, err));
    return put_kernels(&w, recipe, err);
}

/* A manifest's recipe has no paths. */
static void put_recipe(const writer *w, json_t *recipe, json_t *to)
{
    hn_put_members(to, recipe);
    if (hn_get(recipe, "quant")) {
        json_t *quant = hn_put_object(to, "quant");
        hn_put_members(quant, hn_get(recipe, "quant"));
        put_named(w, "calibration-load", quant);
    }
    if (hn_get(recipe, "kernels"))
        put_recipe(w, hn_get(recipe, "kernels"), hn_put_object(to, "kernels"));
}

hone_status hn_config_write_record(hn_arena *arena, const hn_options *options, json_t *recipe,
                                   const char *folder, json_t *config, hone_error *err)
{
    writer w = writer_of(arena, options, folder);
    HN_TRY(write_config(&w, config, err));
    hn_put_shared(config, "search", NULL);
    json_object_del(config, "kernels");
    put_recipe(&w, recipe, config);
    return HONE_OK;
}
