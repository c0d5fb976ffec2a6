/* The report in words. */
#include <math.h>

#include "commands/report/page.h"
#include "commands/report/report.h"

const char *hn_part_title(const char *key)
{
    static const char *const titles[][2] = {
        {"comparison", "Outputs"},         {"speed", "Latency"},
        {"batches", "Batch size"},         {"operator_time", "Time by operator"},
        {"levels", "Optimization levels"}, {"per_layer", "Error by layer"}};
    for (size_t i = 0; i < HN_COUNT(titles); i++) {
        if (hn_streq(titles[i][0], key))
            return titles[i][1];
    }
    return key;
}

double hn_median_latency(const json_t *timings, const char *side)
{
    return hn_get_real(hn_get(hn_get(timings, side), "latency_ms"), "p50");
}

static const char *size_change(const hn_text *out, const json_t *result)
{
    double ratio = hn_get_real(hn_get(result, "model"), "bytes") /
                   hn_get_real(hn_get(result, "reference"), "bytes");
    if (!(fabs(ratio - 1) >= 0.01))
        return "about the same size";
    if (ratio >= 2)
        return hn_format(out->arena, "%.1f times the size", ratio);
    return hn_format(out->arena, "%.0f%% %s", 100 * fabs(fmax(ratio, 0.01) - 1),
                     ratio < 1 ? "smaller" : "larger");
}

static const char *gains(const hn_text *out, const json_t *result)
{
    const json_t *speedup = hn_get(hn_get(result, "speed"), "speedup");
    const char *speed = speedup ? hn_show_speedup(out, speedup) : "",
               *size = size_change(out, result);
    if (hn_streq(speed, "no difference"))
        return hn_format(out->arena, "%s and not measurably faster", size);
    bool is_known = strstr(speed, "faster") || strstr(speed, "slower");
    return is_known ? hn_format(out->arena, "%s and %s", speed, size) : size;
}

const char *hn_show_headline(const hn_text *out, const json_t *result)
{
    if (hn_get(result, "headline"))
        return hn_get_string(result, "headline");
    if (!hn_get(result, "reference")) {
        const char *size = hn_show_bytes(out, hn_get_int(hn_get(result, "model"), "bytes"));
        double time = hn_median_latency(hn_get(result, "speed"), "model");
        if (isnan(time))
            return hn_format(out->arena, "The model takes %s, and could not be timed.", size);
        return hn_format(out->arena, "The model takes %s and runs in %s.", size,
                         hn_show_milliseconds(out, time));
    }
    const json_t *comparison = hn_get(result, "comparison");
    if (hn_get_bool(comparison, "within_budget"))
        return hn_format(out->arena, "The model is %s, with outputs within budget.",
                         gains(out, result));
    return hn_format(out->arena, "The outputs %s. The model is %s.",
                     comparison ? "differ beyond the budget" : "could not be compared",
                     gains(out, result));
}

static const char *show_times(const hn_text *out, const json_t *reference, const json_t *model,
                              const json_t *speedup)
{
    if (!reference)
        return hn_show_latency(out, model);
    return hn_format(out->arena, "%s -> %s: %s", hn_show_latency(out, reference),
                     hn_show_latency(out, model), hn_show_speedup(out, speedup));
}

static void print_latency(hn_text *out, const json_t *speed)
{
    const json_t *model = hn_get(speed, "model"), *reference = hn_get(speed, "reference");
    const json_t *prompt = hn_get(model, "prompt"), *generated = hn_get(speed, "generated");
    hn_print_field(out, "Latency", "%s%s%s",
                   show_times(out, reference, model, hn_get(speed, "speedup")),
                   prompt ? " for each token generated" : "",
                   json_array_size(hn_get(speed, "guessed")) ? ", at a guessed shape" : "");
    if (prompt)
        hn_print_field(
            out, "", "%s for the prompt",
            show_times(out, hn_get(reference, "prompt"), prompt, hn_get(prompt, "speedup")));
    if (json_array_size(generated))
        hn_print_field(out, "", "with %s generated", hn_show_list(out, generated));
    if (hn_get_bool(speed, "busy"))
        hn_print_field(out, "", "%s", hn_show_busy(speed));
}

/* Parts that have the same reason share a line. */
static void print_left_out(hn_text *out, json_t *reasons)
{
    json_t *parts = hn_document_new(out->arena), *value;
    const char *key, *label = "Left out";
    json_object_foreach (reasons, key, value) {
        const char *reason = json_string_value(value);
        json_t *titles =
            hn_get(parts, reason) ? hn_get(parts, reason) : hn_put_array(parts, reason);
        hn_put_string(titles, NULL, hn_part_title(key));
    }
    json_object_foreach (parts, key, value) {
        hn_print_field(out, label, "%s: %s", hn_show_list(out, value), key);
        label = "";
    }
}

void hn_view_report(hn_text *out, const json_t *result)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    const json_t *comparison = hn_get(result, "comparison");
    hn_print_field(out, "Model", "%s", hn_get_string(model, "name"));
    if (reference)
        hn_print_field(out, "Reference", "%s", hn_get_string(reference, "name"));
    for (const hn_figure *f = hn_model_figures; f->label; f++)
        hn_print_field(out, f->label, "%s%s%s", reference ? hn_show_figure(out, f, reference) : "",
                       reference ? " -> " : "", hn_show_figure(out, f, model));
    if (hn_get(result, "speed"))
        print_latency(out, hn_get(result, "speed"));
    if (comparison)
        hn_print_field(out, "Closeness", "%s", hn_show_closeness(out, comparison));
    print_left_out(out, hn_get(result, "not_measured"));
    hn_print_field(out, "Result", "%s", hn_show_headline(out, result));
}
