#include "pipeline/options.h"

#include <math.h>

#include "base/checked.h"

const hn_options hn_default_options = {
    .level = HN_LEVEL_ALL, .max_accuracy_drop = -1, .warmup = -1};

static const char *const level_names[] = {"none", "basic", "extended", "all"};
static const char *const precision_names[] = {"auto",  "fp32",    "int8", "w8a8", "w8a16",
                                              "int16", "dynamic", "fp16", "int4"};
static const char *const method_names[] = {"minmax", "entropy", "percentile"};

bool hn_option_given(const hn_options *options, const char *name)
{
    for (size_t i = 0; i < options->given.count; i++) {
        if (hn_streq(options->given.items[i], name))
            return true;
    }
    return false;
}

bool hn_is_cpu_provider(const char *provider)
{
    return !provider || hn_streq(provider, HN_CPU_PROVIDER);
}

hone_status hn_require_cpu(const hn_options *options, hone_error *err)
{
    if (hn_is_cpu_provider(options->provider))
        return HONE_OK;
    bool named = hn_option_given(options, "ep");
    return hn_fail(err, HONE_ERROR_NO_RUNTIME, "this command cannot target '%s'; use --%s cpu",
                   named ? options->provider : options->device, named ? "ep" : "device");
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
    return precision_names[precision];
}

typedef struct setting setting;

typedef struct option {
    const char *name;
    hone_status (*set)(const setting *s);
    size_t offset;
    int64_t least, most; /* for a number */
} option;

/* One option being set. */
struct setting {
    const option *option;
    hn_options *options;
    void *field;
    hn_arena *arena;
    const char *value;
    hone_error *err;
};

static hone_status refuse(const setting *s, const char *expected)
{
    return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--%s takes %s, not '%s'", s->option->name,
                   expected, s->value);
}

/* The index of the value in any letter case, or -1. */
static int find_word(const char *value, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (hn_streq_nocase(value, words[i]))
            return (int)i;
    }
    return -1;
}

static hone_status choose(const setting *s, const char *const *words, size_t count, int *index)
{
    *index = find_word(s->value, words, count);
    if (*index >= 0)
        return HONE_OK;
    hn_text list = {.arena = s->arena};
    for (size_t i = 0; i < count; i++)
        hn_text_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    hone_status status = refuse(s, hn_text_string(&list));
    const char *nearest = hn_nearest(s->value, words, count);
    if (nearest)
        hn_explain(s->err, "%s; did you mean '%s'?", hn_message(s->err), nearest);
    return status;
}

/* Reads decimal digits. Returns what follows, or NULL if there are none or too many. */
static const char *read_digits(const char *text, int64_t *number)
{
    const char *at = text;
    for (*number = 0; *at >= '0' && *at <= '9'; at++) {
        if (!hn_checked_mul(*number, 10, number) || !hn_checked_add(*number, *at - '0', number))
            return NULL;
    }
    return at == text ? NULL : at;
}

static bool read_integer(const char *text, int64_t least, int64_t most, int64_t *number)
{
    const char *end = read_digits(text, number);
    return end && !*end && *number >= least && *number <= most;
}

static hone_status set_switch(const setting *s)
{
    static const char *const words[] = {"true", "false"};
    int index;
    HN_TRY(choose(s, words, HN_COUNT(words), &index));
    *(bool *)s->field = index == 0;
    return HONE_OK;
}

static hone_status set_string(const setting *s)
{
    *(const char **)s->field = hn_strdup(s->arena, s->value);
    return HONE_OK;
}

static hone_status set_integer(const setting *s)
{
    int64_t number;
    if (!read_integer(s->value, s->option->least, s->option->most, &number))
        return refuse(s, hn_format(s->arena, "a whole number from %lld to %lld",
                                   (long long)s->option->least, (long long)s->option->most));
    *(int64_t *)s->field = number;
    return HONE_OK;
}

/* Not strtod(), whose decimal point depends on the host program's locale. -1 if it is no number. */
static double read_decimal(const char *text)
{
    enum { MOST_DIGITS = 15 };
    double digits = 0, unit = 1;
    const char *at = text;
    for (; *at >= '0' && *at <= '9'; at++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.') {
        for (int i = 0; *++at >= '0' && *at <= '9' && i < MOST_DIGITS; i++) {
            digits = digits * 10 + (*at - '0');
            unit *= 10;
        }
        at += strspn(at, "0123456789");
    }
    return *at || hn_streq(text, ".") ? -1 : digits / unit;
}

