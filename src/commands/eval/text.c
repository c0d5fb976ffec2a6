#include <math.h>

#include "commands/eval/eval.h"
#include "views/parts.h"

/* Of a long table, the layers shown before the one that matters, and in all. */
enum { LAYERS_BEFORE = 6, MOST_LAYERS = 24 };

/* False if the models could not be run. */
static bool print_models(hn_text *out, const json_t *result)
{
    const char *provider = hn_get_string(result, "provider");
    const char *other = hn_get_string(result, "reference_provider");
    bool plain =
        hn_streq(provider, "CPUExecutionProvider") && (!*other || hn_streq(other, provider));
    hn_print_field(out, "Model", "%s%s%s", hn_show_model(hn_get_string(result, "model")),
                   plain ? "" : " on ", plain ? "" : provider);
    if (*other)
        hn_print_field(out, "Reference", "%s%s%s",
                       hn_show_model(hn_get_string(result, "reference")), plain ? "" : " on ",
                       plain ? "" : other);
    if (!hn_get(result, "input_mismatch"))
        return true;
    hn_print_field(out, "Result", "the models differ: %s", hn_get_string(result, "input_mismatch"));
    return false;
}

/* The array's size if the verdict is true of all. */
static size_t first_without(const json_t *layers, const char *verdict)
{
    size_t i = 0;
    while (i < json_array_size(layers) && hn_get_bool(json_array_get(layers, i), verdict))
        i++;
    return i;
}

static void add_layer(hn_table *table, const json_t *layer)
{
    const hn_text *out = table->out;
    double sqnr = hn_get_real(layer, "sqnr_db");
    double cosine = hn_get_real(layer, json_object_get(layer, "cosine") ? "cosine" : "equal_share");
    HN_ROW(table, hn_get_string(layer, "name"), hn_get_string(layer, "op_type"),
           hn_show_rounded(out, hn_get_real(layer, "max_error")), hn_show_cosine(out, cosine),
           isnan(sqnr) ? "-" : hn_format(out->arena, "%.1f dB", sqnr));
}

static void print_layer_table(hn_text *out, const json_t *layers, size_t focus)
{
    size_t count = json_array_size(layers), first = 0;
    if (count > MOST_LAYERS && focus > LAYERS_BEFORE)
        first = focus - LAYERS_BEFORE < count - MOST_LAYERS ? focus - LAYERS_BEFORE
                                                            : count - MOST_LAYERS;
    hn_table table = {.out = out, .columns = "llrrr"};
    HN_ROW(&table, "Value", "Operator", "Max error", "Cosine", "SQNR");
    for (size_t i = first; i < count && i < first + MOST_LAYERS; i++)
        add_layer(&table, json_array_get(layers, i));
    hn_print_gap(out);
    hn_table_print(&table);
    hn_print_gap(out);
    if (count > MOST_LAYERS)
        hn_print_field(out, "Shown", "values %zu to %zu of %zu; --json gives them all", first + 1,
                       first + MOST_LAYERS, count);
}

static void print_parting(hn_text *out, const char *label, const json_t *layer, const char *how)
{
    const char *node = hn_get_string(layer, "node"), *mismatch = hn_get_string(layer, "mismatch");
    hn_print_field(out, label, "at '%s', from %s%s: %s", hn_get_string(layer, "name"),
                   hn_get_string(layer, "op_type"),
                   *node ? hn_format(out->arena, " '%s'", node) : "", *mismatch ? mismatch : how);
}

static void print_layers(hn_text *out, const json_t *layers)
{
    size_t count = json_array_size(layers), different = first_without(layers, "within_rounding");
    size_t beyond = first_without(layers, "within_budget");
    if (count == 0) {
        hn_print_field(out, "Layers", "the models have no tensor of the same name");
        return;
    }
    print_layer_table(out, layers, beyond < count ? beyond : different);
    if (different < beyond)
        print_parting(out, "Drifts", json_array_get(layers, different),
                      "the first to differ by more than rounding");
    if (beyond < count)
        print_parting(out, "Parts", json_array_get(layers, beyond), "the first beyond the budget");
    else
        hn_print_field(out, "Layers", "%s of the same name, none beyond %s",
                       hn_show_plural(out, (int64_t)count, "value"),
                       different < count ? "the budget" : "rounding");
}

void hn_view_compare(hn_text *out, const json_t *result)
{
    if (!print_models(out, result))
        return;
    const json_t *comparison = hn_get(result, "comparison"), *inner = hn_get(result, "per_layer");
    if (inner)
        print_layers(out, hn_get(inner, "layers"));
    hn_print_differences(out, comparison);
    hn_print_field(out, "Result", "the models %s: %s",
                   hn_get_bool(result, "passed") ? "agree" : "differ",
                   hn_show_closeness(out, comparison));
}

static const char *show_percent(const hn_text *out, double percent)
{
    return isnan(percent) ? "-" : hn_format(out->arena, "%.2f%%", percent);
}

static void add_accuracy(hn_table *table, const char *title, const json_t *accuracy)
{
    const hn_text *out = table->out;
    if (accuracy)
        HN_ROW(table, title, hn_get_string(accuracy, "output"),
               hn_format(out->arena, "%s of %s",
                         hn_show_count(out, hn_get_int(accuracy, "correct")),
                         hn_show_count(out, hn_get_int(accuracy, "labels"))),
               show_percent(out, hn_get_real(accuracy, "top1")),
               show_percent(out, hn_get_real(accuracy, "top5")));
}

void hn_view_accuracy(hn_text *out, const json_t *result)
{
    if (!print_models(out, result))
        return;
    hn_table table = {.out = out, .columns = "llrrr"};
    HN_ROW(&table, "", "Output", "Right", "Top-1", "Top-5");
    add_accuracy(&table, "Model", hn_get(result, "accuracy"));
    add_accuracy(&table, "Reference", hn_get(result, "reference_accuracy"));
    hn_print_gap(out);
    hn_table_print(&table);
    double drop = hn_get_real(result, "drop"), allowed = hn_get_real(result, "max_drop");
    if (isnan(drop))
        return;
    const char *verdict = hn_format(out->arena, ", %s the allowed drop of %.10g",
                                    hn_get_bool(result, "passed") ? "within" : "beyond", allowed);
    hn_print_gap(out);
    const char *change = drop == 0 ? "is unchanged"
                                   : hn_format(out->arena, "%s %.2f points",
                                               drop < 0 ? "rises" : "drops", fabs(drop));
    hn_print_field(out, "Result", "top-1 accuracy %s%s", change, isnan(allowed) ? "" : verdict);
}
