/* From a model whose products are bare nodes of hone's kernels to one that can be shipped. */
#ifndef HN_QUANT_KERNELS_KERNELS_H
#define HN_QUANT_KERNELS_KERNELS_H

#include "quant/calibrate/calibration.h"
#include "quant/kernels/regions.h"
#include "quant/scope.h"

enum { HN_KERNELS_OPSET = 18 }; /* which their functions need */

hn_arithmetic hn_coarsest_arithmetic(const hn_quant_recipe *recipe);

/* Adds the statistics that its convolutions can use. */
void hn_watch_convs(hn_arena *arena, const hn_model *model, const hn_quant_recipe *recipe,
                    hn_watches *watches);

/* Gives the regions' convolutions and attention to the kernels too, fuses each kernel with its
 * neighbours, and writes the functions that stand in for them. The regions were planned before any
 * product changed. The model ends up sorted, and what is new is not inferred. */
hone_status hn_finish_kernels(const hn_quant_job *job, hn_model *model, const hn_regions *regions,
                              hone_error *err);

#endif
