#include "views/parts.h"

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
    const json_t *added = hn_get(comparison, "generated");
    bool all_generated = hn_get_bool(comparison, "generated_inputs") && !json_array_size(added);
    const char *samples = hn_show_plural(out, hn_get_int(comparison, "samples"),
                                         all_generated ? "generated sample" : "sample");
    return json_array_size(added)
               ? hn_format(out->arena, "%s with %s generated", samples, hn_show_list(out, added))
               : samples;
}

const char *hn_show_closeness(const hn_text *out, const json_t *comparison)
{
    bool batched = hn_get_bool(comparison, "in_batches"),
         padded = hn_get_bool(comparison, "with_padding");
    return hn_format(out->arena, "%s on %s%s%s%s%s", hn_get_string(comparison, "summary"),
                     hn_show_samples(out, comparison),
                     hn_get_bool(comparison, "held_out") ? " kept apart for judging" : "",
                     hn_get_bool(comparison, "stepped") ? ", step by step" : "",
                     batched ? ", and in batches" : "",
                     !padded   ? ""
                     : batched ? " and with padding"
                               : ", and with padding");
}

const char *hn_show_budget_used(const hn_text *out, const json_t *record)
{
    double used = hn_get_real(record, "budget_used");
    return isnan(used)    ? "-"
           : used < 0.005 ? "0%"
           : used < 10    ? hn_format(out->arena, "%.0f%%", 100 * used)
                          : ">999%";
}

void hn_print_kinds(hn_text *out, const json_t *comparison)
{
    enum { MOST_NAMED = 6 };
    hn_text list = {.arena = out->arena};
    int64_t states = 0, others = 0;
    HN_EACH_JSON (output, hn_get(comparison, "outputs")) {
        const char *kind = hn_get_string(output, "kind");
        const json_t *feeders = hn_get(output, "judged_by");
        if (hn_streq(kind, "state"))
            states++;
        else if (others++ < MOST_NAMED)
            hn_text_printf(&list, "%s%s: %s%s%s", list.size ? "; " : "",
                           hn_get_string(output, "name"), kind,
                           hn_get_bool(output, "kind_stated") ? " (stated)" : "",
                           json_array_size(feeders) ? ", judged also by what feeds it" : "");
    }
    if (others > MOST_NAMED)
        hn_text_printf(&list, "; %s more", hn_show_count(out, others - MOST_NAMED));
    if (states)
        hn_text_printf(&list, "; %s fed back", hn_show_plural(out, states, "state"));
    if (list.size)
        hn_print_field(out, "Outputs", "%s", hn_text_string(&list));
}

static const char *show_share(const hn_text *out, double share)
{
    return isnan(share) ? "-" : hn_format(out->arena, "%.1f%%", floor(share * 1000 + 1e-6) / 10);
}

const char *hn_show_shortfall(const hn_text *out, const json_t *output, double budget)
{
    if (hn_get(output, "mismatch"))
        return hn_get_string(output, "mismatch");
    double cosine =
        hn_get_real(output, json_object_get(output, "cosine") ? "cosine" : "equal_share");
    bool stretched = !(fabs(hn_get_real(output, "norm_ratio") - 1) <= sqrt(2 * (1 - budget)));
    if (isnan(budget) || (cosine >= budget && !(stretched && hn_get(output, "cosine"))))
        return hn_get_string(output, "summary");
    if (!json_object_get(output, "cosine"))
        return hn_format(out->arena, "only %s of its elements are equal",
                         show_share(out, hn_get_real(output, "equal_share")));
    if (!(cosine >= budget))
        return hn_format(out->arena, "its cosine is below %.10g", budget);
    if (!hn_get(output, "norm_ratio"))
        return "the reference is all zeros, and it is not";
    return hn_format(out->arena, "its norm is %s times the reference's",
                     hn_show_rounded(out, hn_get_real(output, "norm_ratio")));
}

void hn_show_difference(const hn_text *out, const json_t *output, const char **cells)
{
    double sqnr = hn_get_real(output, "sqnr_db");
    bool is_float = json_object_get(output, "cosine") != NULL;
    cells[0] = hn_get_string(output, "name");
    cells[1] = hn_show_rounded(out, hn_get_real(output, "max_error"));
    cells[2] = hn_show_rounded(out, hn_get_real(output, "mean_error"));
    cells[3] = hn_show_cosine(out, hn_get_real(output, "cosine"));
    cells[4] = isnan(sqnr) ? "-" : hn_format(out->arena, "%.1f dB", sqnr);
    cells[5] = show_share(out, hn_get_real(output, is_float ? "top1_agreement" : "equal_share"));
    for (size_t i = 1; i < HN_DIFFERENCE_CELLS && hn_get(output, "mismatch"); i++)
        cells[i] = "-";
}

