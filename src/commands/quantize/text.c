#include "base/map.h"
#include "commands/quantize/quantize.h"
#include "views/parts.h"

typedef struct group {
    const json_t *first;
    int64_t count;
} group;

/* A line for each operator and reason, in the order of their first nodes. */
static void print_groups(hn_text *out, const char *label, const json_t *entries)
{
    hn_map by_kind = {.arena = out->arena};
    HN_VEC(group *) groups = {0};
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *kind = hn_format(out->arena, "%s %s", hn_get_string(entry, "op_type"),
                                     hn_get_string(entry, "reason"));
        void **slot = hn_map_slot(&by_kind, hn_bytes_of(kind));
        if (!*slot) {
            *slot = HN_COPY(out->arena, group, &(group){.first = entry}, 1);
            HN_PUSH(out->arena, groups, *slot);
        }
        ((group *)*slot)->count++;
    }
    for (size_t i = 0; i < groups.count; i++) {
        const group *g = groups.items[i];
        const char *reason = hn_get_string(g->first, "reason");
        hn_print_field(out, i ? "" : label, "%s %s%s%s", hn_show_count(out, g->count),
                       hn_get_string(g->first, "op_type"), *reason ? ": " : "", reason);
    }
}

static void print_recipe(hn_text *out, const json_t *record)
{
    const json_t *recipe = hn_get(record, "recipe");
    hn_text words = {.arena = out->arena};
    hn_text_printf(&words, "%s for %s", hn_get_string(record, "precision"),
                   hn_get_string(recipe, "provider"));
    if (hn_get(recipe, "block_size"))
        hn_text_printf(&words, ", in blocks of %d", (int)hn_get_int(recipe, "block_size"));
    if (hn_get(recipe, "weight_type"))
        hn_text_printf(&words, ": %s weights per %s, %s%s activations%s%s",
                       hn_get_string(recipe, "weight_type"),
                       hn_get_bool(recipe, "per_channel") ? "channel" : "tensor",
                       hn_get_bool(recipe, "symmetric") ? "symmetric " : "",
                       hn_get_string(recipe, "activation_type"),
                       hn_get_bool(recipe, "bias_correction") ? ", bias correction" : "",
                       hn_get_bool(recipe, "equalization") ? ", equalization" : "");
    hn_print_field(out, "Precision", "%s", hn_text_string(&words));
}

static void print_calibration(hn_text *out, const json_t *record)
{
    const json_t *calibration = hn_get(record, "calibration"), *recipe = hn_get(record, "recipe");
    if (!calibration)
        return;
    hn_text words = {.arena = out->arena};
    hn_text_printf(&words, "on %s", hn_show_samples(out, calibration));
    if (hn_get_int(calibration, "files"))
        hn_text_printf(&words, " from %s",
                       hn_show_plural(out, hn_get_int(calibration, "files"), "file"));
    if (hn_get(recipe, "method"))
        hn_text_printf(&words, ", by %s", hn_get_string(recipe, "method"));
    if (hn_get(recipe, "percentile"))
        hn_text_printf(&words, " %.10g", hn_get_real(recipe, "percentile"));
    hn_print_field(out, "Calibrated", "%s", hn_text_string(&words));
}

static void print_kept(hn_text *out, const json_t *search)
{
    enum { MOST_NAMES = 8 };
    const json_t *kept = hn_get(search, "kept");
    size_t count = json_array_size(kept);
    if (count == 0)
        return;
    hn_print_field(out, "Budget", "met with %zu of %s in float%s:", count,
                   hn_show_plural(out, hn_get_int(search, "layers"), "layer"),
                   count > 1 ? ", the most sensitive first" : "");
    for (size_t i = 0; i < count && i < MOST_NAMES; i++)
        hn_print_field(out, "", "%s", hn_get_string(json_array_get(kept, i), "node"));
    if (count > MOST_NAMES)
        hn_print_field(out, "", "and %zu more, which --json lists", count - MOST_NAMES);
}

static void print_range(hn_text *out, const json_t *record)
{
    if (!hn_get(record, "reduce_range") || json_array_size(hn_get(record, "quantized")) == 0)
        return;
    hn_print_field(out, "Range", "%s",
                   hn_get_bool(record, "reduce_range")
                       ? "reduced, so it is right on x86 without VNNI too"
                       : "full, which saturates on x86 without VNNI; for such machines add "
                         "--reduce-range");
}

void hn_print_accuracy_change(hn_text *out, const json_t *comparison)
{
    const json_t *accuracy = hn_get(comparison, "accuracy");
    if (!accuracy)
        return;
    double budget = hn_get_real(accuracy, "budget");
    hn_print_field(out, "Accuracy", "%.2f%% -> %.2f%% top-1 on %s%s",
                   hn_get_real(accuracy, "before"), hn_get_real(accuracy, "after"),
                   hn_show_plural(out, hn_get_int(accuracy, "labels"), "label"),
                   budget >= 0 ? hn_format(out->arena, "; the budget is a drop of %g", budget)
                               : "");
}

void hn_print_quantization(hn_text *out, const json_t *record)
{
    print_recipe(out, record);
    print_calibration(out, record);
    print_groups(out, "Made QDQ", hn_get(record, "converted"));
    print_groups(out, "Quantized", hn_get(record, "quantized"));
    print_groups(out, "Left", hn_get(record, "left"));
    print_kept(out, hn_get(record, "search"));
    print_range(out, record);
}

static void print_size(hn_text *out, const json_t *result)
{
    int64_t from = hn_get_int(result, "original_opset"), to = hn_get_int(result, "opset");
    if (from != to)
        hn_print_field(out, "Opset", "%d -> %d, as the recipe needs", (int)from, (int)to);
    from = hn_get_int(hn_get(result, "before"), "bytes");
    to = hn_get_int(hn_get(result, "after"), "bytes");
    hn_print_field(out, "Size", "%s -> %s (%.0f%% of the original)", hn_show_bytes(out, from),
                   hn_show_bytes(out, to), 100.0 * (double)to / (double)from);
}

static void print_verdict(hn_text *out, const json_t *result, const json_t *comparison)
{
    const char *provider = hn_get_string(hn_get(result, "recipe"), "provider");
    bool on_target = hn_streq(provider, hn_get_string(result, "checked_on"));
    if (!on_target)
        hn_print_field(out, "Checked on", "the CPU, not on %s", provider);
    else if (hn_get(result, "on_provider"))
        hn_print_field(out, "Checked on", "%s", provider);
    hn_print_accuracy_change(out, comparison);
    hn_print_field(out, "Result", "%s", hn_show_closeness(out, comparison));
    if (!on_target)
        hn_print_on_provider(out, result);
    if (hn_get_bool(result, "passed"))
        return;
    const json_t *search = hn_get(result, "search");
    if (hn_get(search, "closest"))
        hn_print_field(out, "", "with layers in float, at best: %s",
                       hn_get_string(search, "closest"));
    hn_print_field(out, "", "the budget is missed, so no model was made");
}

void hn_view_quantize(hn_text *out, const json_t *result)
{
    hn_print_quantization(out, result);
    if (!hn_get(result, "after")) {
        hn_print_field(out, "Result", "nothing to quantize, so no model was made");
        return;
    }
    print_size(out, result);
    const json_t *comparison = hn_get(result, "comparison");
    if (!comparison) {
        hn_print_field(out, "Result", "not verified: %s", hn_get_string(result, "not_verified"));
        return;
    }
    hn_print_differences(out, comparison);
    print_verdict(out, result, comparison);
}
