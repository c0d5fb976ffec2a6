#include "pipeline/search.h"

#include "pipeline/quantize.h"
#include "pipeline/quantize_recipe.h"

hone_status hn_search_check(const hn_options *options, hone_error *err)
{
    bool stated = options->precision != HN_PRECISION_AUTO;
    if (options->no_quant && stated && options->precision != HN_PRECISION_FP32)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--no-quant contradicts --precision %s; drop one",
                       hn_precision_name(options->precision));
    hn_quant_recipe recipe;
    hn_precision precision = stated ? options->precision : HN_PRECISION_DYNAMIC;
    return hn_choose_recipe(options, options->no_quant ? HN_PRECISION_FP32 : precision, &recipe, err);
}

hone_status hn_search(hn_arena *arena, const hn_model *original, hn_judge *judge,
                      const hn_options *options, hn_found *out, hone_error *err)
{
    *out = (hn_found){.recipe = hn_options_copy(arena, options), .record = hn_document_new(arena)};
    if (options->precision == HN_PRECISION_AUTO)
        HN_TRY(hn_options_set(&out->recipe, arena, "precision", "fp32", err));
    out->reason = hn_format(arena, "%s was asked for", hn_precision_name(out->recipe.precision));
    HN_TRY(hn_make(arena, original, judge, &out->recipe, &out->made, err));
    return hn_measure_made(arena, original, judge, &out->made, &out->measured, err);
}
