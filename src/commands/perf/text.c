#include <math.h>

#include "commands/perf/perf.h"
#include "views/figures.h"
#include "views/parts.h"

enum { MOST_OPERATORS = 12, MOST_NODES = 10 };

/* In columns. */
enum { NODE_AND_OPERATOR = 59, WIDEST_OPERATOR = 24, CHART_WIDTH = 60, LONG_LABEL = 21 };

static const char *show_time(const hn_text *out, const json_t *object, const char *key)
{
    return hn_show_milliseconds(out, hn_get_real(object, key));
}

static const char *show_latency(const hn_text *out, const json_t *figures, const char *key)
{
    return show_time(out, hn_get(figures, "latency_ms"), key);
}

static const char *show_memory(const hn_text *out, const json_t *object, const char *key)
{
    return hn_get(object, key) ? hn_show_bytes(out, hn_get_int(object, key)) : "-";
}

static const char *show_rate(const hn_text *out, const json_t *figures, const char *key)
{
    double rate = hn_get_real(figures, key);
    if (isnan(rate))
        return "-";
    return rate < 99.95 ? hn_format(out->arena, "%.*f", rate < 9.995 ? 2 : 1, rate)
                        : hn_show_count(out, llround(rate));
}

/* The interval is turned the way of the verdict: "1.30x slower" lies within 1.25 to 1.35. */
static const char *show_interval(const hn_text *out, const json_t *speedup, const char *between)
{
    double low = hn_get_real(speedup, "low"), high = hn_get_real(speedup, "high");
    bool slower = hn_streq(hn_get_string(speedup, "verdict"), "slower");
    return hn_format(out->arena, "%.2f%s%.2f", slower ? 1 / high : low, between,
                     slower ? 1 / low : high);
}

static const char *show_verdict(const hn_text *out, const json_t *speedup)
{
    if (!speedup)
        return "";
    if (hn_streq(hn_get_string(speedup, "verdict"), "too few runs"))
        return hn_show_speedup(out, speedup);
    return hn_format(out->arena, "%s (%s)", hn_show_speedup(out, speedup),
                     show_interval(out, speedup, "-"));
}

static void print_table(hn_table *table)
{
    hn_print_gap(table->out);
    hn_table_print(table);
    hn_print_gap(table->out);
}

/* One row */

static void add_stages(hn_table *table, const char *title, const json_t *f, bool gpu)
{
    const hn_text *out = table->out;
    HN_ROW(table, title, "Wall time", "CPU time", "Memory", gpu ? "GPU time" : "",
           gpu ? "GPU memory" : "");
    HN_ROW(table, "Load", show_time(out, f, "load_ms"), show_time(out, f, "load_cpu_ms"),
           show_memory(out, f, "load_memory_bytes"), "", "");
    HN_ROW(table, "Bind", show_time(out, f, "bind_ms"), show_time(out, f, "bind_cpu_ms"),
           show_memory(out, f, "bind_memory_bytes"), "", "");
    HN_ROW(table, "First run", show_time(out, f, "first_run_ms"),
           show_time(out, f, "first_run_cpu_ms"), show_memory(out, f, "run_memory_bytes"), "", "");
    HN_ROW(table, "Evaluate", show_latency(out, f, "p50"),
           show_time(out, hn_get(f, "cpu_ms"), "p50"), show_memory(out, f, "evaluate_memory_bytes"),
           gpu ? show_time(out, f, "gpu_ms") : "",
           gpu ? show_memory(out, f, "gpu_memory_bytes") : "");
}

static void add_spread(hn_table *table, const char *title, const json_t *f)
{
    const hn_text *out = table->out;
    HN_ROW(table, title, show_latency(out, f, "min"), show_latency(out, f, "p50"),
           show_latency(out, f, "p90"), show_latency(out, f, "p95"), show_latency(out, f, "p99"),
           show_latency(out, f, "max"));
}

static bool has_gpu_figures(const json_t *figures)
{
    return hn_get(figures, "gpu_ms") || hn_get(figures, "gpu_memory_bytes");
}

static void print_summary(hn_text *out, const char *label, const json_t *row, const json_t *f)
{
    long long batch = hn_get_int(row, "batch_size");
    const char *unit =
        batch > 1 ? hn_format(out->arena, "samples/s in batches of %lld", batch) : "runs/s";
    hn_print_field(out, label, "%s %s (mean %s, std %s)", show_rate(out, f, "samples_per_second"),
                   unit, show_latency(out, f, "mean"), show_latency(out, f, "std"));
}

