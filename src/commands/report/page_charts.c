/* The page's charts. Each is written as a table, from which page.js draws it, so that the figures
 * are there for a reader without scripts or without sight. */
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "commands/report/page.h"
#include "views/html.h"

typedef struct {
    const char *kind;  /* "bars", "ranking" (bars, of which the last are pooled) or "lines" */
    const char *title; /* also names the picture */
    const char *heading;
    const char *unit; /* "ms", "bytes" or "", for the figures that the script works out */
    hn_shower *show;
} chart;

enum { REFERENCE, MODEL, SIDES };
static const char *const sides[SIDES] = {"reference", "model"};

typedef struct {
    const char *label;
    double values[SIDES];
} datum;

typedef struct {
    hn_text *out;
    bool is_pair;
    hn_map places; /* by label */
    HN_VEC(datum *) rows;
} series;

static series series_for(hn_text *out, const json_t *result)
{
    return (series){out, hn_get(result, "reference") != NULL, {.arena = out->arena}, {0}};
}

/* Values of the same label add up. */
static void tally(series *s, const char *label, int side, double value)
{
    void **slot = hn_map_slot(&s->places, hn_bytes_of(label));
    if (!*slot) {
        *slot = HN_COPY(s->out->arena, datum, &(datum){.label = label}, 1);
        HN_PUSH(s->out->arena, s->rows, *slot);
    }
    ((datum *)*slot)->values[side] += value;
}

static int largest_first(const void *left, const void *right)
{
    const datum *a = *(const datum *const *)left, *b = *(const datum *const *)right;
    double x = fmax(a->values[0], a->values[1]), y = fmax(b->values[0], b->values[1]);
    return x > y ? -1 : x < y ? 1 : strcmp(a->label, b->label);
}

static void begin_figure(hn_text *out, const char *kind, const char *title, const char *unit)
{
    hn_text_printf(out, "<figure class=card data-chart=%s data-unit=\"%s\">\n", kind, unit);
    hn_html_text(out, "figcaption", "%s", title);
    hn_text_add(out, "<details open><summary>Table</summary>\n");
}

static void end_figure(hn_text *out)
{
    hn_html_table_end(out);
    hn_text_add(out, "</details>\n</figure>\n");
}

static void add_chart(series *s, chart c)
{
    hn_text *out = s->out;
    if (!s->rows.count)
        return;
    if (hn_streq(c.kind, "ranking"))
        qsort(s->rows.items, s->rows.count, sizeof *s->rows.items, largest_first);
    begin_figure(out, c.kind, c.title, c.unit);
    hn_html_table(out,
                  hn_format(out->arena, "%s|%s#Model", c.heading, s->is_pair ? "#Reference|" : ""));
    for (size_t i = 0; i < s->rows.count; i++) {
        const datum *row = s->rows.items[i];
        hn_html_row(out, NULL, row->label);
        for (int side = s->is_pair ? REFERENCE : MODEL; side < SIDES; side++)
            hn_html_value(out, row->values[side],
                          row->values[side] == 0 ? "0" : c.show(out, row->values[side]));
    }
    end_figure(out);
}

/* The domain would crowd out the name, and ONNX Runtime's profile leaves it out too. */
static const char *short_name(const char *name)
{
    static const char *const domains[] = {"com.microsoft.", "ai.onnx.ml."};
    for (size_t i = 0; i < HN_COUNT(domains); i++) {
        if (hn_starts_with(name, domains[i]))
            return name + strlen(domains[i]);
    }
    return name;
}

static series by_operator(hn_text *out, const json_t *result, const char *key)
{
    series s = series_for(out, result);
    for (int side = 0; side < SIDES; side++) {
        json_t *costs = hn_get(hn_get(result, sides[side]), "operators"), *cost;
        const char *name;
        json_object_foreach (costs, name, cost) {
            if (hn_get_real(cost, key) > 0)
                tally(&s, short_name(name), side, hn_get_real(cost, key));
        }
    }
    return s;
}

static void add_operators(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<section id=operators>\n<h2>Operators</h2>\n<p>As the file holds them. A "
                     "weight counts for the first operator that computes with it.</p>\n"
                     "<div class=pair>\n");
    series nodes = by_operator(out, result, "nodes"), bytes = by_operator(out, result, "bytes");
    add_chart(&nodes, (chart){"ranking", "Nodes by operator", "Operator", "", hn_show_whole});
    add_chart(&bytes, (chart){"ranking", "Weights by operator", "Operator", "bytes", hn_show_size});
    hn_text_add(out, "</div>\n</section>\n");
}

