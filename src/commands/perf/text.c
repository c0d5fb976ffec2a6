#include <math.h>

#include "commands/perf/perf.h"
#include "views/parts.h"

enum { MOST_OPERATORS = 12, MOST_NODES = 10 };

/* In columns. */
enum { NODE_AND_OPERATOR = 59, WIDEST_OPERATOR = 24, CHART_WIDTH = 60, LONG_LABEL = 21 };

static const char *show_throughput(const hn_text *out, const json_t *figures)
{
    double rate = hn_get_real(figures, "samples_per_second");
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
    if (!speedup || hn_streq(hn_get_string(speedup, "verdict"), "too few runs"))
        return hn_show_speedup(out, speedup);
    return hn_format(out->arena, "%s (%s)", hn_show_speedup(out, speedup),
                     show_interval(out, speedup, "-"));
}

static bool has_gpu_figures(const json_t *figures)
{
    return hn_get(figures, "gpu_ms") || hn_get(figures, "gpu_memory_bytes");
}

/* One row */

static void add_stages(hn_table *table, const char *title, const json_t *figures)
{
    bool gpu = has_gpu_figures(figures);
    hn_table_row(table, NULL, "%s|Wall time|CPU time|Memory|%s|%s", title, gpu ? "GPU time" : "",
                 gpu ? "GPU memory" : "");
    hn_table_row(table, figures, "Load|{load_ms:ms}|{load_cpu_ms:ms}|{load_memory_bytes:bytes}");
    hn_table_row(table, figures, "Bind|{bind_ms:ms}|{bind_cpu_ms:ms}|{bind_memory_bytes:bytes}");
    hn_table_row(table, figures,
                 "First run|{first_run_ms:ms}|{first_run_cpu_ms:ms}|{run_memory_bytes:bytes}");
    hn_table_row(table, figures,
                 "Evaluate|{latency_ms.p50:ms}|{cpu_ms.p50:ms}|{evaluate_memory_bytes:bytes}|%s|%s",
                 gpu ? hn_show(table->out, figures, "{gpu_ms:ms}") : "",
                 gpu ? hn_show(table->out, figures, "{gpu_memory_bytes:bytes}") : "");
}

static void add_spread(hn_table *table, const char *title, const json_t *figures)
{
    hn_table_row(table, hn_get(figures, "latency_ms"),
                 "%s|{min:ms}|{p50:ms}|{p90:ms}|{p95:ms}|{p99:ms}|{max:ms}", title);
}

static void print_throughput(hn_text *out, const char *label, const json_t *row,
                             const json_t *figures)
{
    bool is_batched = hn_get_int(row, "batch_size") > 1;
    hn_print_field(
        out, label, figures, "%s %s (mean {latency_ms.mean:ms}, std {latency_ms.std:ms})",
        show_throughput(out, figures),
        is_batched ? hn_show(out, row, "samples/s in batches of {batch_size}") : "runs/s");
}

static void print_lone_row(hn_text *out, const json_t *row)
{
    const json_t *model = hn_get(row, "model"), *reference = hn_get(row, "reference");
    hn_table stages = {.out = out, .columns = "lrrrrr"};
    hn_table spread = hn_table_new(out, "|#Min|#Median|#p90|#p95|#p99|#Max");
    add_stages(&stages, reference ? "Model" : "", model);
    add_spread(&spread, reference ? "Model" : "Latency", model);
    if (reference) {
        hn_table_row(&stages, NULL, "|");
        add_stages(&stages, "Reference", reference);
        add_spread(&spread, "Reference", reference);
    }
    hn_table_print_apart(&stages);
    hn_table_print_apart(&spread);
    print_throughput(out, reference ? "Model" : "Throughput", row, model);
    if (reference)
        print_throughput(out, "Reference", row, reference);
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
    hn_text label = {.arena = out->arena};
    hn_text_add(&label, hn_get_string(row, "label"));
    if (varies(rows, "phase"))
        hn_join(&label, ", ", row, "{phase}");
    if (varies(rows, "batch_size"))
        hn_join(&label, ", ", row, "batch {batch_size|0}");
    return hn_text_string(&label);
}

static const char *show_nodes(const hn_text *out, const json_t *result, const json_t *row)
{
    HN_EACH_JSON (level, hn_get(result, "levels"))
        if (json_equal(hn_get(level, "label"), hn_get(row, "label")))
            return hn_show(out, level, "{nodes:count}");
    return "";
}

