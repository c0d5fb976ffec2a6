#include "ir/type.h"

#include "base/checked.h"

const hn_type hn_unknown_type = {.kind = HN_TYPE_UNKNOWN};

const hn_type *hn_tensor_type(hn_arena *arena, hn_dtype dtype, hn_shape shape)
{
    hn_type *type = HN_NEW(arena, hn_type);
    shape.dims = HN_COPY(arena, hn_dim, shape.dims, shape.rank);
    *type = (hn_type){.kind = HN_TYPE_TENSOR, .dtype = dtype, .shape = shape};
    return type;
}

const hn_type *hn_type_of_tensor(hn_arena *arena, const hn_tensor *tensor)
{
    hn_dim *dims = HN_ARRAY(arena, hn_dim, tensor->rank);
    for (int i = 0; i < tensor->rank; i++)
        dims[i] = hn_dim_const(tensor->dims[i]);
    hn_type *type = HN_NEW(arena, hn_type);
    *type = (hn_type){HN_TYPE_TENSOR, tensor->dtype, .shape = {true, tensor->rank, dims}};
    return type;
}

const hn_type *hn_container_type(hn_arena *arena, hn_type_kind kind, hn_dtype key,
                                 const hn_type *inner)
{
    hn_type *type = HN_NEW(arena, hn_type);
    *type = (hn_type){.kind = kind, .dtype = key, .inner = inner};
    return type;
}

bool hn_shape_same(hn_shape a, hn_shape b)
{
    if (!a.ranked || !b.ranked || a.rank != b.rank)
        return false;
    for (int i = 0; i < a.rank; i++)
        if (!hn_dim_same(a.dims[i], b.dims[i]))
            return false;
    return true;
}

bool hn_type_identical(const hn_type *a, const hn_type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->dtype != b->dtype)
        return false;
    if (a->inner)
        return hn_type_identical(a->inner, b->inner);
    return (!a->shape.ranked && !b->shape.ranked) || hn_shape_same(a->shape, b->shape);
}

bool hn_type_contradicts(const hn_type *a, const hn_type *b)
{
    if (a->kind == HN_TYPE_UNKNOWN || b->kind == HN_TYPE_UNKNOWN)
        return false;
    if (a->kind != b->kind || (a->dtype && b->dtype && a->dtype != b->dtype))
        return true;
    if (a->inner)
        return hn_type_contradicts(a->inner, b->inner);
    if (!a->shape.ranked || !b->shape.ranked)
        return false;
    if (a->shape.rank != b->shape.rank)
        return true;
    for (int i = 0; i < a->shape.rank; i++) {
        hn_dim x = a->shape.dims[i], y = b->shape.dims[i];
        if (hn_dim_is_fixed(x) && hn_dim_is_fixed(y) && x.constant != y.constant)
            return true;
    }
    return false;
}

int64_t hn_shape_count_from(hn_shape shape, int first)
{
    int64_t count = 1;
    for (int i = first; i < shape.rank; i++)
        if (!hn_dim_is_fixed(shape.dims[i]) ||
            !hn_checked_mul(count, shape.dims[i].constant, &count))
            return -1;
    return shape.ranked ? count : -1;
}

int64_t hn_shape_count(hn_shape shape)
{
    return hn_shape_count_from(shape, 0);
}

static void print_tensor(hn_text *text, const hn_type *type)
{
    hn_text_add(text, hn_dtype_name(type->dtype));
    if (type->shape.ranked && type->shape.rank == 0)
        return;
    hn_text_add(text, "[");
    for (int i = 0; i < type->shape.rank; i++) {
        hn_text_add(text, i ? "," : "");
        hn_dim_print(text, type->shape.dims[i]);
    }
    hn_text_add(text, "]");
}

const char *hn_type_word(hn_type_kind kind)
{
    static const char *const words[] = {
        [HN_TYPE_SPARSE] = "sparse_tensor", [HN_TYPE_SEQUENCE] = "seq",  [HN_TYPE_MAP] = "map",
        [HN_TYPE_OPTIONAL] = "optional",    [HN_TYPE_OPAQUE] = "opaque",
    };
    return words[kind];
}

static void print_type(hn_text *text, const hn_type *type)
{
    if (type->kind == HN_TYPE_UNKNOWN || type->kind == HN_TYPE_OPAQUE) {
        hn_text_add(text, type->kind == HN_TYPE_OPAQUE ? "opaque" : "?");
    } else if (type->kind == HN_TYPE_TENSOR) {
        print_tensor(text, type);
    } else {
        hn_text_printf(text, "%s(", hn_type_word(type->kind));
        if (type->kind == HN_TYPE_MAP)
            hn_text_printf(text, "%s, ", hn_dtype_name(type->dtype));
        if (type->kind == HN_TYPE_SPARSE)
            print_tensor(text, type);
        else
            print_type(text, type->inner);
        hn_text_add(text, ")");
    }
}

const char *hn_type_string(hn_arena *arena, const hn_type *type)
{
    hn_text text = {.arena = arena};
    print_type(&text, type);
    return hn_text_string(&text);
}