static void add_levels(hn_text *out, const json_t *result)
{
    const json_t *levels = hn_page_section(out, result, "levels");
    if (!levels)
        return;
    hn_text_add(out, "<p>ONNX Runtime rewrites a graph as it loads it, and even at <i>none</i> "
                     "turns Constant nodes into weights. Its default, <i>all</i>, is the level "
                     "that is timed here.</p>\n");
    series s = series_for(out, result);
    for (size_t i = 0; i < json_array_size(levels); i++) {
        const json_t *level = json_array_get(levels, i);
        for (int side = 0; side < SIDES; side++)
            tally(&s, hn_get_string(level, "level"), side,
                  hn_get_real(hn_get(level, sides[side]), "nodes"));
    }
    add_chart(&s, (chart){"bars", "Nodes at each optimization level", "Level", "", hn_show_whole});
    hn_text_add(out, "</section>\n");
}

static const char *show_interval(const hn_text *out, const json_t *speedup)
{
    return hn_format(out->arena, "%.2f to %.2f", hn_get_real(speedup, "low"),
                     hn_get_real(speedup, "high"));
}

static const char *show_inputs(const hn_text *out, const json_t *speed)
{
    json_t *inputs = hn_get(speed, "inputs");
    enum { MOST_INPUTS = 4 };
    hn_text text = {.arena = out->arena};
    const char *name;
    json_t *type;
    size_t count = 0;
    json_object_foreach (inputs, name, type) {
        if (count++ < MOST_INPUTS)
            hn_text_printf(&text, "%s%s: %s%s", text.size ? "; " : ", on ", name,
                           json_string_value(type), hn_is_guessed(speed, name) ? " (guessed)" : "");
    }
    if (count > MOST_INPUTS)
        hn_text_printf(&text, "; and %zu more", count - MOST_INPUTS);
    return hn_text_string(&text);
}

static void add_speed(hn_text *out, const json_t *result)
{
    static const char *const points[] = {"min", "p50", "p90", "p99"};
    const json_t *speed = hn_page_section(out, result, "speed");
    if (!speed)
        return;
    const json_t *speedup = hn_get(speed, "speedup");
    hn_html_text(out, "p", "%s after warming up%s.%s",
                 hn_show_plural(out, hn_get_int(hn_get(speed, "model"), "iterations"), "run"),
                 show_inputs(out, speed),
                 speedup ? hn_format(out->arena,
                                     " The models ran in turns. The speed-up is %.2f, and its 95%% "
                                     "confidence interval %s.",
                                     hn_get_real(speedup, "median"), show_interval(out, speedup))
                         : "");
    const json_t *prompt = hn_get(hn_get(speed, "model"), "prompt");
    if (prompt)
        hn_html_text(out, "p", "A run generates one token. The model reads the prompt in %s%s.",
                     hn_show_latency(out, prompt), show_inputs(out, hn_get(speed, "prompt")));
    if (json_array_size(hn_get(speed, "generated")))
        hn_html_text(out, "p", "Generated, since the samples lack them: %s.",
                     hn_show_list(out, hn_get(speed, "generated")));
    if (hn_get_bool(speed, "busy"))
        hn_html_text(out, "p class=missing", "Take care: %s.", hn_show_busy(speed));
    series runs = series_for(out, result), start = series_for(out, result);
    runs.is_pair = start.is_pair = hn_get(speed, "reference") != NULL;
    for (int side = 0; side < SIDES; side++) {
        const json_t *timing = hn_get(speed, sides[side]);
        for (size_t i = 0; timing && i < HN_COUNT(points); i++)
            tally(&runs, points[i], side, hn_get_real(hn_get(timing, "latency_ms"), points[i]));
        if (hn_get(timing, "load_ms")) {
            tally(&start, "load", side, hn_get_real(timing, "load_ms"));
            tally(&start, "first run", side, hn_get_real(timing, "first_run_ms"));
        }
    }
    hn_text_add(out, "<div class=pair>\n");
    add_chart(&runs, (chart){"bars", "Time of a run", "Percentile", "ms", hn_show_milliseconds});
    add_chart(&start, (chart){"bars", "Time to start", "Step", "ms", hn_show_milliseconds});
    hn_text_add(out, "</div>\n</section>\n");
}

static const char *show_rate(const hn_text *out, double rate)
{
    return isnan(rate) ? "-" : hn_format(out->arena, "%s/s", hn_show_large(out, rate));
}

