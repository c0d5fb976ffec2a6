/* How fast a model loads and runs.
 *
 * Options: "warmup", "iterations", "duration", "loads", "threads", "batch-size" (1,4,8), "levels",
 * "save-levels" (a folder), "op-tracing", "trace" (a file), "monitor", "bind", "ep" (several, or
 * all), "ort-lib" (several), and those of the inputs.
 *
 * The document. A figure that is not known is null.
 *
 *   "rows": one for each runtime x provider x level x batch size, the batch size changing fastest
 *       "runtime_version", "runtime_path", "provider", "threads", "bind" ("cpu" or "device"),
 *       "level" ("none", "basic", "extended" or "all"), "batch_size" (null if there is no batch),
 *       "inputs" {name: "float[1,3,224,224]"},
 *       "model": FIGURES
 *       "reference": FIGURES and "speedup": SPEEDUP of the model over it, given a reference
 *       "over_first": SPEEDUP over the first row of the same batch size, in every later one
 *       "error": why it could not be timed, in place of the figures. Then "passed" is false.
 *   The first row of level "all" that was timed is repeated at the top: "provider",
 * "runtime_version", "threads", "inputs", "model", "reference" and "speedup". "peak_memory_bytes":
 * of the process "levels": with "levels", one for each runtime x provider x level "level",
 * "provider", "runtime_version", "nodes", "operators" {name: count}, "path" if saved, "error" if
 * the runtime cannot write its graph, and "reference" with the same counts With "op-tracing" or
 * "trace", in each row of level "all", and the first such at the top: "traced_runs" "operators":
 * slowest first; "op", "provider", "nodes", "time_ms" (a run's), "share" (0 to 1) "nodes": slowest
 * first; "name", "op", "provider", "inputs", "outputs" (types as text), "calls", "time_ms", "share"
 *       A row's "reference" gets the same three.
 *   "trace": the path written
 *   "monitor": "interval_ms", "mean_cpu_percent", "peak_cpu_percent", "peak_memory_bytes",
 *       "samples" [{"time_ms", "cpu_percent" (100 is one core), "memory_bytes"}]
 *
 *   FIGURES: "path",
 *       "load_ms", "load_cpu_ms", "load_memory_bytes",
 *       "bind_ms", "bind_cpu_ms", "bind_memory_bytes",
 *       "first_run_ms", "first_run_cpu_ms", "run_memory_bytes" (what the first run added),
 *       "latency_ms" and "cpu_ms" {"mean", "min", "max", "std", "p50", "p90", "p95", "p99"},
 *       "evaluate_memory_bytes" (what all later runs added), "gpu_ms", "gpu_memory_bytes",
 *       "loads", "warmup", "iterations", "runs_per_second", "samples_per_second"
 *   SPEEDUP: "median", "low", "high", "verdict" ("faster", "slower", "no difference" or
 *       "too few runs") */
#ifndef HN_PIPELINE_PERF_H
#define HN_PIPELINE_PERF_H

#include "pipeline/document.h"
#include "pipeline/options.h"

/* `reference` may be NULL. */
hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err);

#endif
