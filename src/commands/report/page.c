/* The report as one page of HTML: its frame, verdict and tables. */
#include "commands/report/page.h"

#include "views/html.h"

#define ARROW " \xe2\x86\x92 "

static void add_head(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
                     "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                     "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
                     "<link rel=icon href=\"data:,\">\n");
    hn_html_text(out, "title", "%s: hone report", hn_get_string(hn_get(result, "model"), "name"));
    hn_text_printf(out, "<style>\n%s</style>\n", (const char *)hn_page_style);
}

static void add_tile(hn_text *out, const char *label, const char *value, const char *detail,
                     const char *tone)
{
    hn_text_printf(out, "<div class=\"tile %s\">\n", tone);
    hn_html_text(out, "span", "%s", label);
    hn_html_text(out, "strong", "%s", value);
    hn_html_text(out, "small", "%s", detail);
    hn_text_add(out, "</div>\n");
}

static void add_speed_tile(hn_text *out, const json_t *speed)
{
    const json_t *speedup = hn_get(speed, "speedup");
    const char *time = hn_show_milliseconds(out, hn_median_latency(speed, "model"));
    if (!speedup) {
        add_tile(out, "Latency", time, speed ? "the median run" : "not measured", "");
        return;
    }
    const char *change = hn_show_speedup(out, speedup);
    const char *before = hn_show_milliseconds(out, hn_median_latency(speed, "reference"));
    add_tile(out, "Latency", change, hn_format(out->arena, "%s" ARROW "%s", before, time),
             strstr(change, "faster")   ? "good"
             : strstr(change, "slower") ? "bad"
                                        : "");
}

static void add_prompt_tile(hn_text *out, const json_t *speed)
{
    const json_t *now = hn_get(hn_get(speed, "model"), "prompt"), *speedup = hn_get(now, "speedup");
    if (speedup)
        add_tile(out, "Prompt", hn_show_speedup(out, speedup),
                 hn_format(out->arena, "%s" ARROW "%s",
                           hn_show_latency(out, hn_get(hn_get(speed, "reference"), "prompt")),
                           hn_show_latency(out, now)),
                 "");
}

static void add_figure_tile(hn_text *out, const hn_figure *f, const json_t *result)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    const char *now = hn_show_figure(out, f, model);
    if (!reference) {
        add_tile(out, f->label, now, "", "");
        return;
    }
    add_tile(out, f->label,
             hn_show_change(out, hn_figure_value(f, reference), hn_figure_value(f, model)),
             hn_format(out->arena, "%s" ARROW "%s", hn_show_figure(out, f, reference), now), "");
}

static void add_closeness_tiles(hn_text *out, const json_t *comparison)
{
    if (!comparison) {
        add_tile(out, "Budget used", "-", "not measured", "");
        return;
    }
    add_tile(out, "Budget used", hn_show_budget_used(out, comparison),
             hn_get_string(comparison, "summary"),
             hn_get_bool(comparison, "within_budget") ? "good" : "bad");
    const json_t *accuracy = hn_get(comparison, "accuracy");
    if (accuracy)
        add_tile(out, "Top-1 accuracy",
                 hn_format(out->arena, "%.2f%%", hn_get_real(accuracy, "after")),
                 hn_format(out->arena, "was %.2f%%, on %s", hn_get_real(accuracy, "before"),
                           hn_show_plural(out, hn_get_int(accuracy, "labels"), "label")),
                 "");
}

static void add_tiles(hn_text *out, const json_t *result)
{
    bool is_pair = hn_get(result, "reference") != NULL;
    hn_text_add(out, "<div class=tiles>\n");
    add_speed_tile(out, hn_get(result, "speed"));
    add_prompt_tile(out, hn_get(result, "speed"));
    if (is_pair)
        add_closeness_tiles(out, hn_get(result, "comparison"));
    for (const hn_figure *f = hn_model_figures; f->label; f++) {
        if (f->is_headline || (f->within && !is_pair))
            add_figure_tile(out, f, result);
    }
    hn_text_add(out, "</div>\n");
}

static void add_facts(hn_text *out, const json_t *result)
{
    const json_t *facts = hn_get(result, "facts"), *unchecked = hn_get(result, "unchecked");
    hn_text_add(out, "<dl>\n");
    hn_html_fact(out, "Model", "%s", hn_get_string(hn_get(result, "model"), "name"));
    if (hn_get(result, "reference"))
        hn_html_fact(out, "Reference", "%s", hn_get_string(hn_get(result, "reference"), "name"));
    for (size_t i = 0; i < json_array_size(facts); i++) {
        const json_t *fact = json_array_get(facts, i);
        hn_html_fact(out, hn_get_string(fact, "label"), "%s", hn_get_string(fact, "text"));
    }
    if (json_array_size(unchecked))
        hn_html_text(out, "dt", "Not checked");
    for (size_t i = 0; i < json_array_size(unchecked); i++)
        hn_html_text(out, "dd", "%s", json_string_value(json_array_get(unchecked, i)));
    hn_text_add(out, "</dl>\n");
}