static void print_costs(hn_text *out, const json_t *result, const json_t *rows)
{
    hn_table table = hn_table_new(
        out, hn_show(out, result, "|#Load|#Bind|#First run|#CPU/run|#Memory|#{levels?Nodes}"));
    hn_table gpu = hn_table_new(out, "|#GPU time|#GPU memory");
    bool any_gpu = false;
    HN_EACH_JSON (row, rows) {
        const json_t *f = hn_get(row, "model");
        if (!f)
            continue;
        const char *label = label_of(out, rows, row);
        int64_t memory = hn_get_int(f, "load_memory_bytes") + hn_get_int(f, "bind_memory_bytes") +
                         hn_get_int(f, "run_memory_bytes") + hn_get_int(f, "evaluate_memory_bytes");
        hn_table_row(&table, f,
                     "%s|{load_ms:ms}|{bind_ms:ms}|{first_run_ms:ms}|{cpu_ms.p50:ms}|%s|%s", label,
                     hn_show_bytes(out, (double)memory), show_nodes(out, result, row));
        any_gpu |= has_gpu_figures(f);
        if (has_gpu_figures(f))
            hn_table_row(&gpu, f, "%s|{gpu_ms:ms}|{gpu_memory_bytes:bytes}", label);
    }
    hn_table_print_apart(&table);
    if (any_gpu)
        hn_table_print_apart(&gpu);
}

static void print_speeds(hn_text *out, const json_t *rows)
{
    const json_t *baseline = NULL;
    bool compared = false, has_room = true;
    HN_EACH_JSON (row, rows) {
        has_room &= strlen(label_of(out, rows, row)) < LONG_LABEL;
        compared |= hn_has(row, "over_first");
        if (!baseline && hn_get(row, "model"))
            baseline = row;
    }
    hn_table table = {.out = out, .columns = "lrrrl"};
    hn_table_row(&table, NULL, "|Median|%s|Samples/s|%s", has_room ? "p95" : "",
                 compared ? hn_show(out, baseline, "Against {label}") : "");
    HN_EACH_JSON (row, rows) {
        const json_t *f = hn_get(row, "model");
        hn_table_row(&table, f, "%s|{latency_ms.p50:ms}|%s|%s|%s", label_of(out, rows, row),
                     has_room ? hn_show(out, f, "{latency_ms.p95:ms}") : "",
                     show_throughput(out, f),
                     f ? show_verdict(out, hn_get(row, "over_first")) : "FAILED");
    }
    hn_table_print_apart(&table);
}

static void print_speedups(hn_text *out, const json_t *rows)
{
    hn_table table = hn_table_new(out, "|#Model|#Reference|The model is");
    HN_EACH_JSON (row, rows)
        if (hn_get(row, "speedup"))
            hn_table_row(&table, row,
                         "%s|{model.latency_ms.p50:ms}|{reference.latency_ms.p50:ms}|%s",
                         label_of(out, rows, row), show_verdict(out, hn_get(row, "speedup")));
    hn_table_print_apart(&table);
}

/* Rows that fail alike, as those of a missing provider do, are explained once. */
static void print_failures(hn_text *out, const json_t *result, const json_t *rows)
{
    const char *last = "";
    HN_EACH_JSON (row, rows) {
        const char *error = hn_get_string(row, "error");
        if (*error && !hn_streq(error, last))
            hn_print_field(out, "Failed", row, "%s: {error}", label_of(out, rows, row));
        last = *error ? error : last;
    }
    HN_EACH_JSON (level, hn_get(result, "levels")) {
        const char *error = hn_get_string(level, "error");
        HN_EACH_JSON (row, rows)
            error = hn_streq(error, hn_get_string(row, "error")) ? "" : error;
        if (*error && !hn_streq(error, last))
            hn_print_field(out, "No graph", level, "{label}: {error}");
        last = *error ? error : last;
    }
}

/* Dedicated and shared GPU memory */

static void add_gpu_growth(hn_table *table, const char *title, const json_t *figures)
{
    hn_table_row(table, figures,
                 "%s|{load_dedicated_bytes:bytes}|{bind_dedicated_bytes:bytes}|"
                 "{run_dedicated_bytes:bytes}|{evaluate_dedicated_bytes:bytes}|{total_dedicated_"
                 "bytes:bytes}",
                 hn_format(table->out->arena, "%s%sdedicated", title, *title ? ", " : ""));
    hn_table_row(
        table, figures,
        "%s|{load_shared_bytes:bytes}|{bind_shared_bytes:bytes}|"
        "{run_shared_bytes:bytes}|{evaluate_shared_bytes:bytes}|{total_shared_bytes:bytes}",
        hn_format(table->out->arena, "%s%sshared", title, *title ? ", " : ""));
}

