#include "data/inputs.h"

#include "base/checked.h"

const hn_type *hn_type_leaf(const hn_type *type)
{
    return type->inner ? hn_type_leaf(type->inner) : type;
}

const hn_type *hn_type_with_leaf(hn_arena *arena, const hn_type *type, const hn_type *leaf)
{
    if (!type->inner)
        return leaf;
    return hn_container_type(arena, type->kind, type->dtype,
                             hn_type_with_leaf(arena, type->inner, leaf));
}

static const hn_type *sized_type(hn_arena *arena, const hn_type *type, const hn_fixed_shape *fixed,
                                 const hn_map *names)
{
    const hn_type *leaf = hn_type_leaf(type);
    if (leaf->kind != HN_TYPE_TENSOR)
        return type;
    int rank = fixed ? fixed->rank : leaf->shape.rank;
    hn_dim *dims = HN_ARRAY(arena, hn_dim, rank);
    for (int i = 0; i < rank; i++) {
        dims[i] = fixed ? hn_dim_const(fixed->dims[i]) : leaf->shape.dims[i];
        const char *name = hn_dim_name(dims[i]);
        const int64_t *size = name ? hn_map_get(names, hn_bytes_of(name)) : NULL;
        if (size)
            dims[i] = hn_dim_const(*size);
    }
    hn_shape shape = {fixed || leaf->shape.ranked, rank, dims};
    return hn_type_with_leaf(arena, type, hn_tensor_type(arena, leaf->dtype, shape));
}

hn_model_inputs hn_model_inputs_of(hn_arena *arena, const hn_model *model, const hn_sizes *sizes)
{
    static const hn_sizes none;
    sizes = sizes ? sizes : &none;
    hn_map names = hn_sizes_by_name(arena, sizes, model->graph);
    hn_model_inputs inputs = {0};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const hn_declaration *input = &model->graph->inputs.items[i];
        const char *name = input->value->name;
        const hn_type *type = sized_type(arena, input->type ? input->type : &hn_unknown_type,
                                         hn_sizes_shape(sizes, name), &names);
        HN_PUSH(arena, inputs, (hn_model_input){name, type, hn_is_required_input(input->value)});
    }
    return inputs;
}

const hn_model_input *hn_model_inputs_find(const hn_model_inputs *inputs, const char *name)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (hn_streq(inputs->items[i].name, name))
            return &inputs->items[i];
    return NULL;
}

const hn_model_input *hn_model_inputs_required(const hn_model_inputs *inputs, size_t index)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required && index-- == 0)
            return &inputs->items[i];
    return NULL;
}

int64_t hn_fixed_count(hn_shape shape, int first)
{
    int64_t count = 1;
    for (int i = first; i < shape.rank; i++)
        if (hn_dim_is_fixed(shape.dims[i]) &&
            !hn_checked_mul(count, shape.dims[i].constant, &count))
            return -1;
    return count;
}
