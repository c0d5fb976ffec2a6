/* What becomes of the inputs of products in dynamic int8 and blocks. */
#ifndef HN_QUANT_ALGORITHMS_OUTLIERS_H
#define HN_QUANT_ALGORITHMS_OUTLIERS_H

#include "quant/algorithms/profile.h"

/* Chooses the group's gains, shifts and float inputs, and the grids of its inputs. If it is
 * smoothed, all of its layers must be quantized. */
void hn_prepare_inputs(const hn_quant_job *job, const hn_product_group *group);

#endif
