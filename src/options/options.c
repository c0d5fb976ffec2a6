#include "options/options.h"

#include "options/setting.h"
#include "options/user_rules.h"
#include "passes/winml_names.h"

const hn_options hn_default_options = {.level = HN_LEVEL_ALL, .warmup = -1};

static const char *const level_names[] = {"none", "basic", "extended", "all"};
static const char *const method_names[] = {"minmax", "entropy", "percentile"};

bool hn_option_given(const hn_options *options, const char *name)
{
    for (size_t i = 0; i < options->given.count; i++) {
        if (hn_streq(options->given.items[i].name, name))
            return true;
    }
    return false;
}

const char *hn_method_name(hn_range_method method)
{
    return method_names[method];
}

const char *hn_level_name(hn_level level)
{
    return level_names[level];
}

const char *hn_precision_name(hn_precision precision)
{
    return hn_precision_names[precision];
}

/* One of winml's names becomes the capabilities that do its work, which may be none. */
static hone_status add_capability(const hn_setting *s)
{
    bool enabled = hn_streq(s->option->name, "enable");
    const hn_winml_name *foreign = hn_winml_name_find(s->value);
    if (!foreign) {
        HN_PUSH(s->arena, s->options->capabilities,
                (hn_capability_choice){hn_strdup(s->arena, s->value), enabled});
        return HONE_OK;
    }
    if (enabled && foreign->advice)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--enable-%s: hone has no such rewrite; %s",
                       s->value, foreign->advice);
    for (int i = 0; i < foreign->count; i++)
        HN_PUSH(s->arena, s->options->capabilities,
                (hn_capability_choice){hn_capabilities[foreign->capabilities[i]].name, enabled});
    return HONE_OK;
}

static hone_status add_dim(const hn_setting *s)
{
    const char *size;
    hn_fixed_dim dim = {.name = hn_split_name(s, &size)};
    if (!dim.name || !hn_read_integer(size, 0, INT32_MAX, &dim.size))
        return hn_refuse_setting(s, "a name and a size, such as batch=1");
    HN_PUSH(s->arena, s->options->sizes.dims, dim);
    return HONE_OK;
}

static hone_status add_shape(const hn_setting *s)
{
    static const char example[] = "an input and its sizes, such as image=1x3x224x224";
    const char *at;
    const char *input = hn_split_name(s, &at);
    if (!input)
        return hn_refuse_setting(s, example);
    HN_VEC(int64_t) dims = {0};
    do {
        int64_t size;
        at = hn_read_digits(at, &size);
        if (!at || size > INT32_MAX || (*at && !strchr("xX,", *at)))
            return hn_refuse_setting(s, example);
        HN_PUSH(s->arena, dims, size);
    } while (*at++);
    HN_PUSH(s->arena, s->options->sizes.shapes,
            (hn_fixed_shape){input, (int)dims.count, dims.items});
    return HONE_OK;
}

static hone_status set_input_data(const hn_setting *s)
{
    if (s->options->held_samples)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, HN_SAMPLES_TWICE);
    return hn_set_string(s);
}

static hone_status set_level(const hn_setting *s)
{
    int index;
    HN_TRY(hn_choose_word(s, level_names, HN_COUNT(level_names), &index));
    s->options->level = (hn_level)index;
    return HONE_OK;
}

static hone_status set_precision(const hn_setting *s)
{
    int index;
    HN_TRY(hn_choose_word(s, hn_precision_names, HN_PRECISION_COUNT, &index));
    s->options->precision = (hn_precision)index;
    return HONE_OK;
}

static hone_status set_method(const hn_setting *s)
{
    int index;
    HN_TRY(hn_choose_word(s, method_names, HN_COUNT(method_names), &index));
    s->options->method = (hn_range_method)index;
    return HONE_OK;
}

