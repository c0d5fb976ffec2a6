/* The layers whose weights dynamic int8 and int4 replace. */
#ifndef HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H
#define HN_QUANT_ALGORITHMS_MATRIX_LAYERS_H

#include "quant/algorithms/rounding.h"
#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* For each channel of an input. All are finite, or both are NULL if nothing is known. */
typedef struct hn_profile {
    float *mean_squares, *peaks;
} hn_profile;

/* A stored matrix, as some layers read it. An embedding is a transposed one, so a table and the
 * output projection tied to it are one weight, even if the model stores both. */
typedef struct hn_weight {
    hn_value *value;
    hn_matrix matrix;
    size_t products, lookups; /* the layers that are to be quantized */
    hn_profile input;         /* of its only product; see quant/algorithms/smoothing.h */
    const float *gains;       /* from smoothing, for each input; or NULL */
    void *converted;          /* the quantizer's own */
} hn_weight;

typedef enum hn_layer_kind {
    HN_LAYER_OTHER,
    HN_LAYER_PRODUCT,   /* MatMul or Gemm: alpha * x @ weight + beta * c */
    HN_LAYER_ATTENTION, /* ONNX Runtime's, which projects x itself */
    HN_LAYER_LOOKUP     /* Gather of the rows x */
} hn_layer_kind;

typedef struct hn_layer {
    hn_layer_kind kind;
    hn_node *node;
    const char *reason; /* why it stays as it is; if NULL, what follows is set */
    hn_weight *weight;
    hn_value *x, *c; /* c may be NULL */
    bool transpose_x;
    float alpha, beta;
} hn_layer;

typedef HN_VEC(hn_layer) hn_layers;

/* Every node with weights, in order. `mode` is HN_QUANT_DYNAMIC or HN_QUANT_INT4. */
hn_layers hn_find_layers(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                         hn_quant_mode mode);

/* Fails on the first of the operators that the mode does not quantize. */
hone_status hn_check_layer_types(hn_strings op_types, hn_quant_mode mode, hone_error *err);

/* The inputs of the products with a constant matrix, by channel. */
hn_watches hn_product_watches(hn_arena *arena, const hn_model *model);

/* x, with a Transpose put behind it if the layer has one built in. */
hn_value *hn_layer_input(const hn_layer *layer);

/* beta * c, or NULL. */
hn_value *hn_layer_bias(const hn_layer *layer);

/* A copy of a real tensor, multiplied. */
const hn_tensor *hn_tensor_times(hn_arena *arena, const hn_tensor *tensor, float factor);

#endif
