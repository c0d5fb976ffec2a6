#include "views/parts.h"

#include <math.h>

const char *hn_show_members(const hn_text *out, const json_t *object, const char *sign)
{
    hn_text list = {.arena = out->arena};
    HN_EACH_MEMBER (name, value, object)
        hn_join(&list, ", ", NULL, "%s%s%s", name, sign, hn_show_plain(out, value));
    return hn_text_string(&list);
}

void hn_print_places(hn_text *out, const json_t *rule)
{
    const size_t most_shown = 3;
    const json_t *places = hn_get(rule, "at");
    size_t count = json_array_size(places);
    for (size_t i = 0; i < count && i < most_shown; i++)
        hn_print_line(out, NULL, "      %s", json_string_value(json_array_get(places, i)));
    if (count > most_shown)
        hn_print_line(out, NULL, "      and %zu more, which --json lists", count - most_shown);
}

/* Models */

const hn_figure hn_model_figures[] = {
    {"Size", "bytes", hn_show_bytes, .is_headline = true},
    {"Nodes", "node_count", hn_show_whole, .is_headline = true},
    {"Parameters", "parameter_count", .show = hn_show_whole},
    {"FLOPs", "work.flops", hn_show_large, .is_work = true},
    {0},
};

double hn_figure_value(const hn_figure *figure, const json_t *summary)
{
    double value = hn_find_real(summary, figure->path);
    return value == 0 && figure->is_work && hn_has(summary, "work.uncounted_nodes") ? NAN : value;
}

const char *hn_show_figure(const hn_text *out, const hn_figure *figure, const json_t *summary)
{
    return figure->show(out, hn_figure_value(figure, summary));
}

const char *hn_show_change(const hn_text *out, const hn_figure *figure, const json_t *before,
                           const json_t *after)
{
    double from = hn_figure_value(figure, before), to = hn_figure_value(figure, after);
    double change = 100 * (to - from) / from;
    if (from == to || !isfinite(change))
        return from == to ? "same" : "";
    if (fabs(change) < 0.05)
        return "about the same";
    if (to >= 10 * from)
        return hn_format(out->arena, "%.0fx", to / from);
    if (change < -99.9)
        return to > 0 ? "-99.9%" : "-100%";
    return hn_format(out->arena, "%+.*f%%", fabs(change) < 9.95 || change < -99 ? 1 : 0, change);
}

/* Comparisons */

const char *hn_show_samples(const hn_text *out, const json_t *comparison)
{
    if (hn_has(comparison, "generated"))
        return hn_show(out, comparison, "{samples:#sample} with {generated} generated");
    return hn_show(out, comparison,
                   "{generated_inputs?{samples:#generated sample}|{samples:#sample}}");
}

const char *hn_show_closeness(const hn_text *out, const json_t *comparison)
{
    return hn_show(out, comparison,
                   "{summary} on %s{held_out? kept apart for judging}{stepped?, step by step}"
                   "{in_batches?, and in batches}{with_padding?{in_batches?|,} and with padding}",
                   hn_show_samples(out, comparison));
}

const char *hn_show_budget_used(const hn_text *out, const json_t *record)
{
    double used = hn_get_real(record, "budget_used");
    return isnan(used)    ? "-"
           : used < 0.005 ? "0%"
           : used < 10    ? hn_format(out->arena, "%.0f%%", 100 * used)
                          : ">999%";
}

const json_t *hn_figures_of(const json_t *output)
{
    return hn_get(output, "mismatch") ? NULL : output;
}

/* Only a float output has a "cosine", even if that is null. */
static bool is_float(const json_t *output)
{
    return json_object_get(output, "cosine") != NULL;
}

const char *hn_show_agreement(const hn_text *out, const json_t *output)
{
    double share =
        hn_get_real(hn_figures_of(output), is_float(output) ? "top1_agreement" : "equal_share");
    return isnan(share) ? "-" : hn_format(out->arena, "%.1f%%", floor(share * 1000 + 1e-6) / 10);
}

const char *hn_show_shortfall(const hn_text *out, const json_t *comparison, const json_t *output)
{
    if (hn_get(output, "mismatch"))
        return hn_get_string(output, "mismatch");
    double budget = hn_get_real(comparison, "budget");
    double cosine = hn_get_real(output, is_float(output) ? "cosine" : "equal_share");
    bool stretched = !(fabs(hn_get_real(output, "norm_ratio") - 1) <= sqrt(2 * (1 - budget)));
    if (isnan(budget) || (cosine >= budget && !(stretched && hn_get(output, "cosine"))))
        return hn_get_string(output, "summary");
    if (!is_float(output))
        return hn_format(out->arena, "only %s of its elements are equal",
                         hn_show_agreement(out, output));
    if (!(cosine >= budget))
        return hn_format(out->arena, "its cosine is below %.10g", budget);
    if (!hn_get(output, "norm_ratio"))
        return "the reference is all zeros, and it is not";
    return hn_show(out, output, "its norm is {norm_ratio:rounded} times the reference's");
}

