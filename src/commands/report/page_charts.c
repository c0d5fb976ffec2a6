/* The page's charts. Each is written as a table, from which page.js draws it, so that the figures
 * are there for a reader without scripts or without sight. */
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "commands/report/page.h"
#include "views/html.h"

typedef struct {
    /* "bars", "ranking" (bars, of which the last are pooled), "lines", "layers" or "tradeoff" */
    const char *kind;
    const char *title; /* also names the picture */
    const char *heading;
    const char *unit; /* "ms", "bytes" or "", for the figures that the script works out */
    hn_unit *show;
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

/* It is a pair if the record has a "reference". */
static series series_for(hn_text *out, const json_t *record)
{
    return (series){out, hn_get(record, "reference") != NULL, {.arena = out->arena}, {0}};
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

static hn_table begin_figure(hn_text *out, chart c, const char *titles)
{
    hn_text_printf(out, "<figure class=card data-chart=%s data-unit=\"%s\">\n", c.kind, c.unit);
    hn_html_text(out, "figcaption", NULL, "%s", c.title);
    hn_text_add(out, "<details open><summary>Table</summary>\n");
    return hn_html_table(out, titles);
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
    hn_table table = begin_figure(
        out, c, hn_format(out->arena, "%s|%s#Model", c.heading, s->is_pair ? "#Reference|" : ""));
    for (size_t i = 0; i < s->rows.count; i++) {
        const datum *row = s->rows.items[i];
        hn_html_row(&table, NULL, NULL, "%s", row->label);
        for (int side = s->is_pair ? REFERENCE : MODEL; side < SIDES; side++)
            hn_html_value(out, row->values[side],
                          row->values[side] == 0 ? "0" : c.show(out, row->values[side]));
    }
    end_figure(out);
}

/* Adds the figure at `path` of both the "reference" and the "model" that a record holds. */
static void tally_sides(series *s, const char *label, const json_t *record, const char *path)
{
    for (int side = 0; side < SIDES; side++)
        tally(s, label, side, hn_find_real(hn_get(record, sides[side]), path));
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
    for (int side = 0; side < SIDES; side++)
        HN_EACH_MEMBER (name, cost, hn_get(hn_get(result, sides[side]), "operators"))
            if (hn_get_real(cost, key) > 0)
                tally(&s, short_name(name), side, hn_get_real(cost, key));
    return s;
}

void hn_page_operators(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<p>As the file holds them. A weight counts for the first operator that "
                     "computes with it.</p>\n<div class=pair>\n");
    series nodes = by_operator(out, result, "nodes"), bytes = by_operator(out, result, "bytes");
    add_chart(&nodes, (chart){"ranking", "Nodes by operator", "Operator", "", hn_show_whole});
    add_chart(&bytes,
              (chart){"ranking", "Weights by operator", "Operator", "bytes", hn_show_bytes});
    hn_text_add(out, "</div>\n");
}

void hn_page_levels(hn_text *out, const json_t *result)
{
    hn_text_add(out, "<p>ONNX Runtime rewrites a graph as it loads it, and even at <i>none</i> "
                     "turns Constant nodes into weights. Its default, <i>all</i>, is the level "
                     "that is timed here.</p>\n");
    series s = series_for(out, result);
    HN_EACH_JSON (level, hn_get(result, "levels"))
        tally_sides(&s, hn_get_string(level, "level"), level, "nodes");
    add_chart(&s, (chart){"bars", "Nodes at each optimization level", "Level", "", hn_show_whole});
}

static const char *show_inputs(const hn_text *out, const json_t *speed)
{
    enum { MOST_INPUTS = 4 };
    hn_strings inputs = hn_show_inputs(out, speed, MOST_INPUTS);
    hn_text text = {.arena = out->arena};
    for (size_t i = 0; i < inputs.count; i++)
        hn_text_printf(&text, "%s%s", i ? "; " : ", on ", inputs.items[i]);
    return hn_text_string(&text);
}

void hn_page_speed(hn_text *out, const json_t *result)
{
    static const char *const points[] = {"min", "p50", "p90", "p99"};
    const json_t *speed = hn_get(result, "speed");
    hn_html_text(out, "p", speed,
                 "{model.iterations:#run} after warming up%s.{speedup? The models ran in turns. "
                 "The speed-up is {speedup.median:.2f}, and its 95%% confidence interval "
                 "{speedup.low:.2f} to {speedup.high:.2f}.}",
                 show_inputs(out, speed));
    if (hn_has(speed, "model.prompt"))
        hn_html_text(out, "p", speed,
                     "A run generates one token. The model reads the prompt in "
                     "{model.prompt.latency_ms.p50:ms}%s.",
                     show_inputs(out, hn_get(speed, "prompt")));
    if (hn_has(speed, "generated"))
        hn_html_text(out, "p", speed, "Generated, since the samples lack them: {generated}.");
    if (hn_has(speed, "busy"))
        hn_html_text(out, "p class=missing", NULL, "Take care: %s.", hn_show_busy(speed));
    series runs = series_for(out, speed), start = series_for(out, speed);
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
    hn_text_add(out, "</div>\n");
}

static const char *show_rate(const hn_text *out, double rate)
{
    return isnan(rate) ? "-" : hn_format(out->arena, "%s/s", hn_show_large(out, rate));
}

static void add_batch_speedups(hn_text *out, const json_t *rows)
{
    hn_table table = hn_html_table(out, "Batch|#Speed|#Reference|#Model|#95% interval");
    HN_EACH_JSON (row, rows)
        if (hn_get(row, "speedup"))
            hn_html_row(&table, NULL, row,
                        "{batch_size:count}|%s|{reference.latency_ms.p50:ms}|"
                        "{model.latency_ms.p50:ms}|{speedup.low:.2f} to {speedup.high:.2f}",
                        hn_show_speedup(out, hn_get(row, "speedup")));
    hn_html_table_end(out);
}

/* The rows are of one "phase", which only a decoder has. */
static void add_batch_phase(hn_text *out, const json_t *result, const json_t *rows)
{
    const char *suffix = hn_show(out, json_array_get(rows, 0), "{phase? ({phase})}");
    series latency = series_for(out, result), throughput = series_for(out, result);
    HN_EACH_JSON (row, rows) {
        const char *batch = hn_show(out, row, "{batch_size:count}");
        if (hn_get(row, "error")) {
            hn_html_text(out, "p class=missing", row, "Not measured at %s%s: {error}", batch,
                         suffix);
        } else if (!hn_map_get(&latency.places, hn_bytes_of(batch))) {
            tally_sides(&latency, batch, row, "latency_ms.p50");
            tally_sides(&throughput, batch, row, "samples_per_second");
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

void hn_page_batches(hn_text *out, const json_t *result)
{
    static const char *const phases[] = {"", "generation", "prompt"};
    const json_t *rows = hn_get(result, "batches"), *busy = NULL;
    HN_EACH_JSON (row, rows)
        busy = hn_get_bool(row, "busy") ? row : busy;
    if (busy)
        hn_html_text(out, "p class=missing", NULL, "Take care: %s.", hn_show_busy(busy));
    const json_t *by_phase = hn_group_by(out, rows, "{phase}");
    for (size_t i = 0; i < HN_COUNT(phases); i++)
        if (hn_get(by_phase, phases[i]))
            add_batch_phase(out, result, hn_get(by_phase, phases[i]));
}

void hn_page_operator_time(hn_text *out, const json_t *result)
{
    const json_t *times = hn_get(result, "operator_time");
    hn_html_text(out, "p", times,
                 "From ONNX Runtime's profiler, over {traced_runs:#run}, with the operators that "
                 "its own optimizer leaves. Profiling slows a run, so take its total from the "
                 "section on latency.");
    series s = series_for(out, result);
    for (int side = 0; side < SIDES; side++)
        HN_EACH_JSON (entry, hn_get(times, sides[side]))
            tally(&s, hn_get_string(entry, "op"), side, hn_get_real(entry, "time_ms"));
    add_chart(&s, (chart){"ranking", "Time in a run, by operator", "Operator", "ms",
                          hn_show_milliseconds});
    hn_table table = hn_html_table(out, "Slowest nodes|#Time|#Share|Operator|Output");
    HN_EACH_JSON (node, hn_get(times, "slowest_nodes"))
        hn_html_row(&table, NULL, node, "{name}|{time_ms:ms}|{share:share}|{op}|{outputs}");
    hn_html_table_end(out);
}

static void add_layer(const hn_table *table, const json_t *layer)
{
    const json_t *figures = hn_figures_of(layer);
    hn_html_row(table, hn_get_bool(layer, "within_budget") ? NULL : "bad", layer,
                "{name}|{node}|{op_type}|{mismatch?-|{max_error:rounded}}|"
                "{mismatch?-|{cosine:cosine}}");
    /* The size of the error over that of the value. */
    bool is_exact = hn_get_real(figures, "equal_share") == 1;
    double share = is_exact ? 0 : pow(10, -hn_get_real(figures, "sqnr_db") / 20);
    hn_html_value(table->out, share,
                  isnan(share) ? "-" : hn_format(table->out->arena, "%.2g", share));
}

static const char *layer_finding(const hn_text *out, const json_t *found)
{
    if (hn_get(found, "first_beyond_budget"))
        return hn_show(out, found,
                       "The first beyond the budget of a cosine is '{first_beyond_budget}'.");
    if (hn_get(found, "first_different"))
        return hn_show(out, found,
                       "All are within the budget; the first to differ by more than rounding "
                       "is '{first_different}'.");
    return "None differs by more than rounding.";
}

void hn_page_layers(hn_text *out, const json_t *result)
{
    const json_t *found = hn_get(result, "per_layer"), *layers = hn_get(found, "layers");
    if (!json_array_size(layers)) {
        hn_html_text(out, "p class=missing", NULL,
                     "Not measured: the models have no tensor of the same name");
        return;
    }
    hn_html_text(out, "p", found, "%s of the same name in both models, on {samples:#sample}. %s",
                 hn_show_plural(out, (int64_t)json_array_size(layers), "value"),
                 layer_finding(out, found));
    hn_table table =
        begin_figure(out, (chart){"layers", "Relative error of each value", .unit = ""},
                     "Value|Node|Operator|#Max error|#Cosine|#Relative error");
    HN_EACH_JSON (layer, layers)
        add_layer(&table, layer);
    end_figure(out);
}

void hn_page_tradeoff(hn_text *out, const json_t *candidates)
{
    const json_t *timed = hn_get(hn_group_by(out, candidates, "{speedup.median?timed}"), "timed");
    if (!timed)
        return;
    hn_table table = begin_figure(out, (chart){"tradeoff", "Speed against error", .unit = ""},
                                  "Candidate|Outcome|#Budget and margin|#Speed");
    HN_EACH_JSON (c, timed) {
        double speed = hn_find_real(c, "speedup.median"), used = hn_get_real(c, "budget_used");
        bool is_input = c == json_array_get(candidates, 0), is_judged = hn_has(c, "comparison");
        bool is_bad = is_judged && (used > 1 || !hn_has(c, "comparison.within_budget"));
        const char *shown = is_judged ? hn_show_budget_used(out, c) : "not judged";
        hn_html_row(&table,
                    hn_has(c, "chosen") ? "chosen"
                    : is_bad            ? "bad"
                                        : NULL,
                    c, "{name}|{outcome}");
        hn_html_value(out, is_input ? 0 : used, is_input ? "0%" : shown);
        hn_html_value(out, speed, hn_format(out->arena, "%.2fx", speed));
    }
    end_figure(out);
}
