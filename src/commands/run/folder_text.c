/* A run over a folder: a row for each model. */
#include "commands/run/run.h"
#include "views/csv.h"

#define FIGURES "%8s %8s %9s %8s %9s"

enum { WIDEST_NAME = 24 };

static const char *const common_columns[] = {"reason", "data", "provider", "runtime_version", NULL};
static const char *const run_columns[] = {"samples", "checked_outputs", "generated", NULL};
static const char *const timed_columns[] = {
    /* Starting */
    "threads", "batch_size", "timing.iterations", "timing.load_ms", "timing.load_cpu_ms",
    "timing.load_memory_bytes", "timing.bind_ms", "timing.first_run_ms", "timing.run_memory_bytes",
    /* Running */
    "mean_ms=timing.latency_ms.mean", "std_ms=timing.latency_ms.std",
    "min_ms=timing.latency_ms.min", "p50_ms=timing.latency_ms.p50", "p90_ms=timing.latency_ms.p90",
    "p95_ms=timing.latency_ms.p95", "p99_ms=timing.latency_ms.p99", "max_ms=timing.latency_ms.max",
    "cpu_ms=timing.cpu_ms.mean", "timing.runs_per_second", "peak_memory_bytes",
    /* Conditions */
    "busy", "guessed", "generated", "phase",
    /* More on memory */
    "timing.bind_memory_bytes", "timing.evaluate_memory_bytes", "timing.load_dedicated_bytes",
    "timing.load_shared_bytes", "timing.bind_dedicated_bytes", "timing.bind_shared_bytes",
    "timing.run_dedicated_bytes", "timing.run_shared_bytes", "timing.evaluate_dedicated_bytes",
    "timing.evaluate_shared_bytes", "timing.total_dedicated_bytes", "timing.total_shared_bytes",
    NULL};

const char *hn_show_settings(const hn_text *out, const json_t *row, bool named)
{
    hn_text text = {.arena = out->arena};
    HN_EACH_MEMBER (name, value, hn_get(row, "settings")) {
        const char *word = hn_show_plain(out, value);
        bool is_plain = hn_streq(name, "device") || hn_streq(name, "ep") ||
                        hn_streq(name, "provider") || hn_streq(name, "phase") ||
                        (hn_streq(name, "color") && !hn_streq(word, "default"));
        hn_join(&text, " ", NULL, "%s%s",
                named || !is_plain ? hn_format(out->arena, "%s=", name) : "", word);
    }
    return hn_text_string(&text);
}

static const char *show_title(const hn_text *out, const json_t *row)
{
    const char *settings = hn_show_settings(out, row, false);
    return hn_show(out, row, "{model}%s%s", *settings ? " " : "", settings);
}

static const char *show_outcome(const hn_text *out, const json_t *row)
{
    const json_t *timing = hn_get(row, "timing");
    if (!hn_get_bool(row, "passed"))
        return hn_get_string(row, "reason");
    if (timing)
        return hn_format(out->arena, FIGURES, hn_show(out, timing, "{load_ms:ms}"),
                         hn_show(out, timing, "{bind_ms:ms}"),
                         hn_show(out, timing, "{first_run_ms:ms}"),
                         hn_show(out, timing, "{latency_ms.p50:ms}"),
                         hn_show(out, row, "{peak_memory_bytes:bytes}"));
    return hn_show(
        out, row,
        "{samples:#sample} {data?of {data}|generated}{checked_outputs?, outputs as expected}");
}

/* A title that is too wide gets a line of its own. */
static void print_row(hn_text *out, const char *verdict, const char *title, size_t width,
                      const char *words)
{
    const char *lead = hn_format(out->arena, "%s  %s", verdict, title);
    size_t taken = hn_shown_width(out, title);
    if (taken > width) {
        hn_print_line(out, NULL, "%s", lead);
        lead = hn_format(out->arena, "%*s", (int)strlen(verdict) + 2, "");
        taken = 0;
    }
    hn_print_wrapped(out, hn_format(out->arena, "%s%*s", lead, (int)(width - taken) + 2, ""), NULL,
                     "%s", words);
}

