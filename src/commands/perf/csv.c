/* One line for each row of a timing and each model in it, and with op-tracing one more for each
 * operator and each node. */
#include "views/csv.h"
#include "commands/perf/perf.h"

/* Of a line, "figures" are those of its model, and "own" is what holds that model's speed-ups. */
static const char *const columns[] = {
    /* What was timed */
    "kind", "role", "figures.path", "row.runtime_version", "row.provider", "row.device",
    "row.level", "row.batch_size", "row.threads", "row.bind", "figures.loads", "figures.warmup",
    "figures.iterations",
    /* Starting */
    "figures.load_ms", "figures.load_cpu_ms", "figures.load_memory_bytes", "figures.bind_ms",
    "figures.bind_cpu_ms", "figures.bind_memory_bytes", "figures.first_run_ms",
    "figures.first_run_cpu_ms", "figures.run_memory_bytes",
    /* Running */
    "mean_ms=figures.latency_ms.mean", "min_ms=figures.latency_ms.min",
    "max_ms=figures.latency_ms.max", "std_ms=figures.latency_ms.std",
    "p50_ms=figures.latency_ms.p50", "p90_ms=figures.latency_ms.p90",
    "p95_ms=figures.latency_ms.p95", "p99_ms=figures.latency_ms.p99", "cpu_ms=figures.cpu_ms.mean",
    "figures.evaluate_memory_bytes", "figures.gpu_ms", "figures.gpu_memory_bytes",
    "figures.runs_per_second", "figures.samples_per_second",
    /* The outcome */
    "speedup=own.speedup.median", "speedup_low=own.speedup.low", "speedup_high=own.speedup.high",
    "own.speedup.verdict", "over_first=own.over_first.median", "over_first_low=own.over_first.low",
    "over_first_high=own.over_first.high", "over_first_verdict=own.over_first.verdict", "row.error",
    /* An operator or a node */
    "node=traced.name", "traced.op", "op_provider=traced.provider", "traced.time_ms",
    "traced.share",
    /* Conditions */
    "row.busy", "result.guessed", "result.generated", "row.phase",
    /* GPU memory */
    "figures.load_dedicated_bytes", "figures.load_shared_bytes", "figures.bind_dedicated_bytes",
    "figures.bind_shared_bytes", "figures.run_dedicated_bytes", "figures.run_shared_bytes",
    "figures.evaluate_dedicated_bytes", "figures.evaluate_shared_bytes",
    "figures.total_dedicated_bytes", "figures.total_shared_bytes", NULL};

static json_t *new_line(const hn_csv *csv, const char *kind, const char *role, const json_t *row)
{
    json_t *line = hn_document_new(csv->out->arena);
    hn_put_string(line, "kind", kind);
    hn_put_string(line, "role", role);
    hn_put_shared(line, "row", (json_t *)row);
    return line;
}

static void add_line(hn_csv *csv, const json_t *line)
{
    hn_csv_columns(csv, line, columns);
    hn_csv_end_row(csv);
}

static void add_traced(hn_csv *csv, json_t *line, const json_t *entries)
{
    HN_EACH_JSON (entry, entries) {
        hn_put_shared(line, "traced", (json_t *)entry);
        add_line(csv, line);
    }
}

static void add_model(hn_csv *csv, const json_t *result, const json_t *row, const char *role)
{
    const json_t *own = hn_streq(role, "model") ? row : hn_get(row, role);
    json_t *line = new_line(csv, "timing", role, row);
    hn_put_shared(line, "figures", hn_get(row, role));
    hn_put_shared(line, "own", (json_t *)own);
    hn_put_shared(line, "result", (json_t *)result);
    add_line(csv, line);
    add_traced(csv, new_line(csv, "operator", role, row), hn_get(own, "operators"));
    add_traced(csv, new_line(csv, "node", role, row), hn_get(own, "nodes"));
}

void hn_view_perf_csv(hn_text *out, const json_t *result)
{
    hn_csv csv = {.out = out};
    add_line(&csv, NULL);
    HN_EACH_JSON (row, hn_get(result, "rows")) {
        add_model(&csv, result, row, "model");
        if (hn_get(row, "reference"))
            add_model(&csv, result, row, "reference");
    }
}