static void print_gpu_growth(hn_text *out, const json_t *rows)
{
    hn_table table = hn_table_new(out, "GPU memory|#Load|#Bind|#First run|#Evaluate|#Total");
    bool any = false;
    HN_EACH_JSON (row, rows) {
        if (!hn_find(row, "model.total_dedicated_bytes"))
            continue;
        any = true;
        add_gpu_growth(&table, label_of(out, rows, row), hn_get(row, "model"));
        if (json_array_size(rows) == 1 && hn_get(row, "reference"))
            add_gpu_growth(&table, "reference", hn_get(row, "reference"));
    }
    if (any)
        hn_table_print_apart(&table);
}

/* Time by operator and by node */

static const char *show_bar(const hn_text *out, double share)
{
    static const char bar[] = "####################";
    return share > 0 ? hn_format(out->arena, "%.*s", (int)lround(share * (sizeof bar - 1)), bar)
                     : "";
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

/* One row for the entries after the first `shown`. */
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
        hn_table_row(table, NULL, "%s more||%s|%s",
                     hn_format(out->arena, "%zu", json_array_size(entries) - shown),
                     hn_show_milliseconds(out, time), hn_show_share(out, share));
}

static void explain_times(hn_text *out, const json_t *row, const json_t *nodes)
{
    const json_t *places = hn_group_by(out, nodes, "{timed_on|unknown}");
    if (hn_has(places, "device"))
        hn_print_wrapped(
            out, "", row, "The times of {provider} are those of its kernels on the device.%s",
            hn_has(places, "unknown") ? " A node for which it reports no kernel has no time." : "");
    else if (hn_has(places, "unknown"))
        hn_print_wrapped(out, "", row,
                         "{provider} only launches its nodes, and this build of it does not report "
                         "how long the device takes for them, so they have no times.");
}

static void print_operator_times(hn_text *out, const json_t *row, const json_t *operators)
{
    hn_table table = hn_table_new(out, "Operator|#Nodes|#Time|#Share|");
    HN_EACH_JSON (op, operators)
        if (op_at < MOST_OPERATORS)
            hn_table_row(&table, op, "%s|{nodes:count}|{time_ms:ms}|{share:share}|%s",
                         show_operator(out, row, op), show_bar(out, hn_get_real(op, "share")));
    add_rest(&table, operators, MOST_OPERATORS);
    hn_table_print_apart(&table);
}

static void print_node_times(hn_text *out, const json_t *row, const json_t *nodes)
{
    size_t most = hn_get(row, "top_k") ? (size_t)hn_get_int(row, "top_k") : MOST_NODES;
    size_t room = NODE_AND_OPERATOR - strlen("Operator");
    for (size_t i = 0; i < json_array_size(nodes) && i < most; i++) {
        size_t left = NODE_AND_OPERATOR - strlen(show_operator(out, row, json_array_get(nodes, i)));
        room = left < room ? left : room;
    }
    hn_table table = hn_table_new(out, "Node|Operator|#Time|#Share");
    HN_EACH_JSON (node, nodes)
        if (node_at < most)
            hn_table_row(&table, node, "%s|%s|{time_ms:ms}|{share:share}",
                         shortened(out, hn_get_string(node, "name"), room),
                         show_operator(out, row, node));
    add_rest(&table, nodes, most);
    hn_table_print_apart(&table);
}

