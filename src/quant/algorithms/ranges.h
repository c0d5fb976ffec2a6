/* From a value's statistics to the interval that its integers should span. */
#ifndef HN_QUANT_ALGORITHMS_RANGES_H
#define HN_QUANT_ALGORITHMS_RANGES_H

#include "quant/calibrate/calibration.h"
#include "quant/grid.h"
#include "quant/recipe.h"

/* By the recipe's method and percentile, for its activation type and symmetry. Each end
 * stays within what was seen. The fill of a mask is left out. Without a histogram every method is
 * minmax. If the value serves only as x in Relu(x + addend), that lets HN_RANGE_MSE clip more of
 * its low end. Otherwise `addend` is NULL. */
hn_range hn_range_of(const hn_observed *observed, const hn_observed *addend,
                     const hn_quant_recipe *recipe);

/* The same, but for a caller that HN_RANGE_MSE must clip nothing for. */
hn_range hn_stated_range_of(const hn_observed *observed, const hn_quant_recipe *recipe);

/* HN_RANGE_MSE, within the range `seen` of a value that has a histogram. */
hn_range hn_least_error_range(const hn_observed *observed, hn_range seen, const hn_observed *addend,
                              const hn_quant_recipe *recipe);

#endif
