#include "format/fields.h"

static const hn_attr_form forms[] = {
    [HN_ATTR_FLOAT] = {"float", 2, HN_ATTR_FLOAT, sizeof(float)},
    [HN_ATTR_INT] = {"int", 3, HN_ATTR_INT, sizeof(int64_t)},
    [HN_ATTR_STRING] = {"string", 4, HN_ATTR_STRING, sizeof(hn_bytes)},
    [HN_ATTR_TENSOR] = {"tensor", 5, HN_ATTR_TENSOR, sizeof(void *)},
    [HN_ATTR_GRAPH] = {"graph", 6, HN_ATTR_GRAPH, sizeof(void *)},
    [HN_ATTR_FLOATS] = {"floats", 7, HN_ATTR_FLOAT, sizeof(float)},
    [HN_ATTR_INTS] = {"ints", 8, HN_ATTR_INT, sizeof(int64_t)},
    [HN_ATTR_STRINGS] = {"strings", 9, HN_ATTR_STRING, sizeof(hn_bytes)},
    [HN_ATTR_TENSORS] = {"tensors", 10, HN_ATTR_TENSOR, sizeof(void *)},
    [HN_ATTR_GRAPHS] = {"graphs", 11, HN_ATTR_GRAPH, sizeof(void *)},
    [HN_ATTR_SPARSE] = {"sparse_tensor", 22, HN_ATTR_SPARSE, sizeof(void *)},
    [HN_ATTR_SPARSES] = {"sparse_tensors", 23, HN_ATTR_SPARSE, sizeof(void *)},
    [HN_ATTR_TYPE] = {"type_proto", 14, HN_ATTR_TYPE, sizeof(void *)},
    [HN_ATTR_TYPES] = {"type_protos", 15, HN_ATTR_TYPE, sizeof(void *)},
};

const hn_attr_form *hn_attr_form_of(hn_attr_kind kind)
{
    return &forms[(unsigned)kind < HN_COUNT(forms) ? kind : HN_ATTR_UNDEFINED];
}

hn_attr hn_constant_attr(const hn_value *initializer)
{
    if (initializer->initializer)
        return (hn_attr){"value", HN_ATTR_TENSOR, 1, .tensors = &initializer->initializer};
    return (hn_attr){"sparse_value", HN_ATTR_SPARSE, 1,
                     .sparses = &initializer->sparse_initializer};
}