static void print_lone_row(hn_text *out, const json_t *row)
{
    const json_t *model = hn_get(row, "model"), *reference = hn_get(row, "reference");
    hn_table stages = {.out = out, .columns = "lrrrrr"};
    add_stages(&stages, reference ? "Model" : "", model, has_gpu_figures(model));
    if (reference) {
        HN_ROW(&stages, "", "", "", "", "", "");
        add_stages(&stages, "Reference", reference, has_gpu_figures(reference));
    }
    print_table(&stages);

    hn_table spread = {.out = out, .columns = "lrrrrrr"};
    HN_ROW(&spread, "", "Min", "Median", "p90", "p95", "p99", "Max");
    add_spread(&spread, reference ? "Model" : "Latency", model);
    if (reference)
        add_spread(&spread, "Reference", reference);
    print_table(&spread);
    print_summary(out, reference ? "Model" : "Throughput", row, model);
    if (reference)
        print_summary(out, "Reference", row, reference);
}

/* Several rows */

static bool varies(const json_t *rows, const char *key)
{
    HN_EACH_JSON (row, rows) {
        const json_t *value = hn_get(row, key), *first = hn_get(json_array_get(rows, 0), key);
        if (value && first && !json_equal(value, first))
            return true;
    }
    return false;
}

static const char *label_of(const hn_text *out, const json_t *rows, const json_t *row)
{
    const char *label = hn_get_string(row, "label");
    if (varies(rows, "phase"))
        label =
            hn_format(out->arena, "%s%s%s", label, *label ? ", " : "", hn_get_string(row, "phase"));
    if (!varies(rows, "batch_size"))
        return label;
    return hn_format(out->arena, "%s%sbatch %lld", label, *label ? ", " : "",
                     (long long)hn_get_int(row, "batch_size"));
}

static const char *show_nodes(const hn_text *out, const json_t *result, const json_t *row)
{
    HN_EACH_JSON (level, hn_get(result, "levels"))
        if (json_equal(hn_get(level, "label"), hn_get(row, "label")))
            return hn_get(level, "nodes") ? hn_show_count(out, hn_get_int(level, "nodes")) : "-";
    return "";
}

static void print_costs(hn_text *out, const json_t *result, const json_t *rows)
{
    hn_table table = {.out = out, .columns = "lrrrrrr"}, gpu = {.out = out, .columns = "lrr"};
    HN_ROW(&table, "", "Load", "Bind", "First run", "CPU/run", "Memory",
           hn_get(result, "levels") ? "Nodes" : "");
    HN_ROW(&gpu, "", "GPU time", "GPU memory");
    bool any_gpu = false;
    HN_EACH_JSON (row, rows) {
        const json_t *f = hn_get(row, "model");
        if (!f)
            continue;
        int64_t memory = hn_get_int(f, "load_memory_bytes") + hn_get_int(f, "bind_memory_bytes") +
                         hn_get_int(f, "run_memory_bytes") + hn_get_int(f, "evaluate_memory_bytes");
        HN_ROW(&table, label_of(out, rows, row), show_time(out, f, "load_ms"),
               show_time(out, f, "bind_ms"), show_time(out, f, "first_run_ms"),
               show_time(out, hn_get(f, "cpu_ms"), "p50"), hn_show_bytes(out, memory),
               show_nodes(out, result, row));
        any_gpu |= has_gpu_figures(f);
        if (has_gpu_figures(f))
            HN_ROW(&gpu, label_of(out, rows, row), show_time(out, f, "gpu_ms"),
                   show_memory(out, f, "gpu_memory_bytes"));
    }
    print_table(&table);
    if (any_gpu)
        print_table(&gpu);
}

static void print_speeds(hn_text *out, const json_t *rows)
{
    const char *baseline = NULL;
    bool compared = false, roomy = true;
    HN_EACH_JSON (row, rows) {
        roomy &= strlen(label_of(out, rows, row)) < LONG_LABEL;
        compared |= hn_get(row, "over_first") != NULL;
        if (!baseline && hn_get(row, "model"))
            baseline = hn_get_string(row, "label");
    }
    hn_table table = {.out = out, .columns = "lrrrl"};
    HN_ROW(&table, "", "Median", roomy ? "p95" : "", "Samples/s",
           compared ? hn_format(out->arena, "Against %s", baseline) : "");
    HN_EACH_JSON (row, rows) {
        const json_t *f = hn_get(row, "model");
        HN_ROW(&table, label_of(out, rows, row), show_latency(out, f, "p50"),
               roomy ? show_latency(out, f, "p95") : "", show_rate(out, f, "samples_per_second"),
               f ? show_verdict(out, hn_get(row, "over_first")) : "FAILED");
    }
    print_table(&table);
}

