#include "passes/specialize.h"

#include "infer/infer.h"
#include "ir/order.h"

typedef struct {
    hn_model *model;
    hn_map sizes; /* from a dimension's name to its int64_t */
} specializer;

/* The better form of a type that is declared for `value`. It may be the same pointer. */
typedef const hn_type *revision(const specializer *s, const hn_type *type, const hn_value *value);

static const hn_type *with_dims(hn_arena *arena, const hn_type *type, int rank, const hn_dim *dims)
{
    hn_shape shape = {true, rank, dims};
    if (hn_shape_same(shape, type->shape))
        return type;
    shape.dims = HN_COPY(arena, hn_dim, dims, rank);
    return HN_COPY(arena, hn_type, (&(hn_type){type->kind, type->dtype, .shape = shape}), 1);
}

static const hn_type *with_inner(hn_arena *arena, const hn_type *type, const hn_type *inner)
{
    return inner == type->inner ? type : hn_container_type(arena, type->kind, type->dtype, inner);
}

static const hn_type *substitute(const specializer *s, const hn_type *type, const hn_value *value)
{
    if (type->inner)
        return with_inner(s->model->arena, type, substitute(s, type->inner, value));
    if (!type->shape.ranked)
        return type;
    hn_dim *dims = HN_COPY(s->sizes.arena, hn_dim, type->shape.dims, type->shape.rank);
    for (int axis = 0; axis < type->shape.rank; axis++) {
        const char *name = hn_dim_name(dims[axis]);
        const int64_t *size = name ? hn_map_get(&s->sizes, hn_bytes_of(name)) : NULL;
        if (size)
            dims[axis] = hn_dim_const(*size);
    }
    return with_dims(s->model->arena, type, type->shape.rank, dims);
}

static const hn_type *merge(const specializer *s, const hn_type *declared, const hn_type *proved)
{
    if (declared->kind != proved->kind)
        return declared;
    if (declared->inner)
        return with_inner(s->model->arena, declared, merge(s, declared->inner, proved->inner));
    if (!declared->shape.ranked || !proved->shape.ranked)
        return declared;
    int rank = proved->shape.rank;
    hn_dim *dims = HN_COPY(s->sizes.arena, hn_dim, proved->shape.dims, rank);
    for (int axis = 0; axis < rank; axis++)
        if (!hn_dim_is_const(dims[axis]))
            dims[axis] = declared->shape.rank == rank ? declared->shape.dims[axis]
                                                      : hn_dim_unknown(s->model->dims);
    return with_dims(s->model->arena, declared, rank, dims);
}

static const hn_type *correct(const specializer *s, const hn_type *type, const hn_value *value)
{
    return merge(s, type, value->type);
}

static void revise(const specializer *s, revision *better, const hn_type **type, hn_value *value)
{
    const hn_type *old = *type;
    if (old)
        *type = better(s, old, value);
    if (value->declared)
        value->declared = value->declared == old ? *type : better(s, value->declared, value);
}

static void revise_all(const specializer *s, revision *better)
{
    HN_EACH_GRAPH (graph, s->model->graph) {
        for (size_t i = 0; i < graph->inputs.count; i++)
            revise(s, better, &graph->inputs.items[i].type, graph->inputs.items[i].value);
        for (size_t i = 0; i < graph->outputs.count; i++)
            revise(s, better, &graph->outputs.items[i]->type, graph->outputs.items[i]->use.value);
        for (size_t i = 0; i < graph->value_info.count; i++)
            revise(s, better, &graph->value_info.items[i].type, graph->value_info.items[i].value);
    }
}

static void fix_input(const specializer *s, hn_declaration *input, const hn_fixed_shape *shape)
{
    if (!shape)
        return;
    hn_dim *dims = HN_ARRAY(s->sizes.arena, hn_dim, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = hn_dim_const(shape->dims[axis]);
    input->type = with_dims(s->model->arena, input->type, shape->rank, dims);
    input->value->declared = input->type;
}

hone_status hn_specialize(hn_model *model, const hn_sizes *sizes, hone_error *err)
{
    if (!sizes->dims.count && !sizes->shapes.count)
        return HONE_OK;
    HN_TRY(hn_sizes_check(sizes, model, err));
    HN_TRY(hn_graph_sort(model->graph, err));
    bool was_valid = hn_infer_model(model, NULL) == HONE_OK;

    specializer s = {model, hn_sizes_by_name(hn_arena_new(), sizes, model->graph)};
    hn_declaration *inputs = model->graph->inputs.items;
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        fix_input(&s, &inputs[i], hn_sizes_shape(sizes, inputs[i].value->name));
    revise_all(&s, substitute);
    bool is_valid = hn_infer_model(model, err) == HONE_OK;
    revise_all(&s, correct);
    hn_arena_free(s.sizes.arena);
    if (was_valid && !is_valid)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "the model cannot run with these sizes: %s",
                       hn_message(err));
    return HONE_OK;
}