static hone_status set_fraction(const setting *s)
{
    double number = read_decimal(s->value);
    if (number <= 0 || number > 1)
        return refuse(s, "a number above 0 and at most 1, such as 0.99");
    *(double *)s->field = number;
    return HONE_OK;
}

static hone_status set_percentage(const setting *s)
{
    double number = read_decimal(s->value);
    if (number < (double)s->option->least || number > 100)
        return refuse(s, hn_format(s->arena, "a number from %d to 100, without a percent sign",
                                   (int)s->option->least));
    *(double *)s->field = number;
    return HONE_OK;
}

/* A decimal, or a quotient of two as in 1/255. NaN if it is neither. */
static double read_real(hn_arena *arena, const char *text)
{
    char *number = hn_strdup(arena, text + (*text == '-')), *slash = strchr(number, '/');
    if (slash)
        *slash = '\0';
    double above = *number ? read_decimal(number) : -1, below = slash ? read_decimal(slash + 1) : 1;
    return above < 0 || below <= 0 ? NAN : (*text == '-' ? -above : above) / below;
}

/* A list copied from Python may keep its brackets. With a `least` of 1 the numbers are positive. */
static hone_status set_channel_numbers(const setting *s)
{
    static const char between[] = ", []()";
    hn_channel_numbers numbers = {0};
    bool fine = true;
    for (const char *at = s->value + strspn(s->value, between); *at; at += strspn(at, between)) {
        hn_bytes word = {(const uint8_t *)at, strcspn(at, between)};
        double number = read_real(s->arena, hn_string_from(s->arena, word));
        fine = fine && numbers.count < 3 && isfinite(number) && (number > 0 || !s->option->least);
        if (fine)
            numbers.items[numbers.count++] = number;
        at += word.size;
    }
    if (!fine || (numbers.count != 1 && numbers.count != 3))
        return refuse(s, s->option->least ? "one number above 0 or three, such as 0.2,0.2,1/255"
                                          : "one number or three, such as 0.485,0.456,0.406");
    *(hn_channel_numbers *)s->field = numbers;
    return HONE_OK;
}

static hone_status add_string(const setting *s)
{
    HN_PUSH(s->arena, *(hn_strings *)s->field, hn_strdup(s->arena, s->value));
    return HONE_OK;
}

static hone_status add_key_and_value(const setting *s)
{
    const char *equals = strchr(s->value, '=');
    return equals && equals != s->value ? add_string(s)
                                        : refuse(s, "a key and a value, such as device_id=0");
}

/* Repeatable, and each value may hold several names between commas. */
static hone_status add_names(const setting *s)
{
    hn_strings *names = s->field;
    size_t before = names->count;
    for (const char *at = s->value + strspn(s->value, ", "); *at; at += strspn(at, ", ")) {
        size_t span = strcspn(at, ","), length = span;
        while (at[length - 1] == ' ')
            length--;
        HN_PUSH(s->arena, *names,
                hn_string_from(s->arena, (hn_bytes){(const uint8_t *)at, length}));
        at += span;
    }
    return names->count > before ? HONE_OK : refuse(s, "names between commas");
}

static hone_status add_capability(const setting *s)
{
    hn_capability_choice choice = {hn_strdup(s->arena, s->value),
                                   hn_streq(s->option->name, "enable")};
    HN_PUSH(s->arena, s->options->capabilities, choice);
    return HONE_OK;
}

/* Splits NAME=REST at the last '=', since a name may hold one. NULL if there is no name. */
static const char *split_name(const setting *s, const char **rest)
{
    const char *equals = strrchr(s->value, '=');
    if (!equals || equals == s->value)
        return NULL;
    *rest = equals + 1;
    return hn_string_from(s->arena,
                          (hn_bytes){(const uint8_t *)s->value, (size_t)(equals - s->value)});
}

static hone_status add_dim(const setting *s)
{
    const char *size;
    hn_fixed_dim dim = {.name = split_name(s, &size)};
    if (!dim.name || !read_integer(size, 0, INT32_MAX, &dim.size))
        return refuse(s, "a name and a size, such as batch=1");
    HN_PUSH(s->arena, s->options->sizes.dims, dim);
    return HONE_OK;
}

