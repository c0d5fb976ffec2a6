#include "format/entries.h"
#include "format/fields.h"
#include "format/parse.h"
#include "format/wire.h"

static bool find_dtype(hn_bytes word, hn_dtype *dtype)
{
    for (*dtype = HN_UNDEFINED; *dtype < HN_DTYPE_COUNT; ++*dtype)
        if (hn_bytes_equal(word, hn_bytes_of(hn_dtype_name(*dtype))))
            return true;
    return false;
}

static hn_type_kind kind_of_word(hn_bytes word)
{
    hn_dtype dtype;
    for (hn_type_kind kind = HN_TYPE_SPARSE; kind <= HN_TYPE_OPAQUE; kind++)
        if (hn_bytes_equal(word, hn_bytes_of(hn_type_word(kind))))
            return kind;
    return find_dtype(word, &dtype) ? HN_TYPE_TENSOR : HN_TYPE_UNKNOWN;
}

bool hn_is_type_word(hn_bytes word)
{
    return kind_of_word(word) != HN_TYPE_UNKNOWN;
}

static hn_dtype parse_dtype(hn_scanner *s)
{
    hn_dtype dtype;
    if (find_dtype(hn_peek_word(s), &dtype)) {
        hn_scan_name(s);
        return dtype;
    }
    hn_expected(s, "a type such as float or int64");
    return HN_UNDEFINED;
}

static hn_dim parse_dim(hn_scanner *s)
{
    hn_dims *pool = s->reader->model->dims;
    if (hn_accept(s, '?'))
        return hn_dim_unknown(pool);
    if (!hn_at_name(s))
        return hn_dim_const(hn_scan_int64(s));
    const char *name = hn_string_from(s->reader->scratch, hn_scan_name(s));
    return *name ? hn_dim_named(pool, name) : hn_dim_unknown(pool);
}

/* No brackets mean a scalar, and empty ones an unknown rank. */
static hn_shape parse_shape(hn_scanner *s)
{
    hn_reader *r = s->reader;
    if (hn_peek(s) != '[')
        return (hn_shape){.ranked = true};
    HN_VEC(hn_dim) dims = {0};
    HN_EACH_ITEM (s, '[', ']') {
        HN_PUSH(r->scratch, dims, parse_dim(s));
        if (dims.count > HN_MOST_AXES)
            hn_reject(r, "a type has more than %d axes", HN_MOST_AXES);
    }
    return (hn_shape){dims.count > 0, (int)dims.count,
                      HN_COPY(r->arena, hn_dim, dims.items, dims.count)};
}

static hn_bytes parse_dotted_name(hn_scanner *s)
{
    hn_text name = {.arena = s->reader->scratch};
    do {
        hn_bytes part = hn_scan_name(s);
        hn_text_add(&name, name.size ? "." : "");
        hn_text_append(&name, part.data, part.size);
    } while (hn_accept(s, '.'));
    return hn_text_bytes(&name);
}

/* "name" or "domain, name". The IR has no place for either but the type's bytes. */
static hn_bytes parse_opaque(hn_scanner *s)
{
    hn_text names = {.arena = s->reader->scratch}, wire = names;
    if (hn_at_name(s)) {
        hn_bytes first = parse_dotted_name(s);
        hn_wire_add_bytes(&names, hn_accept(s, ',') ? OPAQUE_DOMAIN : OPAQUE_NAME, first);
        if (hn_at_name(s))
            hn_wire_add_bytes(&names, OPAQUE_NAME, parse_dotted_name(s));
    }
    hn_wire_add_bytes(&wire, TYPE_OPAQUE, hn_text_bytes(&names));
    return hn_text_bytes(&wire);
}

static const hn_type *parse_nested(hn_scanner *s, int depth)
{
    if (depth > HN_DEEPEST_NESTING)
        hn_reject(s->reader, "a type is nested more than %d deep", HN_DEEPEST_NESTING);
    hn_type type = {.kind = kind_of_word(hn_peek_word(s))};
    hn_bytes wire = {0};
    bool wrapped = type.kind > HN_TYPE_TENSOR;
    if (wrapped) {
        hn_scan_name(s);
        hn_expect(s, '(');
    }
    if (!wrapped || type.kind == HN_TYPE_SPARSE) {
        type.dtype = parse_dtype(s);
        type.shape = parse_shape(s);
    } else if (type.kind == HN_TYPE_OPAQUE) {
        wire = parse_opaque(s);
    } else {
        if (type.kind == HN_TYPE_MAP) {
            type.dtype = parse_dtype(s);
            hn_expect(s, ',');
        }
        type.inner = hn_peek(s) == ')' ? &hn_unknown_type : parse_nested(s, depth + 1);
    }
    if (wrapped)
        hn_expect(s, ')');
    return hn_type_with_wire(s->reader->arena, type, wire);
}

const hn_type *hn_parse_type(hn_scanner *s)
{
    return parse_nested(s, 0);
}

static const int64_t *fixed_dims(hn_scanner *s, const hn_type *type, hn_type_kind kind)
{
    int64_t *dims = HN_ARRAY(s->reader->arena, int64_t, type->shape.rank);
    bool fixed = type->kind == kind && type->shape.ranked;
    for (int i = 0; i < type->shape.rank; i++) {
        fixed &= hn_dim_is_const(type->shape.dims[i]);
        dims[i] = type->shape.dims[i].constant;
    }
    if (!fixed)
        hn_reject(s->reader, "data need a %stensor type of fixed shape, which %s is not",
                  kind == HN_TYPE_SPARSE ? "sparse " : "",
                  hn_type_string(s->reader->scratch, type));
    return dims;
}

