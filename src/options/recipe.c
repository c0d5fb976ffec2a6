#include "options/recipe.h"

#include "quant/recipe.h"

typedef struct precision_info {
    hn_quant_mode mode;
    int weight_bits, activation_bits; /* for HN_QUANT_STATIC */
} precision_info;

static const precision_info precisions[] = {
    [HN_PRECISION_INT8] = {HN_QUANT_STATIC, 8, 8},
    [HN_PRECISION_W8A8] = {HN_QUANT_STATIC, 8, 8},
    [HN_PRECISION_W8A16] = {HN_QUANT_STATIC, 8, 16},
    [HN_PRECISION_INT16] = {HN_QUANT_STATIC, 16, 16},
    [HN_PRECISION_DYNAMIC] = {.mode = HN_QUANT_DYNAMIC},
    [HN_PRECISION_FP16] = {.mode = HN_QUANT_FP16},
    [HN_PRECISION_INT4] = {.mode = HN_QUANT_INT4},
};

typedef struct audience {
    unsigned modes; /* a bit for each hn_quant_mode */
    const char *words;
} audience;

static const audience calibrated = {1U << HN_QUANT_STATIC, "int8, w8a16 and int16"};
static const audience integer = {1U << HN_QUANT_STATIC | 1U << HN_QUANT_DYNAMIC |
                                     1U << HN_QUANT_INT4,
                                 "int8, w8a16, int16, dynamic and int4"};
static const audience typed = {1U << HN_QUANT_STATIC | 1U << HN_QUANT_DYNAMIC,
                               "int8, w8a16, int16 and dynamic"};
static const audience blocked = {1U << HN_QUANT_INT4, "int4"};
static const audience any = {~0U, "a quantized model"};

static const struct {
    const char *name;
    const audience *audience;
} recipe_flags[] = {
    {"weight-type", &typed},    {"activation-type", &calibrated}, {"per-channel", &calibrated},
    {"symmetric", &calibrated}, {"method", &calibrated},          {"percentile", &calibrated},
    {"equalization", &integer}, {"bias-correction", &calibrated}, {"short-names", &calibrated},
    {"block-size", &blocked},   {"reduce-range", &any},           {"op-types", &any},
    {"exclude-nodes", &any},    {"calibration-save", &any},       {"calibration-load", &any},
};

static int bits_of(hn_dtype type)
{
    return type == HN_INT16 || type == HN_UINT16 ? 16 : 8;
}

hn_precision hn_implied_precision(const hn_options *options)
{
    if (bits_of(options->weight_type) == 16)
        return HN_PRECISION_INT16;
    return bits_of(options->activation_type) == 16 ? HN_PRECISION_W8A16 : HN_PRECISION_INT8;
}

bool hn_recipe_may_saturate(const hn_quant_recipe *recipe)
{
    return (recipe->mode == HN_QUANT_DYNAMIC && recipe->weight_type != HN_UINT8) ||
           (recipe->mode == HN_QUANT_STATIC && recipe->weight_type == HN_INT8 &&
            bits_of(recipe->activation_type) == 8);
}

static hone_status check_flags_apply(const hn_options *options, hn_precision precision,
                                     hone_error *err)
{
    unsigned mode = precision == HN_PRECISION_FP32 ? 0 : 1U << precisions[precision].mode;
    for (size_t i = 0; i < HN_COUNT(recipe_flags); i++) {
        const audience *meant = recipe_flags[i].audience;
        if (hn_option_given(options, recipe_flags[i].name) && !(meant->modes & mode))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--%s is for %s, not %s; drop it, or change --precision",
                           recipe_flags[i].name, meant->words, hn_precision_name(precision));
    }
    return HONE_OK;
}

static hone_status check_width(const char *flag, hn_dtype type, int bits, hn_precision precision,
                               hone_error *err)
{
    if (type == HN_UNDEFINED || bits_of(type) == bits)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "with precision %s, --%s is int%d or uint%d, not %s",
                   hn_precision_name(precision), flag, bits, bits, hn_dtype_name(type));
}

static void take_switch(const hn_options *options, const char *name, bool value, bool *field)
{
    if (hn_option_given(options, name))
        *field = value;
}