static hone_status add_shape(const setting *s)
{
    static const char example[] = "an input and its sizes, such as image=1x3x224x224";
    const char *at;
    const char *input = split_name(s, &at);
    if (!input)
        return refuse(s, example);
    HN_VEC(int64_t) dims = {0};
    do {
        int64_t size;
        at = read_digits(at, &size);
        if (!at || size > INT32_MAX || (*at && !strchr("xX,", *at)))
            return refuse(s, example);
        HN_PUSH(s->arena, dims, size);
    } while (*at++);
    HN_PUSH(s->arena, s->options->sizes.shapes,
            (hn_fixed_shape){input, (int)dims.count, dims.items});
    return HONE_OK;
}

static hone_status set_level(const setting *s)
{
    int index;
    HN_TRY(choose(s, level_names, HN_COUNT(level_names), &index));
    s->options->level = (hn_level)index;
    return HONE_OK;
}

static hone_status set_precision(const setting *s)
{
    int index;
    HN_TRY(choose(s, precision_names, HN_COUNT(precision_names), &index));
    s->options->precision = (hn_precision)index;
    return HONE_OK;
}

static hone_status set_method(const setting *s)
{
    int index;
    HN_TRY(choose(s, method_names, HN_COUNT(method_names), &index));
    s->options->method = (hn_range_method)index;
    return HONE_OK;
}

static hone_status set_integer_type(const setting *s)
{
    static const char *const names[] = {"int8", "uint8", "int16", "uint16"};
    static const hn_dtype types[] = {HN_INT8, HN_UINT8, HN_INT16, HN_UINT16};
    int index;
    HN_TRY(choose(s, names, HN_COUNT(names), &index));
    *(hn_dtype *)s->field = types[index];
    return HONE_OK;
}

typedef struct provider {
    const char *word, *name, *devices;
} provider;

/* The first for each device is the one that --device alone stands for. */
static const provider providers[] = {
    {"cpu", HN_CPU_PROVIDER, "cpu"},
    {"cuda", "CUDAExecutionProvider", "gpu"},
    {"qnn", "QNNExecutionProvider", "cpu, gpu or npu"},
    {"dml", "DmlExecutionProvider", "gpu or npu"},
    {"openvino", "OpenVINOExecutionProvider", "cpu, gpu or npu"},
    {"vitisai", "VitisAIExecutionProvider", "npu"},
    {"migraphx", "MIGraphXExecutionProvider", "gpu"},
    {"tensorrt", "TensorrtExecutionProvider", "gpu"},
    {"nvtensorrtrtx", "NvTensorRTRTXExecutionProvider", "gpu"},
    {"webgpu", "WebGpuExecutionProvider", "gpu"},
    {"coreml", "CoreMLExecutionProvider", "cpu, gpu or npu"},
    {"nnapi", "NnapiExecutionProvider", "cpu, gpu or npu"},
    {"xnnpack", "XnnpackExecutionProvider", "cpu"},
    {"rocm", "ROCMExecutionProvider", "gpu"},
};

static bool serves(const provider *p, const char *device)
{
    return !device || hn_streq(device, "auto") || strstr(p->devices, device);
}

static hone_status set_target(const setting *s, const provider *p, const char *device)
{
    if (!serves(p, device))
        return hn_fail(s->err, HONE_ERROR_ARGUMENT,
                       "--ep %s runs on --device %s, not %s; drop one of the two", p->word,
                       p->devices, device);
    s->options->provider = p->name;
    s->options->device = device;
    return HONE_OK;
}

static hone_status choose_provider(const setting *s, int *index)
{
    static const char suffix[] = "ExecutionProvider";
    char *name = hn_strdup(s->arena, s->value);
    if (hn_ends_with_nocase(name, suffix))
        name[strlen(name) - strlen(suffix)] = '\0';
    setting shortened = *s;
    shortened.value = name;
    const char *words[HN_COUNT(providers)];
    for (size_t i = 0; i < HN_COUNT(providers); i++)
        words[i] = providers[i].word;
    return choose(&shortened, words, HN_COUNT(words), index);
}

static hone_status set_reference_provider(const setting *s)
{
    int index;
    HN_TRY(choose_provider(s, &index));
    s->options->reference_provider = providers[index].name;
    return HONE_OK;
}

static hone_status set_provider(const setting *s)
{
    int index;
    HN_TRY(choose_provider(s, &index));
    return set_target(s, &providers[index], s->options->device);
}

