#include "report/parts.h"

typedef enum unit { MILLISECONDS, BYTES, PER_SECOND } unit;

typedef struct figure {
    const char *label;
    const char *group, *key; /* `group` is NULL for a member of the model itself */
    unit unit;
} figure;

static const figure figures[] = {
    {"Load", NULL, "load_ms", MILLISECONDS},
    {"  CPU time", NULL, "load_cpu_ms", MILLISECONDS},
    {"  memory", NULL, "load_memory_bytes", BYTES},
    {"Bind", NULL, "bind_ms", MILLISECONDS},
    {"First run", NULL, "first_run_ms", MILLISECONDS},
    {"  memory", NULL, "run_memory_bytes", BYTES},
    {"Run, median", "latency_ms", "p50", MILLISECONDS},
    {"  mean", "latency_ms", "mean", MILLISECONDS},
    {"  std", "latency_ms", "std", MILLISECONDS},
    {"  min", "latency_ms", "min", MILLISECONDS},
    {"  p90", "latency_ms", "p90", MILLISECONDS},
    {"  p95", "latency_ms", "p95", MILLISECONDS},
    {"  p99", "latency_ms", "p99", MILLISECONDS},
    {"  max", "latency_ms", "max", MILLISECONDS},
    {"  CPU time", "cpu_ms", "mean", MILLISECONDS},
    {"Throughput", NULL, "runs_per_second", PER_SECOND},
};

static const char *show_figure(const hn_text *out, const json_t *model, const figure *f)
{
    if (!model)
        return "";
    double value = hn_get_real(f->group ? hn_get(model, f->group) : model, f->key);
    if (f->unit == BYTES)
        return hn_show_bytes(out, hn_get_int(model, f->key));
    if (f->unit == PER_SECOND)
        return hn_format(out->arena, "%.*f/s", value < 100 ? 1 : 0, value);
    return hn_show_milliseconds(out, value);
}

void hn_view_perf(hn_text *out, const json_t *result)
{
    const json_t *model = hn_get(result, "model"), *reference = hn_get(result, "reference");
    hn_print_field(out, "Model", "%s", hn_get_string(model, "path"));
    if (reference)
        hn_print_field(out, "Reference", "%s", hn_get_string(reference, "path"));
    hn_print_timed_on(out, result);
    hn_print_field(out, "Runs", "%s, after %s to warm up",
                   hn_show_count(out, hn_get_int(model, "iterations")),
                   hn_show_count(out, hn_get_int(model, "warmup")));

    hn_table table = {.out = out, .columns = "lrr"};
    if (reference)
        HN_ROW(&table, "", "Model", "Reference");
    for (size_t i = 0; i < HN_COUNT(figures); i++)
        HN_ROW(&table, figures[i].label, show_figure(out, model, &figures[i]),
               show_figure(out, reference, &figures[i]));
    hn_print_gap(out);
    hn_table_print(&table);
    hn_print_gap(out);
    hn_print_field(out, "Peak memory", "%s",
                   hn_show_bytes(out, hn_get_int(result, "peak_memory_bytes")));
    const json_t *speedup = hn_get(result, "speedup");
    if (speedup)
        hn_print_field(out, "Result", "%s (speed-up between %.2f and %.2f)",
                       hn_show_speedup(out, speedup), hn_get_real(speedup, "low"),
                       hn_get_real(speedup, "high"));
}
