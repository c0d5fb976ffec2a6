/* Reaches the runtime, data and measure layers. Reads a JSON list of jobs from the file named, and
 * prints the list of their results. A job that fails gives {"status": N, "error": "..."}. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "format/format.h"
#include "measure/baseline.h"
#include "measure/timing.h"
#include "os/system.h"

typedef struct {
    hn_arena *arena;
    const hn_runtime *runtime;
    json_t *request, *result;
    hn_logger logger;
    hone_error err;
} job;

static const char *text(const job *j, const char *key)
{
    return json_string_value(json_object_get(j->request, key));
}

static bool flag(const job *j, const char *key)
{
    return json_is_true(json_object_get(j->request, key));
}

static int integer(const job *j, const char *key)
{
    return (int)json_integer_value(json_object_get(j->request, key));
}

static void put(job *j, const char *key, json_t *value)
{
    json_object_set_new(j->result, key, value);
}

static void append(job *j, const char *key, json_t *value)
{
    if (!json_object_get(j->result, key))
        put(j, key, json_array());
    json_array_append_new(json_object_get(j->result, key), value);
}

static void keep_warning(void *user, hone_log_level level, const char *stage, const char *message)
{
    (void)level, (void)stage;
    append(user, "log", json_string(message));
}

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_sprintf("%f", value);
}

static json_t *hex(hn_arena *arena, hn_bytes bytes)
{
    char *digits = HN_ARRAY(arena, char, 2 * bytes.size + 1);
    for (size_t i = 0; i < 2 * bytes.size; i++)
        digits[i] = "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return json_string(digits);
}

static json_t *tensor_json(const job *j, const hn_tensor *tensor)
{
    json_t *dims = json_array(), *out = json_pack("{si so}", "dtype", tensor->dtype, "dims", dims);
    for (int i = 0; i < tensor->rank; i++)
        json_array_append_new(dims, json_integer(tensor->dims[i]));
    if (flag(j, "shapes_only"))
        return out;
    json_t *strings = json_array();
    for (size_t i = 0; tensor->dtype == HN_STRING && i < tensor->count; i++)
        json_array_append_new(strings, hex(j->arena, tensor->strings[i]));
    json_object_set_new(out, "strings", strings);
    json_object_set_new(out, "raw", hex(j->arena, (hn_bytes){tensor->data, tensor->size}));
    return out;
}

static json_t *datum_json(const job *j, const hn_datum *datum)
{
    if (datum->kind == HN_TYPE_MAP)
        return json_pack("{so so}", "keys", tensor_json(j, datum->keys), "values",
                         tensor_json(j, datum->tensor));
    if (datum->kind != HN_TYPE_SEQUENCE)
        return datum->tensor ? tensor_json(j, datum->tensor) : json_null();
    json_t *items = json_array();
    for (size_t i = 0; i < datum->count; i++)
        json_array_append_new(items, datum_json(j, &datum->items[i]));
    return items;
}

static json_t *record_json(const job *j, const hn_record *record)
{
    json_t *out = json_object();
    for (size_t i = 0; i < record->count; i++)
        json_object_set_new(out, record->items[i].name, datum_json(j, &record->items[i].datum));
    return out;
}

static hone_status open_model(job *j, const char *key, hn_model **out)
{
    HN_TRY(hn_model_open(text(j, key), out, &j->err));
    hn_arena_hold(j->arena, (*out)->arena);
    hn_model_free(*out);
    return HONE_OK;
}

static hone_status open_samples(job *j, const hn_model *model, hn_samples **out)
{
    hn_sizes sizes = {0};
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(j->request, "dims"), name, value)
        HN_PUSH(j->arena, sizes.dims, (hn_fixed_dim){name, json_integer_value(value)});
    json_object_foreach (json_object_get(j->request, "shapes"), name, value) {
        int64_t *dims = HN_ARRAY(j->arena, int64_t, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            dims[i] = json_integer_value(json_array_get(value, i));
        HN_PUSH(j->arena, sizes.shapes, (hn_fixed_shape){name, (int)json_array_size(value), dims});
    }
    hn_sample_options options = {.path = text(j, "data"),
                                 .count = (size_t)integer(j, "count"),
                                 .seed = (uint64_t)integer(j, "seed"),
                                 .sizes = &sizes,
                                 .generate_missing = flag(j, "generate_missing"),
                                 .purpose =
                                     flag(j, "for_timing") ? HN_FOR_TIMING : HN_FOR_COMPARING,
                                 .logger = &j->logger};
    return hn_samples_open(j->arena, model, options, out, &j->err);
}

static hone_status open_session(job *j, const hn_model *model, hn_session **out)
{
    hn_session_options options = flag(j, "deployed") ? HN_SESSION_DEPLOYED : HN_SESSION_LITERAL;
    options.threads = 1;
    options.provider.name = text(j, "provider");
    if (flag(j, "by_path"))
        return hn_session_open_file(j->arena, j->runtime, model->path, options, out, &j->err);
    return hn_session_open(j->arena, j->runtime, model, options, out, &j->err);
}

/* As a rewrite would: the float initializers are doubled, and so leave their file. */
static void double_weights(hn_model *model, hn_arena *arena)
{
    HN_EACH_GRAPH (graph, model->graph) {
        HN_EACH_INITIALIZER (value, graph) {
            if (!value->initializer || value->initializer->dtype != HN_FLOAT)
                continue;
            hn_tensor *doubled = hn_tensor_convert(arena, value->initializer, HN_FLOAT);
            for (size_t i = 0; i < doubled->count; i++)
                hn_tensor_set_double(doubled, i, 2 * hn_tensor_double(doubled, i));
            hn_value_set_initializer(value, doubled);
        }
    }
}