static const char *batch_of(const hn_text *out, const json_t *row)
{
    return hn_show_whole(out, hn_get_real(row, "batch_size"));
}

static void add_batch_speedups(hn_text *out, const json_t *rows)
{
    hn_html_table(out, "Batch|#Speed|#Reference|#Model|#95% interval");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *speedup = hn_get(row, "speedup");
        if (!speedup)
            continue;
        hn_html_row(out, NULL, batch_of(out, row));
        hn_html_figure(out, hn_show_speedup(out, speedup));
        for (int side = 0; side < SIDES; side++)
            hn_html_figure(out, hn_show_milliseconds(out, hn_median_latency(row, sides[side])));
        hn_html_figure(out, show_interval(out, speedup));
    }
    hn_html_table_end(out);
}

/* `phase` is "" unless the model is a decoder. */
static void add_batch_phase(hn_text *out, const json_t *result, const char *phase)
{
    json_t *rows = hn_put_array(hn_document_new(out->arena), "rows"),
           *all = hn_get(result, "batches");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (hn_streq(hn_get_string(json_array_get(all, i), "phase"), phase))
            hn_put_shared(rows, NULL, json_array_get(all, i));
    if (!json_array_size(rows))
        return;
    const char *suffix = *phase ? hn_format(out->arena, " (%s)", phase) : "";
    series latency = series_for(out, result), throughput = series_for(out, result);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *batch = batch_of(out, row);
        if (hn_get(row, "error"))
            hn_html_text(out, "p class=missing", "Not measured at %s%s: %s", batch, suffix,
                         hn_get_string(row, "error"));
        if (hn_get(row, "error") || hn_map_get(&latency.places, hn_bytes_of(batch)))
            continue;
        for (int side = 0; side < SIDES; side++) {
            tally(&latency, batch, side, hn_median_latency(row, sides[side]));
            tally(&throughput, batch, side,
                  hn_get_real(hn_get(row, sides[side]), "samples_per_second"));
        }
    }
    hn_text_add(out, "<div class=pair>\n");
    add_chart(&latency,
              (chart){"lines", hn_format(out->arena, "Median latency by batch size%s", suffix),
                      "Batch size", "ms", hn_show_milliseconds});
    add_chart(&throughput,
              (chart){"lines", hn_format(out->arena, "Samples a second by batch size%s", suffix),
                      "Batch size", "", show_rate});
    hn_text_add(out, "</div>\n");
    if (latency.is_pair)
        add_batch_speedups(out, rows);
}

static void add_batches(hn_text *out, const json_t *result)
{
    static const char *const phases[] = {"", "generation", "prompt"};
    const json_t *rows = hn_page_section(out, result, "batches"), *busy = NULL;
    if (!rows)
        return;
    HN_EACH_JSON (row, rows)
        busy = hn_get_bool(row, "busy") ? row : busy;
    if (busy)
        hn_html_text(out, "p class=missing", "Take care: %s.", hn_show_busy(busy));
    for (size_t i = 0; i < HN_COUNT(phases); i++)
        add_batch_phase(out, result, phases[i]);
    hn_text_add(out, "</section>\n");
}

static void add_slowest_nodes(hn_text *out, const json_t *nodes)
{
    hn_html_table(out, "Slowest nodes|#Time|#Share|Operator|Output");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        hn_html_row(out, NULL, hn_get_string(node, "name"));
        hn_html_figure(out, hn_show_milliseconds(out, hn_get_real(node, "time_ms")));
        hn_html_figure(out, hn_show_percent(out, hn_get_real(node, "share"), 1));
        hn_html_cell(out, hn_get_string(node, "op"));
        hn_html_cell(out, hn_get_string(node, "outputs"));
    }
    hn_html_table_end(out);
}

static void add_operator_time(hn_text *out, const json_t *result)
{
    const json_t *times = hn_page_section(out, result, "operator_time");
    if (!times)
        return;
    hn_html_text(out, "p",
                 "From ONNX Runtime's profiler, over %s, with the operators that its own optimizer "
                 "leaves. Profiling slows a run, so take its total from the section on latency.",
                 hn_show_plural(out, hn_get_int(times, "traced_runs"), "run"));
    series s = series_for(out, result);
    for (int side = 0; side < SIDES; side++) {
        const json_t *list = hn_get(times, sides[side]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *entry = json_array_get(list, i);
            tally(&s, hn_get_string(entry, "op"), side, hn_get_real(entry, "time_ms"));
        }
    }
    add_chart(&s, (chart){"ranking", "Time in a run, by operator", "Operator", "ms",
                          hn_show_milliseconds});
    add_slowest_nodes(out, hn_get(times, "slowest_nodes"));
    hn_text_add(out, "</section>\n");
}

