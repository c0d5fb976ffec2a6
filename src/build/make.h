/* From a recipe to its models, the same bytes every time.
 *
 * A recipe is options with nothing left to search: capabilities, a precision, its flags, and the
 * nodes that stay in float. A precision of auto counts as fp32 here. */
#ifndef HN_BUILD_MAKE_H
#define HN_BUILD_MAKE_H

#include "commands/common/testbed.h"
#include "search/search.h"

static inline bool hn_recipe_quantizes(const hn_options *recipe)
{
    return !recipe->no_quant && recipe->precision != HN_PRECISION_AUTO &&
           recipe->precision != HN_PRECISION_FP32;
}

/* Fills "optimization" with "rules", "banned", "held_back", "verification", "unfinished" and
 * "rounds". */
hone_status hn_make_optimized(hn_arena *arena, const hn_model *original, const hn_testbed *bed,
                              const hn_options *recipe, hn_made *made, hone_error *err);

/* Goes on from `made->optimized`, or without one from the original. Fills "quantization" as
 * hn_quantize_clean() does. */
hone_status hn_make_quantized(hn_arena *arena, const hn_model *original, hn_testbed *bed,
                              const hn_options *recipe, hn_made *made, hone_error *err);

#endif
