/* docs/quantization.md says where each provider's defaults come from. */
#include "quant/recipe.h"

#include <inttypes.h>

#include "os/system.h"

const char *const hn_precision_names[HN_PRECISION_COUNT] = {
    "auto", "fp32", "int8", "w8a8", "w8a16", "int16", "dynamic", "fp16", "int4", "w8"};

typedef struct target {
    const char *provider; /* without "ExecutionProvider" */
    hn_placement placement;
    bool unsigned_weights, signed_activations, per_tensor, symmetric;
    const char *caveat;
    bool accelerator; /* it takes quantized layers, and never runs them on a CPU */
} target;

/* The first serves for any provider that is not listed. */
static const target targets[] = {
    {"CPU", .placement = HN_PLACE_KERNELS},
    {"CUDA", HN_PLACE_KERNELS,
     .caveat = "the CUDA provider runs quantized layers in float; --ep tensorrt or --precision "
               "fp16 is faster there",
     .accelerator = true},
    {"QNN", HN_PLACE_EVERYWHERE, .unsigned_weights = true, .per_tensor = true, .accelerator = true},
    {"OpenVINO", .placement = HN_PLACE_EVERYWHERE},
    {"VitisAI", HN_PLACE_EVERYWHERE, .per_tensor = true, .symmetric = true, .accelerator = true},
    {"Tensorrt", HN_PLACE_INPUTS, .signed_activations = true, .symmetric = true,
     .accelerator = true},
    {"NvTensorRTRTX", HN_PLACE_INPUTS, .signed_activations = true, .symmetric = true,
     .accelerator = true},
    {"Xnnpack", HN_PLACE_KERNELS, .signed_activations = true},
};

static const target *target_of(const char *provider)
{
    for (size_t i = 0; provider && i < HN_COUNT(targets); i++) {
        if (hn_contains_nocase(provider, targets[i].provider) &&
            strlen(provider) == strlen(targets[i].provider) + strlen("ExecutionProvider"))
            return &targets[i];
    }
    return &targets[0];
}

static bool is_wide(const hn_quant_recipe *recipe)
{
    return hn_dtype_bits(recipe->weight_type) == 16 ||
           hn_dtype_bits(recipe->activation_type) == 16 || recipe->mixes_widths;
}

static bool is_for(const char *provider, const char *name)
{
    return hn_streq(target_of(provider)->provider, name);
}

/* With several scales XNNPACK leaves a ConvTranspose to the CPU, or else takes it for a Conv. */
bool hn_scales_per_channel(const hn_quant_recipe *recipe, hn_op op)
{
    return recipe->per_channel &&
           !(op == HN_OP_ConvTranspose && is_for(recipe->provider, "Xnnpack"));
}

bool hn_may_run_on_cpu(const hn_quant_recipe *recipe)
{
    if (is_for(recipe->provider, "OpenVINO") && recipe->device)
        return !hn_streq(recipe->device, "gpu") && !hn_streq(recipe->device, "npu");
    return !target_of(recipe->provider)->accelerator;
}

/* On a CPU, rounding what has no integer kernel only costs accuracy. 16 bits are for an NPU. */
hn_placement hn_placement_for(const hn_quant_recipe *recipe)
{
    if (hn_may_run_on_cpu(recipe) && !is_wide(recipe))
        return HN_PLACE_KERNELS;
    return target_of(recipe->provider)->placement;
}

hn_quant_recipe hn_static_defaults(const char *provider, int weight_bits, int activation_bits)
{
    const target *t = target_of(provider);
    hn_dtype narrow_weights = t->unsigned_weights ? HN_UINT8 : HN_INT8;
    hn_dtype narrow = t->signed_activations ? HN_INT8 : HN_UINT8;
    hn_dtype wide = t->signed_activations ? HN_INT16 : HN_UINT16;
    return (hn_quant_recipe){
        .mode = HN_QUANT_STATIC,
        .provider = provider ? provider : "CPUExecutionProvider",
        .weight_type = weight_bits == 16 ? HN_INT16 : narrow_weights,
        .activation_type = activation_bits == 16 ? wide : narrow,
        .per_channel = !t->per_tensor,
        .symmetric = t->symmetric,
        .method = HN_RANGE_MSE,
        .percentile = 99.999,
        .bias_correction = true,
        .equalization = true,
    };
}

hone_status hn_static_check_recipe(const hn_quant_recipe *recipe, hone_error *err)
{
    bool plain_int8 =
        recipe->weight_type == HN_INT8 && recipe->activation_type == HN_INT8 && recipe->symmetric;
    if (hn_placement_for(recipe) == HN_PLACE_INPUTS && (!plain_int8 || recipe->mixes_widths))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "%s takes only symmetric int8 weights and activations; use --precision int8 "
                       "with its defaults",
                       recipe->provider);
    return HONE_OK;
}

const char *hn_static_caveat(const hn_quant_recipe *recipe)
{
    const target *t = target_of(recipe->provider);
    bool xnnpack_takes = recipe->weight_type == recipe->activation_type && !recipe->mixes_widths &&
                         (recipe->weight_type == HN_INT8 ||
                          (recipe->weight_type == HN_UINT8 && !recipe->per_channel));
    if (is_for(recipe->provider, "Xnnpack") && !xnnpack_takes)
        return "XNNPACK leaves these layers to the CPU provider; it takes int8 weights with int8 "
               "activations, or uint8 with uint8 and --no-per-channel";
    if (t != &targets[0])
        return t->caveat;
    if (is_wide(recipe))
        return "ONNX Runtime's CPU provider has no kernels for 16-bit integers, so it runs these "
               "layers in float; 16 bits are meant for an NPU";
    if (recipe->activation_type == HN_INT8)
        return "on x86, ONNX Runtime runs in float the layers around an int8 activation that has "
               "several readers; --activation-type uint8 is as accurate and avoids that";
    return NULL;
}

int hn_recipe_opset(const hn_quant_recipe *recipe)
{
    /* From here on Cast names its type by number, and broadcasting is implicit. */
    if (recipe->mode == HN_QUANT_FP16)
        return 7;
    /* This brought DynamicQuantizeLinear, and negative axes to Slice. */
    if (recipe->mode != HN_QUANT_STATIC)
        return 11;
    if (is_wide(recipe))
        return 21;
    /* QuantizeLinear came with opset 10, but MaxPool takes integers only from 12 on. */
    return recipe->per_channel ? 13 : 12;
}

hone_status hn_check_block_size(int64_t block_size, hone_error *err)
{
    if (block_size >= HN_SMALLEST_BLOCK && block_size <= HN_LARGEST_BLOCK &&
        (block_size & (block_size - 1)) == 0)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT,
                   "--block-size must be 16, 32, 64, 128 or 256, not %" PRId64, block_size);
}

bool hn_machine_saturates(void)
{
    hn_arena *scratch = hn_arena_new();
    hn_machine machine = hn_machine_describe(scratch);
    bool saturates = strstr(machine.architecture, "86") != NULL;
    for (size_t i = 0; i < machine.extensions.count; i++)
        saturates &= !hn_ends_with_nocase(machine.extensions.items[i], "vnni");
    hn_arena_free(scratch);
    return saturates;
}
