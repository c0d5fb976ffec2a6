/* How to quantize, with every default settled. */
#ifndef HN_QUANT_RECIPE_H
#define HN_QUANT_RECIPE_H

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
    HN_PRECISION_COUNT
} hn_precision;

extern const char *const hn_precision_names[HN_PRECISION_COUNT];

typedef enum hn_quant_mode {
    HN_QUANT_STATIC,  /* QuantizeLinear and DequantizeLinear, with calibrated ranges */
    HN_QUANT_DYNAMIC, /* int8 weights; activations are quantized as the model runs */
    HN_QUANT_FP16,
    HN_QUANT_INT4 /* weights alone, in blocks */
} hn_quant_mode;

typedef enum hn_range_method {
    HN_RANGE_MINMAX,
    HN_RANGE_ENTROPY,
    HN_RANGE_PERCENTILE
} hn_range_method;

typedef struct hn_quant_recipe {
    hn_quant_mode mode;
    const char *provider; /* that it is to run on: "CPUExecutionProvider" */
    const char *device;   /* "cpu", "gpu" or "npu" if the user has said; may be NULL */
    bool reduce_range;    /* see quant/weights.h */

    /* For HN_QUANT_STATIC */
    hn_dtype weight_type, activation_type;
    bool per_channel;
    bool symmetric; /* of activations and of unsigned weights; signed weights always are */
    hn_range_method method;
    double percentile;
    bool bias_correction;

    bool equalization; /* for every mode but HN_QUANT_FP16 */

    int block_size; /* for HN_QUANT_INT4 */
} hn_quant_recipe;

#endif
