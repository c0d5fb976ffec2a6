#include "ir/attr.h"

#include <limits.h>

#include "ir/model.h"

const hn_attr *hn_attr_find(const hn_node *node, const char *name)
{
    for (int i = 0; i < node->attr_count; i++)
        if (hn_streq(node->attrs[i].name, name))
            return &node->attrs[i];
    return NULL;
}

static const hn_attr *find_of_kind(const hn_node *node, const char *name, hn_attr_kind kind)
{
    const hn_attr *attr = hn_attr_find(node, name);
    return attr && attr->kind == kind ? attr : NULL;
}

static const hn_attr_spec *default_of(const hn_node *node, const char *name, hn_attr_kind kind)
{
    const hn_attr_spec *spec = node->schema ? hn_schema_attr(node->schema, name) : NULL;
    return spec && spec->has_default && spec->kind == kind ? spec : NULL;
}

int64_t hn_attr_int_or(const hn_node *node, const char *name, int64_t fallback)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_INT);
    if (attr)
        return attr->count ? attr->ints[0] : 0;
    const hn_attr_spec *spec = default_of(node, name, HN_ATTR_INT);
    return spec ? spec->default_int : fallback;
}

int64_t hn_attr_int(const hn_node *node, const char *name)
{
    return hn_attr_int_or(node, name, 0);
}

float hn_attr_float(const hn_node *node, const char *name)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_FLOAT);
    if (attr)
        return attr->count ? attr->floats[0] : 0;
    const hn_attr_spec *spec = default_of(node, name, HN_ATTR_FLOAT);
    return spec ? spec->default_float : 0;
}

const char *hn_attr_string(const hn_node *node, const char *name)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_STRING);
    if (attr)
        return attr->count ? (const char *)attr->strings[0].data : "";
    const hn_attr_spec *spec = default_of(node, name, HN_ATTR_STRING);
    return spec ? spec->default_string : "";
}

hn_ints hn_attr_ints(const hn_node *node, const char *name)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_INTS);
    return attr ? (hn_ints){attr->ints, (int)attr->count} : (hn_ints){0};
}

const hn_tensor *hn_attr_tensor(const hn_node *node, const char *name)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_TENSOR);
    return attr && attr->count ? attr->tensors[0] : NULL;
}

hn_graph *hn_attr_graph(const hn_node *node, const char *name)
{
    const hn_attr *attr = find_of_kind(node, name, HN_ATTR_GRAPH);
    return attr && attr->count ? attr->graphs[0] : NULL;
}

hn_dtype hn_attr_dtype(const hn_attr *attr)
{
    switch (attr ? attr->kind : HN_ATTR_UNDEFINED) {
    case HN_ATTR_FLOAT:
    case HN_ATTR_FLOATS:
        return HN_FLOAT;
    case HN_ATTR_INT:
    case HN_ATTR_INTS:
        return HN_INT64;
    case HN_ATTR_STRING:
    case HN_ATTR_STRINGS:
        return HN_STRING;
    case HN_ATTR_TENSOR:
        return attr->count ? attr->tensors[0]->dtype : HN_UNDEFINED;
    case HN_ATTR_SPARSE:
        return attr->count ? attr->sparses[0]->values->dtype : HN_UNDEFINED;
    default:
        return HN_UNDEFINED;
    }
}

const hn_tensor *hn_attr_as_tensor(hn_arena *arena, const hn_attr *attr)
{
    hn_dtype dtype = hn_attr_dtype(attr);
    if (!dtype || attr->kind == HN_ATTR_TENSOR || attr->kind == HN_ATTR_SPARSE)
        return NULL;
    int rank = attr->kind >= HN_ATTR_FLOATS;
    hn_tensor *tensor = hn_tensor_new(arena, dtype, rank, (int64_t[]){(int64_t)attr->count});
    if (attr->count && dtype == HN_STRING)
        memcpy(hn_tensor_strings(tensor), attr->strings, attr->count * sizeof(hn_bytes));
    else if (attr->count)
        memcpy(hn_tensor_data(tensor), attr->items, tensor->size);
    return tensor;
}

static void attributes_changed(hn_node *node)
{
    hn_graph **link = &node->subgraphs;
    for (int i = 0; i < node->attr_count; i++) {
        const hn_attr *attr = &node->attrs[i];
        for (size_t k = 0; hn_attr_holds_graphs(attr) && k < attr->count; k++) {
            attr->graphs[k]->owner = node;
            *link = attr->graphs[k];
            link = &attr->graphs[k]->sibling;
        }
    }
    *link = NULL;
    node->inferred_at = 0;
}

