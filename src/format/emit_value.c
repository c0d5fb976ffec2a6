/* TypeProto, TensorProto and SparseTensorProto. */
#include <inttypes.h>

#include "format/emit.h"
#include "format/entries.h"
#include "format/reader.h"

static void put_dim(hn_proto *shape, hn_dim dim)
{
    hn_proto message = hn_proto_begin(shape, SHAPE_DIM, (hn_bytes){0});
    if (hn_dim_is_const(dim))
        hn_emit_int(&message, DIM_VALUE, dim.constant);
    else if (!hn_dim_has_unknown(dim))
        hn_emit_optional_string(&message, DIM_NAME, hn_dim_string(shape->out->scratch, dim));
    hn_proto_end(&message);
}

static void put_details(hn_proto *parent, const hn_type *type)
{
    static const uint32_t fields[] = {
        [HN_TYPE_TENSOR] = TYPE_TENSOR,     [HN_TYPE_SPARSE] = TYPE_SPARSE,
        [HN_TYPE_SEQUENCE] = TYPE_SEQUENCE, [HN_TYPE_MAP] = TYPE_MAP,
        [HN_TYPE_OPTIONAL] = TYPE_OPTIONAL, [HN_TYPE_OPAQUE] = TYPE_OPAQUE,
    };
    hn_proto message = hn_proto_begin(parent, fields[type->kind], (hn_bytes){0});
    if (type->kind != HN_TYPE_SEQUENCE && type->kind != HN_TYPE_OPTIONAL)
        hn_emit_optional_int(&message, TENSOR_TYPE_DTYPE, type->dtype);
    if (type->inner && type->inner->kind != HN_TYPE_UNKNOWN) {
        hn_emit_type(&message, type->kind == HN_TYPE_MAP ? MAP_VALUE : CONTAINER_ELEMENT,
                     type->inner);
    } else if (type->shape.ranked) {
        hn_proto shape = hn_proto_begin(&message, TENSOR_TYPE_SHAPE, (hn_bytes){0});
        for (int i = 0; i < type->shape.rank; i++)
            put_dim(&shape, type->shape.dims[i]);
        hn_proto_end(&shape);
    }
    hn_proto_end(&message);
}

void hn_emit_type(hn_proto *parent, uint32_t number, const hn_type *type)
{
    if (hn_type_keeps_wire(type) || (type->kind == HN_TYPE_OPAQUE && type->wire.size)) {
        hn_emit_bytes(parent, number, type->wire);
        return;
    }
    hn_proto message = hn_proto_begin(parent, number, (hn_bytes){0});
    if (type->kind != HN_TYPE_UNKNOWN)
        put_details(&message, type);
    hn_proto_end(&message);
}

static const hn_tensor_origin *origin_of(const hn_tensor *tensor)
{
    static const hn_tensor_origin computed = {.name = ""};
    return tensor->origin && tensor->origin->tensor == tensor ? tensor->origin : &computed;
}

static hn_external_place place_of(hn_emitter *out, const hn_tensor *tensor, const hn_value *owner)
{
    hn_external_place place = {0};
    if (!out->place || tensor->dtype == HN_STRING || origin_of(tensor)->is_opaque)
        return place;
    if (!hn_emitter_measures(out))
        return out->places.items[out->places_used++];
    bool external = out->place(out->user, owner, tensor, &place);
    place.location = external ? hn_strdup(out->scratch, place.location) : NULL;
    HN_PUSH(out->scratch, out->places, place);
    return place;
}

static void put_entry(hn_proto *tensor, const char *key, const char *value)
{
    hn_proto entry = hn_proto_begin(tensor, TENSOR_EXTERNAL, (hn_bytes){0});
    hn_emit_optional_string(&entry, ENTRY_KEY, key);
    hn_emit_optional_string(&entry, ENTRY_VALUE, value);
    hn_proto_end(&entry);
}

static void put_reference(hn_proto *message, const hn_tensor *tensor, hn_external_place place)
{
    hn_arena *scratch = message->out->scratch;
    put_entry(message, "location", place.location);
    put_entry(message, "offset", hn_format(scratch, "%" PRIu64, place.offset));
    put_entry(message, "length", hn_format(scratch, "%zu", tensor->size));
    hn_emit_int(message, TENSOR_IS_EXTERNAL, 1);
}

/* The name's field lies between the fields that can hold the data. */
static void put_name_and_data(hn_proto *message, const hn_tensor *tensor, const char *name)
{
    const hn_tensor_origin *origin = origin_of(tensor);
    if (origin->data_fields.data) {
        hn_field first = {.rest = origin->data_fields};
        bool data_first = hn_field_take(&first) == HN_WIRE_OK && first.number < TENSOR_NAME;
        if (!data_first)
            hn_emit_optional_string(message, TENSOR_NAME, name);
        hn_emit_encoded(message, first.number, origin->data_fields);
        if (data_first)
            hn_emit_optional_string(message, TENSOR_NAME, name);
        return;
    }
    for (size_t i = 0; tensor->dtype == HN_STRING && i < tensor->count; i++)
        hn_emit_bytes(message, TENSOR_STRINGS, tensor->strings[i]);
    hn_emit_optional_string(message, TENSOR_NAME, name);
    if (tensor->dtype != HN_STRING)
        hn_emit_bytes(message, TENSOR_RAW, (hn_bytes){tensor->data, tensor->size});
    if (origin->was_external) /* as onnx.load leaves it */
        hn_emit_int(message, TENSOR_IS_EXTERNAL, 0);
}

static void put_placed(hn_proto *parent, uint32_t number, const hn_tensor *tensor,
                       const hn_value *owner, hn_external_place place)
{
    const char *name = owner ? owner->name : origin_of(tensor)->name;
    hn_proto message = hn_proto_begin(parent, number, origin_of(tensor)->extra);
    for (int i = 0; i < tensor->rank; i++)
        hn_emit_int(&message, TENSOR_DIMS, tensor->dims[i]);
    hn_emit_int(&message, TENSOR_DTYPE, tensor->dtype);
    if (place.location) {
        hn_emit_optional_string(&message, TENSOR_NAME, name);
        put_reference(&message, tensor, place);
    } else {
        put_name_and_data(&message, tensor, name);
    }
    hn_proto_end(&message);
}

void hn_emit_tensor(hn_proto *parent, uint32_t number, const hn_tensor *tensor,
                    const hn_value *owner)
{
    put_placed(parent, number, tensor, owner, place_of(parent->out, tensor, owner));
}

void hn_emit_sparse(hn_proto *parent, uint32_t number, const hn_sparse *sparse,
                    const hn_value *owner)
{
    hn_proto message = hn_proto_begin(parent, number, sparse->extra);
    put_placed(&message, SPARSE_VALUES, sparse->values, owner, (hn_external_place){0});
    if (sparse->indices->count || sparse->indices->origin)
        put_placed(&message, SPARSE_INDICES, sparse->indices, NULL, (hn_external_place){0});
    for (int i = 0; i < sparse->rank; i++)
        hn_emit_int(&message, SPARSE_DIMS, sparse->dims[i]);
    hn_proto_end(&message);
}
