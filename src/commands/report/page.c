/* The report as one page of HTML: its frame, verdict and tables. */
#include "commands/report/page.h"

#include "commands/common/freeze.h"

#include "views/html.h"

#define ARROW " \xe2\x86\x92 "

static void add_head(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
                     "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                     "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
                     "<link rel=icon href=\"data:,\">\n");
    hn_html_text(out, "title", result, "{model.name}: hone report");
    hn_text_printf(out, "<style>\n%s</style>\n", (const char *)hn_page_style);
}

/* `tone` is "good", "bad" or "". */
static void add_tile(hn_text *out, const char *label, const char *value, const char *detail,
                     const char *tone)
{
    hn_text_printf(out, "<div class=\"tile %s\">\n", tone);
    hn_html_text(out, "span", NULL, "%s", label);
    hn_html_text(out, "strong", NULL, "%s", value);
    hn_html_text(out, "small", NULL, "%s", detail);
    hn_text_add(out, "</div>\n");
}

static void add_speed_tiles(hn_text *out, const json_t *speed)
{
    const char *change = hn_show_speedup(out, hn_get(speed, "speedup"));
    const char *on_prompt = hn_show_speedup(out, hn_find(speed, "model.prompt.speedup"));
    const char *time = hn_show(out, speed, "{model.latency_ms.p50:ms}");
    const char *tone = strstr(change, "faster") ? "good" : strstr(change, "slower") ? "bad" : "";
    if (*change)
        add_tile(out, "Latency", change,
                 hn_show(out, speed, "{reference.latency_ms.p50:ms}" ARROW "%s", time), tone);
    else
        add_tile(out, "Latency", time, speed ? "the median run" : "not measured", "");
    if (*on_prompt)
        add_tile(out, "Prompt", on_prompt,
                 hn_show(out, speed,
                         "{reference.prompt.latency_ms.p50:ms}" ARROW
                         "{model.prompt.latency_ms.p50:ms}"),
                 "");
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
        add_tile(out, "Top-1 accuracy", hn_show(out, accuracy, "{after:.2f}%%"),
                 hn_show(out, accuracy, "was {before:.2f}%%, on {labels:#label}"), "");
}

static void add_tiles(hn_text *out, const json_t *result)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    hn_text_add(out, "<div class=tiles>\n");
    add_speed_tiles(out, hn_get(result, "speed"));
    if (reference)
        add_closeness_tiles(out, hn_get(result, "comparison"));
    for (const hn_figure *f = hn_model_figures; f->label; f++) {
        const char *now = hn_show_figure(out, f, model);
        if (reference && f->is_headline)
            add_tile(out, f->label, hn_show_change(out, f, reference, model),
                     hn_format(out->arena, "%s" ARROW "%s", hn_show_figure(out, f, reference), now),
                     "");
        else if (!reference && (f->is_headline || f->is_work))
            add_tile(out, f->label, now, "", "");
    }
    hn_text_add(out, "</div>\n");
}

static void add_facts(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<dl>\n");
    hn_html_fact(out, "Model", result, "{model.name}");
    if (hn_get(result, "reference"))
        hn_html_fact(out, "Reference", result, "{reference.name}");
    HN_EACH_JSON (fact, hn_get(result, "facts"))
        hn_html_fact(out, hn_get_string(fact, "label"), fact, "{text}");
    const char *hint = hn_show_freezing_hint(out, result);
    if (hint)
        hn_html_fact(out, "Hint", NULL, "%s", hint);
    if (hn_has(result, "unchecked"))
        hn_html_text(out, "dt", NULL, "Not checked");
    HN_EACH_JSON (item, hn_get(result, "unchecked"))
        hn_html_text(out, "dd", NULL, "%s", json_string_value(item));
    hn_text_add(out, "</dl>\n");
}

static void add_verdict(hn_text *out, const json_t *result)
{
    const char *badge = hn_show(out, result, "span class=\"badge {passed?good|bad}\"");
    hn_text_add(out, "<header id=verdict>\n<div class=top>\n<b>hone report</b>\n");
    if (hn_get(result, "reference") || hn_get(result, "headline"))
        hn_html_text(out, badge, result, "{passed?Passed|Failed}");
    hn_text_add(out, "</div>\n");
    hn_html_text(out, "h1", NULL, "%s", hn_show_headline(out, result));
    add_tiles(out, result);
    add_facts(out, result);
    hn_text_add(out, "</header>\n");
}

static void add_section(hn_text *out, const json_t *result, const char *id, const char *title,
                        hn_view *contents)
{
    hn_text_printf(out, "<section id=%s>\n<h2>%s</h2>\n", id, title);
    if (contents)
        contents(out, result);
    else
        hn_html_text(out, "p class=missing", NULL, "Not measured: %s",
                     hn_get_string(hn_get(result, "not_measured"), id));
    hn_text_add(out, "</section>\n");
}

/* The section of a part has its figures, or why there are none. One that was left out has none. */
static void add_part(hn_text *out, const json_t *result, const char *key, hn_view *contents)
{
    if (hn_get(result, key) || hn_has(hn_get(result, "not_measured"), key))
        add_section(out, result, key, hn_part_title(key), hn_get(result, key) ? contents : NULL);
}

static void add_candidates(hn_text *out, const json_t *result)
{
    hn_page_tradeoff(out, hn_get(result, "candidates"));
    hn_table table =
        hn_html_table(out, "Candidate|#Nodes|#Size|#Budget and margin|#Latency|#Speed|Outcome");
    HN_EACH_JSON (c, hn_get(result, "candidates"))
        hn_html_row(
            &table, hn_get_bool(c, "chosen") ? "chosen" : NULL, c,
            "{name}|{nodes:count}|{bytes:bytes}|%s|{latency_ms.p50:ms}|{speedup?%s|-}|{outcome}",
            hn_show_budget_used(out, c), hn_show_speedup(out, hn_get(c, "speedup")));
    hn_html_table_end(out);
}

