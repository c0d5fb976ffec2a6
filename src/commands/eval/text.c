#include <math.h>

#include "commands/common/whole.h"
#include "commands/eval/eval.h"
#include "views/parts.h"

/* Of a long table, the layers shown before the one that matters, and in all. */
enum { LAYERS_BEFORE = 6, MOST_LAYERS = 24 };

/* False if the models could not be run. */
static bool print_models(hn_text *out, const json_t *result)
{
    const char *provider = hn_get_string(result, "provider");
    const char *other = hn_get_string(result, "reference_provider");
    bool all_on_cpu =
        hn_streq(provider, "CPUExecutionProvider") && (!*other || hn_streq(other, provider));
    hn_print_field(out, "Model", result, "{model|in memory}%s",
                   all_on_cpu ? "" : hn_show(out, result, " on {provider}"));
    if (*other)
        hn_print_field(out, "Reference", result, "{reference|in memory}%s",
                       all_on_cpu ? "" : hn_show(out, result, " on {reference_provider}"));
    if (!hn_get(result, "input_mismatch"))
        return true;
    hn_print_field(out, "Result", result, "the models differ: {input_mismatch}");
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

static void print_layer_table(hn_text *out, const json_t *layers, size_t focus)
{
    size_t count = json_array_size(layers), first = 0;
    if (count > MOST_LAYERS && focus > LAYERS_BEFORE)
        first = focus - LAYERS_BEFORE < count - MOST_LAYERS ? focus - LAYERS_BEFORE
                                                            : count - MOST_LAYERS;
    hn_table table = hn_table_new(out, "Value|Operator|#Max error|#Cosine|#SQNR");
    for (size_t i = first; i < count && i < first + MOST_LAYERS; i++) {
        const json_t *layer = json_array_get(layers, i);
        const char *key = json_object_get(layer, "cosine") ? "cosine" : "equal_share";
        hn_table_row(&table, layer, "{name}|{op_type}|{max_error:rounded}|%s|{sqnr_db:db}",
                     hn_show_cosine(out, hn_get_real(layer, key)));
    }
    hn_table_print_apart(&table);
    if (count > MOST_LAYERS)
        hn_print_field(out, "Shown", NULL, "values %zu to %zu of %zu; --json gives them all",
                       first + 1, first + MOST_LAYERS, count);
}

#define AT_LAYER "at '{name}', from {op_type}{node? '{node}'}: "

static void print_layers(hn_text *out, const json_t *layers)
{
    size_t count = json_array_size(layers), different = first_without(layers, "within_rounding");
    size_t beyond = first_without(layers, "within_budget");
    if (count == 0) {
        hn_print_field(out, "Layers", NULL, "the models have no tensor of the same name");
        return;
    }
    print_layer_table(out, layers, beyond < count ? beyond : different);
    if (different < beyond)
        hn_print_field(out, "Drifts", json_array_get(layers, different),
                       AT_LAYER "{mismatch|the first to differ by more than rounding}");
    if (beyond < count)
        hn_print_field(out, "Parts", json_array_get(layers, beyond),
                       AT_LAYER "{mismatch|the first beyond the budget}");
    else
        hn_print_field(out, "Layers", NULL, "%s of the same name, none beyond %s",
                       hn_show_plural(out, (int64_t)count, "value"),
                       different < count ? "the budget" : "rounding");
}

void hn_view_compare(hn_text *out, const json_t *result)
{
    if (!print_models(out, result))
        return;
    const json_t *comparison = hn_get(result, "comparison");
    if (!comparison) {
        hn_print_whole(out, hn_get(result, "whole"));
        hn_print_field(out, "Result", result, "the models {passed?agree|differ}");
        return;
    }
    if (hn_get(result, "per_layer"))
        print_layers(out, hn_find(result, "per_layer.layers"));
    hn_print_differences(out, comparison);
    hn_print_field(out, "Result", result, "the models {passed?agree|differ}: %s",
                   hn_show_closeness(out, comparison));
}

static void add_accuracy(hn_table *table, const char *title, const json_t *accuracy)
{
    if (hn_get(accuracy, "value"))
        hn_table_row(table, accuracy, "%s|{labels:count}|{value:.2f}", title);
    else if (accuracy)
        hn_table_row(table, accuracy,
                     "%s|{output}|{correct:count} of {labels:count}|"
                     "{top1?{top1:.2f}%%|-}|{top5?{top5:.2f}%%|-}",
                     title);
}

void hn_view_accuracy(hn_text *out, const json_t *result)
{
    if (!print_models(out, result))
        return;
    const char *metric = hn_show(out, result, "{metric.title}");
    hn_table table = hn_table_new(out, *metric ? hn_format(out->arena, "|#Labels|#%s", metric)
                                               : "|Output|#Right|#Top-1|#Top-5");
    add_accuracy(&table, "Model", hn_get(result, "accuracy"));
    add_accuracy(&table, "Reference", hn_get(result, "reference_accuracy"));
    hn_print_gap(out);
    hn_table_print(&table);
    double drop = hn_get_real(result, "drop");
    if (isnan(drop))
        return;
    const char *way = *metric    ? (drop < 0 ? "is better by" : "is worse by")
                      : drop < 0 ? "rises"
                                 : "drops";
    const char *change = drop == 0 ? "is unchanged"
                                   : hn_format(out->arena, "%s %.2f%s", way, fabs(drop),
                                               hn_has(result, "metric.relative") ? "%" : " points");
    hn_print_gap(out);
    hn_print_field(out, "Result", result,
                   "{metric.title|top-1 accuracy} %s"
                   "{max_drop?, {passed?within|beyond} the allowed drop of {max_drop:.10g}}",
                   change);
}