static void print_speedups(hn_text *out, const json_t *rows)
{
    hn_table table = {.out = out, .columns = "lrrl"};
    HN_ROW(&table, "", "Model", "Reference", "The model is");
    HN_EACH_JSON (row, rows)
        if (hn_get(row, "speedup"))
            HN_ROW(&table, label_of(out, rows, row), show_latency(out, hn_get(row, "model"), "p50"),
                   show_latency(out, hn_get(row, "reference"), "p50"),
                   show_verdict(out, hn_get(row, "speedup")));
    print_table(&table);
}

/* Rows that fail alike, as those of a missing provider do, are explained once. */
static void print_failures(hn_text *out, const json_t *result, const json_t *rows)
{
    const char *last = "";
    HN_EACH_JSON (row, rows) {
        const char *error = hn_get_string(row, "error");
        if (*error && !hn_streq(error, last))
            hn_print_field(out, "Failed", "%s: %s", label_of(out, rows, row), error);
        last = *error ? error : last;
    }
    HN_EACH_JSON (level, hn_get(result, "levels")) {
        const char *error = hn_get_string(level, "error");
        HN_EACH_JSON (row, rows)
            error = hn_streq(error, hn_get_string(row, "error")) ? "" : error;
        if (*error && !hn_streq(error, last))
            hn_print_field(out, "No graph", "%s: %s", hn_get_string(level, "label"), error);
        last = *error ? error : last;
    }
}

/* Time by operator and by node */

static const char *show_bar(const hn_text *out, double share)
{
    static const char bar[] = "####################";
    return share > 0 ? hn_format(out->arena, "%.*s", (int)lround(share * (sizeof bar - 1)), bar)
                     : "";
}

static const char *show_share(const hn_text *out, double share)
{
    return isnan(share) ? "-" : hn_show_percent(out, share, 1);
}

static bool is_inside_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* A name says its layer near the start, and its number at the end. */
static const char *shortened(const hn_text *out, const char *name, size_t room)
{
    if (strlen(name) <= room)
        return name;
    size_t head = (room - 3) * 3 / 4;
    const char *tail = name + strlen(name) - (room - 3 - head);
    while (head && is_inside_character(name[head]))
        head--;
    while (is_inside_character(*tail))
        tail++;
    return hn_format(out->arena, "%.*s...%s", (int)head, name, tail);
}

/* Where a provider leaves nodes to the CPU, those are marked. */
static const char *show_operator(const hn_text *out, const json_t *row, const json_t *entry)
{
    bool left = !json_equal(hn_get(entry, "provider"), hn_get(row, "provider")) &&
                hn_streq(hn_get_string(entry, "provider"), "CPUExecutionProvider");
    return hn_format(out->arena, "%s%s",
                     shortened(out, hn_get_string(entry, "op"), WIDEST_OPERATOR),
                     left ? " (CPU)" : "");
}

static void add_rest(hn_table *table, const json_t *entries, size_t shown)
{
    const hn_text *out = table->out;
    /* Those without a time come last. */
    double time = hn_get_real(json_array_get(entries, shown), "time_ms");
    double share = hn_get_real(json_array_get(entries, shown), "share");
    for (size_t i = shown + 1; i < json_array_size(entries); i++) {
        time += fmax(0, hn_get_real(json_array_get(entries, i), "time_ms"));
        share += fmax(0, hn_get_real(json_array_get(entries, i), "share"));
    }
    if (json_array_size(entries) > shown)
        HN_ROW(table, hn_format(out->arena, "%zu more", json_array_size(entries) - shown), "",
               hn_show_milliseconds(out, time), show_share(out, share), "");
}

static void explain_times(hn_text *out, const json_t *row, const json_t *nodes)
{
    bool on_device = false, unknown = false;
    HN_EACH_JSON (node, nodes) {
        on_device |= hn_streq(hn_get_string(node, "timed_on"), "device");
        unknown |= !hn_get(node, "timed_on");
    }
    if (!on_device && !unknown)
        return;
    hn_print_gap(out);
    if (on_device)
        hn_print_wrapped(out, "", "The times of %s are those of its kernels on the device.%s",
                         hn_get_string(row, "provider"),
                         unknown ? " A node for which it reports no kernel has no time." : "");
    else
        hn_print_wrapped(out, "",
                         "%s only launches its nodes, and this build of it does not report how "
                         "long the device takes for them, so they have no times.",
                         hn_get_string(row, "provider"));
}