/* An integer for a narrow float is its bits. For the 16-bit ones a real number is the value. */
static uint64_t parse_entry(hn_scanner *s, hn_dtype dtype)
{
    uint64_t bits = 0;
    if (hn_entry_field(dtype) == TENSOR_FLOATS) {
        float value = (float)hn_scan_real(s, true);
        memcpy(&bits, &value, sizeof value);
    } else if (hn_entry_field(dtype) == TENSOR_DOUBLES) {
        double value = hn_scan_real(s, false);
        memcpy(&bits, &value, sizeof value);
    } else if (hn_dtype_is_real(dtype) && hn_peek_number(s) == HN_REAL_NUMBER) {
        double value = hn_scan_real(s, false);
        bits = dtype == HN_FLOAT16 ? hn_float16_bits(value) : hn_bfloat16_bits(value);
    } else {
        bits = hn_scan_integer(s, hn_entry_bits(dtype), hn_entry_is_signed(dtype));
    }
    return bits;
}

static void parse_entries(hn_scanner *s, hn_tensor *tensor)
{
    hn_reader *r = s->reader;
    size_t position = r->position, needed = hn_entry_count(tensor), found = 0;
    size_t room = needed <= s->text.size - s->at ? needed : 0; /* or they cannot all be there */
    tensor->data = HN_ARRAY(r->arena, uint8_t, room ? tensor->size : 0);
    hn_bytes *strings = tensor->dtype == HN_STRING ? HN_ARRAY(r->arena, hn_bytes, room) : NULL;
    tensor->strings = strings;
    HN_EACH_ITEM (s, '{', '}') {
        hn_bytes string = strings ? hn_scan_string(s) : (hn_bytes){0};
        uint64_t bits = strings ? 0 : parse_entry(s, tensor->dtype);
        if (found < room && strings)
            strings[found] = hn_bytes_copy(r->arena, string);
        else if (found < room)
            hn_entry_set(tensor, found, bits);
        found++;
    }
    hn_point_at(s, position);
    if (found != needed)
        hn_reject(r, "this tensor has the wrong size: it holds %zu values and its shape needs %zu",
                  found, needed);
}

static void parse_external(hn_scanner *s, hn_tensor *tensor, const char *name)
{
    size_t position = s->reader->position;
    hn_external_entries entries = {0};
    HN_EACH_ITEM (s, '[', ']') {
        hn_bytes key = hn_scan_string(s);
        hn_expect(s, ':');
        hn_external_note(&entries, key, hn_scan_string(s));
    }
    hn_point_at(s, position);
    hn_external_load(s->reader, tensor, name, &entries);
}

const hn_tensor *hn_parse_tensor(hn_scanner *s, const hn_type *type, const char *name)
{
    hn_reader *r = s->reader;
    hn_tensor *tensor = HN_NEW(r->arena, hn_tensor);
    *tensor = (hn_tensor){.dtype = type->dtype,
                          .rank = type->shape.rank,
                          .dims = fixed_dims(s, type, HN_TYPE_TENSOR)};
    if (!hn_reader_measure(r, tensor, name))
        return tensor;
    if (hn_peek(s) == '[')
        parse_external(s, tensor, name);
    else
        parse_entries(s, tensor);
    return tensor;
}

static const char *parse_optional_name(hn_scanner *s)
{
    const char *name = hn_at_name(s) ? hn_reader_string(s->reader, hn_scan_name(s)) : "";
    hn_accept(s, '=');
    return name;
}

const hn_tensor *hn_parse_tensor_literal(hn_scanner *s, const hn_type *type)
{
    const char *name = parse_optional_name(s);
    const hn_tensor *parsed = hn_parse_tensor(s, type, name);
    if (!*name)
        return parsed;
    hn_tensor *tensor = HN_COPY(s->reader->arena, hn_tensor, parsed, 1);
    hn_tensor_origin origin = {.tensor = tensor, .name = name};
    tensor->origin = HN_COPY(s->reader->arena, hn_tensor_origin, &origin, 1);
    return tensor;
}

/* {values, indices}. ONNX's own syntax has no form for it. */
const hn_sparse *hn_parse_sparse(hn_scanner *s, const hn_type *type, const char *name)
{
    hn_sparse *sparse = HN_NEW(s->reader->arena, hn_sparse);
    sparse->rank = type->shape.rank;
    sparse->dims = fixed_dims(s, type, HN_TYPE_SPARSE);
    hn_expect(s, '{');
    sparse->values = hn_parse_tensor_literal(s, hn_parse_type(s));
    if (sparse->values->dtype != type->dtype)
        hn_reject(s->reader, "the values of this sparse tensor must be of type %s",
                  hn_dtype_name(type->dtype));
    hn_expect(s, ',');
    sparse->indices = hn_parse_tensor_literal(s, hn_parse_type(s));
    hn_expect(s, '}');
    hn_reader_check_sparse(s->reader, sparse, name);
    return sparse;
}

const hn_sparse *hn_parse_sparse_literal(hn_scanner *s, const hn_type *type)
{
    return hn_parse_sparse(s, type, parse_optional_name(s));
}