void hn_print_differences(hn_text *out, const json_t *comparison)
{
    const json_t *outputs = hn_get(comparison, "outputs");
    hn_table table = {.out = out, .columns = "lrrrrr"};
    HN_ROW(&table, "Output", "Max error", "Mean error", "Cosine", "SQNR", "Top-1");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const char *cells[HN_DIFFERENCE_CELLS];
        hn_show_difference(out, json_array_get(outputs, i), cells);
        hn_table_add(&table, cells);
    }
    hn_print_gap(out);
    hn_table_print(&table);
    hn_print_gap(out);
    hn_print_kinds(out, comparison);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        if (!hn_get_bool(output, "within_budget"))
            hn_print_field(out, "Differs", "'%s': %s", hn_get_string(output, "name"),
                           hn_show_shortfall(out, output, hn_get_real(comparison, "budget")));
    }
}

bool hn_speedup_is_vague(const json_t *speedup)
{
    return hn_streq(hn_get_string(speedup, "verdict"), "no difference") &&
           (hn_get_real(speedup, "low") < 1 / 1.15 || hn_get_real(speedup, "high") > 1.15);
}

const char *hn_show_speedup(const hn_text *out, const json_t *speedup)
{
    double median = hn_get_real(speedup, "median");
    const char *verdict = hn_get_string(speedup, "verdict");
    if (*verdict && !hn_streq(verdict, "faster") && !hn_streq(verdict, "slower"))
        return verdict;
    if (!json_object_get(speedup, "low") && !isnan(median)) /* an estimate, without an interval */
        return hn_format(out->arena, "about %.2fx", median);
    if (hn_get_real(speedup, "low") > 1 && median >= 1.005)
        return hn_format(out->arena, "%.2fx faster", median);
    if (hn_get_real(speedup, "high") < 1 && median <= 0.995)
        return hn_format(out->arena, "%.2fx slower", 1 / median);
    return "no difference";
}

bool hn_is_guessed(const json_t *timed_on, const char *input)
{
    HN_EACH_JSON (name, hn_get(timed_on, "guessed"))
        if (hn_streq(json_string_value(name), input))
            return true;
    return false;
}

const char *hn_show_busy(const json_t *timed_on)
{
    return hn_streq(hn_get_string(timed_on, "clock"), "cpu")
               ? "the machine was busy; the times are CPU time, which that disturbs little"
               : "the machine was busy, so the times are longer than they would be";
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
            hn_print_field(out, "", "%s: %s%s", name, json_string_value(type),
                           hn_is_guessed(result, name) ? " (guessed)" : "");
    }
    if (shown > MOST_INPUTS)
        hn_print_field(out, "", "and %zu more", shown - MOST_INPUTS);
    if (json_array_size(hn_get(result, "guessed")))
        hn_print_field(out, "", "--shape or --input-data gives the sizes that you use");
    if (hn_get_bool(result, "busy"))
        hn_print_field(out, "", "%s", hn_show_busy(result));
}

void hn_print_on_provider(hn_text *out, const json_t *result)
{
    const json_t *record = hn_get(result, "on_provider"),
                 *comparison = hn_get(record, "comparison");
    const char *provider = hn_get_string(record, "provider");
    if (comparison)
        hn_print_field(out, "Provider", "on %s, %s%s", provider, hn_show_closeness(out, comparison),
                       hn_get_bool(comparison, "within_budget") ? "" : ": outside the budget");
    else if (record)
        hn_print_field(out, "Provider", "not checked: %s", hn_get_string(record, "not_checked"));
}

void hn_print_places(hn_text *out, const json_t *rule)
{
    const size_t most_shown = 3;
    const json_t *places = hn_get(rule, "at");
    size_t count = json_array_size(places);
    for (size_t i = 0; i < count && i < most_shown; i++)
        hn_print_line(out, "      %s", json_string_value(json_array_get(places, i)));
    if (count > most_shown)
        hn_print_line(out, "      and %zu more, which --json lists", count - most_shown);
}

const char *hn_show_latency(const hn_text *out, const json_t *record)
{
    return hn_show_milliseconds(out, hn_get_real(hn_get(record, "latency_ms"), "p50"));
}
