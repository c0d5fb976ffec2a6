/* From a value's statistics to the interval that its integers should span. */
#ifndef HN_QUANT_ALGORITHMS_RANGES_H
#define HN_QUANT_ALGORITHMS_RANGES_H

#include "quant/calibrate/calibration.h"
#include "quant/grid.h"
#include "quant/recipe.h"

/* By the recipe's method and percentile, for its activation type and symmetry. The ends are
 * clipped at one magnitude, but each stays within what was seen. The fill of a mask is left out.
 * Without a histogram every method is minmax. */
hn_range hn_range_of(const hn_observed *observed, const hn_quant_recipe *recipe);

#endif
