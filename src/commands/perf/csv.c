/* One line for each row of a timing and each model in it, and with op-tracing one more for each
 * operator and each node. */
#include "views/csv.h"
#include "commands/perf/perf.h"
#include "views/parts.h"
#include "views/view.h"

typedef enum source {
    ROW,
    FIGURES,
    LATENCY,
    CPU,
    SPEEDUP,
    OVER_FIRST,
    TRACED,
    RESULT,
    SOURCES
} source;

typedef struct column {
    source source;
    const char *title;
    const char *key; /* NULL if it is the title */
} column;

static const column columns[] = {
    {FIGURES, .title = "path"},
    {ROW, .title = "runtime_version"},
    {ROW, .title = "provider"},
    {ROW, .title = "device"},
    {ROW, .title = "level"},
    {ROW, .title = "batch_size"},
    {ROW, .title = "threads"},
    {ROW, .title = "bind"},
    {FIGURES, .title = "loads"},
    {FIGURES, .title = "warmup"},
    {FIGURES, .title = "iterations"},
    {FIGURES, .title = "load_ms"},
    {FIGURES, .title = "load_cpu_ms"},
    {FIGURES, .title = "load_memory_bytes"},
    {FIGURES, .title = "bind_ms"},
    {FIGURES, .title = "bind_cpu_ms"},
    {FIGURES, .title = "bind_memory_bytes"},
    {FIGURES, .title = "first_run_ms"},
    {FIGURES, .title = "first_run_cpu_ms"},
    {FIGURES, .title = "run_memory_bytes"},
    {LATENCY, "mean_ms", "mean"},
    {LATENCY, "min_ms", "min"},
    {LATENCY, "max_ms", "max"},
    {LATENCY, "std_ms", "std"},
    {LATENCY, "p50_ms", "p50"},
    {LATENCY, "p90_ms", "p90"},
    {LATENCY, "p95_ms", "p95"},
    {LATENCY, "p99_ms", "p99"},
    {CPU, "cpu_ms", "mean"},
    {FIGURES, .title = "evaluate_memory_bytes"},
    {FIGURES, .title = "gpu_ms"},
    {FIGURES, .title = "gpu_memory_bytes"},
    {FIGURES, .title = "runs_per_second"},
    {FIGURES, .title = "samples_per_second"},
    {SPEEDUP, "speedup", "median"},
    {SPEEDUP, "speedup_low", "low"},
    {SPEEDUP, "speedup_high", "high"},
    {SPEEDUP, .title = "verdict"},
    {OVER_FIRST, "over_first", "median"},
    {OVER_FIRST, "over_first_low", "low"},
    {OVER_FIRST, "over_first_high", "high"},
    {OVER_FIRST, "over_first_verdict", "verdict"},
    {ROW, .title = "error"},
    {TRACED, "node", "name"},
    {TRACED, .title = "op"},
    {TRACED, "op_provider", "provider"},
    {TRACED, .title = "time_ms"},
    {TRACED, .title = "share"},
    {ROW, .title = "busy"},
    {RESULT, .title = "guessed"},
    {RESULT, .title = "generated"},
    {ROW, .title = "phase"},
};

static void add_line(hn_csv *csv, const char *kind, const char *role, const json_t *const *sources)
{
    hn_csv_text(csv, kind);
    hn_csv_text(csv, role);
    for (const column *c = columns; c < columns + HN_COUNT(columns); c++) {
        const char *key = c->key ? c->key : c->title;
        const json_t *value = hn_get(sources[c->source], key);
        if (json_is_string(value))
            hn_csv_text(csv, json_string_value(value));
        else if (json_is_array(value))
            hn_csv_text(csv, hn_show_list(csv->out, value));
        else if (json_is_boolean(value))
            hn_csv_text(csv, json_is_true(value) ? "true" : "false");
        else
            hn_csv_number(csv, hn_get_real(sources[c->source], key));
    }
    hn_csv_end_row(csv);
}

static void add_traced(hn_csv *csv, const char *kind, const char *role, const json_t *row,
                       const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_line(csv, kind, role,
                 (const json_t *[SOURCES]){[ROW] = row, [TRACED] = json_array_get(entries, i)});
}

static void add_model(hn_csv *csv, const json_t *result, const json_t *row, const char *role)
{
    const json_t *figures = hn_get(row, role), *own = hn_streq(role, "model") ? row : figures;
    add_line(csv, "timing", role,
             (const json_t *[SOURCES]){row, figures, hn_get(figures, "latency_ms"),
                                       hn_get(figures, "cpu_ms"), hn_get(own, "speedup"),
                                       hn_get(own, "over_first"), [RESULT] = result});
    add_traced(csv, "operator", role, row, hn_get(own, "operators"));
    add_traced(csv, "node", role, row, hn_get(own, "nodes"));
}

void hn_view_perf_csv(hn_text *out, const json_t *result)
{
    hn_csv csv = {.out = out};
    hn_csv_text(&csv, "kind");
    hn_csv_text(&csv, "role");
    for (size_t i = 0; i < HN_COUNT(columns); i++)
        hn_csv_text(&csv, columns[i].title);
    hn_csv_end_row(&csv);
    const json_t *rows = hn_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        add_model(&csv, result, row, "model");
        if (hn_get(row, "reference"))
            add_model(&csv, result, row, "reference");
    }
}
