/* The part of a graph between named tensors. */
#include "edit/editor.h"
#include "infer/infer.h"
#include "ir/check.h"
#include "ir/clone.h"

typedef HN_VEC(hn_declaration) declarations;

typedef struct {
    hn_arena *arena;
    hn_model *model; /* a clone, which is cut down in place */
    hn_map values;   /* by name */
    hn_strings names;
    bool *needed; /* by value id, as is the next */
    bool *listed;
    declarations inputs, outputs;
} cut;

static hone_status refuse_name(const cut *c, const char *name, hone_error *err)
{
    HN_EACH_NODE (node, c->model->graph)
        if (*name && hn_streq(node->name, name) && hn_output(node, 0))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "'%s' is a node, not a tensor; its output is '%s'", name,
                           node->outputs[0]->name);
    const char *nearest = hn_nearest(name, c->names.items, c->names.count);
    return hn_fail(err, HONE_ERROR_ARGUMENT, "the main graph has no tensor '%s'; %s", name,
                   nearest ? hn_format(c->arena, "did you mean '%s'?", nearest)
                           : "`hone inspect --nodes` lists them");
}

/* A formula would name sizes that the part may not have. */
static const hn_type *without_formulas(hn_model *model, const hn_type *type)
{
    if (type->inner)
        return hn_container_type(model->arena, type->kind, type->dtype,
                                 without_formulas(model, type->inner));
    if (type->kind != HN_TYPE_TENSOR)
        return type;
    hn_dim *dims = HN_COPY(model->arena, hn_dim, type->shape.dims, type->shape.rank);
    for (int i = 0; i < type->shape.rank; i++)
        if (!hn_dim_is_const(dims[i]) && !hn_dim_name(dims[i]))
            dims[i] = hn_dim_unknown(model->dims);
    return hn_tensor_type(model->arena, type->dtype,
                          (hn_shape){type->shape.ranked, type->shape.rank, dims});
}

/* NULL if not even the type of its elements is known. */
static const hn_type *type_of(hn_model *model, const hn_value *value)
{
    const hn_type *type = value->type, *declared = value->declared;
    bool known = type->inner || type->dtype;
    if (declared && !type->inner && !type->shape.ranked && !hn_type_contradicts(declared, type))
        return declared;
    return known ? without_formulas(model, type) : NULL;
}

static hn_declaration input_for(const cut *c, hn_value *value)
{
    const hn_graph *graph = c->model->graph;
    for (size_t i = 0; value->is_input && i < graph->inputs.count; i++)
        if (graph->inputs.items[i].value == value)
            return graph->inputs.items[i];
    return (hn_declaration){.value = value, .type = type_of(c->model, value)};
}

static hn_declaration output_for(const cut *c, hn_value *value)
{
    const hn_graph *graph = c->model->graph;
    for (size_t i = 0; value->output_count && i < graph->outputs.count; i++) {
        const hn_graph_output *output = graph->outputs.items[i];
        if (output->use.value == value)
            return (hn_declaration){value, output->type, output->extra};
    }
    return (hn_declaration){.value = value, .type = type_of(c->model, value)};
}

static hone_status look_up(cut *c, hn_strings names,
                           hn_declaration (*declare)(const cut *, hn_value *), declarations *out,
                           hone_error *err)
{
    c->listed = HN_ARRAY(c->arena, bool, c->model->value_ids);
    for (size_t i = 0; i < names.count; i++) {
        hn_value *value = hn_map_get(&c->values, hn_bytes_of(names.items[i]));
        if (!value)
            return refuse_name(c, names.items[i], err);
        if (!c->listed[value->id])
            HN_PUSH(c->arena, *out, declare(c, value));
        c->listed[value->id] = true;
    }
    return HONE_OK;
}

/* Marks what the outputs are computed from, up to the listed inputs. */
static uint64_t mark_needed(cut *c)
{
    uint64_t mark = hn_model_tick(c->model);
    hn_values pending = {0};
    c->needed = HN_ARRAY(c->arena, bool, c->model->value_ids);
    for (size_t i = 0; i < c->outputs.count; i++)
        HN_PUSH(c->arena, pending, c->outputs.items[i].value);
    while (pending.count) {
        hn_value *value = pending.items[--pending.count];
        c->needed[value->id] = true;
        if (c->listed[value->id] || !value->producer || value->producer->mark == mark)
            continue;
        value->producer->mark = mark;
        hn_node_dependencies(c->arena, value->producer, &pending);
    }
    return mark;
}