static void print_op_trace(hn_text *out, const char *title, const json_t *row, const json_t *traced)
{
    const json_t *operators = hn_get(traced, "operators"), *nodes = hn_get(traced, "nodes");
    if (!operators)
        return;
    hn_print_gap(out);
    if (!json_array_size(operators)) {
        hn_print_wrapped(out, "", "The runtime has no node left to run in %s.", title);
        return;
    }
    hn_print_wrapped(out, "", "Where a run of %s goes, over %s under the profiler:", title,
                     hn_show_plural(out, hn_get_int(traced, "traced_runs"), "run"));
    hn_table by_op = {.out = out, .columns = "lrrrl"}, by_node = {.out = out, .columns = "llrr"};
    HN_ROW(&by_op, "Operator", "Nodes", "Time", "Share", "");
    for (size_t i = 0; i < json_array_size(operators) && i < MOST_OPERATORS; i++) {
        const json_t *op = json_array_get(operators, i);
        HN_ROW(&by_op, show_operator(out, row, op), hn_show_count(out, hn_get_int(op, "nodes")),
               show_time(out, op, "time_ms"), show_share(out, hn_get_real(op, "share")),
               show_bar(out, hn_get_real(op, "share")));
    }
    add_rest(&by_op, operators, MOST_OPERATORS);
    print_table(&by_op);
    size_t most = hn_get(row, "top_k") ? (size_t)hn_get_int(row, "top_k") : MOST_NODES;
    size_t room = NODE_AND_OPERATOR - strlen("Operator");
    for (size_t i = 0; i < json_array_size(nodes) && i < most; i++) {
        size_t left = NODE_AND_OPERATOR - strlen(show_operator(out, row, json_array_get(nodes, i)));
        room = left < room ? left : room;
    }
    HN_ROW(&by_node, "Node", "Operator", "Time", "Share");
    for (size_t i = 0; i < json_array_size(nodes) && i < most; i++) {
        const json_t *node = json_array_get(nodes, i);
        HN_ROW(&by_node, shortened(out, hn_get_string(node, "name"), room),
               show_operator(out, row, node), show_time(out, node, "time_ms"),
               show_share(out, hn_get_real(node, "share")));
    }
    add_rest(&by_node, nodes, most);
    print_table(&by_node);
    explain_times(out, row, nodes);
}

static void print_op_traces(hn_text *out, const json_t *rows)
{
    HN_EACH_JSON (row, rows) {
        const char *label = label_of(out, rows, row);
        label = *label ? hn_format(out->arena, " (%s)", label) : "";
        print_op_trace(out, hn_format(out->arena, "the model%s", label), row, row);
        print_op_trace(out, hn_format(out->arena, "the reference%s", label), row,
                       hn_get(row, "reference"));
    }
}

/* The monitor */

/* Each mark is the highest of the samples that it stands for. */
static const char *show_chart(const hn_text *out, const json_t *samples, const char *key,
                              double top)
{
    static const char *const marks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = json_array_size(samples), width = count < CHART_WIDTH ? count : CHART_WIDTH;
    hn_text chart = {.arena = out->arena};
    for (size_t x = 0; x < width; x++) {
        double value = 0;
        for (size_t i = x * count / width; i < (x + 1) * count / width; i++)
            value = fmax(value, hn_get_real(json_array_get(samples, i), key));
        hn_text_add(&chart, marks[top > 0 ? lround(fmin(value / top, 1) * 7) : 0]);
    }
    return hn_text_string(&chart);
}

static void print_monitor(hn_text *out, const json_t *monitor)
{
    const json_t *samples = hn_get(monitor, "samples");
    double cpu = hn_get_real(monitor, "peak_cpu_percent");
    hn_print_field(out, "CPU use", "%s", show_chart(out, samples, "cpu_percent", cpu));
    hn_print_field(out, "", "%.0f%% on average and %.0f%% at most, where a core is 100%%",
                   hn_get_real(monitor, "mean_cpu_percent"), cpu);
    hn_print_field(
        out, "Memory use", "%s",
        show_chart(out, samples, "memory_bytes", hn_get_real(monitor, "peak_memory_bytes")));
}

/* The values that the timed rows have, each once. */
static const char *show_each(const hn_text *out, const json_t *rows, const char *key)
{
    json_t *seen = hn_document_new(out->arena);
    hn_text list = {.arena = out->arena};
    HN_EACH_JSON (row, rows) {
        const char *value = hn_get_string(row, key);
        if (hn_get(seen, value) || hn_get(row, "error"))
            continue;
        hn_put_bool(seen, value, true);
        hn_text_printf(&list, "%s%s", list.size ? " and " : "", value);
    }
    return hn_text_string(&list);
}

