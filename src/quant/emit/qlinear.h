/* Models in operator form (QLinearConv and its kin) as QDQ, which every provider reads. */
#ifndef HN_QUANT_EMIT_QLINEAR_H
#define HN_QUANT_EMIT_QLINEAR_H

#include "quant/scope.h"

/* The opset that the conversion needs, or 0 if the model has nothing to convert. */
int hn_qlinear_opset(const hn_model *model);

/* Replaces each such node by its float operator between DequantizeLinear and QuantizeLinear, with
 * the same integers and scales, and records it as quantized. The model must be sorted, inferred and
 * at hn_qlinear_opset() or later. It stays sorted; what is new is not inferred. */
void hn_qlinear_to_qdq(hn_model *model, hn_quant_scope *scope);

#endif
