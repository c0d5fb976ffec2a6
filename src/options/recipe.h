/* Which recipe the precision, the provider and the flags add up to. */
#ifndef HN_OPTIONS_RECIPE_H
#define HN_OPTIONS_RECIPE_H

#include "options/options.h"
#include "quant/quantizer.h"

/* The calibrated precision that --weight-type and --activation-type imply: int8 without them. */
hn_precision hn_implied_precision(const hn_recipe_options *options);

/* Fails on a flag that means nothing to `precision`, or contradicts another. For fp32 that is any
 * flag of a recipe, and *out is left alone. */
hone_status hn_choose_recipe(const hn_recipe_options *options, const hn_target_options *target,
                             hn_precision precision, hn_quant_recipe *out, hone_error *err);

static inline hn_quant_request hn_quant_request_of(const hn_recipe_options *options,
                                                   const hn_quant_recipe *recipe)
{
    return (hn_quant_request){recipe, options->op_types, options->exclude_nodes,
                              options->wide_nodes,
                              options->calibration_save && !options->calibration_load.count};
}

/* Whether it multiplies bytes by signed bytes, which x86 without VNNI may saturate on. */
bool hn_recipe_may_saturate(const hn_quant_recipe *recipe);

#endif