static hone_status set_reference_device(const hn_setting *s)
{
    static const char *const names[] = {"auto", "cpu", "gpu", "npu"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->reference_device = index ? names[index] : NULL;
    return HONE_OK;
}

static hone_status set_integer_type(const hn_setting *s)
{
    static const char *const names[] = {"int8", "uint8", "int16", "uint16"};
    static const hn_dtype types[] = {HN_INT8, HN_UINT8, HN_INT16, HN_UINT16};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    *(hn_dtype *)s->field = types[index];
    return HONE_OK;
}

static const hn_option common_options[] = {
    {"ort-lib", hn_set_string, HN_FIELD(ort_lib)},
    {"program", hn_set_string, HN_FIELD(program)},
    {"timeout", hn_set_integer, HN_FIELD(timeout), 1, 1000000},
    {"optim-config", hn_set_string, HN_FIELD(optim_config)},
    {"static", hn_set_switch, HN_FIELD(static_only)},
    {"all-devices", hn_set_switch, HN_FIELD(all_devices)},
    {"no-information", hn_set_switch, HN_FIELD(no_information)},
    {"list-ep", hn_set_switch, HN_FIELD(list_ep)},
    {"list-device", hn_set_switch, HN_FIELD(list_device)},
    {"compact", hn_set_switch, HN_FIELD(compact)},
    {"reference-device", .set = set_reference_device},
    {"threads", hn_set_integer, HN_FIELD(threads), 1, 1024},
    {"dim", .set = add_dim},
    {"shape", .set = add_shape},
    {"input-data", set_input_data, HN_FIELD(input_data)},
    {"labels", hn_set_string, HN_FIELD(labels)},
    {"generate-missing", hn_set_switch, HN_FIELD(generate_missing)},
    {"seed", hn_set_integer, HN_FIELD(seed), 0, INT64_MAX},
    {"samples", hn_set_integer, HN_FIELD(samples), 1, 1000000},
    {"level", .set = set_level},
    {"opset", hn_set_integer, HN_FIELD(opset), 1, 1000},
    {"enable", .set = add_capability},
    {"disable", .set = add_capability},
    {"rule", .set = hn_add_user_rule},
    {"config", hn_set_string, HN_FIELD(config)},
    {"why", hn_set_string, HN_FIELD(why)},
    {"avoid-ops", hn_add_names, HN_FIELD(avoid_ops)},
    {"check-optim", hn_set_switch, HN_FIELD(check_optim)},
    {"no-verify", hn_set_switch, HN_FIELD(no_verify)},
    {"precision", .set = set_precision},
    {"op-types", hn_add_names, HN_FIELD(op_types)},
    {"exclude-nodes", hn_add_names, HN_FIELD(exclude_nodes)},
    {"calibration-samples", hn_set_integer, HN_FIELD(calibration_samples), 1, 1000000},
    {"short-names", hn_set_switch, HN_FIELD(short_names)},
    {"calibration-save", hn_set_string, HN_FIELD(calibration_save)},
    {"calibration-load", hn_add_string, HN_FIELD(calibration_load)},
    {"weight-type", set_integer_type, HN_FIELD(weight_type)},
    {"activation-type", set_integer_type, HN_FIELD(activation_type)},
    {"method", .set = set_method},
    {"percentile", hn_set_percentage, HN_FIELD(percentile), .least = 50},
    {"block-size", hn_set_integer, HN_FIELD(block_size), 1, INT32_MAX},
    {"per-channel", hn_set_switch, HN_FIELD(per_channel)},
    {"symmetric", hn_set_switch, HN_FIELD(symmetric)},
    {"bias-correction", hn_set_switch, HN_FIELD(bias_correction)},
    {"equalization", hn_set_switch, HN_FIELD(equalization)},
    {"reduce-range", hn_set_switch, HN_FIELD(reduce_range)},
    {"per-layer", hn_set_switch, HN_FIELD(per_layer)},
    {"nodes", hn_set_switch, HN_FIELD(nodes)},
    {"shapes", hn_set_switch, HN_FIELD(shapes)},
    {"check", hn_set_switch, HN_FIELD(check)},
    {"text", hn_set_switch, HN_FIELD(text)},
    {"external-data", hn_set_switch, HN_FIELD(external_data)},
    {"overwrite", hn_set_switch, HN_FIELD(overwrite)},
    {0},
};

static hone_status apply(const hn_option *option, hn_options *options, hn_arena *arena,
                         const char *value, hone_error *err)
{
    if (!*value)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--%s needs a value", option->name);
    hn_options changed = *options;
    void *field = (char *)&changed + option->offset;
    HN_TRY(option->set(&(hn_setting){option, &changed, field, arena, value, err}));
    HN_PUSH(arena, changed.given,
            (hn_given){option->name, hn_strdup(arena, value), option->set == hn_set_switch});
    *options = changed;
    return HONE_OK;
}

hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err)
{
    static const hn_option *const tables[] = {common_options, hn_target_options, hn_measure_options,
                                              hn_run_options, hn_build_options,  hn_budget_options};
    for (size_t i = 0; i < HN_COUNT(tables); i++) {
        for (const hn_option *option = tables[i]; option->name; option++) {
            if (hn_streq(name, option->name))
                return apply(option, options, arena, value, err);
        }
    }
    hn_strings names = {0};
    for (size_t i = 0; i < HN_COUNT(tables); i++) {
        for (const hn_option *option = tables[i]; option->name; option++)
            HN_PUSH(arena, names, option->name);
    }
    const char *nearest = hn_nearest(name, names.items, names.count);
    if (nearest)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'; did you mean '%s'?", name,
                       nearest);
    return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'", name);
}

#define OWN(arena, vec)                                                             \
    ((vec).items = hn_copy((arena), (vec).items, (vec).count, sizeof *(vec).items), \
     (vec).capacity = (vec).count)

hn_options hn_options_copy(hn_arena *arena, const hn_options *options)
{
    hn_options copy = *options;
    OWN(arena, copy.given);
    OWN(arena, copy.ep_options);
    OWN(arena, copy.target.providers);
    OWN(arena, copy.target.libraries);
    OWN(arena, copy.sizes.dims);
    OWN(arena, copy.sizes.shapes);
    OWN(arena, copy.capabilities);
    OWN(arena, copy.avoid_ops);
    OWN(arena, copy.op_types);
    OWN(arena, copy.exclude_nodes);
    OWN(arena, copy.calibration_load);
    OWN(arena, copy.budget.kinds);
    return copy;
}