static void print_op_trace(hn_text *out, const char *title, const json_t *row, const json_t *traced)
{
    if (!hn_get(traced, "operators"))
        return;
    hn_print_gap(out);
    if (!hn_has(traced, "operators")) {
        hn_print_wrapped(out, "", NULL, "The runtime has no node left to run in %s.", title);
        return;
    }
    hn_print_wrapped(out, "", traced,
                     "Where a run of %s goes, over {traced_runs:#run} under the profiler:", title);
    print_operator_times(out, row, hn_get(traced, "operators"));
    print_node_times(out, row, hn_get(traced, "nodes"));
    explain_times(out, row, hn_get(traced, "nodes"));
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
static const char *show_chart(const hn_text *out, const json_t *monitor, const char *key)
{
    static const char *const marks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const json_t *samples = hn_get(monitor, "samples");
    double top = hn_get_real(monitor, hn_format(out->arena, "peak_%s", key));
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
    hn_print_field(out, "CPU use", NULL, "%s", show_chart(out, monitor, "cpu_percent"));
    hn_print_field(out, "", monitor,
                   "{mean_cpu_percent:.0f}%% on average and {peak_cpu_percent:.0f}%% at most, "
                   "where a core is 100%%");
    hn_print_field(out, "Memory use", NULL, "%s", show_chart(out, monitor, "memory_bytes"));
    if (!hn_get(monitor, "peak_dedicated_bytes"))
        return;
    hn_print_field(out, "Dedicated", NULL, "%s", show_chart(out, monitor, "dedicated_bytes"));
    hn_print_field(out, "Shared", NULL, "%s", show_chart(out, monitor, "shared_bytes"));
    hn_print_field(out, "", monitor,
                   "at most {peak_dedicated_bytes:bytes} of dedicated and "
                   "{peak_shared_bytes:bytes} of shared GPU memory");
}

/* The whole result */

/* The values that the timed rows have, each once. */
static const char *show_each(const hn_text *out, const json_t *rows, const char *value)
{
    hn_text list = {.arena = out->arena};
    const json_t *timed = hn_get(hn_group_by(out, rows, "{error?failed|timed}"), "timed");
    HN_EACH_MEMBER (text, group, hn_group_by(out, timed, value))
        hn_join(&list, " and ", NULL, "%s", text);
    return hn_text_string(&list);
}

static void print_runs(hn_text *out, const json_t *model, const json_t *rows)
{
    int64_t fewest = INT64_MAX, most = 0;
    HN_EACH_JSON (row, rows) {
        int64_t runs = hn_get_int(hn_get(row, "model"), "iterations");
        fewest = runs && runs < fewest ? runs : fewest;
        most = runs > most ? runs : most;
    }
    if (fewest < most)
        hn_print_field(out, "Runs", NULL, "%s to %s a row, after warming up",
                       hn_show_count(out, fewest), hn_show_count(out, most));
    else
        hn_print_field(
            out, "Runs", model, "%s, after {warmup:count} to warm up%s", hn_show_count(out, most),
            hn_get_int(model, "loads") > 1 ? hn_show(out, model, " in each of {loads} loads") : "");
}

static void print_conditions(hn_text *out, const json_t *result, const json_t *rows)
{
    hn_print_field(out, "Model", result, "{model.path|in memory}");
    if (hn_get(result, "reference"))
        hn_print_field(out, "Reference", result, "{reference.path|in memory}");
    json_t *all_rows = hn_document_new(out->arena);
    hn_put_members(all_rows, (json_t *)result);
    hn_put_string(all_rows, "runtime_version", show_each(out, rows, "{runtime_version}"));
    hn_put_string(all_rows, "provider", show_each(out, rows, "{provider}"));
    hn_print_timed_on(out, all_rows);
    if (hn_streq(hn_get_string(json_array_get(rows, 0), "bind"), "device"))
        hn_print_field(out, "", NULL, "bound on the device");
    if (hn_has(result, "generated"))
        hn_print_field(out, "Generated", result, "{generated}, which the samples lack");
    if (hn_streq(hn_get_string(result, "phase"), "generation"))
        hn_print_field(out, "Generation", result,
                       "one token after {cached_tokens:count} in the cache");
    if (hn_get(result, "prompt"))
        hn_print_field(out, "Prompt", result, "{prompt.tokens:#token} on an empty cache");
    print_runs(out, hn_get(result, "model"), rows);
}

static void print_result(hn_text *out, const json_t *speedup)
{
    if (hn_streq(hn_get_string(speedup, "verdict"), "too few runs"))
        hn_print_field(out, "Result", NULL, "too few runs to tell; give --iterations 6 or more");
    else
        hn_print_field(out, "Result", NULL, "%s (95%% interval: %s)", hn_show_speedup(out, speedup),
                       show_interval(out, speedup, " to "));
}

static void print_doubt(hn_text *out, const json_t *rows)
{
    bool vague = false;
    HN_EACH_JSON (row, rows)
        vague |= hn_speedup_is_vague(hn_get(row, "speedup")) ||
                 hn_speedup_is_vague(hn_get(row, "over_first"));
    if (vague)
        hn_print_field(out, "Note", NULL,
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
    print_gpu_growth(out, rows);
    print_failures(out, result, rows);
    if (hn_get(result, "monitor"))
        print_monitor(out, hn_get(result, "monitor"));
    hn_print_field(out, "Peak memory", result, "{peak_memory_bytes:bytes}");
    if (lone && speedup)
        print_result(out, speedup);
    print_doubt(out, rows);
    print_op_traces(out, rows);
    HN_EACH_JSON (level, hn_get(result, "levels"))
        if (hn_get(level, "path"))
            hn_print_field(out, "Saved", level, "{path}");
    if (hn_get(result, "trace"))
        hn_print_field(out, "Trace", result, "{trace}, which Perfetto opens");
    while (out->size > 1 && out->data[out->size - 2] == '\n') /* no gap at the end */
        out->data[--out->size] = '\0';
}