static hone_status choose_static(const hn_options *options, hn_precision precision,
                                 hn_quant_recipe *recipe, hone_error *err)
{
    const precision_info *info = &precisions[precision];
    HN_TRY(check_width("weight-type", options->weight_type, info->weight_bits, precision, err));
    HN_TRY(check_width("activation-type", options->activation_type, info->activation_bits,
                       precision, err));
    *recipe = hn_static_defaults(recipe->provider, info->weight_bits, info->activation_bits);
    if (options->weight_type)
        recipe->weight_type = options->weight_type;
    if (options->activation_type)
        recipe->activation_type = options->activation_type;
    if (hn_option_given(options, "percentile")) {
        recipe->percentile = options->percentile;
        recipe->method = HN_RANGE_PERCENTILE;
    }
    if (hn_option_given(options, "method"))
        recipe->method = options->method;
    if (hn_option_given(options, "percentile") && recipe->method != HN_RANGE_PERCENTILE)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--percentile is for --method percentile, not %s",
                       hn_method_name(recipe->method));
    take_switch(options, "per-channel", options->per_channel, &recipe->per_channel);
    take_switch(options, "symmetric", options->symmetric, &recipe->symmetric);
    take_switch(options, "bias-correction", options->bias_correction, &recipe->bias_correction);
    return hn_static_check_recipe(recipe, err);
}

/* An accelerator's kernels do not saturate, whatever this machine is. Dynamic int8 mostly falls
 * back to the CPU, though. */
static hone_status choose_range(const hn_options *options, hn_quant_recipe *recipe, hone_error *err)
{
    if (options->reduce_range && !hn_recipe_may_saturate(recipe))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--reduce-range is for int8 weights with 8-bit activations, since nothing "
                       "else saturates; drop it");
    bool on_cpu = hn_may_run_on_cpu(recipe) || recipe->mode == HN_QUANT_DYNAMIC;
    recipe->reduce_range = options->reduce_range ||
                           (hn_recipe_may_saturate(recipe) && on_cpu && hn_machine_saturates());
    return HONE_OK;
}

hone_status hn_choose_recipe(const hn_options *options, hn_precision precision,
                             hn_quant_recipe *out, hone_error *err)
{
    HN_TRY(check_flags_apply(options, precision, err));
    if (precision == HN_PRECISION_FP32)
        return HONE_OK;
    *out = (hn_quant_recipe){
        .mode = precisions[precision].mode,
        .provider = options->provider ? options->provider : HN_CPU_PROVIDER,
        .equalization = precision == HN_PRECISION_DYNAMIC || precision == HN_PRECISION_INT4,
        .block_size = options->block_size ? (int)options->block_size : HN_DEFAULT_BLOCK_SIZE};
    if (out->mode == HN_QUANT_STATIC)
        HN_TRY(choose_static(options, precision, out, err));
    out->device = options->device;
    if (out->mode == HN_QUANT_DYNAMIC) {
        if (options->weight_type && options->precision == HN_PRECISION_AUTO)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--weight-type serves one precision; state it with --precision");
        HN_TRY(check_width("weight-type", options->weight_type, 8, precision, err));
        out->weight_type = options->weight_type;
    }
    if (out->mode == HN_QUANT_INT4)
        HN_TRY(hn_int4_check_block_size(out->block_size, err));
    take_switch(options, "equalization", options->equalization, &out->equalization);
    return choose_range(options, out, err);
}

void hn_put_recipe(json_t *object, const hn_quant_recipe *recipe)
{
    hn_put_string(object, "provider", recipe->provider);
    if (recipe->mode == HN_QUANT_INT4)
        hn_put_int(object, "block_size", recipe->block_size);
    if (recipe->mode != HN_QUANT_STATIC)
        return;
    hn_put_string(object, "weight_type", hn_dtype_name(recipe->weight_type));
    hn_put_string(object, "activation_type", hn_dtype_name(recipe->activation_type));
    hn_put_bool(object, "per_channel", recipe->per_channel);
    hn_put_bool(object, "symmetric", recipe->symmetric);
    hn_put_string(object, "method", hn_method_name(recipe->method));
    if (recipe->method == HN_RANGE_PERCENTILE)
        hn_put_real(object, "percentile", recipe->percentile);
    hn_put_bool(object, "bias_correction", recipe->bias_correction);
    hn_put_bool(object, "equalization", recipe->equalization);
}