static hone_status set_device(const setting *s)
{
    static const char *const devices[] = {"auto", "cpu", "gpu", "npu"};
    int index;
    HN_TRY(choose(s, devices, HN_COUNT(devices), &index));
    bool named = hn_option_given(s->options, "ep");
    const provider *p = providers;
    while (named ? !hn_streq(p->name, s->options->provider) : !serves(p, devices[index]))
        p++;
    return set_target(s, p, devices[index]);
}

#define FIELD(member) .offset = offsetof(hn_options, member)

static const option table[] = {
    {"ep", .set = set_provider},
    {"device", .set = set_device},
    {"ep-options", add_key_and_value, FIELD(ep_options)},
    {"ort-lib", set_string, FIELD(ort_lib)},
    {"threads", set_integer, FIELD(threads), 1, 1024},
    {"dim", .set = add_dim},
    {"shape", .set = add_shape},
    {"input-data", set_string, FIELD(input_data)},
    {"labels", set_string, FIELD(labels)},
    {"resize", set_integer, FIELD(image.resize), 1, 16384},
    {"scale", set_channel_numbers, FIELD(image.scale), .least = 1},
    {"mean", set_channel_numbers, FIELD(image.mean)},
    {"std", set_channel_numbers, FIELD(image.std), .least = 1},
    {"seed", set_integer, FIELD(seed), 0, INT64_MAX},
    {"samples", set_integer, FIELD(samples), 1, 1000000},
    {"level", .set = set_level},
    {"opset", set_integer, FIELD(opset), 1, 1000},
    {"enable", .set = add_capability},
    {"disable", .set = add_capability},
    {"config", set_string, FIELD(config)},
    {"why", set_string, FIELD(why)},
    {"check-optim", set_switch, FIELD(check_optim)},
    {"no-verify", set_switch, FIELD(no_verify)},
    {"precision", .set = set_precision},
    {"op-types", add_names, FIELD(op_types)},
    {"exclude-nodes", add_names, FIELD(exclude_nodes)},
    {"min-cosine", set_fraction, FIELD(min_cosine)},
    {"max-accuracy-drop", set_percentage, FIELD(max_accuracy_drop)},
    {"calibration-save", set_string, FIELD(calibration_save)},
    {"calibration-load", add_string, FIELD(calibration_load)},
    {"weight-type", set_integer_type, FIELD(weight_type)},
    {"activation-type", set_integer_type, FIELD(activation_type)},
    {"method", .set = set_method},
    {"percentile", set_percentage, FIELD(percentile), .least = 50},
    {"block-size", set_integer, FIELD(block_size), 1, INT32_MAX},
    {"per-channel", set_switch, FIELD(per_channel)},
    {"symmetric", set_switch, FIELD(symmetric)},
    {"bias-correction", set_switch, FIELD(bias_correction)},
    {"equalization", set_switch, FIELD(equalization)},
    {"reduce-range", set_switch, FIELD(reduce_range)},
    {"no-optimize", set_switch, FIELD(no_optimize)},
    {"no-quant", set_switch, FIELD(no_quant)},
    {"reference-ep", .set = set_reference_provider},
    {"per-layer", set_switch, FIELD(per_layer)},
    {"warmup", set_integer, FIELD(warmup), 0, 1000000},
    {"iterations", set_integer, FIELD(iterations), 1, 10000000},
    {"nodes", set_switch, FIELD(nodes)},
    {"shapes", set_switch, FIELD(shapes)},
    {"check", set_switch, FIELD(check)},
    {"text", set_switch, FIELD(text)},
    {"external-data", set_switch, FIELD(external_data)},
};

hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err)
{
    const char *names[HN_COUNT(table)];
    for (size_t i = 0; i < HN_COUNT(table); i++) {
        names[i] = table[i].name;
        if (!hn_streq(name, names[i]))
            continue;
        if (!*value)
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--%s needs a value", name);
        HN_TRY(table[i].set(
            &(setting){&table[i], options, (char *)options + table[i].offset, arena, value, err}));
        if (!hn_option_given(options, name))
            HN_PUSH(arena, options->given, names[i]);
        return HONE_OK;
    }
    const char *nearest = hn_nearest(name, names, HN_COUNT(names));
    if (nearest)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'; did you mean '%s'?", name,
                       nearest);
    return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'", name);
}
