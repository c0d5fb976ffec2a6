#include "hone/run.h"

#include "api/handles.h"
#include "commands/run/run.h"
#include "options/guard.h"

static hone_status run(hn_call *call, const hn_model *model, hone_error *err)
{
    HN_TRY(hn_call_prepare(call, (hn_preparing){model, .wants_data = true}, err));
    hn_outputs *outputs = HN_NEW(call->result->arena, hn_outputs);
    call->result->outputs = outputs;
    hn_run_request request = {model, call->options->run, call->options->repeat,
                              &call->options->budget};
    hn_ran ran;
    HN_TRY(hn_run_model(call->bench, request, &ran, call->result->arena, outputs, err));
    hn_put_ran(call->document, &ran);
    hn_call_answer(call, ran.passed);
    return HONE_OK;
}

hone_status hone_run(const hone_model *model, const hone_options *options, hone_result **result,
                     hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hn_call call = hn_call_begin("run", hn_view_run, model, NULL, options);
    return HN_LEAVE(hn_call_end(&call, run(&call, model->current, err), result));
}

hone_status hone_run_folder(const char *path, bool timed, const hone_options *options,
                            hone_result **result, hone_error *err)
{
    hn_result_clear(result);
    HN_REQUIRE(path, err);
    HN_ENTER(err);
    hn_call call = hn_call_begin(timed ? "perf" : "run", hn_view_folder, NULL, NULL, options);
    call.result->csv = hn_view_folder_csv;
    call.result->outputs_csv = call.options->run.elements ? hn_view_outputs_csv : NULL;
    hn_guard_models_at(&call.result->guard, path);
    bool passed = false;
    hone_status status =
        hn_run_folder(call.bench->arena, path, timed, call.options, call.document, &passed, err);
    hn_call_answer(&call, passed);
    return HN_LEAVE(hn_call_end(&call, status, result));
}

static const hn_datum *inside(const hone_datum *datum)
{
    return (const hn_datum *)(const void *)datum;
}

static const hone_datum *handle_of(const hn_datum *datum)
{
    return (const hone_datum *)(const void *)datum;
}

const hone_datum *hone_result_output(const hone_result *result, size_t sample, size_t index,
                                     const char **name)
{
    const hn_outputs *outputs = result ? result->outputs : NULL;
    bool exists =
        outputs && sample < outputs->samples.count && index < outputs->samples.items[sample].count;
    const hn_entry *entry = exists ? &outputs->samples.items[sample].items[index] : NULL;
    if (name)
        *name = entry ? entry->name : NULL;
    return entry ? handle_of(&entry->datum) : NULL;
}

static hone_status save_rows_outputs(const hone_result *result, const char *path, hone_error *err)
{
    if (!hn_ends_with_nocase(path, ".csv"))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the outputs of a folder go to a .csv file, not '%s'", path);
    hn_text table = {.arena = result->arena};
    result->outputs_csv(&table, result->document);
    return hn_guarded_write(&result->guard, path, hn_bytes_of(hn_text_string(&table)), err);
}

hone_status hone_result_save_outputs(const hone_result *result, const char *path, hone_error *err)
{
    HN_REQUIRE(result, err);
    HN_REQUIRE(path, err);
    if (!result->outputs && !result->outputs_csv)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "only a result of hone_run() has outputs");
    HN_ENTER(err);
    return HN_LEAVE(result->outputs ? hn_outputs_save(result->outputs, &result->guard, path, err)
                                    : save_rows_outputs(result, path, err));
}

hone_datum_kind hone_datum_kind_of(const hone_datum *datum)
{
    switch (datum ? inside(datum)->kind : HN_TYPE_OPTIONAL) {
    case HN_TYPE_TENSOR:
        return HONE_DATUM_TENSOR;
    case HN_TYPE_SEQUENCE:
        return HONE_DATUM_SEQUENCE;
    case HN_TYPE_MAP:
        return HONE_DATUM_MAP;
    default:
        return HONE_DATUM_NONE;
    }
}

const hone_datum *hone_datum_item(const hone_datum *datum, size_t index)
{
    hone_datum_kind kind = hone_datum_kind_of(datum);
    size_t count = kind == HONE_DATUM_MAP        ? 2
                   : kind == HONE_DATUM_SEQUENCE ? inside(datum)->count
                                                 : 0;
    return index < count ? handle_of(&inside(datum)->items[index]) : NULL;
}

static const hn_tensor *tensor_in(const hone_datum *datum)
{
    static const hn_tensor none;
    return hone_datum_kind_of(datum) == HONE_DATUM_TENSOR ? inside(datum)->tensor : &none;
}

const void *hone_datum_tensor(const hone_datum *datum, int *type, size_t *rank,
                              const int64_t **dims, size_t *bytes)
{
    const hn_tensor *tensor = tensor_in(datum);
    if (type)
        *type = (int)tensor->dtype;
    if (rank)
        *rank = (size_t)tensor->rank;
    if (dims)
        *dims = tensor->dims;
    if (bytes)
        *bytes = tensor->dtype == HN_STRING ? 0 : tensor->size;
    return tensor->dtype == HN_STRING ? NULL : tensor->data;
}

const char *hone_datum_string(const hone_datum *datum, size_t index, size_t *size)
{
    const hn_tensor *tensor = tensor_in(datum);
    bool exists = tensor->dtype == HN_STRING && index < tensor->count;
    if (size)
        *size = exists ? tensor->strings[index].size : 0;
    return exists ? (const char *)tensor->strings[index].data : NULL;
}
