#include "options/recipe.h"

#include "options/setting.h"
#include "quant/recipe.h"

typedef struct precision_info {
    hn_quant_mode mode;
    int weight_bits, activation_bits; /* where the mode has a choice */
} precision_info;

static const precision_info precisions[] = {
    [HN_PRECISION_INT8] = {HN_QUANT_STATIC, 8, 8},
    [HN_PRECISION_W8A8] = {HN_QUANT_STATIC, 8, 8},
    [HN_PRECISION_W8A16] = {HN_QUANT_STATIC, 8, 16},
    [HN_PRECISION_INT16] = {HN_QUANT_STATIC, 16, 16},
    [HN_PRECISION_DYNAMIC] = {.mode = HN_QUANT_DYNAMIC},
    [HN_PRECISION_FP16] = {.mode = HN_QUANT_FP16},
    [HN_PRECISION_INT4] = {HN_QUANT_BLOCKS, 4},
    [HN_PRECISION_W8] = {HN_QUANT_BLOCKS, 8},
};

static int bits_of(hn_dtype type)
{
    return type == HN_INT16 || type == HN_UINT16 ? 16 : 8;
}

hn_precision hn_implied_precision(const hn_recipe_options *options)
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

static const char *precisions_in_words(hn_arena *arena, unsigned bits)
{
    if (bits >> HN_PRECISION_FP16 & 1)
        return "a quantized model";
    hn_strings names = {0};
    for (int i = HN_PRECISION_INT8; i < HN_PRECISION_COUNT; i++)
        if ((bits >> i & 1) && i != HN_PRECISION_W8A8)
            HN_PUSH(arena, names, hn_precision_names[i]);
    return hn_list_in_words(arena, names, "and");
}

static hone_status check_flags_apply(const hn_recipe_options *options, hn_precision precision,
                                     hone_error *err)
{
    hn_options all = hn_default_options;
    all.recipe = *options;
    all.recipe.reduce_range &= precision == HN_PRECISION_FP32; /* else choose_range() says more */
    if (options->kernel_run && precision == HN_PRECISION_DYNAMIC)
        all.recipe.wide_nodes = (hn_strings){0}; /* the kernels have words for those */
    hn_arena *scratch = hn_arena_new();
    const hn_option *idle = hn_next_option(NULL);
    while (idle && (!idle->stages || !idle->precisions || (idle->precisions >> precision & 1) ||
                    !hn_option_values(scratch, &all, idle).count))
        idle = hn_next_option(idle);
    if (idle)
        hn_explain(err, "--%s is for %s, not %s; drop it, or change --precision", idle->name,
                   precisions_in_words(scratch, idle->precisions), hn_precision_names[precision]);
    hn_arena_free(scratch);
    return idle ? HONE_ERROR_ARGUMENT : HONE_OK;
}

static hone_status check_width(const char *flag, hn_dtype type, int bits, hn_precision precision,
                               hone_error *err)
{
    if (type == HN_UNDEFINED || bits_of(type) == bits)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "with precision %s, --%s is int%d or uint%d, not %s",
                   hn_precision_names[precision], flag, bits, bits, hn_dtype_name(type));
}

static void take_toggle(hn_toggle toggle, bool *field)
{
    if (toggle != HN_UNSAID)
        *field = toggle == HN_ON;
}

static hone_status choose_static(const hn_recipe_options *options, hn_precision precision,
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
    if (options->percentile > 0) {
        recipe->percentile = options->percentile;
        recipe->method = HN_RANGE_PERCENTILE;
    }
    if (options->method_stated)
        recipe->method = options->method;
    if (options->percentile > 0 && recipe->method != HN_RANGE_PERCENTILE)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--percentile is for --method percentile, not %s",
                       hn_method_names[recipe->method]);
    take_toggle(options->per_channel, &recipe->per_channel);
    take_toggle(options->symmetric, &recipe->symmetric);
    take_toggle(options->bias_correction, &recipe->bias_correction);
    recipe->mixes_widths = options->wide_nodes.count > 0;
    return hn_static_check_recipe(recipe, err);
}

/* An accelerator's kernels do not saturate, whatever this machine is. Dynamic int8 mostly falls
 * back to the CPU, though. */
static hone_status choose_range(const hn_recipe_options *options, hn_quant_recipe *recipe,
                                hone_error *err)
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

hone_status hn_choose_recipe(const hn_recipe_options *options, const hn_target_options *target,
                             hn_precision precision, hn_quant_recipe *out, hone_error *err)
{
    HN_TRY(check_flags_apply(options, precision, err));
    if (precision == HN_PRECISION_FP32) {
        *out = (hn_quant_recipe){HN_QUANT_NONE, HN_CPU_PROVIDER, .kernel_run = options->kernel_run};
        return HONE_OK;
    }
    *out = (hn_quant_recipe){
        .mode = precisions[precision].mode,
        .provider = target->provider ? target->provider : HN_CPU_PROVIDER,
        .equalization = precision != HN_PRECISION_FP16,
        .activation_scale = options->activation_scale,
        .float_channels = precision == HN_PRECISION_DYNAMIC,
        .gptq = precision == HN_PRECISION_DYNAMIC || precision == HN_PRECISION_INT4,
        .kernel_run = options->kernel_run,
        .weight_bits = precisions[precision].weight_bits,
        .wide_head = precision == HN_PRECISION_INT4,
        .block_size = options->block_size ? (int)options->block_size : HN_DEFAULT_BLOCK_SIZE};
    if (out->mode == HN_QUANT_STATIC)
        HN_TRY(choose_static(options, precision, out, err));
    out->device = target->device;
    if (out->mode == HN_QUANT_DYNAMIC) {
        if (options->weight_type && options->precision == HN_PRECISION_AUTO)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--weight-type serves one precision; state it with --precision");
        HN_TRY(check_width("weight-type", options->weight_type, 8, precision, err));
        out->weight_type = options->weight_type;
    }
    if (out->mode == HN_QUANT_BLOCKS)
        HN_TRY(hn_check_block_size(out->block_size, err));
    take_toggle(options->equalization, &out->equalization);
    take_toggle(options->gptq, &out->gptq);
    if (out->mode == HN_QUANT_DYNAMIC)
        take_toggle(options->float_channels, &out->float_channels);
    if (options->float_channels == HN_ON && !out->equalization)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "--float-channels needs the gains that --no-equalization leaves out; drop one");
    take_toggle(options->wide_head, &out->wide_head);
    return choose_range(options, out, err);
}
