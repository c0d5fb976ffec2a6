/* Dynamic int8: weights are quantized here, and activations as the model runs. */
#ifndef HN_QUANT_DYNAMIC_H
#define HN_QUANT_DYNAMIC_H

#include "quant/scope.h"

/* The opset that brought DynamicQuantizeLinear. */
#define HN_DYNAMIC_OPSET 11

/* Fails on the first of the operators that hn_quantize_dynamic() does not quantize. */
hone_status hn_dynamic_check_op_types(hn_strings op_types, hone_error *err);

/* Rewrites each product with a constant matrix in standard ONNX, in the form that ONNX Runtime
 * fuses into one integer kernel. The model must be sorted, and at HN_DYNAMIC_OPSET or later.
 * For `reduce_range` see quant/weights.h. */
void hn_quantize_dynamic(hn_model *model, hn_quant_scope *scope, bool reduce_range);

#endif
