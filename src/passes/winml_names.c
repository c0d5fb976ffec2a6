#include "passes/winml_names.h"

#include "base/text.h"

#define ONE(a) .count = 1, .capabilities = {HN_CAP_##a}
#define TWO(a, b) .count = 2, .capabilities = {HN_CAP_##a, HN_CAP_##b}
#define OWN_RULE .advice = "--rule adds a rewrite of your own"

const hn_winml_name hn_winml_names[] = {
    {"gelu_singlegelu", ONE(GELU_FUSION)},
    {"gelu1_singlegelu", ONE(GELU_FUSION)},
    {"gelu2_singlegelu", ONE(GELU_FUSION)},
    {"gelu3_singlegelu", ONE(GELU_FUSION)},
    {"gelu4_singlegelu", ONE(GELU_FUSION)},
    {"layernormalization_singlelayernorm", ONE(LAYER_NORM_FUSION)},
    {"layernormpow_singlelayernorm", ONE(LAYER_NORM_FUSION)},
    {"layernormmul_singlelayernorm", ONE(LAYER_NORM_FUSION)},
    {"simplified_layer_norm_fusion", ONE(FUSE_RMSNORM)},
    {"bias_skip_layer_norm_fusion", ONE(SKIP_LAYER_NORM_FUSION)},
    {"conv_channel_affine_folding", TWO(CONV_MUL_FUSION, CONV_ADD_FUSION)},
    {"conv_add_batch_normalization_folding", TWO(CONV_ADD_FUSION, CONV_BN_FUSION)},
    {"add_conv_batch_normalization_folding", TWO(CONV_ADD_FUSION, CONV_BN_FUSION)},
    {.name = "bias_dropout_fusion"},
    {.name = "bias_softmax_fusion"},
    {.name = "conv_add_activation_fusion"},
    {.name = "dynamic_quantize_matmul_fusion"},
    {.name = "gather_to_slice_fusion"},
    {.name = "gemm_activation_fusion"},
    {.name = "gemm_sum_fusion"},
    {.name = "matmul_activation_fusion"},
    {.name = "nchwc_transformer"},
    {.name = "nhwc_transformer"},
    {"attention_expandedattention", .advice = "--avoid-ops Attention spells attention out"},
    {"matmuladd_reshapegemm",
     .advice = "matmul_add_fusion makes a Gemm where no Reshape is needed"},
    {"matmuladd_conv2d2d", OWN_RULE},
    {"matmuladd_conv2d3d", OWN_RULE},
    {"matmuladd_conv2d4d", OWN_RULE},
    {"highdimrtr_lowdimrtr", OWN_RULE},
    {"untie_constant_batched_matmul", OWN_RULE},
    {0},
};

const hn_winml_name *hn_winml_name_find(const char *name)
{
    for (const hn_winml_name *known = hn_winml_names; known->name; known++) {
        if (hn_spells_name(name, known->name))
            return known;
    }
    return NULL;
}