static void add_outputs(hn_text *out, const json_t *result)
{
    const json_t *comparison = hn_get(result, "comparison");
    hn_html_text(out, "p", comparison,
                 "Against the reference, on %s.{generated_inputs? Real inputs, given with "
                 "--input-data, may show a different error.}",
                 hn_show_samples(out, comparison));
    /* A phone shows only the first few columns. */
    hn_table table =
        hn_html_table(out, "Output|Kind|#Cosine|#SQNR|#Top-1|#Max error|#Mean error|Verdict");
    HN_EACH_JSON (output, hn_get(comparison, "outputs")) {
        bool within = hn_get_bool(output, "within_budget");
        hn_html_row(
            &table, within ? NULL : "bad", hn_figures_of(output),
            "%s|%s|{cosine:cosine}|{sqnr_db:db}|%s|{max_error:rounded}|{mean_error:rounded}|%s",
            hn_get_string(output, "name"), hn_get_string(output, "kind"),
            hn_show_agreement(out, output),
            within ? hn_show(out, output, "within budget{summary?: {summary}}")
                   : hn_show_shortfall(out, comparison, output));
    }
    hn_html_table_end(out);
}

static void add_omissions(hn_text *out, const json_t *omitted)
{
    hn_text titles = {.arena = out->arena};
    HN_EACH_JSON (key, omitted)
        hn_join(&titles, ", ", NULL, "%s", hn_part_title(json_string_value(key)));
    if (titles.size)
        hn_html_text(out, "p class=missing", NULL,
                     "Left out to save time: %s. 'hone report' has them.", hn_text_string(&titles));
}

static void add_ports(hn_text *out, const char *title, const json_t *ports)
{
    enum { MOST_PORTS = 6 };
    size_t count = json_array_size(ports);
    hn_html_text(out, "dt", NULL, "%s", title);
    for (size_t i = 0; i < count && i < MOST_PORTS; i++)
        hn_html_text(out, "dd", json_array_get(ports, i), "{name}: {type}");
    if (count > MOST_PORTS)
        hn_html_text(out, "dd", NULL, "and %zu more", count - MOST_PORTS);
}

static void add_model(hn_text *out, const char *title, const json_t *summary)
{
    if (!summary)
        return;
    const char *sizes = hn_show_members(out, hn_find(summary, "work.assumed_sizes"), "=");
    hn_text_printf(out, "<div class=card>\n<h3>%s</h3>\n<dl>\n", title);
    for (const hn_figure *f = hn_model_figures; f->label; f++) {
        if (f->is_work && hn_figure_value(f, summary) > 0)
            hn_html_fact(out, f->label, summary, "{work.uncounted_nodes?at least }%s%s%s",
                         hn_show_figure(out, f, summary), *sizes ? " at " : "", sizes);
        else
            hn_html_fact(out, f->label, NULL, "%s", hn_show_figure(out, f, summary));
    }
    hn_html_fact(out, "Precision", summary, "{precision|-}");
    hn_html_fact(out, "Opsets", NULL, "%s", hn_show_members(out, hn_get(summary, "opsets"), " "));
    add_ports(out, "Inputs", hn_get(summary, "inputs"));
    add_ports(out, "Outputs", hn_get(summary, "outputs"));
    hn_text_add(out, "</dl>\n</div>\n");
}

static void add_conditions(hn_text *out, const json_t *result)
{
    const json_t *machine = hn_get(result, "machine");
    hn_text_add(out, "<div class=pair>\n");
    add_model(out, "Reference", hn_get(result, "reference"));
    add_model(out, "Model", hn_get(result, "model"));
    hn_text_add(out, "</div>\n<dl>\n");
    if (hn_get(machine, "runtime"))
        hn_html_fact(out, "Runtime", result,
                     "ONNX Runtime {machine.runtime.version}, {provider}"
                     "{speed.threads?, {speed.threads:#thread}}");
    hn_html_fact(out, "Processor", hn_get(machine, "cpu"),
                 "{name?{name}, }{cores:#core}{extensions?; {extensions}}");
    hn_html_fact(out, "System", machine,
                 "{system}, {architecture}, {memory_bytes:bytes} of memory");
    hn_html_fact(out, "Made by", machine, "hone {hone_version}");
    hn_text_add(out, "</dl>\n");
}

void hn_view_report_html(hn_text *out, const json_t *result)
{
    add_head(out, result);
    hn_text_add(out, "<body>\n<main>\n");
    add_verdict(out, result);
    if (hn_has(result, "candidates"))
        add_section(out, result, "candidates", "Candidates", add_candidates);
    if (hn_get(result, "reference"))
        add_part(out, result, "comparison", add_outputs);
    add_section(out, result, "operators", "Operators", hn_page_operators);
    add_part(out, result, "levels", hn_page_levels);
    add_part(out, result, "speed", hn_page_speed);
    add_part(out, result, "batches", hn_page_batches);
    add_part(out, result, "operator_time", hn_page_operator_time);
    add_part(out, result, "per_layer", hn_page_layers);
    add_omissions(out, hn_get(result, "omitted"));
    add_section(out, result, "conditions", "Models and machine", add_conditions);
    hn_text_printf(out, "</main>\n<script>\n%s</script>\n</html>\n", (const char *)hn_page_script);
}
