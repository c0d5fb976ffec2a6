/* Half precision inside a model whose inputs and outputs stay float32. */
#ifndef HN_QUANT_EMIT_FP16_H
#define HN_QUANT_EMIT_FP16_H

#include "quant/calibrate/calibration.h"
#include "quant/scope.h"

/* From here on Cast names its type by number, and broadcasting is implicit. */
#define HN_FP16_OPSET 7

/* The values whose ranges hn_quantize_fp16() can use. */
hn_watches hn_fp16_watches(hn_arena *arena, const hn_model *model);

/* Converts every node that float16 is safe for. The model must be sorted and inferred, at
 * HN_FP16_OPSET or later. `calibration` may be NULL. Any operator may be among --op-types. */
hone_status hn_quantize_fp16(hn_model *model, hn_quant_scope *scope, const hn_quant_recipe *recipe,
                             const hn_calibration *calibration, hone_error *err);

#endif
