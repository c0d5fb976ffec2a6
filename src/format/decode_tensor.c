/* TensorProto and SparseTensorProto. */
#include "format/decode.h"
#include "format/entries.h"
#include "format/format.h"

typedef struct {
    hn_gathered dims, data_fields, external_fields, extra;
    hn_bytes raw;
    bool has_typed_fields, is_external;
} tensor_parts;

static const int64_t *decode_dims(hn_reader *r, hn_bytes varints, int *rank)
{
    size_t count = 0;
    if (hn_varint_count(varints) > HN_MOST_AXES) {
        hn_reject_invalid(r, "a tensor has more than %d axes", HN_MOST_AXES);
        varints.size = 0;
    }
    const int64_t *dims = hn_decode_int64s(r, varints, &count);
    *rank = (int)count;
    return dims;
}

static void borrow(const hn_reader *r, hn_tensor *tensor, hn_bytes data)
{
    tensor->data = data.size ? data.data : (const uint8_t *)"";
    tensor->size = data.size;
    if ((uintptr_t)data.data - (uintptr_t)r->input.data < r->input.size)
        tensor->file = r->file;
}

static bool has_entries(hn_reader *r, const hn_tensor *tensor, size_t found)
{
    if (found != hn_entry_count(tensor))
        hn_reject_invalid(
            r, "tensor '%s' has the wrong size: it holds %zu values and its shape needs %zu",
            tensor->origin->name, found, hn_entry_count(tensor));
    return r->status == HONE_OK;
}

static void decode_strings(hn_reader *r, hn_tensor *tensor, hn_bytes data_fields)
{
    HN_VEC(hn_bytes) strings = {0};
    for (hn_field f = {.rest = data_fields}; hn_next_field(r, &f);)
        if (f.number == TENSOR_STRINGS)
            HN_PUSH(r->scratch, strings, hn_field_bytes(r, &f));
    if (has_entries(r, tensor, strings.count))
        tensor->strings = HN_COPY(r->arena, hn_bytes, strings.items, strings.count);
}

static void decode_numbers(hn_reader *r, hn_tensor *tensor, hn_bytes data_fields)
{
    uint32_t number = hn_entry_field(tensor->dtype);
    hn_wire_type type = number == TENSOR_FLOATS    ? HN_FIXED32
                        : number == TENSOR_DOUBLES ? HN_FIXED64
                                                   : HN_VARINT;
    hn_gathered numbers = {0};
    for (hn_field f = {.rest = data_fields}; hn_next_field(r, &f);)
        if (f.number == number)
            hn_gather(type == HN_VARINT ? r->scratch : r->arena, &numbers,
                      hn_field_numbers(r, &f, type));

    if (type != HN_VARINT) {
        if (has_entries(r, tensor, numbers.bytes.size / (type == HN_FIXED32 ? 4 : 8)))
            borrow(r, tensor, numbers.bytes);
    } else if (has_entries(r, tensor, hn_varint_count(numbers.bytes))) {
        tensor->data = HN_ARRAY(r->arena, uint8_t, tensor->size);
        for (size_t i = 0, count = hn_entry_count(tensor); i < count; i++)
            hn_entry_set(tensor, i, hn_next_varint(r, &numbers.bytes));
    }
}

static void decode_external(hn_reader *r, hn_tensor *tensor, hn_bytes external_fields)
{
    hn_external_entries entries = {0};
    for (hn_field f = {.rest = external_fields}; hn_next_field(r, &f);) {
        hn_bytes entry = hn_field_bytes(r, &f);
        hn_external_note(&entries, hn_field_find(entry, ENTRY_KEY).payload,
                         hn_field_find(entry, ENTRY_VALUE).payload);
    }
    hn_external_load(r, tensor, tensor->origin->name, &entries);
}

static void decode_data(hn_reader *r, hn_tensor *tensor, hn_tensor_origin *origin,
                        const tensor_parts *parts)
{
    if (parts->is_external) {
        decode_external(r, tensor, parts->external_fields.bytes);
    } else if (tensor->dtype == HN_STRING) {
        decode_strings(r, tensor, origin->data_fields);
    } else if (hn_dtype_bits(tensor->dtype) == 0) {
        origin->is_opaque = parts->has_typed_fields;
        borrow(r, tensor, origin->is_opaque ? origin->data_fields : parts->raw);
    } else if (parts->has_typed_fields && parts->raw.size == 0) {
        decode_numbers(r, tensor, origin->data_fields);
    } else if (parts->raw.size == tensor->size) {
        borrow(r, tensor, parts->raw);
    } else {
        hn_reject_invalid(r, "tensor '%s' has the wrong size: it holds %zu bytes and %s needs %zu",
                          origin->name, parts->raw.size,
                          hn_type_string(r->scratch, hn_type_of_tensor(r->scratch, tensor)),
                          tensor->size);
    }
}

