/* What a search may choose, on top of what the user has stated. */
#ifndef HN_SEARCH_PLAN_H
#define HN_SEARCH_PLAN_H

#include "passes/capabilities.h"
#include "quant/recipe.h"
#include "search/mixed.h"

typedef enum hn_range_choice { HN_USUAL_RANGE, HN_REDUCED_RANGE, HN_FULL_RANGE } hn_range_choice;

/* With a precision and nothing else, it is the user's settings in that precision. */
typedef struct hn_plan {
    hn_precision precision;
    bool untouched; /* the input as it came */
    bool standard_operators;
    bool flipped[HN_CAP_COUNT]; /* on where it is off by default, and off where it is on */

    hn_range_choice range;
    bool percentile, unequalized, quantizes_tables, short_names;
    bool no_float_channels;
    hn_activation_scale scale; /* if it is not the default */
    int block_size;
    int kernel_run;          /* as in hn_quant_recipe */
    hn_strings wide;         /* with twice the bits */
    hn_strings kept;         /* in float */
    const hn_mixing *mixing; /* how the budget came to keep some of those, or NULL */
} hn_plan;

static inline bool hn_keeps_float_convolutions(hn_precision precision)
{
    return precision == HN_PRECISION_FP32 || precision == HN_PRECISION_DYNAMIC ||
           precision == HN_PRECISION_INT4 || precision == HN_PRECISION_W8;
}

/* "dynamic int8" */
const char *hn_precision_words(hn_precision precision);

/* "static int8, percentile, 2 layers in float" */
const char *hn_plan_name(hn_arena *arena, const hn_plan *plan);

/* A copy that keeps these layers too: in float, or if it `widens` with twice the bits. */
hn_plan hn_plan_keeping(hn_arena *arena, hn_plan plan, hn_strings layers, bool widens);

bool hn_plans_optimize_alike(const hn_plan *a, const hn_plan *b);

#endif
