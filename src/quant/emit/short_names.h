/* In a small model in QDQ form, the names take more room than the weights. */
#ifndef HN_QUANT_EMIT_SHORT_NAMES_H
#define HN_QUANT_EMIT_SHORT_NAMES_H

#include "ir/model.h"

/* Gives scales, zero points and integer codes the shortest free names, and the nodes that quantize
 * and dequantize none. Inputs, outputs, layers and their float results keep theirs. */
void hn_shorten_names(hn_model *model);

#endif