void hn_print_kinds(hn_text *out, const json_t *comparison)
{
    enum { MOST_NAMED = 6 };
    hn_text list = {.arena = out->arena};
    int64_t states = 0, others = 0;
    HN_EACH_JSON (output, hn_get(comparison, "outputs")) {
        if (hn_streq(hn_get_string(output, "kind"), "state"))
            states++;
        else if (others++ < MOST_NAMED)
            hn_join(
                &list, "; ", output,
                "{name}: {kind}{kind_stated? (stated)}{judged_by?, judged also by what feeds it}");
    }
    if (others > MOST_NAMED)
        hn_text_printf(&list, "; %s more", hn_show_count(out, others - MOST_NAMED));
    if (states)
        hn_text_printf(&list, "; %s fed back", hn_show_plural(out, states, "state"));
    if (list.size)
        hn_print_field(out, "Outputs", NULL, "%s", hn_text_string(&list));
}

void hn_print_differences(hn_text *out, const json_t *comparison)
{
    hn_table table = hn_table_new(out, "Output|#Max error|#Mean error|#Cosine|#SQNR|#Top-1");
    HN_EACH_JSON (output, hn_get(comparison, "outputs"))
        hn_table_row(&table, hn_figures_of(output),
                     "%s|{max_error:rounded}|{mean_error:rounded}|{cosine:cosine}|{sqnr_db:db}|%s",
                     hn_get_string(output, "name"), hn_show_agreement(out, output));
    hn_table_print_apart(&table);
    hn_print_kinds(out, comparison);
    HN_EACH_JSON (output, hn_get(comparison, "outputs"))
        if (!hn_get_bool(output, "within_budget"))
            hn_print_field(out, "Differs", output, "'{name}': %s",
                           hn_show_shortfall(out, comparison, output));
}

void hn_print_accuracy_change(hn_text *out, const json_t *comparison)
{
    if (hn_get(comparison, "accuracy"))
        hn_print_field(out, "Accuracy", hn_get(comparison, "accuracy"),
                       "{metric?{metric.title} {before:.2f} -> {after:.2f}|{before:.2f}%% -> "
                       "{after:.2f}%% top-1} on {labels:#label}"
                       "{budget?; the budget is a drop of {budget:.6g}{metric.relative?%%}}");
}

void hn_print_on_provider(hn_text *out, const json_t *result)
{
    const json_t *record = hn_get(result, "on_provider");
    if (hn_get(record, "comparison"))
        hn_print_field(out, "Provider", record,
                       "on {provider}, %s{comparison.within_budget?|: outside the budget}",
                       hn_show_closeness(out, hn_get(record, "comparison")));
    else if (record)
        hn_print_field(out, "Provider", record, "not checked: {not_checked}");
}

/* Timings */

const char *hn_show_speedup(const hn_text *out, const json_t *speedup)
{
    double median = hn_get_real(speedup, "median");
    const char *verdict = hn_get_string(speedup, "verdict");
    if (!speedup || (*verdict && !hn_streq(verdict, "faster") && !hn_streq(verdict, "slower")))
        return verdict;
    if (!json_object_get(speedup, "low") && !isnan(median)) /* an estimate, without an interval */
        return hn_format(out->arena, "about %.2fx", median);
    if (hn_get_real(speedup, "low") > 1 && median >= 1.005)
        return hn_format(out->arena, "%.2fx faster", median);
    if (hn_get_real(speedup, "high") < 1 && median <= 0.995)
        return hn_format(out->arena, "%.2fx slower", 1 / median);
    return "no difference";
}

bool hn_speedup_is_vague(const json_t *speedup)
{
    return hn_streq(hn_get_string(speedup, "verdict"), "no difference") &&
           (hn_get_real(speedup, "low") < 1 / 1.15 || hn_get_real(speedup, "high") > 1.15);
}

hn_strings hn_show_inputs(const hn_text *out, const json_t *timed_on, size_t most)
{
    const json_t *inputs = hn_get(timed_on, "inputs");
    hn_strings shown = {0};
    HN_EACH_MEMBER (name, type, inputs) {
        if (shown.count == most)
            continue;
        const char *mark = "";
        HN_EACH_JSON (guessed, hn_get(timed_on, "guessed"))
            mark = hn_streq(json_string_value(guessed), name) ? " (guessed)" : mark;
        HN_PUSH(out->arena, shown,
                hn_format(out->arena, "%s: %s%s", name, json_string_value(type), mark));
    }
    if (json_object_size(inputs) > most)
        HN_PUSH(out->arena, shown,
                hn_format(out->arena, "and %zu more", json_object_size(inputs) - most));
    return shown;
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
    hn_print_field(out, "Timed on", result,
                   "ONNX Runtime {runtime_version}, {provider}, {threads:#thread}");
    hn_strings inputs = hn_show_inputs(out, result, MOST_INPUTS);
    for (size_t i = 0; i < inputs.count; i++)
        hn_print_field(out, "", NULL, "%s", inputs.items[i]);
    if (hn_has(result, "guessed"))
        hn_print_field(out, "", NULL, "--shape or --input-data gives the sizes that you use");
    if (hn_has(result, "busy"))
        hn_print_field(out, "", NULL, "%s", hn_show_busy(result));
}
