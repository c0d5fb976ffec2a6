/* The output forms. Each writes into the model what the algorithms have chosen. The model must be
 * sorted and inferred. It stays sorted, but what is new is not inferred. */
#ifndef HN_QUANT_EMIT_FORMS_H
#define HN_QUANT_EMIT_FORMS_H

#include "quant/algorithms/fp16_plan.h"
#include "quant/algorithms/static_plan.h"

/* QuantizeLinear and DequantizeLinear around operators, placed where the provider fuses them. The
 * plan must have its grids, and its layers their codes. */
void hn_emit_qdq(const hn_static_plan *plan, const hn_model *model);

/* Dynamic int8 and blocks, for each layer without a reason. */
void hn_emit_matrices(const hn_quant_job *job, hn_layer_list layers);

/* Half precision inside a model whose inputs and outputs stay float32. */
void hn_emit_fp16(const hn_quant_job *job, hn_fp16_plan plan);

/* The others prepare a model, before anything is chosen. */

/* Replaces a product's weight that is a transposed copy of an embedding
 * table by a Transpose of the table. The model stays inferred. */
void hn_tie_transposed_tables(const hn_quant_job *job);

/* Rewrites the layers that the scope allows so that their weight is a float32 constant, on the
 * right, as the integer kernels want it. Layers keep their names. Returns whether any changed. */
bool hn_emit_plain_weights(hn_model *model, const hn_quant_scope *scope, hn_quant_mode mode);

/* Replaces QLinearConv and the like by float operators in QDQ form, with the same integers and
 * scales, and records them as quantized. That needs opset 13. */
void hn_qlinear_to_qdq(hn_model *model, hn_quant_scope *scope);
bool hn_has_qlinear(const hn_model *model);

#endif
