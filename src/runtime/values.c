/* Our data as ONNX Runtime's values, and back. */
#include "format/format.h"
#include "runtime/ort.h"

/* The C API numbers types as ONNX does, but for these. Its 26 came after 1.24. */
static const struct {
    hn_dtype ours;
    int theirs;
} renumbered[] = {
    {HN_UINT2, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2},
    {HN_INT2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2},
    {HN_FLOAT8E8M0, 26},
};

static ONNXTensorElementDataType their_type(hn_dtype dtype)
{
    for (size_t i = 0; i < HN_COUNT(renumbered); i++)
        if (renumbered[i].ours == dtype)
            return (ONNXTensorElementDataType)renumbered[i].theirs;
    return (ONNXTensorElementDataType)dtype;
}

static hn_dtype our_type(ONNXTensorElementDataType dtype)
{
    for (size_t i = 0; i < HN_COUNT(renumbered); i++)
        if (renumbered[i].theirs == (int)dtype)
            return renumbered[i].ours;
    return (hn_dtype)dtype;
}

static hone_status strings_from(const hn_runtime *runtime, const hn_tensor *tensor, hn_arena *arena,
                                OrtValue **out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    HN_ORT_TRY(CreateTensorAsOrtValue(runtime->allocator, tensor->dims, (size_t)tensor->rank,
                                      ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, out));
    hn_ort_own(arena, api, HN_ORT_VALUE, *out);
    for (size_t i = 0; i < tensor->count; i++) {
        hn_bytes string = tensor->strings[i];
        char *buffer;
        HN_ORT_TRY(GetResizedStringTensorElementBuffer(*out, i, string.size, &buffer));
        if (string.size)
            memcpy(buffer, string.data, string.size);
    }
    return HONE_OK;
}

static hone_status tensor_from(const hn_runtime *runtime, const hn_tensor *tensor, hn_arena *arena,
                               OrtValue **out, hone_error *err)
{
    if (tensor->dtype == HN_STRING)
        return strings_from(runtime, tensor, arena, out, err);
    const OrtApi *api = runtime->api;
    size_t width = (size_t)hn_dtype_bits(tensor->dtype) / 8;
    void *data = (void *)tensor->data;
    if (!data || (width > 1 && (uintptr_t)data % width != 0))
        data = HN_COPY(arena, uint8_t, tensor->data, tensor->size);
    HN_ORT_TRY(CreateTensorWithDataAsOrtValue(runtime->cpu_memory, data, tensor->size, tensor->dims,
                                              (size_t)tensor->rank, their_type(tensor->dtype),
                                              out));
    hn_ort_own(arena, api, HN_ORT_VALUE, *out);
    return HONE_OK;
}

static hone_status container_from(const hn_runtime *runtime, ONNXType kind, const hn_datum *parts,
                                  size_t count, hn_arena *arena, OrtValue **out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    OrtValue **values = HN_ARRAY(arena, OrtValue *, count);
    for (size_t i = 0; i < count; i++)
        HN_TRY(hn_ort_value_from(runtime, &parts[i], arena, &values[i], err));
    HN_ORT_TRY(CreateValue((const OrtValue *const *)values, count, kind, out));
    hn_ort_own(arena, api, HN_ORT_VALUE, *out);
    return HONE_OK;
}

/* The C API cannot make one, but a model can. */
static hone_status empty_sequence(const hn_runtime *runtime, hn_dtype dtype, hn_arena *arena,
                                  OrtValue **out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    const char *name = "s",
               *text = hn_format(arena,
                                 "<ir_version: 8, opset_import: [\"\" : 17]> empty () => "
                                 "(seq(%s[]) s) { s = SequenceEmpty<dtype = %d>() }",
                                 hn_dtype_name(dtype), (int)dtype);
    hn_model *model;
    hn_session *session;
    HN_TRY(hn_model_parse_text(hn_bytes_of(text), &model, err));
    hone_status status =
        hn_session_open(arena, runtime, model, (hn_session_options){.threads = 1}, &session, err);
    hn_model_free(model);
    HN_TRY(status);
    *out = NULL;
    HN_ORT_TRY(Run(session->handle, NULL, NULL, NULL, 0, &name, 1, out));
    hn_ort_own(arena, api, HN_ORT_VALUE, *out);
    return HONE_OK;
}

hone_status hn_ort_value_from(const hn_runtime *runtime, const hn_datum *datum, hn_arena *arena,
                              OrtValue **out, hone_error *err)
{
    switch (datum->kind) {
    case HN_TYPE_TENSOR:
        return tensor_from(runtime, datum->tensor, arena, out, err);
    case HN_TYPE_SEQUENCE:
        if (datum->count == 0)
            return empty_sequence(runtime, datum->dtype, arena, out, err);
        return container_from(runtime, ONNX_TYPE_SEQUENCE, datum->items, datum->count, arena, out,
                              err);
    case HN_TYPE_MAP: {
        const hn_datum parts[] = {hn_datum_of(datum->keys), hn_datum_of(datum->tensor)};
        return container_from(runtime, ONNX_TYPE_MAP, parts, HN_COUNT(parts), arena, out, err);
    }
    default:
        return hn_fail(err, HONE_ERROR_RUNTIME, "its C API cannot take an empty optional here");
    }
}