static void take_field(hn_reader *r, const hn_field *f, hn_tensor *tensor, const char **name,
                       tensor_parts *parts)
{
    switch (f->number) {
    case TENSOR_DIMS:
        hn_gather(r->scratch, &parts->dims, hn_field_numbers(r, f, HN_VARINT));
        break;
    case TENSOR_DTYPE:
        tensor->dtype = (hn_dtype)(int32_t)hn_field_int(r, f);
        break;
    case TENSOR_NAME:
        *name = hn_optional_string(r, f, &parts->extra);
        break;
    case TENSOR_RAW:
        parts->raw = hn_field_bytes(r, f);
        hn_gather(r->arena, &parts->data_fields, f->whole);
        break;
    case TENSOR_FLOATS:
    case TENSOR_INT32S:
    case TENSOR_STRINGS:
    case TENSOR_INT64S:
    case TENSOR_DOUBLES:
    case TENSOR_UINT64S:
        parts->has_typed_fields = true;
        hn_gather(r->arena, &parts->data_fields, f->whole);
        break;
    case TENSOR_EXTERNAL:
        hn_gather(r->scratch, &parts->external_fields, f->whole);
        break;
    case TENSOR_IS_EXTERNAL:
        parts->is_external = hn_optional_int(r, f, &parts->extra) != 0;
        break;
    default:
        hn_gather(r->arena, &parts->extra, f->whole);
    }
}

const hn_tensor *hn_decode_tensor(hn_reader *r, hn_bytes message, const char **name)
{
    hn_tensor *tensor = HN_NEW(r->arena, hn_tensor);
    tensor_parts parts = {.data_fields.bytes = hn_bytes_of("")};
    *name = "";
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);)
        take_field(r, &f, tensor, name, &parts);
    if (!parts.is_external && parts.external_fields.bytes.size) { /* left over, and meaningless */
        hn_bytes stale = parts.external_fields.bytes;
        stale.data = HN_COPY(r->arena, uint8_t, stale.data, stale.size);
        hn_gather(r->arena, &parts.extra, stale);
    }

    hn_tensor_origin *origin = HN_NEW(r->arena, hn_tensor_origin);
    *origin = (hn_tensor_origin){.tensor = tensor,
                                 .name = *name,
                                 .data_fields =
                                     parts.is_external ? (hn_bytes){0} : parts.data_fields.bytes,
                                 .was_external = parts.is_external,
                                 .extra = parts.extra.bytes};
    tensor->origin = origin;
    tensor->data = (const uint8_t *)"";
    tensor->dims = decode_dims(r, parts.dims.bytes, &tensor->rank);
    if (hn_reader_measure(r, tensor, *name))
        decode_data(r, tensor, origin, &parts);
    return tensor;
}

const hn_sparse *hn_decode_sparse(hn_reader *r, hn_bytes message, const char **name)
{
    hn_gathered values = {0}, indices = {0}, dims = {0}, extra = {0};
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == SPARSE_VALUES || f.number == SPARSE_INDICES)
            hn_gather(r->arena, f.number == SPARSE_VALUES ? &values : &indices,
                      hn_field_bytes(r, &f));
        else if (f.number == SPARSE_DIMS)
            hn_gather(r->scratch, &dims, hn_field_numbers(r, &f, HN_VARINT));
        else
            hn_gather(r->arena, &extra, f.whole);
    }
    const char *indices_name;
    hn_sparse *sparse = HN_NEW(r->arena, hn_sparse);
    sparse->values = hn_decode_tensor(r, values.bytes, name);
    sparse->indices = indices.bytes.size ? hn_decode_tensor(r, indices.bytes, &indices_name)
                                         : hn_tensor_int64s(r->arena, NULL, 0);
    sparse->dims = decode_dims(r, dims.bytes, &sparse->rank);
    sparse->extra = extra.bytes;
    hn_reader_check_sparse(r, sparse, *name);
    return sparse;
}

hone_status hn_tensor_decode(hn_arena *arena, hn_bytes bytes, const hn_tensor **out,
                             const char **name, hone_error *err)
{
    hn_reader r = {.arena = arena, .scratch = hn_arena_new(), .input = bytes};
    const char *own_name;
    const hn_tensor *tensor = hn_decode_tensor(&r, bytes, &own_name);
    hn_arena_free(r.scratch);
    *out = r.status == HONE_OK ? tensor : NULL;
    if (name)
        *name = own_name;
    return hn_reader_outcome(&r, err);
}
