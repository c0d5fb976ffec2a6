/* Making, reading and changing one node. */
#include "api/editing.h"

static hone_status check_count(size_t count, hone_error *err)
{
    if (count <= HN_MOST_OPERANDS / 2)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "a node cannot have %zu inputs or outputs", count);
}

hone_status hone_node_new(hone_node **out, hone_model *model, const char *domain,
                          const char *op_type, const char *name, const char *const *inputs,
                          size_t input_count, const char *const *outputs, size_t output_count,
                          hone_error *err)
{
    HN_CLEAR(out, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(domain, err);
    HN_REQUIRE_NAME(op_type, err);
    HN_TRY(check_count(input_count > output_count ? input_count : output_count, err));
    HN_REQUIRE_EACH(inputs, input_count, err);
    HN_REQUIRE_EACH(outputs, output_count, err);
    HN_ENTER(err);
    hone_node *node = hn_edit_new_node(hn_editor_of(model), domain, op_type);
    hn_edit_set_name(node, name ? name : "");
    hn_edit_set_inputs(node, inputs, (int)input_count);
    hn_edit_set_outputs(node, outputs, (int)output_count);
    *out = node;
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_from_proto(hone_node **out, hone_model *model, const void *proto, size_t size,
                                 hone_error *err)
{
    HN_CLEAR(out, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(proto, err);
    HN_ENTER(err);
    hn_editor *e = hn_editor_of(model);
    hn_node *node;
    hone_status status = hn_read_node(e->outside, (hn_bytes){proto, size}, &node, err);
    if (status == HONE_OK)
        *out = hn_handle_for(e, node);
    return HN_LEAVE(status);
}

hone_status hone_node_to_proto(hone_node *node, void **proto, size_t *size, hone_error *err)
{
    HN_CLEAR(proto, err);
    HN_CLEAR(size, err);
    HN_REQUIRE(node, err);
    HN_TRY(hn_model_check_files(node->editor->model, err));
    HN_ENTER(err);
    hn_edit_unshadow(node->editor, node->node);
    hn_part part = {.node = node->node};
    return HN_LEAVE(hn_write_part(node->editor->model, part, hn_gift_new, proto, size, err));
}

bool hone_node_in_graph(const hone_node *node)
{
    return node && !node->editor->retired && hn_handle_is_inside(node);
}

const char *hone_node_name(const hone_node *node)
{
    return node ? node->node->name : "";
}

const char *hone_node_op_type(const hone_node *node)
{
    return node ? node->node->op_type : "";
}

const char *hone_node_domain(const hone_node *node)
{
    return node ? node->node->domain : "";
}

size_t hone_node_input_count(const hone_node *node)
{
    return node ? (size_t)node->node->input_count : 0;
}

size_t hone_node_output_count(const hone_node *node)
{
    return node ? (size_t)node->node->output_count : 0;
}

const char *hone_node_input(const hone_node *node, size_t index)
{
    bool listed = index < hone_node_input_count(node);
    const hn_value *value = listed ? hn_input(node->node, (int)index) : NULL;
    return value ? value->name : "";
}

const char *hone_node_output(const hone_node *node, size_t index)
{
    bool listed = index < hone_node_output_count(node);
    const hn_value *value = listed ? hn_output(node->node, (int)index) : NULL;
    return value ? value->name : "";
}

static const void *values_of(const hone_node *node, const char *name, hn_attr_kind single,
                             hn_attr_kind list, size_t *count)
{
    const hn_attr *attr = node && name ? hn_attr_find(node->node, name) : NULL;
    bool found = attr && (attr->kind == list || (attr->kind == single && attr->count));
    if (count)
        *count = found ? attr->count : 0;
    return found ? attr->items : NULL;
}

const int64_t *hone_node_ints(const hone_node *node, const char *name, size_t *count)
{
    return values_of(node, name, HN_ATTR_INT, HN_ATTR_INTS, count);
}

const float *hone_node_floats(const hone_node *node, const char *name, size_t *count)
{
    return values_of(node, name, HN_ATTR_FLOAT, HN_ATTR_FLOATS, count);
}

const char *hone_node_string(const hone_node *node, const char *name)
{
    size_t count;
    const hn_bytes *strings = values_of(node, name, HN_ATTR_STRING, HN_ATTR_STRING, &count);
    return count ? (const char *)strings->data : NULL;
}

hone_status hone_node_set_name(hone_node *node, const char *name, hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE(name, err);
    HN_ENTER(err);
    hn_edit_set_name(node, name);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_set_operator(hone_node *node, const char *domain, const char *op_type,
                                   hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE(domain, err);
    HN_REQUIRE_NAME(op_type, err);
    HN_ENTER(err);
    hn_edit_set_operator(node, domain, op_type);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_set_inputs(hone_node *node, const char *const *names, size_t count,
                                 hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_TRY(check_count(count, err));
    HN_REQUIRE_EACH(names, count, err);
    HN_ENTER(err);
    hn_edit_set_inputs(node, names, (int)count);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_set_outputs(hone_node *node, const char *const *names, size_t count,
                                  hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_TRY(check_count(count, err));
    HN_REQUIRE_EACH(names, count, err);
    HN_ENTER(err);
    hn_edit_set_outputs(node, names, (int)count);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_replace_input(hone_node *node, const char *old_name, const char *new_name,
                                    hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(old_name, err);
    HN_REQUIRE_NAME(new_name, err);
    HN_ENTER(err);
    hn_edit_replace_input(node, old_name, new_name);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_replace_output(hone_node *node, const char *old_name, const char *new_name,
                                     hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(old_name, err);
    HN_REQUIRE_NAME(new_name, err);
    HN_ENTER(err);
    hn_edit_replace_output(node, old_name, new_name);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_node_set_attribute(hone_node *node, const void *proto, size_t size,
                                    hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE(proto, err);
    HN_ENTER(err);
    hn_attr attr;
    hone_status status = hn_read_attr(node->editor->outside, (hn_bytes){proto, size}, &attr, err);
    return HN_LEAVE(status == HONE_OK ? hn_edit_set_attr(node, attr.name, &attr, err) : status);
}

/* `attr` points to the caller's name and values, each of `item_size`. */
static hone_status set_copy(hone_node *node, hn_attr attr, size_t item_size, hone_error *err)
{
    HN_ENTER(err);
    hn_arena *arena = node->editor->model->arena;
    void *items = hn_copy(arena, attr.items, attr.count, item_size);
    if (attr.kind == HN_ATTR_STRING)
        *(hn_bytes *)items = hn_bytes_of(hn_string_from(arena, *attr.strings));
    hn_attr own = {hn_strdup(arena, attr.name), attr.kind, attr.count, .items = items};
    return HN_LEAVE(hn_edit_set_attr(node, own.name, &own, err));
}

hone_status hone_node_set_int(hone_node *node, const char *name, int64_t value, hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(name, err);
    return set_copy(node, (hn_attr){name, HN_ATTR_INT, 1, .ints = &value}, sizeof value, err);
}

hone_status hone_node_set_ints(hone_node *node, const char *name, const int64_t *values,
                               size_t count, hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(name, err);
    if (count)
        HN_REQUIRE(values, err);
    if (count > INT32_MAX)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "attribute '%s' has too many values", name);
    return set_copy(node, (hn_attr){name, HN_ATTR_INTS, count, .ints = values}, sizeof *values,
                    err);
}

hone_status hone_node_set_float(hone_node *node, const char *name, float value, hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(name, err);
    return set_copy(node, (hn_attr){name, HN_ATTR_FLOAT, 1, .floats = &value}, sizeof value, err);
}

hone_status hone_node_set_string(hone_node *node, const char *name, const char *value,
                                 hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE_NAME(name, err);
    HN_REQUIRE(value, err);
    hn_bytes bytes = hn_bytes_of(value);
    return set_copy(node, (hn_attr){name, HN_ATTR_STRING, 1, .strings = &bytes}, sizeof bytes, err);
}

hone_status hone_node_remove_attribute(hone_node *node, const char *name, hone_error *err)
{
    HN_REQUIRE(node, err);
    HN_REQUIRE(name, err);
    HN_ENTER(err);
    return HN_LEAVE(hn_edit_set_attr(node, name, NULL, err));
}
