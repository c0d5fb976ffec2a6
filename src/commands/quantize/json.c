#include "commands/common/json.h"
#include "commands/quantize/quantize.h"
#include "options/recipe.h"

/* Only the settings that count for its mode. */
static void put_recipe(json_t *object, const hn_quantization *made)
{
    const hn_quant_recipe *recipe = &made->recipe;
    hn_put_string(object, "provider", recipe->provider);
    if (recipe->mode == HN_QUANT_BLOCKS)
        hn_put_int(object, "block_size", recipe->block_size);
    if (recipe->mode == HN_QUANT_DYNAMIC)
        hn_put_string(object, "activation_scale",
                      hn_activation_scale_names[recipe->activation_scale]);
    if (recipe->mode == HN_QUANT_DYNAMIC || recipe->mode == HN_QUANT_BLOCKS)
        hn_put_bool(object, "gptq", made->used_gptq);
    if (recipe->mode != HN_QUANT_STATIC)
        return;
    hn_put_string(object, "weight_type", hn_dtype_name(recipe->weight_type));
    hn_put_string(object, "activation_type", hn_dtype_name(recipe->activation_type));
    hn_put_bool(object, "per_channel", recipe->per_channel);
    hn_put_bool(object, "symmetric", recipe->symmetric);
    hn_put_string(object, "method", hn_method_names[recipe->method]);
    if (recipe->method == HN_RANGE_PERCENTILE)
        hn_put_real(object, "percentile", recipe->percentile);
    hn_put_bool(object, "bias_correction", recipe->bias_correction);
    hn_put_bool(object, "equalization", recipe->equalization);
}

static void put_calibration(json_t *object, const hn_quantization *made)
{
    hn_put_int(object, "samples", (int64_t)made->calibration.samples);
    if (made->calibration.source)
        hn_put_generated(object, made->calibration.source);
    else
        hn_put_bool(object, "generated_inputs", false);
    hn_put_int(object, "files", (int64_t)made->calibration.files);
}

static json_t *put_layer(json_t *list, const char *node, const char *op_type)
{
    json_t *object = hn_put_object(list, NULL);
    hn_put_string(object, "node", node);
    hn_put_string(object, "op_type", op_type);
    return object;
}

static void put_mixing(json_t *object, const hn_mixing *mixing)
{
    hn_put_int(object, "layers", (int64_t)mixing->layers);
    hn_put_int(object, "trials", (int64_t)mixing->trials);
    hn_put_int(object, "ranking_samples", (int64_t)mixing->ranking_samples);
    if (mixing->kept.count == 0) {
        hn_put_real(object, "closest_cosine", mixing->closest_cosine);
        hn_put_string(object, "closest", mixing->closest);
        return;
    }
    json_t *list = hn_put_array(object, mixing->widens ? "widened" : "kept");
    for (const hn_kept *kept = mixing->kept.items; kept < mixing->kept.items + mixing->kept.count;
         kept++)
        hn_put_real(put_layer(list, kept->node, kept->op_type), "sensitivity", kept->error);
}

static void put_entries(const hn_quant_scope *scope, json_t *done, json_t *left)
{
    for (size_t i = 0; i < scope->entries.count; i++) {
        const hn_quant_entry *entry = &scope->entries.items[i];
        json_t *object = put_layer(entry->reason ? left : done, entry->node, entry->op_type);
        if (entry->reason)
            hn_put_string(object, "reason", entry->reason);
    }
}

void hn_put_quantization(json_t *object, const hn_quantization *made)
{
    hn_put_string(object, "precision", hn_precision_names[made->precision]);
    put_recipe(hn_put_object(object, "recipe"), made);
    if (hn_recipe_may_saturate(&made->recipe))
        hn_put_bool(object, "reduce_range", made->recipe.reduce_range);
    if (made->calibration.used)
        put_calibration(hn_put_object(object, "calibration"), made);
    if (made->mixing)
        put_mixing(hn_put_object(object, "search"), made->mixing);
    hn_put_int(object, "opset", made->opset);
    hn_put_int(object, "original_opset", made->original_opset);
    json_t *left = hn_put_array(object, "left");
    put_entries(&made->converted, hn_put_array(object, "converted"), left);
    put_entries(&made->layers, hn_put_array(object, "quantized"), left);
}

void hn_put_quantized(json_t *result, const hn_quantized *quantized)
{
    hn_put_quantization(result, &quantized->made);
    hn_put_size(hn_put_object(result, "before"), quantized->original);
    if (quantized->made.grown_bytes)
        hn_put_int(result, "refused_bytes", (int64_t)quantized->made.grown_bytes);
    if (!quantized->made.model)
        return;
    hn_put_size(hn_put_object(result, "after"), quantized->made.model);
    if (quantized->not_verified) {
        hn_put_string(result, "not_verified", quantized->not_verified);
    } else {
        hn_put_judgement(result, "comparison", &quantized->judgement);
        hn_put_string(result, "checked_on", quantized->checked_on);
    }
    hn_put_provider_check(result, &quantized->on_provider);
}
