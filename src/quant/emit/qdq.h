/* Static quantization: QuantizeLinear and DequantizeLinear around operators, with calibrated
 * ranges, placed where the recipe's provider fuses them. */
#ifndef HN_QUANT_EMIT_QDQ_H
#define HN_QUANT_EMIT_QDQ_H

#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* Fails on the first of the operators that hn_quantize_static() never quantizes. */
hone_status hn_static_check_op_types(hn_strings op_types, hone_error *err);

/* What hn_quantize_static() needs observed under that scope, or any that excludes more nodes. The
 * model must be as it will be quantized: sorted, inferred and at its final opset. */
hn_watches hn_static_watches(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                             const hn_quant_recipe *recipe);

/* The model must be sorted, inferred and at hn_static_opset() or later. It stays sorted.
 * `calibration` may be NULL if there were no watches. */
hone_status hn_quantize_static(hn_model *model, hn_quant_scope *scope,
                               const hn_quant_recipe *recipe, const hn_calibration *calibration,
                               hone_error *err);

#endif
