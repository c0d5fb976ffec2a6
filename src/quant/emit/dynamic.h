/* Dynamic int8: weights are quantized here, and activations as the model runs. */
#ifndef HN_QUANT_EMIT_DYNAMIC_H
#define HN_QUANT_EMIT_DYNAMIC_H

#include "quant/algorithms/matrix_layers.h"

/* The opset that brought DynamicQuantizeLinear. */
#define HN_DYNAMIC_OPSET 11

/* Fails on the first of the operators that hn_quantize_dynamic() does not quantize. */
hone_status hn_dynamic_check_op_types(hn_strings op_types, hone_error *err);

/* Rewrites each product with a constant matrix in standard ONNX, in the form that ONNX Runtime
 * fuses into one integer kernel, and stores embeddings as int8. The model must be sorted and
 * inferred, at HN_DYNAMIC_OPSET or later. `calibration` may be NULL; with the statistics of
 * hn_product_watches() it finds more outlying channels to smooth. */
hone_status hn_quantize_dynamic(hn_model *model, hn_quant_scope *scope,
                                const hn_quant_recipe *recipe, const hn_calibration *calibration,
                                hone_error *err);

/* The same for one lookup, whose weight no product shares. */
void hn_quantize_lookup_to_int8(hn_arena *scratch, hn_quant_scope *scope, const hn_layer *layer);

#endif
