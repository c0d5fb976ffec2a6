/* A run over a folder: a row for each model. */
#include "commands/run/folder_text.h"

#include "views/csv.h"
#include "views/parts.h"

#define FIGURES "%8s %8s %9s %8s %9s"

enum { WIDEST_NAME = 24 };

const char *hn_show_settings(const hn_text *out, const json_t *row, bool named)
{
    hn_text text = {.arena = out->arena};
    const char *name;
    json_t *value;
    json_object_foreach (hn_get(row, "settings"), name, value) {
        const char *word = json_is_string(value) ? json_string_value(value)
                                                 : hn_format(out->arena, "%lld",
                                                             (long long)json_integer_value(value));
        bool is_plain = hn_streq(name, "device") || hn_streq(name, "ep") ||
                        hn_streq(name, "provider") || hn_streq(name, "phase") ||
                        (hn_streq(name, "color") && !hn_streq(word, "default"));
        hn_text_printf(&text, "%s%s%s", text.size ? " " : "",
                       named || !is_plain ? hn_format(out->arena, "%s=", name) : "", word);
    }
    return hn_text_string(&text);
}

static const char *show_title(const hn_text *out, const json_t *row)
{
    const char *settings = hn_show_settings(out, row, false);
    return hn_format(out->arena, "%s%s%s", hn_get_string(row, "model"), *settings ? " " : "",
                     settings);
}

static const char *show_outcome(const hn_text *out, const json_t *row)
{
    const json_t *timing = hn_get(row, "timing");
    if (!hn_get_bool(row, "passed"))
        return hn_get_string(row, "reason");
    if (timing)
        return hn_format(
            out->arena, FIGURES, hn_show_milliseconds(out, hn_get_real(timing, "load_ms")),
            hn_show_milliseconds(out, hn_get_real(timing, "bind_ms")),
            hn_show_milliseconds(out, hn_get_real(timing, "first_run_ms")),
            hn_show_latency(out, timing), hn_show_bytes(out, hn_get_int(row, "peak_memory_bytes")));
    return hn_format(out->arena, "%s %s%s%s",
                     hn_show_plural(out, hn_get_int(row, "samples"), "sample"),
                     hn_get(row, "data") ? "of " : "generated", hn_get_string(row, "data"),
                     hn_get_int(row, "checked_outputs") ? ", outputs as expected" : "");
}

/* A title that is too wide gets a line of its own. */
static void print_row(hn_text *out, const char *verdict, const char *title, size_t width,
                      const char *words)
{
    const char *lead = hn_format(out->arena, "%s  %s", verdict, title);
    size_t taken = hn_shown_width(out, title);
    if (taken > width) {
        hn_print_line(out, "%s", lead);
        lead = hn_format(out->arena, "%*s", (int)strlen(verdict) + 2, "");
        taken = 0;
    }
    hn_print_wrapped(out, hn_format(out->arena, "%s%*s", lead, (int)(width - taken) + 2, ""), "%s",
                     words);
}

static void print_remarks(hn_text *out, const json_t *row, size_t width)
{
    const json_t *generated = hn_get(row, "generated");
    if (json_array_size(generated))
        print_row(out, "      ", "", width,
                  hn_format(out->arena, "with %s generated", hn_show_list(out, generated)));
    bool guessed = hn_get(row, "timing") && json_array_size(hn_get(row, "guessed"));
    bool busy = hn_get_bool(row, "busy");
    if (guessed || busy)
        print_row(out, "      ", "", width,
                  hn_format(out->arena, "%s%s%s", guessed ? "at a guessed shape" : "",
                            guessed && busy ? ", " : "", busy ? "on a busy machine" : ""));
}

typedef struct column {
    const char *title;
    const char *path[3]; /* of keys, from the row */
    bool is_text;
} column;

static const column common_columns[] = {
    {"reason", {"reason"}, true},
    {"data", {"data"}, true},
    {"provider", {"provider"}, true},
    {"runtime_version", {"runtime_version"}, true},
    {0},
};

static const column run_columns[] = {
    {"samples", .path = {"samples"}},
    {"checked_outputs", .path = {"checked_outputs"}},
    {"generated", {"generated"}, true},
    {0},
};

static const column timed_columns[] = {
    {"threads", .path = {"threads"}},
    {"batch_size", .path = {"batch_size"}},
    {"iterations", .path = {"timing", "iterations"}},
    {"load_ms", .path = {"timing", "load_ms"}},
    {"load_cpu_ms", .path = {"timing", "load_cpu_ms"}},
    {"load_memory_bytes", .path = {"timing", "load_memory_bytes"}},
    {"bind_ms", .path = {"timing", "bind_ms"}},
    {"first_run_ms", .path = {"timing", "first_run_ms"}},
    {"run_memory_bytes", .path = {"timing", "run_memory_bytes"}},
    {"mean_ms", .path = {"timing", "latency_ms", "mean"}},
    {"std_ms", .path = {"timing", "latency_ms", "std"}},
    {"min_ms", .path = {"timing", "latency_ms", "min"}},
    {"p50_ms", .path = {"timing", "latency_ms", "p50"}},
    {"p90_ms", .path = {"timing", "latency_ms", "p90"}},
    {"p95_ms", .path = {"timing", "latency_ms", "p95"}},
    {"p99_ms", .path = {"timing", "latency_ms", "p99"}},
    {"max_ms", .path = {"timing", "latency_ms", "max"}},
    {"cpu_ms", .path = {"timing", "cpu_ms", "mean"}},
    {"runs_per_second", .path = {"timing", "runs_per_second"}},
    {"peak_memory_bytes", .path = {"peak_memory_bytes"}},
    {"busy", {"busy"}, true},
    {"guessed", {"guessed"}, true},
    {"generated", {"generated"}, true},
    {"phase", {"phase"}, true},
    {0},
};