static hone_status do_samples(job *j)
{
    hn_model *model;
    hn_samples *samples;
    HN_TRY(open_model(j, "model", &model));
    HN_TRY(open_samples(j, model, &samples));
    size_t count = hn_samples_count(samples), stride = (size_t)integer(j, "skip") + 1;
    for (size_t i = 0; i < count; i += stride) {
        hn_record inputs;
        size_t index = flag(j, "backwards") ? count - 1 - i : i;
        HN_TRY(hn_samples_get(samples, index, j->arena, &inputs, &j->err));
        append(j, "inputs", record_json(j, &inputs));
    }
    return HONE_OK;
}

static hone_status do_run(job *j)
{
    hn_model *model;
    hn_samples *samples;
    hn_session *session;
    HN_TRY(open_model(j, "model", &model));
    HN_TRY(open_samples(j, model, &samples));
    if (flag(j, "overwrite"))
        HN_TRY(hn_file_write(text(j, "model"), hn_bytes_of("something else"), (hn_privacy){0},
                             &j->err));
    hn_arena *weights = hn_arena_new();
    if (flag(j, "double_weights"))
        double_weights(model, weights);
    hone_status status = open_session(j, model, &session);
    hn_arena_free(weights);
    HN_TRY(status);
    put(j, "load_memory", json_integer((json_int_t)hn_session_load_cost(session).memory));
    for (size_t i = 0; i < hn_samples_count(samples); i++) {
        hn_record inputs, outputs;
        HN_TRY(hn_samples_run(samples, i, session, j->arena, &inputs, &outputs, &j->err));
        HN_TRY(hn_samples_get(samples, i, j->arena, &inputs, &j->err));
        append(j, "inputs", record_json(j, &inputs));
        append(j, "outputs", record_json(j, &outputs));
    }
    return HONE_OK;
}

static hone_status do_evaluate(job *j)
{
    hn_model *model;
    HN_TRY(open_model(j, "model", &model));
    size_t count = model->graph->outputs.count;
    const hn_tensor **outputs = HN_ARRAY(j->arena, const hn_tensor *, count);
    HN_TRY(hn_runtime_evaluate(j->runtime, model, j->arena, outputs, &j->err));
    for (size_t i = 0; i < count; i++)
        append(j, "tensors", outputs[i] ? tensor_json(j, outputs[i]) : json_null());
    return HONE_OK;
}

static json_t *difference_json(const hn_difference *d)
{
    return json_pack("{ss ss? so so so so so so so so sb}", "name", d->name, "mismatch",
                     d->mismatch, "equal_share", number(d->equal_share), "max_error",
                     number(d->max_error), "mean_error", number(d->mean_error), "cosine",
                     number(d->cosine), "norm_ratio", number(d->norm_ratio), "sqnr",
                     number(d->sqnr), "top1", number(d->top1), "excess", number(d->excess),
                     "equivalent", d->equivalent);
}

static hone_status open_pair(job *j, hn_model **reference, hn_samples **samples,
                             hn_session *sessions[2])
{
    hn_model *other;
    HN_TRY(open_model(j, "model", reference));
    HN_TRY(open_model(j, "other", &other));
    HN_TRY(open_samples(j, *reference, samples));
    HN_TRY(open_session(j, *reference, &sessions[0]));
    return open_session(j, other, &sessions[1]);
}