static void add_verdict(hn_text *out, const json_t *result)
{
    bool passed = hn_get_bool(result, "passed");
    hn_text_add(out, "<header id=verdict>\n<div class=top>\n<b>hone report</b>\n");
    if (hn_get(result, "reference") || hn_get(result, "headline"))
        hn_html_text(out, passed ? "span class=\"badge good\"" : "span class=\"badge bad\"", "%s",
                     passed ? "Passed" : "Failed");
    hn_text_add(out, "</div>\n");
    hn_html_text(out, "h1", "%s", hn_show_headline(out, result));
    add_tiles(out, result);
    add_facts(out, result);
    hn_text_add(out, "</header>\n");
}

json_t *hn_page_section(hn_text *out, const json_t *result, const char *key)
{
    const char *reason = hn_get_string(hn_get(result, "not_measured"), key);
    if (!hn_get(result, key) && !*reason)
        return NULL;
    hn_text_printf(out, "<section id=%s>\n<h2>%s</h2>\n", key, hn_part_title(key));
    if (hn_get(result, key))
        return hn_get(result, key);
    hn_html_text(out, "p class=missing", "Not measured: %s", reason);
    hn_text_add(out, "</section>\n");
    return NULL;
}

static void add_candidates(hn_text *out, const json_t *candidates)
{
    if (!json_array_size(candidates))
        return;
    hn_text_add(out, "<section id=candidates>\n<h2>Candidates</h2>\n");
    hn_page_tradeoff(out, candidates);
    hn_html_table(out, "Candidate|#Nodes|#Size|#Budget and margin|#Latency|#Speed|Outcome");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *c = json_array_get(candidates, i), *speedup = hn_get(c, "speedup");
        hn_html_row(out, hn_get_bool(c, "chosen") ? "chosen" : NULL, hn_get_string(c, "name"));
        hn_html_figure(out, hn_show_whole(out, hn_get_real(c, "nodes")));
        hn_html_figure(out, hn_show_size(out, hn_get_real(c, "bytes")));
        hn_html_figure(out, hn_show_budget_used(out, c));
        hn_html_figure(out, hn_show_latency(out, c));
        hn_html_figure(out, speedup ? hn_show_speedup(out, speedup) : "-");
        hn_html_cell(out, hn_get_string(c, "outcome"));
    }
    hn_html_table_end(out);
    hn_text_add(out, "</section>\n");
}

static void add_output(hn_text *out, const json_t *output, double budget)
{
    static const int order[] = {3, 4, 5, 1, 2}; /* a phone shows the first few */
    bool within = hn_get_bool(output, "within_budget");
    const char *cells[HN_DIFFERENCE_CELLS];
    hn_show_difference(out, output, cells);
    hn_html_row(out, within ? NULL : "bad", cells[0]);
    hn_html_cell(out, hn_get_string(output, "kind"));
    for (size_t i = 0; i < HN_COUNT(order); i++)
        hn_html_figure(out, cells[order[i]]);
    const char *summary = hn_get_string(output, "summary");
    hn_html_cell(out,
                 within ? hn_format(out->arena, "within budget%s%s", *summary ? ": " : "", summary)
                        : hn_show_shortfall(out, output, budget));
}

static void add_outputs(hn_text *out, const json_t *result)
{
    const json_t *comparison = hn_page_section(out, result, "comparison");
    if (!comparison)
        return;
    hn_html_text(out, "p", "Against the reference, on %s.%s", hn_show_samples(out, comparison),
                 hn_get_bool(comparison, "generated_inputs")
                     ? " Real inputs, given with --input-data, may show a different error."
                     : "");
    const json_t *outputs = hn_get(comparison, "outputs");
    hn_html_table(out, "Output|Kind|#Cosine|#SQNR|#Top-1|#Max error|#Mean error|Verdict");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        add_output(out, json_array_get(outputs, i), hn_get_real(comparison, "budget"));
    hn_html_table_end(out);
    hn_text_add(out, "</section>\n");
}

static void add_omissions(hn_text *out, const json_t *omitted)
{
    hn_text titles = {.arena = out->arena};
    for (size_t i = 0; i < json_array_size(omitted); i++)
        hn_text_printf(&titles, "%s%s", i ? ", " : "",
                       hn_part_title(json_string_value(json_array_get(omitted, i))));
    if (titles.size)
        hn_html_text(out, "p class=missing", "Left out to save time: %s. 'hone report' has them.",
                     hn_text_string(&titles));
}