void hn_attr_set(hn_node *node, hn_attr attr)
{
    const hn_attr *old = hn_attr_find(node, attr.name);
    int count = node->attr_count, index = old ? (int)(old - node->attrs) : count;
    if (!old && (count & (count - 1)) == 0) { /* the capacity is the next power of two */
        hn_attr *attrs = HN_ARRAY(node->graph->model->arena, hn_attr, count ? count * 2 : 1);
        if (count)
            memcpy(attrs, node->attrs, (size_t)count * sizeof attr);
        node->attrs = attrs;
    }
    node->attr_count += !old;
    node->attrs[index] = attr;
    attributes_changed(node);
}

void hn_attr_remove(hn_node *node, const char *name)
{
    int kept = 0;
    for (int i = 0; i < node->attr_count; i++)
        if (!hn_streq(node->attrs[i].name, name))
            node->attrs[kept++] = node->attrs[i];
    node->attr_count = kept;
    attributes_changed(node);
}

static void set_copy(hn_node *node, const char *name, hn_attr_kind kind, const void *items,
                     size_t count, size_t size)
{
    hn_arena *arena = node->graph->model->arena;
    hn_attr_set(node, (hn_attr){.name = hn_strdup(arena, name),
                                .kind = kind,
                                .count = count,
                                .items = hn_copy(arena, items, count, size)});
}

void hn_attr_set_int(hn_node *node, const char *name, int64_t value)
{
    set_copy(node, name, HN_ATTR_INT, &value, 1, sizeof value);
}

void hn_attr_set_ints(hn_node *node, const char *name, const int64_t *values, int count)
{
    set_copy(node, name, HN_ATTR_INTS, values, (size_t)count, sizeof *values);
}

void hn_attr_set_float(hn_node *node, const char *name, float value)
{
    set_copy(node, name, HN_ATTR_FLOAT, &value, 1, sizeof value);
}

void hn_attr_set_string(hn_node *node, const char *name, const char *value)
{
    hn_bytes bytes = hn_bytes_of(hn_strdup(node->graph->model->arena, value));
    set_copy(node, name, HN_ATTR_STRING, &bytes, 1, sizeof bytes);
}

void hn_attr_set_tensor(hn_node *node, const char *name, const hn_tensor *tensor)
{
    set_copy(node, name, HN_ATTR_TENSOR, &tensor, 1, sizeof(hn_tensor *));
}

static bool item_equal(const hn_attr *a, const hn_attr *b, size_t i)
{
    switch (a->kind) {
    case HN_ATTR_INT:
    case HN_ATTR_INTS:
        return a->ints[i] == b->ints[i];
    case HN_ATTR_FLOAT:
    case HN_ATTR_FLOATS:
        return hn_bytes_equal(HN_KEY(a->floats[i]), HN_KEY(b->floats[i]));
    case HN_ATTR_STRING:
    case HN_ATTR_STRINGS:
        return hn_bytes_equal(a->strings[i], b->strings[i]);
    case HN_ATTR_TENSOR:
    case HN_ATTR_TENSORS:
        return hn_tensor_equal(a->tensors[i], b->tensors[i]);
    case HN_ATTR_TYPE:
    case HN_ATTR_TYPES:
        return hn_type_identical(a->types[i], b->types[i]);
    default:
        return a->items == b->items;
    }
}

bool hn_attr_equal(const hn_attr *a, const hn_attr *b)
{
    if (a->kind != b->kind || a->count != b->count || a->reference || b->reference)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!item_equal(a, b, i))
            return false;
    return true;
}

bool hn_node_ints(const hn_node *node, const char *name, hn_ints *out)
{
    *out = hn_attr_ints(node, name);
    for (int i = 0; node->schema && i < node->schema->input_count; i++) {
        if (!hn_input(node, i) || !hn_streq(node->schema->inputs[i].name, name))
            continue;
        const hn_tensor *tensor = hn_constant(hn_input(node, i));
        if (!tensor || !hn_dtype_is_integer(tensor->dtype) || tensor->count > INT_MAX)
            return false;
        int64_t *items = HN_ARRAY(node->graph->model->arena, int64_t, tensor->count);
        for (size_t k = 0; k < tensor->count; k++)
            items[k] = hn_tensor_int(tensor, k);
        *out = (hn_ints){items, (int)tensor->count};
    }
    return true;
}

int64_t *hn_pad_amounts(hn_arena *arena, const hn_node *pad)
{
    hn_shape shape = pad->outputs[0]->type->shape;
    int rank = shape.rank;
    hn_ints pads, axes;
    if (!shape.ranked || !hn_node_ints(pad, "pads", &pads) || !hn_node_ints(pad, "axes", &axes))
        return NULL;
    int count = hn_input(pad, 3) ? axes.count : rank;
    if (pads.count != 2 * count || (count && !pads.items))
        return NULL;
    int64_t *amounts = HN_ARRAY(arena, int64_t, 2 * rank);
    for (int i = 0; i < count; i++) {
        int axis = axes.count ? hn_axis_within(axes.items[i], rank) : i;
        if (axis < 0)
            return NULL;
        amounts[axis] = pads.items[i];
        amounts[rank + axis] = pads.items[count + i];
    }
    return amounts;
}