static hone_status read_strings(const OrtApi *api, const OrtValue *value, hn_arena *arena,
                                hn_tensor *tensor, hone_error *err)
{
    size_t size, count = tensor->count;
    HN_ORT_TRY(GetStringTensorDataLength(value, &size));
    uint8_t *content = HN_ARRAY(arena, uint8_t, size);
    size_t *starts = HN_ARRAY(arena, size_t, count + 1);
    if (count)
        HN_ORT_TRY(GetStringTensorContent(value, content, size, starts, count));
    starts[count] = size;
    hn_bytes *strings = HN_ARRAY(arena, hn_bytes, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = (hn_bytes){content + starts[i], starts[i + 1] - starts[i]};
    tensor->strings = strings;
    tensor->data = content;
    return HONE_OK;
}

static hone_status read_shape(const OrtApi *api, const OrtValue *value, hn_arena *arena,
                              hn_tensor *tensor, hone_error *err)
{
    OrtTensorTypeAndShapeInfo *info;
    ONNXTensorElementDataType dtype;
    size_t rank;
    HN_ORT_TRY(GetTensorTypeAndShape(value, &info));
    hn_ort_own(arena, api, HN_ORT_SHAPE, info);
    HN_ORT_TRY(GetTensorElementType(info, &dtype));
    HN_ORT_TRY(GetDimensionsCount(info, &rank));
    int64_t *dims = HN_ARRAY(arena, int64_t, rank);
    HN_ORT_TRY(GetDimensions(info, dims, rank));
    *tensor = (hn_tensor){.dtype = our_type(dtype), .rank = (int)rank, .dims = dims};
    if ((tensor->dtype != HN_STRING && hn_dtype_bits(tensor->dtype) == 0) ||
        !hn_tensor_measure(tensor->dtype, tensor->rank, dims, &tensor->count, &tensor->size))
        return hn_fail(err, HONE_ERROR_RUNTIME, "hone cannot read a tensor of type %d", (int)dtype);
    return HONE_OK;
}

/* The runtime leaves the spare bits of a packed tensor's last byte as it found them. */
static void clear_spare_bits(const hn_tensor *tensor, uint8_t *data)
{
    size_t used = tensor->count * (size_t)hn_dtype_bits(tensor->dtype) % 8;
    if (used)
        data[tensor->size - 1] &= (uint8_t)((1U << used) - 1);
}

static hone_status read_tensor(const OrtApi *api, OrtValue *value, bool borrow, hn_arena *arena,
                               hn_datum *out, hone_error *err)
{
    hn_tensor *tensor = HN_NEW(arena, hn_tensor);
    *out = hn_datum_of(tensor);
    HN_TRY(read_shape(api, value, arena, tensor, err));
    if (tensor->dtype == HN_STRING)
        return read_strings(api, value, arena, tensor, err);
    void *data;
    HN_ORT_TRY(GetTensorMutableData(value, &data));
    if (!borrow || tensor->size < HN_LARGE_SIZE)
        data = HN_COPY(arena, uint8_t, data, tensor->size);
    clear_spare_bits(tensor, data);
    tensor->data = data;
    return HONE_OK;
}

/* The items of a sequence, or a map's keys and values. */
static hone_status read_parts(const hn_runtime *runtime, const OrtValue *value, hn_arena *arena,
                              hn_datum *out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    HN_ORT_TRY(GetValueCount(value, &out->count));
    hn_datum *parts = HN_ARRAY(arena, hn_datum, out->count);
    out->items = parts;
    for (size_t i = 0; i < out->count; i++) {
        OrtValue *part;
        HN_ORT_TRY(GetValue(value, (int)i, runtime->allocator, &part));
        hone_status status = hn_ort_value_read(runtime, part, false, arena, &parts[i], err);
        api->ReleaseValue(part);
        HN_TRY(status);
    }
    return HONE_OK;
}

hone_status hn_ort_value_read(const hn_runtime *runtime, OrtValue *value, bool borrow,
                              hn_arena *arena, hn_datum *out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    int present = 0;
    if (value)
        HN_ORT_TRY(HasValue(value, &present));
    *out = (hn_datum){.kind = HN_TYPE_OPTIONAL};
    if (!present)
        return HONE_OK;
    ONNXType kind;
    HN_ORT_TRY(GetValueType(value, &kind));
    if (kind == ONNX_TYPE_TENSOR)
        return read_tensor(api, value, borrow, arena, out, err);
    if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_MAP)
        return hn_fail(err, HONE_ERROR_RUNTIME, "hone cannot read a sparse or opaque value");
    out->kind = HN_TYPE_SEQUENCE;
    HN_TRY(read_parts(runtime, value, arena, out, err));
    if (kind == ONNX_TYPE_MAP)
        *out = (hn_datum){
            .kind = HN_TYPE_MAP, .keys = out->items[0].tensor, .tensor = out->items[1].tensor};
    return HONE_OK;
}