static const char *show_opsets(const hn_text *out, const json_t *summary)
{
    hn_text text = {.arena = out->arena};
    json_t *opsets = hn_get(summary, "opsets"), *version;
    const char *domain;
    json_object_foreach (opsets, domain, version)
        hn_text_printf(&text, "%s%s %lld", text.size ? ", " : "", domain,
                       (long long)json_integer_value(version));
    return hn_text_string(&text);
}

static void add_ports(hn_text *out, const char *title, const json_t *ports)
{
    enum { MOST_PORTS = 6 };
    size_t count = json_array_size(ports);
    hn_html_text(out, "dt", "%s", title);
    for (size_t i = 0; i < count && i < MOST_PORTS; i++) {
        const json_t *port = json_array_get(ports, i);
        hn_html_text(out, "dd", "%s: %s", hn_get_string(port, "name"), hn_get_string(port, "type"));
    }
    if (count > MOST_PORTS)
        hn_html_text(out, "dd", "and %zu more", count - MOST_PORTS);
}

static void add_model(hn_text *out, const char *title, const json_t *summary)
{
    if (!summary)
        return;
    const char *sizes = hn_show_assumed_sizes(out, summary);
    bool is_partial = hn_get_int(hn_get(summary, "work"), "uncounted_nodes") > 0;
    hn_text_printf(out, "<div class=card>\n<h3>%s</h3>\n<dl>\n", title);
    for (const hn_figure *f = hn_model_figures; f->label; f++) {
        bool is_work = f->within && hn_figure_value(f, summary) > 0;
        hn_html_fact(out, f->label, "%s%s%s%s", is_work && is_partial ? "at least " : "",
                     hn_show_figure(out, f, summary), is_work && *sizes ? " at " : "",
                     is_work ? sizes : "");
    }
    hn_html_fact(out, "Precision", "%s", hn_show_precision(summary));
    hn_html_fact(out, "Opsets", "%s", show_opsets(out, summary));
    add_ports(out, "Inputs", hn_get(summary, "inputs"));
    add_ports(out, "Outputs", hn_get(summary, "outputs"));
    hn_text_add(out, "</dl>\n</div>\n");
}

static void add_conditions(hn_text *out, const json_t *result)
{
    const json_t *machine = hn_get(result, "machine"), *cpu = hn_get(machine, "cpu");
    const json_t *runtime = hn_get(machine, "runtime");
    int64_t threads = hn_get_int(hn_get(result, "speed"), "threads");
    const char *extensions = hn_show_list(out, hn_get(cpu, "extensions"));
    hn_text_add(out, "<section id=conditions>\n<h2>Models and machine</h2>\n<div class=pair>\n");
    add_model(out, "Reference", hn_get(result, "reference"));
    add_model(out, "Model", hn_get(result, "model"));
    hn_text_add(out, "</div>\n<dl>\n");
    if (runtime)
        hn_html_fact(out, "Runtime", "ONNX Runtime %s, %s%s%s", hn_get_string(runtime, "version"),
                     hn_get_string(result, "provider"), threads ? ", " : "",
                     threads ? hn_show_plural(out, threads, "thread") : "");
    hn_html_fact(out, "Processor", "%s%s%s%s%s", hn_get_string(cpu, "name"),
                 *hn_get_string(cpu, "name") ? ", " : "",
                 hn_show_plural(out, hn_get_int(cpu, "cores"), "core"), *extensions ? "; " : "",
                 extensions);
    hn_html_fact(out, "System", "%s, %s, %s of memory", hn_get_string(machine, "system"),
                 hn_get_string(machine, "architecture"),
                 hn_show_bytes(out, hn_get_int(machine, "memory_bytes")));
    hn_html_fact(out, "Made by", "hone %s", hn_get_string(machine, "hone_version"));
    hn_text_add(out, "</dl>\n</section>\n");
}

void hn_view_report_html(hn_text *out, const json_t *result)
{
    add_head(out, result);
    hn_text_add(out, "<body>\n<main>\n");
    add_verdict(out, result);
    add_candidates(out, hn_get(result, "candidates"));
    if (hn_get(result, "reference"))
        add_outputs(out, result);
    hn_page_charts(out, result);
    add_omissions(out, hn_get(result, "omitted"));
    add_conditions(out, result);
    hn_text_printf(out, "</main>\n<script>\n%s</script>\n</html>\n", (const char *)hn_page_script);
}