static void print_phases(hn_text *out, const json_t *result)
{
    const json_t *prompt = hn_get(result, "prompt");
    if (hn_streq(hn_get_string(result, "phase"), "generation"))
        hn_print_field(out, "Generation", "one token after %s in the cache",
                       hn_show_count(out, hn_get_int(result, "cached_tokens")));
    if (prompt)
        hn_print_field(out, "Prompt", "%s on an empty cache",
                       hn_show_plural(out, hn_get_int(prompt, "tokens"), "token"));
}

static void print_conditions(hn_text *out, const json_t *result, const json_t *rows)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    hn_print_field(out, "Model", "%s", hn_show_model(hn_get_string(model, "path")));
    if (reference)
        hn_print_field(out, "Reference", "%s", hn_show_model(hn_get_string(reference, "path")));
    json_t *shown = hn_document_new(out->arena);
    hn_put_string(shown, "runtime_version", show_each(out, rows, "runtime_version"));
    hn_put_string(shown, "provider", show_each(out, rows, "provider"));
    static const char *const keys[] = {"threads", "inputs", "guessed", "clock", "busy"};
    for (size_t i = 0; i < HN_COUNT(keys); i++)
        hn_put_shared(shown, keys[i], hn_get(result, keys[i]));
    hn_print_timed_on(out, shown);
    if (hn_streq(hn_get_string(json_array_get(rows, 0), "bind"), "device"))
        hn_print_field(out, "", "bound on the device");
    if (json_array_size(hn_get(result, "generated")))
        hn_print_field(out, "Generated", "%s, which the samples lack",
                       hn_show_list(out, hn_get(result, "generated")));
    print_phases(out, result);

    int64_t fewest = INT64_MAX, most = 0, loads = hn_get_int(model, "loads");
    HN_EACH_JSON (row, rows) {
        int64_t runs = hn_get_int(hn_get(row, "model"), "iterations");
        fewest = runs && runs < fewest ? runs : fewest;
        most = runs > most ? runs : most;
    }
    const char *spread =
        loads > 1 ? hn_format(out->arena, " in each of %lld loads", (long long)loads) : "";
    if (fewest < most)
        hn_print_field(out, "Runs", "%s to %s a row, after warming up", hn_show_count(out, fewest),
                       hn_show_count(out, most));
    else
        hn_print_field(out, "Runs", "%s, after %s to warm up%s", hn_show_count(out, most),
                       hn_show_count(out, hn_get_int(model, "warmup")), spread);
}

static void print_result(hn_text *out, const json_t *speedup)
{
    const char *verdict = hn_get_string(speedup, "verdict");
    if (hn_streq(verdict, "too few runs"))
        hn_print_field(out, "Result", "too few runs to tell; give --iterations 6 or more");
    else
        hn_print_field(out, "Result", "%s (95%% interval: %s)", hn_show_speedup(out, speedup),
                       show_interval(out, speedup, " to "));
}

static void print_doubt(hn_text *out, const json_t *rows)
{
    bool vague = false;
    HN_EACH_JSON (row, rows)
        vague |= hn_speedup_is_vague(hn_get(row, "speedup")) ||
                 hn_speedup_is_vague(hn_get(row, "over_first"));
    if (vague)
        hn_print_field(out, "Note",
                       "the runs vary so much that a real difference could hide in the interval; "
                       "time for longer, or on a quieter machine");
}

void hn_view_perf(hn_text *out, const json_t *result)
{
    const json_t *rows = hn_get(result, "rows"), *speedup = hn_get(result, "speedup");
    bool lone = json_array_size(rows) == 1;
    print_conditions(out, result, rows);
    if (lone) {
        print_lone_row(out, json_array_get(rows, 0));
    } else {
        print_costs(out, result, rows);
        print_speeds(out, rows);
        if (speedup)
            print_speedups(out, rows);
    }
    print_failures(out, result, rows);
    if (hn_get(result, "monitor"))
        print_monitor(out, hn_get(result, "monitor"));
    hn_print_field(out, "Peak memory", "%s", show_memory(out, result, "peak_memory_bytes"));
    if (lone && speedup)
        print_result(out, speedup);
    print_doubt(out, rows);
    print_op_traces(out, rows);
    HN_EACH_JSON (level, hn_get(result, "levels"))
        if (hn_get(level, "path"))
            hn_print_field(out, "Saved", "%s", hn_get_string(level, "path"));
    if (hn_get(result, "trace"))
        hn_print_field(out, "Trace", "%s, which Perfetto opens", hn_get_string(result, "trace"));
    while (out->size > 1 && out->data[out->size - 2] == '\n')
        out->data[--out->size] = '\0';
}
