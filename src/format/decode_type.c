/* TypeProto. It keeps its bytes, so whatever is skipped here is still written back. */
#include "format/decode.h"

static hn_dim decode_dim(hn_reader *r, hn_bytes message)
{
    hn_field last = {0};
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);)
        if (f.number == DIM_VALUE || f.number == DIM_NAME)
            last = f;
    if (last.number == DIM_VALUE)
        return hn_dim_const(hn_field_int(r, &last));
    const char *name = last.number ? hn_string_from(r->scratch, hn_field_bytes(r, &last)) : "";
    return *name ? hn_dim_named(r->model->dims, name) : hn_dim_unknown(r->model->dims);
}

static hn_shape decode_shape(hn_reader *r, hn_bytes message)
{
    int rank = 0;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);)
        if (f.number == SHAPE_DIM && ++rank > HN_MOST_AXES)
            hn_reject_invalid(r, "a type has more than %d axes", HN_MOST_AXES);
    hn_dim *dims = HN_ARRAY(r->arena, hn_dim, rank), *next = dims;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);)
        if (f.number == SHAPE_DIM)
            *next++ = decode_dim(r, hn_field_bytes(r, &f));
    return (hn_shape){true, rank, dims};
}

static hn_type_kind kind_of_field(uint32_t number)
{
    static const hn_type_kind kinds[] = {
        [TYPE_TENSOR] = HN_TYPE_TENSOR, [TYPE_SEQUENCE] = HN_TYPE_SEQUENCE,
        [TYPE_MAP] = HN_TYPE_MAP,       [TYPE_OPAQUE] = HN_TYPE_OPAQUE,
        [TYPE_SPARSE] = HN_TYPE_SPARSE, [TYPE_OPTIONAL] = HN_TYPE_OPTIONAL,
    };
    return number < HN_COUNT(kinds) ? kinds[number] : HN_TYPE_UNKNOWN;
}

static const hn_type *decode_nested(hn_reader *r, hn_bytes message, int depth);

/* Each kind has at most an element or key type, in field 1, and then a shape or an inner type. */
static void decode_details(hn_reader *r, hn_type *type, hn_bytes message, int depth)
{
    bool is_tensor = type->kind == HN_TYPE_TENSOR || type->kind == HN_TYPE_SPARSE;
    uint32_t part_field = is_tensor                   ? TENSOR_TYPE_SHAPE
                          : type->kind == HN_TYPE_MAP ? MAP_VALUE
                                                      : CONTAINER_ELEMENT;
    hn_gathered part = {0};
    bool has_part = false;
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        if (f.number == part_field) {
            hn_gather(r->scratch, &part, hn_field_bytes(r, &f));
            has_part = true;
        } else if (f.number == TENSOR_TYPE_DTYPE) {
            type->dtype = (hn_dtype)(int32_t)hn_field_int(r, &f);
        }
    }
    if (!is_tensor)
        type->inner = decode_nested(r, part.bytes, depth + 1);
    else if (has_part)
        type->shape = decode_shape(r, part.bytes);
}

static const hn_type *decode_nested(hn_reader *r, hn_bytes message, int depth)
{
    if (depth > HN_DEEPEST_NESTING)
        hn_reject_invalid(r, "a type is nested more than %d deep", HN_DEEPEST_NESTING);
    hn_type type = {.kind = HN_TYPE_UNKNOWN};
    hn_gathered details = {0};
    for (hn_field f = {.rest = message}; hn_next_field(r, &f);) {
        hn_type_kind kind = kind_of_field(f.number);
        if (kind == HN_TYPE_UNKNOWN)
            continue;
        if (kind != type.kind)
            details = (hn_gathered){0};
        type.kind = kind;
        hn_gather(r->scratch, &details, hn_field_bytes(r, &f));
    }
    if (type.kind != HN_TYPE_UNKNOWN && type.kind != HN_TYPE_OPAQUE)
        decode_details(r, &type, details.bytes, depth);
    return r->status == HONE_OK ? hn_type_with_wire(r->arena, type, message) : &hn_unknown_type;
}

const hn_type *hn_decode_type(hn_reader *r, hn_bytes message)
{
    return decode_nested(r, message, 0);
}