static hone_status do_compare(job *j)
{
    hn_model *model;
    hn_samples *samples;
    hn_session *pair[2];
    HN_TRY(open_pair(j, &model, &samples, pair));
    hn_comparison comparison;
    const hn_baseline *baseline;
    HN_TRY(hn_baseline_record(j->arena, model, pair[0], samples, 0, &baseline, &j->err));
    HN_TRY(hn_baseline_compare(j->arena, baseline, pair[1], &comparison, &j->err));
    put(j, "equivalent", json_boolean(comparison.equivalent));
    put(j, "meets_99", json_boolean(hn_comparison_meets(&comparison, 0.99)));
    for (size_t i = 0; i < comparison.output_count; i++)
        append(j, "differences", difference_json(&comparison.outputs[i]));
    return HONE_OK;
}

static hone_status do_time(job *j)
{
    hn_model *model;
    hn_samples *samples;
    hn_session *pair[2];
    hn_record inputs;
    hn_timing timings[2];
    HN_TRY(open_pair(j, &model, &samples, pair));
    HN_TRY(hn_samples_get(samples, 0, j->arena, &inputs, &j->err));
    hn_timing_options options = {.warmup = integer(j, "warmup"),
                                 .iterations = integer(j, "iterations"),
                                 .budget = json_real_value(json_object_get(j->request, "budget"))};
    HN_TRY(hn_sessions_time(j->arena, pair, 2, &inputs, options, timings, &j->err));
    for (const hn_timing *t = timings; t < timings + 2; t++) {
        json_t *runs = json_array();
        for (int i = 0; i < t->iterations; i++)
            json_array_append_new(runs, json_real(t->runs[i]));
        append(j, "timings",
               json_pack("{si so sf sf sf sf}", "warmup", t->warmup, "runs", runs, "first_run",
                         t->first_run, "p90", t->wall.p90, "throughput", t->throughput, "speedup",
                         hn_speedup_of(timings->runs, t->runs, (size_t)t->iterations).median));
    }
    return HONE_OK;
}

static hone_status do_describe(job *j)
{
    hn_strings providers = hn_runtime_providers(j->runtime);
    for (size_t i = 0; i < providers.count; i++)
        append(j, "providers", json_string(providers.items[i]));
    put(j, "version", json_string(hn_runtime_version(j->runtime)));
    put(j, "path", json_string(hn_runtime_path(j->runtime)));
    put(j, "no_telemetry", json_string(hn_environment("ORT_DISABLE_TELEMETRY")));
    hn_machine machine = hn_machine_describe(j->arena);
    put(j, "machine",
        json_pack("{ss si si sI}", "architecture", machine.architecture, "processors",
                  machine.processors, "cores", machine.cores, "memory",
                  (json_int_t)machine.memory));
    return HONE_OK;
}

static hone_status perform(job *j, hn_arena *lasting, const hn_runtime **runtime)
{
    static const struct {
        const char *name;
        hone_status (*perform)(job *);
    } kinds[] = {{"samples", do_samples}, {"run", do_run},   {"evaluate", do_evaluate},
                 {"compare", do_compare}, {"time", do_time}, {"describe", do_describe}};
    if (!hn_streq(text(j, "do"), "samples") && (!*runtime || text(j, "library")))
        HN_TRY(hn_runtime_open(lasting, text(j, "library"), NULL, runtime, &j->err));
    j->runtime = *runtime;
    for (size_t i = 0; i < HN_COUNT(kinds); i++)
        if (hn_streq(kinds[i].name, text(j, "do")))
            return kinds[i].perform(j);
    return hn_fail(&j->err, HONE_ERROR_ARGUMENT, "no such job");
}

int main(int argc, char **argv)
{
    json_t *requests = argc == 2 ? json_load_file(argv[1], 0, NULL) : NULL, *results = json_array();
    hn_arena *lasting = hn_arena_new();
    const hn_runtime *runtime = NULL;
    for (size_t i = 0; i < json_array_size(requests); i++) {
        job j = {hn_arena_new(), NULL, json_array_get(requests, i), json_object(),
                 .logger = {.write = keep_warning, .user = &j}};
        hone_status status = perform(&j, lasting, &runtime);
        put(&j, "status", json_integer(status));
        put(&j, "error", json_string(status == HONE_OK ? "" : j.err.message));
        json_array_append_new(results, j.result);
        hn_arena_free(j.arena);
    }
    hn_arena_free(lasting);
    int failed = !requests || json_dumpf(results, stdout, 0) != 0;
    json_decref(requests);
    json_decref(results);
    return failed;
}
