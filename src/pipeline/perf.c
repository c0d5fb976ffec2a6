#include "pipeline/perf.h"

#include "pipeline/bench.h"

static void put_model(json_t *object, const hn_model *model, const hn_timing *timing)
{
    hn_put_string(object, "path", model->path);
    hn_put_real(object, "load_ms", timing->load.wall * 1000);
    hn_put_real(object, "load_cpu_ms", timing->load.cpu * 1000);
    hn_put_int(object, "load_memory_bytes", (int64_t)timing->load.memory);
    hn_put_real(object, "bind_ms", timing->bind * 1000);
    hn_put_real(object, "first_run_ms", timing->first_run * 1000);
    hn_put_int(object, "run_memory_bytes", (int64_t)timing->run_memory);
    hn_put_timing(object, timing);
}

static hone_status measure(hn_arena *arena, const hn_model *model, const hn_model *reference,
                           const hn_options *options, json_t *result, hone_error *err)
{
    const char *mismatch = reference ? hn_input_mismatch(arena, model, reference) : NULL;
    if (mismatch)
        return hn_fail(err, HONE_ERROR_MODEL, "the two cannot be timed on the same inputs: %s",
                       mismatch);
    hn_bench bench;
    HN_TRY(hn_bench_open(arena, options, &bench, err));
    hn_put_string(result, "provider", HN_CPU_PROVIDER);
    hn_put_string(result, "runtime_version", hn_runtime_version(bench.runtime));

    /* The reference comes first, as speed-ups are over the first session. */
    size_t last = reference ? 1 : 0;
    hn_session *sessions[2];
    hone_status status =
        reference ? hn_bench_load_saved(&bench, reference, sessions, err) : HONE_OK;
    if (status != HONE_OK)
        return hn_fail(err, status, "the reference: %s", hn_message(err));
    HN_TRY(hn_bench_load_saved(&bench, model, &sessions[last], err));
    hn_timing timings[2];
    HN_TRY(hn_bench_time(&bench, reference ? reference : model, sessions, last + 1, timings, result,
                         err));

    hn_put_int(result, "peak_memory_bytes", (int64_t)timings[last].peak_memory);
    put_model(hn_put_object(result, "model"), model, &timings[last]);
    if (reference) {
        put_model(hn_put_object(result, "reference"), reference, &timings[0]);
        hn_put_speedup(result, timings[last].speedup);
    }
    return HONE_OK;
}

hone_status hn_perf(const hn_model *model, const hn_model *reference, const hn_options *options,
                    json_t *result, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = measure(scratch, model, reference, options, result, err);
    hn_arena_free(scratch);
    return status;
}