/* The object that holds the column's value, under *key. */
static const json_t *holder_of(const column *c, const json_t *row, const char **key)
{
    size_t last = 0;
    while (last + 1 < HN_COUNT(c->path) && c->path[last + 1])
        row = hn_get(row, c->path[last++]);
    *key = c->path[last];
    return row;
}

static void print_figures(hn_text *out, const json_t *row)
{
    for (const column *c = timed_columns; c->title; c++) {
        const char *key;
        const json_t *holder = holder_of(c, row, &key), *value = hn_get(holder, key);
        if (json_is_number(value))
            hn_print_line(out, "%8s%-18s %s", "", c->title,
                          json_is_integer(value) ? hn_show_count(out, json_integer_value(value))
                                                 : hn_show_rounded(out, json_real_value(value)));
    }
}

static void print_top(hn_text *out, const json_t *run)
{
    const char *sources = hn_show_list(out, hn_get(run, "sources"));
    HN_EACH_JSON (output, hn_get(run, "outputs")) {
        HN_EACH_JSON (classes, hn_get(output, "top")) {
            hn_text list = {.arena = out->arena};
            HN_EACH_JSON (entry, classes)
                hn_text_printf(&list, "%s[%lld] %.6g", list.size ? ", " : "",
                               (long long)hn_get_int(entry, "class"), hn_get_real(entry, "score"));
            hn_print_wrapped(out, "        ", "%s%s%s: %s", hn_get_string(output, "name"),
                             *sources ? " of " : "", sources, hn_text_string(&list));
        }
    }
}

void hn_view_folder(hn_text *out, const json_t *result)
{
    const json_t *rows = hn_get(result, "rows");
    size_t count = json_array_size(rows), width = strlen("Model");
    for (size_t i = 0; i < count; i++) {
        size_t own = hn_shown_width(out, show_title(out, json_array_get(rows, i)));
        width = own > width && own <= WIDEST_NAME ? own : width;
    }
    if (hn_get_bool(result, "timed"))
        print_row(
            out, "Result", "Model", width,
            hn_format(out->arena, FIGURES, "Load", "Bind", "First run", "Evaluate", "Memory"));
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        print_row(out, hn_get_bool(row, "passed") ? "PASSED" : "FAILED", show_title(out, row),
                  width, show_outcome(out, row));
        print_remarks(out, row, width);
        if (hn_get_bool(result, "all_figures"))
            print_figures(out, row);
        HN_EACH_JSON (run, hn_get(result, "top") ? hn_get(row, "runs") : NULL) {
            if (hn_get_int(run, "iteration") == 1)
                print_top(out, run);
        }
    }
    int64_t failed = hn_get_int(result, "failed");
    hn_print_gap(out);
    hn_print_line(out, "%s passed, %s failed", hn_show_count(out, (int64_t)count - failed),
                  hn_show_count(out, failed));
}

/* Without a row, the titles. */
static void add_cells(hn_csv *csv, const column *columns, const json_t *row)
{
    for (const column *c = columns; c->title; c++) {
        const char *key;
        const json_t *parent = holder_of(c, row, &key), *value = hn_get(parent, key);
        if (json_is_array(value))
            hn_csv_text(csv, hn_show_list(csv->out, value));
        else if (json_is_boolean(value))
            hn_csv_text(csv, json_is_true(value) ? "true" : "false");
        else if (!row || c->is_text)
            hn_csv_text(csv, row ? hn_get_string(parent, key) : c->title);
        else
            hn_csv_number(csv, hn_get_real(parent, key));
    }
}

void hn_view_folder_csv(hn_text *out, const json_t *result)
{
    const json_t *rows = hn_get(result, "rows");
    hn_csv csv = {.out = out};
    for (size_t i = 0; i <= json_array_size(rows); i++) {
        const json_t *row = i ? json_array_get(rows, i - 1) : NULL;
        hn_csv_text(&csv, row ? hn_get_string(row, "model") : "model");
        hn_csv_text(&csv, row ? hn_show_settings(out, row, true) : "settings");
        hn_csv_text(&csv, !row ? "result" : hn_get_bool(row, "passed") ? "PASSED" : "FAILED");
        add_cells(&csv, common_columns, row);
        add_cells(&csv, hn_get_bool(result, "timed") ? timed_columns : run_columns, row);
        hn_csv_end_row(&csv);
    }
}
