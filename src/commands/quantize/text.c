#include "commands/quantize/quantize.h"
#include "views/parts.h"

/* A line for each operator and reason, in the order of their first nodes. */
static void print_groups(hn_text *out, const char *label, const json_t *entries)
{
    HN_EACH_MEMBER (kind, group, hn_group_by(out, entries, "{op_type}{reason?: {reason}}")) {
        hn_print_field(out, label, NULL, "%s %s",
                       hn_show_count(out, (int64_t)json_array_size(group)), kind);
        label = "";
    }
}

static void print_recipe(hn_text *out, const json_t *record)
{
    const json_t *recipe = hn_get(record, "recipe"), *calibration = hn_get(record, "calibration");
    hn_print_field(out, "Precision", recipe,
                   "%s for {provider}{block_size?, in blocks of {block_size}}"
                   "{activation_scale?, activation scale: {activation_scale}}{gptq?, GPTQ}"
                   "{weight_type?: {weight_type} weights per {per_channel?channel|tensor}, "
                   "{symmetric?symmetric }{activation_type} activations"
                   "{bias_correction?, bias correction}{equalization?, equalization}}",
                   hn_get_string(record, "precision"));
    if (calibration)
        hn_print_field(
            out, "Calibrated", calibration, "on %s{files? from {files:#file}}%s",
            hn_show_samples(out, calibration),
            hn_show(out, recipe, "{method?, by {method}}{percentile? {percentile:.10g}}"));
}

static void print_kept(hn_text *out, const json_t *search)
{
    enum { MOST_NAMES = 8 };
    const json_t *kept = hn_get(search, hn_get(search, "widened") ? "widened" : "kept");
    size_t count = json_array_size(kept);
    if (count == 0)
        return;
    hn_print_field(out, "Budget", search,
                   "met with %zu of {layers:#layer} {widened?at twice the bits|in float}%s:", count,
                   count > 1 ? ", the most sensitive first" : "");
    for (size_t i = 0; i < count && i < MOST_NAMES; i++)
        hn_print_field(out, "", json_array_get(kept, i), "{node}");
    if (count > MOST_NAMES)
        hn_print_field(out, "", NULL, "and %zu more, which --json lists", count - MOST_NAMES);
}

void hn_print_quantization(hn_text *out, const json_t *record)
{
    print_recipe(out, record);
    print_groups(out, "Made QDQ", hn_get(record, "converted"));
    print_groups(out, "Quantized", hn_get(record, "quantized"));
    print_groups(out, "Left", hn_get(record, "left"));
    print_kept(out, hn_get(record, "search"));
    if (hn_get(record, "reduce_range") && hn_has(record, "quantized"))
        hn_print_field(out, "Range", record,
                       "{reduce_range?reduced, so it is right on x86 without VNNI too|"
                       "full, which saturates on x86 without VNNI; for such machines add "
                       "--reduce-range}");
}

static void print_verdict(hn_text *out, const json_t *result, const json_t *comparison)
{
    bool on_target = json_equal(hn_find(result, "recipe.provider"), hn_get(result, "checked_on"));
    if (!on_target)
        hn_print_field(out, "Checked on", result, "the CPU, not on {recipe.provider}");
    else if (hn_get(result, "on_provider"))
        hn_print_field(out, "Checked on", result, "{recipe.provider}");
    hn_print_accuracy_change(out, comparison);
    hn_print_field(out, "Result", NULL, "%s", hn_show_closeness(out, comparison));
    if (!on_target)
        hn_print_on_provider(out, result);
    if (hn_get_bool(result, "passed"))
        return;
    if (hn_find(result, "search.closest"))
        hn_print_field(out, "", result, "with layers in float, at best: {search.closest}");
    hn_print_field(out, "", NULL, "the budget is missed, so no model was made");
}

void hn_view_quantize(hn_text *out, const json_t *result)
{
    hn_print_quantization(out, result);
    if (!hn_get(result, "after")) {
        hn_print_field(out, "Result", result,
                       "{refused_bytes?it would grow from {before.bytes:bytes} to "
                       "{refused_bytes:bytes}|nothing to quantize}, so no model was made");
        return;
    }
    if (hn_get_int(result, "original_opset") != hn_get_int(result, "opset"))
        hn_print_field(out, "Opset", result, "{original_opset} -> {opset}, as the recipe needs");
    hn_print_field(
        out, "Size", result, "{before.bytes:bytes} -> {after.bytes:bytes} (%.0f%% of the original)",
        100 * hn_find_real(result, "after.bytes") / hn_find_real(result, "before.bytes"));
    const json_t *comparison = hn_get(result, "comparison");
    if (!comparison) {
        hn_print_field(out, "Result", result, "not verified: {not_verified}");
        return;
    }
    hn_print_differences(out, comparison);
    print_verdict(out, result, comparison);
}
