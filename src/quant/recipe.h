/* How to quantize, with every default settled. */
#ifndef HN_QUANT_RECIPE_H
#define HN_QUANT_RECIPE_H

#include "base/error.h"
#include "ops/op.h"
#include "tensor/dtype.h"

typedef enum hn_precision {
    HN_PRECISION_AUTO,
    HN_PRECISION_FP32,
    HN_PRECISION_INT8,
    HN_PRECISION_W8A8, /* another name for int8 */
    HN_PRECISION_W8A16,
    HN_PRECISION_INT16,
    HN_PRECISION_DYNAMIC,
    HN_PRECISION_FP16,
    HN_PRECISION_INT4,
    HN_PRECISION_W8,
    HN_PRECISION_COUNT
} hn_precision;

extern const char *const hn_precision_names[HN_PRECISION_COUNT];

typedef enum hn_quant_mode {
    HN_QUANT_STATIC,  /* QuantizeLinear and DequantizeLinear, with calibrated ranges */
    HN_QUANT_DYNAMIC, /* int8 weights; activations are quantized as the model runs */
    HN_QUANT_FP16,
    HN_QUANT_BLOCKS, /* weights alone, in blocks */
    HN_QUANT_NONE    /* hone's kernels in float, and nothing else */
} hn_quant_mode;

typedef enum hn_range_method {
    HN_RANGE_MINMAX,
    HN_RANGE_ENTROPY,
    HN_RANGE_PERCENTILE,
    HN_RANGE_MSE
} hn_range_method;

/* What shares a scale in the activations of dynamic int8. */
typedef enum hn_activation_scale {
    HN_SCALE_TOKEN,
    HN_SCALE_FIXED, /* a calibrated one where the activation is bounded, and else as above */
    HN_SCALE_TENSOR /* which makes an answer depend on the rest of its batch */
} hn_activation_scale;

typedef struct hn_quant_recipe {
    hn_quant_mode mode;
    const char *provider; /* that it is to run on: "CPUExecutionProvider" */
    const char *device;   /* "cpu", "gpu" or "npu" if the user has said; may be NULL */
    /* x86 without VNNI adds the products of inputs 2k and 2k+1 in 16 bits, with saturation. This
     * keeps the sum of two such int8 weights within 128, so that 255 times it still fits. */
    bool reduce_range;

    /* For HN_QUANT_STATIC */
    hn_dtype weight_type, activation_type;
    bool per_channel;
    bool symmetric; /* of activations and of unsigned weights; signed weights always are */
    hn_range_method method;
    double percentile;
    bool bias_correction;
    bool mixes_widths; /* some nodes may get 16-bit activations, though `activation_type` has 8 */

    bool equalization; /* for every mode but HN_QUANT_FP16 */

    hn_activation_scale activation_scale; /* for HN_QUANT_DYNAMIC */
    bool float_channels; /* for that too: the few that add most noise are multiplied in float */
    bool gptq;           /* for that and HN_QUANT_BLOCKS */

    /* With hone's own kernels: at most how many products they add up in 16 bits. Else 0. */
    int kernel_run;

    /* For HN_QUANT_BLOCKS */
    int block_size, weight_bits;
    bool wide_head; /* the projection onto the vocabulary gets 8 bits */
} hn_quant_recipe;

/* The lowest opset that can express the recipe, but for the functions of hone's kernels. */
int hn_recipe_opset(const hn_quant_recipe *recipe);

/* Whether this machine needs `reduce_range`. */
bool hn_machine_saturates(void);

enum { HN_SMALLEST_BLOCK = 16, HN_DEFAULT_BLOCK_SIZE = 32, HN_LARGEST_BLOCK = 256 };

/* Fails unless it is a power of two in that range. */
hone_status hn_check_block_size(int64_t block_size, hone_error *err);

/* The rest is for HN_QUANT_STATIC. */

/* The provider's usual recipe for integers of 8 or 16 bits. `provider` is a full name, or NULL for
 * the CPU. `reduce_range` is left off. */
hn_quant_recipe hn_static_defaults(const char *provider, int weight_bits, int activation_bits);

/* Whether the weights of that operator get a scale for each output. */
bool hn_scales_per_channel(const hn_quant_recipe *recipe, hn_op op);

/* Whether a CPU's kernels may get the quantized layers: the provider's own, or as it leaves them
 * to the CPU provider. */
bool hn_may_run_on_cpu(const hn_quant_recipe *recipe);

/* Fails on a recipe that its provider cannot run. */
hone_status hn_static_check_recipe(const hn_quant_recipe *recipe, hone_error *err);

/* Why the recipe, though it runs, is slow on its provider; or NULL. */
const char *hn_static_caveat(const hn_quant_recipe *recipe);

/* Where the provider wants QuantizeLinear and DequantizeLinear. */
typedef enum hn_placement {
    /* Convolutions and what joins them run as integers. Products give floats. */
    HN_PLACE_KERNELS,
    /* Every operator stands between DequantizeLinear and QuantizeLinear. */
    HN_PLACE_EVERYWHERE,
    /* Only the inputs of layers are marked, and the provider's compiler does the rest. */
    HN_PLACE_INPUTS
} hn_placement;

hn_placement hn_placement_for(const hn_quant_recipe *recipe);

#endif
