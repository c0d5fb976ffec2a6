#include "report/parts.h"

#include <math.h>

const char *hn_show_list(const hn_text *out, const json_t *array)
{
    hn_text list = {.arena = out->arena};
    for (size_t i = 0; i < json_array_size(array); i++)
        hn_text_printf(&list, "%s%s", i ? ", " : "", json_string_value(json_array_get(array, i)));
    return hn_text_string(&list);
}

const char *hn_show_samples(const hn_text *out, const json_t *comparison)
{
    return hn_show_plural(out, hn_get_int(comparison, "samples"),
                          hn_get_bool(comparison, "generated_inputs") ? "generated sample"
                                                                      : "sample");
}

static const char *show_share(const hn_text *out, double share)
{
    return isnan(share) ? "-" : hn_format(out->arena, "%.1f%%", floor(share * 1000 + 1e-6) / 10);
}

/* Why an output fails its budget. */
static const char *shortfall(const hn_text *out, const json_t *output, double budget)
{
    if (hn_get(output, "mismatch"))
        return hn_get_string(output, "mismatch");
    if (!json_object_get(output, "cosine"))
        return hn_format(out->arena, "only %s of its elements are equal",
                         show_share(out, hn_get_real(output, "equal_share")));
    if (!(hn_get_real(output, "cosine") >= budget))
        return hn_format(out->arena, "its cosine is below %.10g", budget);
    if (!hn_get(output, "norm_ratio"))
        return "the reference is all zeros, and it is not";
    return hn_format(out->arena, "its norm is %s times the reference's",
                     hn_show_real(out, hn_get_real(output, "norm_ratio")));
}

static void add_difference(hn_table *table, const json_t *output)
{
    const hn_text *out = table->out;
    const char *name = hn_get_string(output, "name");
    if (hn_get(output, "mismatch")) {
        HN_ROW(table, name, "-", "-", "-", "-", "-");
        return;
    }
    double sqnr = hn_get_real(output, "sqnr_db");
    bool is_float = json_object_get(output, "cosine") != NULL;
    HN_ROW(table, name, hn_show_real(out, hn_get_real(output, "max_error")),
           hn_show_real(out, hn_get_real(output, "mean_error")),
           hn_show_cosine(out, hn_get_real(output, "cosine")),
           isnan(sqnr) ? "-" : hn_format(out->arena, "%.1f dB", sqnr),
           show_share(out, hn_get_real(output, is_float ? "top1_agreement" : "equal_share")));
}

void hn_print_differences(hn_text *out, const json_t *comparison)
{
    const json_t *outputs = hn_get(comparison, "outputs");
    hn_table table = {.out = out, .columns = "lrrrrr"};
    HN_ROW(&table, "Output", "Max error", "Mean error", "Cosine", "SQNR", "Top-1");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        add_difference(&table, json_array_get(outputs, i));
    hn_print_gap(out);
    hn_table_print(&table);
    hn_print_gap(out);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        if (!hn_get_bool(output, "within_budget"))
            hn_print_field(out, "Differs", "'%s': %s", hn_get_string(output, "name"),
                           shortfall(out, output, hn_get_real(comparison, "budget")));
    }
}

const char *hn_show_speedup(const hn_text *out, const json_t *speedup)
{
    double median = hn_get_real(speedup, "median");
    if (hn_get_real(speedup, "low") > 1 && median >= 1.005)
        return hn_format(out->arena, "%.2fx faster", median);
    if (hn_get_real(speedup, "high") < 1 && median <= 0.995)
        return hn_format(out->arena, "%.2fx slower", 1 / median);
    return "no difference";
}

void hn_print_timed_on(hn_text *out, const json_t *result)
{
    enum { MOST_INPUTS = 6 };
    hn_print_field(out, "Timed on", "ONNX Runtime %s, %s, %s",
                   hn_get_string(result, "runtime_version"), hn_get_string(result, "provider"),
                   hn_show_plural(out, hn_get_int(result, "threads"), "thread"));
    json_t *inputs = hn_get(result, "inputs"), *type;
    const char *name;
    size_t shown = 0;
    json_object_foreach (inputs, name, type) {
        if (shown++ < MOST_INPUTS)
            hn_print_field(out, "", "%s: %s", name, json_string_value(type));
    }
    if (shown > MOST_INPUTS)
        hn_print_field(out, "", "and %zu more", shown - MOST_INPUTS);
}
