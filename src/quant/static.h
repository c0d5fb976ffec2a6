/* Static quantization: QuantizeLinear and DequantizeLinear around operators, with calibrated
 * ranges, placed where the recipe's provider fuses them. */
#ifndef HN_QUANT_STATIC_H
#define HN_QUANT_STATIC_H

#include "quant/calibration.h"
#include "quant/scope.h"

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

/* Fails on the first of the operators that hn_quantize_static() never quantizes. */
hone_status hn_static_check_op_types(hn_strings op_types, hone_error *err);

/* The lowest opset that can express the recipe. */
int hn_static_opset(const hn_quant_recipe *recipe);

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