static hone_status add_needed_inputs(cut *c, hone_error *err)
{
    const hn_graph *graph = c->model->graph;
    bool chosen = c->inputs.count > 0;
    hn_text missing = {.arena = c->arena};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_value *value = graph->inputs.items[i].value;
        if (!c->needed[value->id] || c->listed[value->id])
            continue;
        if (chosen && hn_is_required_input(value))
            hn_text_printf(&missing, "%s'%s'", missing.size ? ", " : "", value->name);
        HN_PUSH(c->arena, c->inputs, graph->inputs.items[i]);
    }
    if (missing.size)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the outputs also depend on %s; add that to the inputs, or a tensor on each "
                       "path from there",
                       hn_text_string(&missing));
    for (size_t i = 0; i < c->inputs.count; i++)
        if (!c->inputs.items[i].type)
            return hn_fail(
                err, HONE_ERROR_MODEL,
                "the type of '%s' is neither declared nor inferred; cut at another tensor",
                c->inputs.items[i].value->name);
    return HONE_OK;
}

/* The old source may still be needed for its other outputs, so it keeps a value by another name. */
static hn_value *detach(hn_model *model, hn_value *old)
{
    hn_value *value = hn_value_new(model->graph, old->name);
    while (old->uses)
        hn_use_set(old->uses, value);
    hn_value_rename(old, hn_model_fresh_name(model, old->name));
    return value;
}

static void set_boundary(const cut *c)
{
    hn_graph *graph = c->model->graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        hn_use_set(&graph->outputs.items[i]->use, NULL);
    graph->outputs.count = 0;
    for (size_t i = 0; i < c->outputs.count; i++) {
        hn_declaration output = c->outputs.items[i];
        hn_graph_add_output(graph, output.value, output.type)->extra = output.extra;
    }
    for (size_t i = 0; i < graph->inputs.count; i++)
        graph->inputs.items[i].value->is_input = false;
    graph->inputs.count = 0;
    for (size_t i = 0; i < c->inputs.count; i++) {
        hn_declaration input = c->inputs.items[i];
        bool is_cut = c->listed[input.value->id] && hn_value_has_source(input.value);
        hn_value *value = is_cut ? detach(c->model, input.value) : input.value;
        hn_graph_add_input(graph, value, input.type)->extra = input.extra;
    }
}

static void prune(hn_graph *graph, uint64_t needed)
{
    for (hn_node *node = graph->last, *earlier; node; node = earlier) {
        earlier = node->prev;
        if (node->mark != needed)
            hn_node_remove(node);
    }
    HN_EACH_INITIALIZER (value, graph)
        if (!value->uses && !value->is_input)
            hn_value_remove_initializer(value);
    HN_KEEP_IF(graph->value_info, i, hn_value_is_inner(graph->value_info.items[i].value));
}

static hone_status extract(cut *c, hn_strings inputs, hn_strings outputs, hone_error *err)
{
    hn_graph *graph = c->model->graph;
    HN_TRY(hn_graph_sort(graph, err));
    (void)hn_infer_model(c->model, NULL); /* an invalid node may lie outside of the part */
    HN_EACH_VALUE (value, graph) {
        *hn_map_slot(&c->values, hn_bytes_of(value->name)) = value;
        HN_PUSH(c->arena, c->names, value->name);
    }
    for (size_t i = 0, all = outputs.count ? 0 : graph->outputs.count; i < all; i++)
        HN_PUSH(c->arena, outputs, graph->outputs.items[i]->use.value->name);
    HN_TRY(look_up(c, outputs, output_for, &c->outputs, err));
    HN_TRY(look_up(c, inputs, input_for, &c->inputs, err));
    uint64_t needed = mark_needed(c);
    HN_TRY(add_needed_inputs(c, err));
    set_boundary(c);
    prune(graph, needed);
    return hn_model_check(c->model, err);
}

hone_status hn_extract(const hn_model *model, hn_strings inputs, hn_strings outputs, hn_model **out,
                       hone_error *err)
{
    cut c = {.arena = hn_arena_new(), .model = hn_model_clone(model)};
    c.values.arena = c.arena;
    hone_status status = extract(&c, inputs, outputs, err);
    hn_arena_free(c.arena);
    *out = status == HONE_OK ? c.model : NULL;
    if (!*out)
        hn_model_free(c.model);
    return status;
}