static void add_layer(hn_text *out, const json_t *layer)
{
    double sqnr = hn_get_real(layer, "sqnr_db");
    bool is_exact = !hn_get(layer, "mismatch") && hn_get_real(layer, "equal_share") == 1;
    const char *cells[HN_DIFFERENCE_CELLS];
    hn_show_difference(out, layer, cells);
    hn_html_row(out, !hn_get_bool(layer, "within_budget") ? "bad" : NULL, cells[0]);
    hn_html_cell(out, hn_get_string(layer, "node"));
    hn_html_cell(out, hn_get_string(layer, "op_type"));
    hn_html_figure(out, cells[1]);
    hn_html_figure(out, cells[3]);
    /* The size of the error over that of the value. */
    double share = is_exact ? 0 : hn_get(layer, "mismatch") ? NAN : pow(10, -sqnr / 20);
    hn_html_value(out, share,
                  is_exact       ? "0"
                  : isnan(share) ? "-"
                                 : hn_format(out->arena, "%.2g", share));
}

static const char *layer_finding(const hn_text *out, const json_t *found)
{
    if (hn_get(found, "first_beyond_budget"))
        return hn_format(out->arena, "The first beyond the budget of a cosine is '%s'.",
                         hn_get_string(found, "first_beyond_budget"));
    if (hn_get(found, "first_different"))
        return hn_format(out->arena,
                         "All are within the budget; the first to differ by more than rounding "
                         "is '%s'.",
                         hn_get_string(found, "first_different"));
    return "None differs by more than rounding.";
}

static void add_layers(hn_text *out, const json_t *result)
{
    const json_t *found = hn_page_section(out, result, "per_layer");
    if (!found)
        return;
    const json_t *layers = hn_get(found, "layers");
    size_t count = json_array_size(layers);
    if (!count) {
        hn_text_add(out, "<p class=missing>Not measured: the models have no tensor of the same "
                         "name</p>\n</section>\n");
        return;
    }
    hn_html_text(out, "p", "%s of the same name in both models, on %s. %s",
                 hn_show_plural(out, (int64_t)count, "value"),
                 hn_show_plural(out, hn_get_int(found, "samples"), "sample"),
                 layer_finding(out, found));
    begin_figure(out, "layers", "Relative error of each value", "");
    hn_html_table(out, "Value|Node|Operator|#Max error|#Cosine|#Relative error");
    for (size_t i = 0; i < count; i++)
        add_layer(out, json_array_get(layers, i));
    end_figure(out);
    hn_text_add(out, "</section>\n");
}

void hn_page_tradeoff(hn_text *out, const json_t *candidates)
{
    size_t drawn = 0;
    HN_EACH_JSON (candidate, candidates) {
        const json_t *comparison = hn_get(candidate, "comparison");
        double speed = hn_get_real(hn_get(candidate, "speedup"), "median");
        double used = hn_get_real(candidate, "budget_used");
        bool is_input = candidate == json_array_get(candidates, 0);
        if (isnan(speed))
            continue;
        if (drawn++ == 0) {
            begin_figure(out, "tradeoff", "Speed against error", "");
            hn_html_table(out, "Candidate|Outcome|#Budget and margin|#Speed");
        }
        hn_html_row(out,
                    hn_get_bool(candidate, "chosen") ? "chosen"
                    : comparison && (used > 1 || !hn_get_bool(comparison, "within_budget")) ? "bad"
                                                                                            : NULL,
                    hn_get_string(candidate, "name"));
        hn_html_cell(out, hn_get_string(candidate, "outcome"));
        hn_html_value(out, is_input ? 0 : used,
                      is_input     ? "0%"
                      : comparison ? hn_show_budget_used(out, candidate)
                                   : "not judged");
        hn_html_value(out, speed, hn_format(out->arena, "%.2fx", speed));
    }
    if (drawn)
        end_figure(out);
}

void hn_page_charts(hn_text *out, const json_t *result)
{
    add_operators(out, result);
    add_levels(out, result);
    add_speed(out, result);
    add_batches(out, result);
    add_operator_time(out, result);
    add_layers(out, result);
}
