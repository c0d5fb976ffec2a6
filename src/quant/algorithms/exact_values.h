/* The float values that no grid may touch: masks, sizes, indices and what computes them. */
#ifndef HN_QUANT_ALGORITHMS_EXACT_VALUES_H
#define HN_QUANT_ALGORITHMS_EXACT_VALUES_H

#include "quant/calibrate/calibration.h"

typedef struct hn_exactness hn_exactness;

/* The model must be sorted and inferred. Statistics, which may be NULL, only add to the values. */
const hn_exactness *hn_find_exact_values(hn_arena *arena, const hn_model *model,
                                         const hn_quant_recipe *recipe,
                                         const hn_calibration *calibration);

/* Why a node that reads or makes the value must stay in float, or NULL. */
const char *hn_why_exact(const hn_exactness *exactness, const hn_value *value);

#endif