static void print_remarks(hn_text *out, const json_t *row, size_t width)
{
    const json_t *timing = hn_get(row, "timing");
    if (hn_get(timing, "total_dedicated_bytes"))
        print_row(out, "      ", "", width,
                  hn_show(out, timing,
                          "GPU memory: {total_dedicated_bytes:bytes} dedicated, "
                          "{total_shared_bytes:bytes} shared"));
    if (hn_has(row, "generated"))
        print_row(out, "      ", "", width, hn_show(out, row, "with {generated} generated"));
    if (hn_has(row, "timing") && hn_has(row, "guessed"))
        print_row(out, "      ", "", width,
                  hn_show(out, row, "at a guessed shape{busy?, on a busy machine}"));
    else if (hn_has(row, "busy"))
        print_row(out, "      ", "", width, "on a busy machine");
}

static void print_figures(hn_text *out, const json_t *row)
{
    for (const char *const *column = timed_columns; *column; column++) {
        const json_t *value = hn_column_value(row, *column);
        if (json_is_number(value))
            hn_print_line(out, NULL, "%8s%-24s %s", "", hn_column_title(out, *column),
                          json_is_integer(value) ? hn_show_count(out, json_integer_value(value))
                                                 : hn_show_rounded(out, json_real_value(value)));
    }
}

static void print_top(hn_text *out, const json_t *run)
{
    HN_EACH_JSON (output, hn_get(run, "outputs")) {
        HN_EACH_JSON (classes, hn_get(output, "top")) {
            hn_text list = {.arena = out->arena};
            HN_EACH_JSON (entry, classes)
                hn_join(&list, ", ", entry, "[{class}] {score:.6g}");
            hn_print_wrapped(out, "        ", run, "%s{sources? of {sources}}: %s",
                             hn_get_string(output, "name"), hn_text_string(&list));
        }
    }
}

void hn_view_folder(hn_text *out, const json_t *result)
{
    const json_t *rows = hn_get(result, "rows");
    size_t width = strlen("Model");
    HN_EACH_JSON (row, rows) {
        size_t own = hn_shown_width(out, show_title(out, row));
        width = own > width && own <= WIDEST_NAME ? own : width;
    }
    if (hn_get_bool(result, "timed"))
        print_row(
            out, "Result", "Model", width,
            hn_format(out->arena, FIGURES, "Load", "Bind", "First run", "Evaluate", "Memory"));
    HN_EACH_JSON (row, rows) {
        print_row(out, hn_get_bool(row, "passed") ? "PASSED" : "FAILED", show_title(out, row),
                  width, show_outcome(out, row));
        print_remarks(out, row, width);
        if (hn_get_bool(result, "all_figures"))
            print_figures(out, row);
        HN_EACH_JSON (run, hn_get(row, "runs"))
            if (hn_get(result, "top") && hn_get_int(run, "iteration") == 1)
                print_top(out, run);
    }
    int64_t passed = (int64_t)json_array_size(rows) - hn_get_int(result, "failed");
    hn_print_heading(out, result, "%s passed, {failed:count} failed", hn_show_count(out, passed));
}

void hn_view_folder_csv(hn_text *out, const json_t *result)
{
    const json_t *rows = hn_get(result, "rows");
    hn_csv csv = {.out = out};
    for (size_t i = 0; i <= json_array_size(rows); i++) {
        const json_t *row = i ? json_array_get(rows, i - 1) : NULL; /* the titles come first */
        hn_csv_text(&csv, row ? hn_get_string(row, "model") : "model");
        hn_csv_text(&csv, row ? hn_show_settings(out, row, true) : "settings");
        hn_csv_text(&csv, !row ? "result" : hn_get_bool(row, "passed") ? "PASSED" : "FAILED");
        hn_csv_columns(&csv, row, common_columns);
        hn_csv_columns(&csv, row, hn_get_bool(result, "timed") ? timed_columns : run_columns);
        hn_csv_end_row(&csv);
    }
}
