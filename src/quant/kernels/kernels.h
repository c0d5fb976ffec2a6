/* From a model whose products are bare nodes of hone's kernels to one that can be shipped. */
#ifndef HN_QUANT_KERNELS_KERNELS_H
#define HN_QUANT_KERNELS_KERNELS_H

#include "ir/model.h"

/* Fuses each product with its neighbours, gives attention to the kernels too, and writes the
 * functions that stand in for them. The model ends up sorted, and what is new is not inferred. */
hone_status hn_finish_kernels(hn_arena *scratch, hn_model *model, hone_error *err);

#endif
