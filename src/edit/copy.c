/* A clone shares the pool of dimensions, which inference adds to. This one has its own. */
#include "edit/editor.h"
#include "ir/clone.h"

static hn_dim own_dim(hn_model *model, hn_dim dim)
{
    if (hn_dim_is_const(dim))
        return dim;
    if (hn_dim_has_unknown(dim))
        return hn_dim_unknown(model->dims);
    return hn_dim_named(model->dims, hn_dim_string(model->arena, dim));
}

static const hn_type *own_type(hn_model *model, const hn_type *type)
{
    if (!type)
        return NULL;
    hn_type copy = *type;
    hn_dim *dims = HN_ARRAY(model->arena, hn_dim, type->shape.rank);
    for (int i = 0; i < type->shape.rank; i++)
        dims[i] = own_dim(model, type->shape.dims[i]);
    copy.shape.dims = dims;
    copy.inner = own_type(model, type->inner);
    return hn_type_keeps_wire(type) ? hn_type_with_wire(model->arena, copy, type->wire)
                                    : HN_COPY(model->arena, hn_type, &copy, 1);
}

static void own_declaration(hn_model *model, hn_value *value, const hn_type **type)
{
    const hn_type *shared = *type;
    *type = own_type(model, shared);
    value->declared = value->declared == shared ? *type : own_type(model, value->declared);
}

static void own_attr(hn_model *model, hn_attr *attr)
{
    if (attr->kind != HN_ATTR_TYPE && attr->kind != HN_ATTR_TYPES)
        return;
    const hn_type **types = HN_ARRAY(model->arena, const hn_type *, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        types[i] = own_type(model, attr->types[i]);
    attr->types = types;
}

static void own_graph(hn_model *model, hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->attr_count; i++)
            own_attr(model, &node->attrs[i]);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                node->outputs[i]->declared = own_type(model, node->outputs[i]->declared);
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        own_declaration(model, graph->inputs.items[i].value, &graph->inputs.items[i].type);
    for (size_t i = 0; i < graph->outputs.count; i++)
        own_declaration(model, graph->outputs.items[i]->use.value, &graph->outputs.items[i]->type);
    for (size_t i = 0; i < graph->value_info.count; i++)
        own_declaration(model, graph->value_info.items[i].value, &graph->value_info.items[i].type);
}

hn_model *hn_model_clone_apart(const hn_model *model)
{
    hn_model *clone = hn_model_clone(model);
    clone->dims = hn_dims_new(clone->arena);
    HN_EACH_GRAPH (graph, clone->graph)
        own_graph(clone, graph);
    for (size_t i = 0; i < clone->functions.count; i++) {
        hn_function *function = clone->functions.items[i];
        for (size_t k = 0; k < function->attr_defaults.count; k++)
            own_attr(clone, &function->attr_defaults.items[k]);
        HN_EACH_GRAPH (graph, function->body)
            own_graph(clone, graph);
    }
    return clone;
}
