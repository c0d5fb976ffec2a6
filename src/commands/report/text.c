/* The report in words. */
#include <math.h>

#include "commands/report/page.h"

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

static const char *size_change(const hn_text *out, const json_t *result)
{
    double ratio = hn_find_real(result, "model.bytes") / hn_find_real(result, "reference.bytes");
    if (!(fabs(ratio - 1) >= 0.01))
        return "about the same size";
    if (ratio >= 2)
        return hn_format(out->arena, "%.1f times the size", ratio);
    return hn_format(out->arena, "%.0f%% %s", 100 * fabs(fmax(ratio, 0.01) - 1),
                     ratio < 1 ? "smaller" : "larger");
}

static const char *gains(const hn_text *out, const json_t *result)
{
    const char *speed = hn_show_speedup(out, hn_find(result, "speed.speedup"));
    const char *size = size_change(out, result);
    if (hn_streq(speed, "no difference"))
        return hn_format(out->arena, "%s and not measurably faster", size);
    bool is_known = strstr(speed, "faster") || strstr(speed, "slower");
    return is_known ? hn_format(out->arena, "%s and %s", speed, size) : size;
}

const char *hn_show_headline(const hn_text *out, const json_t *result)
{
    if (hn_get(result, "headline"))
        return hn_get_string(result, "headline");
    if (!hn_get(result, "reference"))
        return hn_show(
            out, result,
            "The model takes {model.bytes:bytes}{speed.model.latency_ms.p50? and runs in "
            "{speed.model.latency_ms.p50:ms}|, and could not be timed}.");
    if (hn_has(result, "comparison.within_budget"))
        return hn_format(out->arena, "The model is %s, with outputs within budget.",
                         gains(out, result));
    return hn_show(
        out, result,
        "The outputs {comparison?differ beyond the budget|could not be compared}. The model is %s.",
        gains(out, result));
}

static const char *show_times(const hn_text *out, const json_t *reference, const json_t *model,
                              const json_t *speedup)
{
    const char *time = hn_show(out, model, "{latency_ms.p50:ms}");
    if (!reference)
        return time;
    return hn_show(out, reference, "{latency_ms.p50:ms} -> %s: %s", time,
                   hn_show_speedup(out, speedup));
}

static void print_latency(hn_text *out, const json_t *speed)
{
    const json_t *model = hn_get(speed, "model"), *reference = hn_get(speed, "reference");
    const json_t *prompt = hn_get(model, "prompt");
    hn_print_field(out, "Latency", speed,
                   "%s{model.prompt? for each token generated}{guessed?, at a guessed shape}",
                   show_times(out, reference, model, hn_get(speed, "speedup")));
    if (prompt)
        hn_print_field(
            out, "", NULL, "%s for the prompt",
            show_times(out, hn_get(reference, "prompt"), prompt, hn_get(prompt, "speedup")));
    if (hn_has(speed, "generated"))
        hn_print_field(out, "", speed, "with {generated} generated");
    if (hn_has(speed, "busy"))
        hn_print_field(out, "", NULL, "%s", hn_show_busy(speed));
}

/* Parts that have the same reason share a line. */
static void print_left_out(hn_text *out, const json_t *reasons)
{
    json_t *parts = hn_document_new(out->arena);
    HN_EACH_MEMBER (key, value, reasons) {
        const char *reason = json_string_value(value);
        json_t *titles = hn_get(parts, reason);
        hn_put_string(titles ? titles : hn_put_array(parts, reason), NULL, hn_part_title(key));
    }
    const char *label = "Left out";
    HN_EACH_MEMBER (reason, titles, parts) {
        hn_print_field(out, label, NULL, "%s: %s", hn_show_plain(out, titles), reason);
        label = "";
    }
}

void hn_view_report(hn_text *out, const json_t *result)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    const json_t *comparison = hn_get(result, "comparison");
    hn_print_field(out, "Model", model, "{name}");
    if (reference)
        hn_print_field(out, "Reference", reference, "{name}");
    for (const hn_figure *f = hn_model_figures; f->label; f++)
        hn_print_field(out, f->label, result, "%s{reference? -> }%s",
                       reference ? hn_show_figure(out, f, reference) : "",
                       hn_show_figure(out, f, model));
    if (hn_get(result, "speed"))
        print_latency(out, hn_get(result, "speed"));
    if (comparison)
        hn_print_field(out, "Closeness", NULL, "%s", hn_show_closeness(out, comparison));
    print_left_out(out, hn_get(result, "not_measured"));
    hn_print_field(out, "Result", NULL, "%s", hn_show_headline(out, result));
}
