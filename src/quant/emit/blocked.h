/* Weights alone in 4 bits, block by block, with ONNX Runtime's operators. */
#ifndef HN_QUANT_EMIT_BLOCKED_H
#define HN_QUANT_EMIT_BLOCKED_H

#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* From here on Slice takes its bounds as inputs, and a negative axis. */
#define HN_INT4_OPSET 11

/* Fails on the first of the operators that hn_quantize_int4() does not quantize. */
hone_status hn_int4_check_op_types(hn_strings op_types, hone_error *err);

/* Makes each product with a constant matrix a MatMulNBits, and each lookup in an embedding a
 * GatherBlockQuantized, or standard operators if a product shares the table. The model must be
 * sorted and inferred, at HN_INT4_OPSET or later. `calibration` may be NULL; with the statistics of
 * hn_product_watches() in quant/algorithms/matrix_layers.h, a weight's error counts by the size of
 * the input that it meets. */
hone_status hn_quantize_int4(hn_model *model, hn_quant_scope *scope, const hn_quant_recipe *recipe,
                             const hn_calibration *calibration, hone_error *err);

#endif
