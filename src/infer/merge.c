#include "infer/merge.h"

/* Names that exporters write for a size that they know nothing about. */
static bool is_placeholder(const char *name)
{
    static const char *const names[] = {"",     "?",   "*",       "_",   "-1",     "none",
                                        "null", "unk", "unknown", "any", "dynamic"};
    for (size_t i = 0; i < HN_COUNT(names); i++)
        if (hn_streq_nocase(name, names[i]))
            return true;
    return false;
}

bool hn_dim_is_trusted(const hn_infer *in, const hn_value *owner, hn_dim dim, hn_trust trust)
{
    if (hn_dim_is_const(dim))
        return dim.constant >= 0;
    switch (trust) {
    case HN_TRUST_SCOPE:
        return hn_dim_scope(dim) <= hn_scope_of(in, owner->graph);
    case HN_TRUST_NAMED:
        return !hn_dim_has_unknown(dim);
    case HN_TRUST_INPUT:
        return hn_dim_name(dim) && !is_placeholder(hn_dim_name(dim));
    default:
        return false;
    }
}

/* A copy that lives in the arena, or `known` if that says the same. */
static const hn_type *keep(hn_arena *arena, const hn_type *type, const hn_type *known)
{
    if (known && hn_type_identical(known, type))
        return known;
    hn_type *copy = HN_COPY(arena, hn_type, type, 1);
    copy->shape.dims = HN_COPY(arena, hn_dim, type->shape.dims, type->shape.rank);
    return copy;
}

/* `known` is the same part of the owner's present type, or NULL. */
static hn_type merge(const hn_infer *in, const hn_value *owner, const hn_type *a, const hn_type *b,
                     hn_trust trust, const hn_type *known, hn_axes *room)
{
    if (a->kind != b->kind)
        return hn_unknown_type;
    hn_type type = {.kind = a->kind, .dtype = a->dtype == b->dtype ? a->dtype : HN_UNDEFINED};
    if (a->inner) {
        if (a->kind != HN_TYPE_OPTIONAL && trust < HN_TRUST_FIXED)
            trust = trust == HN_TRUST_INPUT ? HN_TRUST_FIXED : HN_TRUST_NAMED;
        known = known ? known->inner : NULL;
        hn_type inner = merge(in, owner, a->inner, b->inner, trust, known, room);
        type.inner = keep(in->arena, &inner, known);
    } else if (trust != HN_TRUST_NOTHING && a->shape.ranked && b->shape.ranked &&
               a->shape.rank == b->shape.rank) {
        room->rank = 0;
        for (int i = 0; i < a->shape.rank && i <= HN_MOST_RANK; i++) {
            hn_dim dim = a->shape.dims[i];
            bool kept =
                hn_dim_same(dim, b->shape.dims[i]) && hn_dim_is_trusted(in, owner, dim, trust);
            hn_axes_add(room, kept ? dim : hn_value_dim(in, owner, i));
        }
        type.shape = hn_axes_shape(room);
    }
    return type;
}

hn_type hn_type_merge(const hn_infer *in, const hn_value *owner, const hn_type *a, const hn_type *b,
                      hn_trust trust, hn_axes *room)
{
    return merge(in, owner, a, b, trust, owner->type, room);
}

void hn_set_trusted(hn_infer *in, int output, const hn_type *type, hn_trust trust)
{
    const hn_value *value = hn_output(in->node, output);
    if (!value)
        return;
    hn_axes room;
    hn_type trusted = hn_type_merge(in, value, type, type, trust, &room);
    hn_set_type(in, output, &trusted, NULL);
}

void hn_set_either(hn_infer *in, int output, const hn_value *a, const hn_value *b)
{
    const hn_value *value = hn_output(in->node, output);
    if (!value)
        return;
    hn_axes room;
    hn_type type = hn_type_merge(in, value, a->type, b->type, HN_TRUST_SCOPE, &room);
    int64_t count = a->elements && b->elements && type.dtype ? hn_shape_count(type.shape) : 0;
    hn_dim elements[HN_MOST_ELEMENTS];
    bool any_known = false;
    for (int64_t i = 0; i < count; i++) {
        hn_dim element = a->elements[i];
        bool known = hn_dim_same(element, b->elements[i]) &&
                     hn_dim_scope(element) <= hn_scope_of(in, value->graph);
        elements[i] = known ? element : hn_value_element(in, value, type.dtype, i);
        any_known |= known;
    }
    hn_set_type(in, output, &type, any_known ? elements : NULL);
}

void hn_set_container(hn_infer *in, int output, hn_type_kind kind, const hn_type *inner)
{
    hn_type type = {.kind = kind, .inner = inner};
    hn_set_trusted(in, output, &type, HN_TRUST_SCOPE);
}
