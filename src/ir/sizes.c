#include "ir/sizes.h"

#include <inttypes.h>

/* Longer lists of names are cut short in messages. */
enum { MOST_LISTED = 12 };

typedef struct {
    hn_arena *arena;
    const hn_model *model;
    hn_map fixed; /* from a dimension's name to the `claim` on it */
    hone_error *err;
} checker;

typedef struct {
    int64_t size;
    const char *flag;
} claim;

static const char *shape_flag(hn_arena *arena, const hn_fixed_shape *shape)
{
    hn_text text = {.arena = arena};
    hn_text_printf(&text, "--shape %s=", shape->input);
    for (int axis = 0; axis < shape->rank; axis++)
        hn_text_printf(&text, "%s%" PRId64, axis ? "x" : "", shape->dims[axis]);
    return hn_text_string(&text);
}

/* `kind` is what the names are, in the singular. */
static hone_status fail_unknown(const checker *c, const char *flag, const char *kind,
                                const char *name, const hn_strings *known)
{
    hn_text text = {.arena = c->arena};
    hn_text_printf(&text, "%s: the model has no %s '%s'", flag, kind, name);
    const char *nearest = hn_nearest(name, known->items, known->count);
    if (nearest)
        hn_text_printf(&text, " (did you mean '%s'?)", nearest);
    hn_text_add(&text, known->count ? "; it has " : "; it has none with a name, so use --shape");
    for (size_t i = 0; i < known->count && i < MOST_LISTED; i++)
        hn_text_printf(&text, "%s'%s'", i ? ", " : "", known->items[i]);
    if (known->count > MOST_LISTED)
        hn_text_printf(&text, " and %zu more", known->count - MOST_LISTED);
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s", hn_text_string(&text));
}

static hone_status claim_name(checker *c, const char *name, int64_t size, const char *flag)
{
    void **slot = hn_map_slot(&c->fixed, hn_bytes_of(name));
    const claim *earlier = *slot;
    if (earlier && earlier->size != size)
        return hn_fail(c->err, HONE_ERROR_ARGUMENT,
                       "%s makes dimension '%s' %" PRId64 ", but %s makes it %" PRId64, flag, name,
                       size, earlier->flag, earlier->size);
    *slot = HN_COPY(c->arena, claim, (&(claim){size, flag}), 1);
    return HONE_OK;
}

static hn_strings dimension_names(const checker *c)
{
    hn_strings names = {0};
    hn_map seen = {.arena = c->arena};
    const hn_graph *graph = c->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        for (const hn_type *type = graph->inputs.items[i].type; type; type = type->inner)
            for (int axis = 0; axis < type->shape.rank; axis++) {
                const char *name = hn_dim_name(type->shape.dims[axis]);
                if (name && !hn_map_get(&seen, hn_bytes_of(name))) {
                    *hn_map_slot(&seen, hn_bytes_of(name)) = &seen;
                    HN_PUSH(c->arena, names, name);
                }
            }
    return names;
}

static hone_status check_dim(checker *c, const hn_fixed_dim *dim, const hn_strings *names)
{
    const char *flag = hn_format(c->arena, "--dim %s=%" PRId64, dim->name, dim->size);
    if (dim->size < 0)
        return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: a size cannot be negative", flag);
    if (hn_strings_has(*names, dim->name))
        return claim_name(c, dim->name, dim->size, flag);
    return fail_unknown(c, flag, "input dimension", dim->name, names);
}

static hone_status fail_mismatch(const checker *c, const char *flag, const hn_declaration *input,
                                 const char *problem)
{
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: input '%s' is %s, %s", flag,
                   input->value->name, hn_type_string(c->arena, input->type), problem);
}

static hone_status check_against_input(checker *c, const hn_fixed_shape *shape,
                                       const hn_declaration *input, const char *flag)
{
    if (!input->type)
        return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: input '%s' declares no type", flag,
                       shape->input);
    if (input->type->kind != HN_TYPE_TENSOR && input->type->kind != HN_TYPE_SPARSE)
        return fail_mismatch(c, flag, input, "which is not a tensor");
    hn_shape declared = input->type->shape;
    if (declared.ranked && declared.rank != shape->rank)
        return fail_mismatch(c, flag, input,
                             hn_format(c->arena, "of rank %d, not %d", declared.rank, shape->rank));

    for (int axis = 0; axis < declared.rank; axis++) {
        hn_dim dim = declared.dims[axis];
        if (hn_dim_is_fixed(dim) && dim.constant != shape->dims[axis])
            return fail_mismatch(
                c, flag, input,
                hn_format(c->arena, "whose axis %d is fixed at %" PRId64, axis, dim.constant));
        if (hn_dim_name(dim))
            HN_TRY(claim_name(c, hn_dim_name(dim), shape->dims[axis], flag));
    }
    return HONE_OK;
}

static hone_status check_shape(checker *c, const hn_sizes *sizes, size_t index)
{
    const hn_fixed_shape *shape = &sizes->shapes.items[index];
    const char *flag = shape_flag(c->arena, shape);
    size_t count, size;
    if (!hn_tensor_measure(HN_UINT8, shape->rank, shape->dims, &count, &size))
        return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: a size is negative or too large", flag);
    for (size_t i = 0; i < index; i++) {
        const hn_fixed_shape *earlier = &sizes->shapes.items[i];
        if (hn_streq(earlier->input, shape->input) &&
            !hn_streq(shape_flag(c->arena, earlier), flag))
            return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s contradicts %s", flag,
                           shape_flag(c->arena, earlier));
    }

    const hn_graph *graph = c->model->graph;
    hn_strings required = {0};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        if (hn_streq(input->value->name, shape->input))
            return check_against_input(c, shape, input, flag);
        if (hn_is_required_input(input->value))
            HN_PUSH(c->arena, required, input->value->name);
    }
    if (!required.count)
        return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: the model takes no inputs", flag);
    return fail_unknown(c, flag, "input", shape->input, &required);
}

/* An input's default must still be a value of its type. */
static hone_status check_default(const checker *c, const hn_sizes *sizes,
                                 const hn_declaration *input)
{
    const hn_tensor *fallback = input->value->initializer;
    if (!fallback || !input->type)
        return HONE_OK;
    const char *flag = NULL;
    hn_shape declared = input->type->shape;
    for (int axis = 0; axis < declared.rank && axis < fallback->rank; axis++) {
        const char *name = hn_dim_name(declared.dims[axis]);
        const claim *fixed = name ? hn_map_get(&c->fixed, hn_bytes_of(name)) : NULL;
        if (fixed && fixed->size != fallback->dims[axis])
            flag = fixed->flag;
    }
    const hn_fixed_shape *shape = hn_sizes_shape(sizes, input->value->name);
    if (shape &&
        !hn_tensor_same_shape(&(hn_tensor){.rank = shape->rank, .dims = shape->dims}, fallback))
        flag = shape_flag(c->arena, shape);
    if (!flag)
        return HONE_OK;
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "%s: input '%s' has a default of type %s", flag,
                   input->value->name,
                   hn_type_string(c->arena, hn_type_of_tensor(c->arena, fallback)));
}

static hone_status check_all(checker *c, const hn_sizes *sizes)
{
    hn_strings names = dimension_names(c);
    for (size_t i = 0; i < sizes->dims.count; i++)
        HN_TRY(check_dim(c, &sizes->dims.items[i], &names));
    for (size_t i = 0; i < sizes->shapes.count; i++)
        HN_TRY(check_shape(c, sizes, i));
    for (size_t i = 0; i < c->model->graph->inputs.count; i++)
        HN_TRY(check_default(c, sizes, &c->model->graph->inputs.items[i]));
    return HONE_OK;
}

hone_status hn_sizes_check(const hn_sizes *sizes, const hn_model *model, hone_error *err)
{
    hn_arena *arena = hn_arena_new();
    checker c = {.arena = arena, .model = model, .fixed = {.arena = arena}, .err = err};
    hone_status status = check_all(&c, sizes);
    hn_arena_free(arena);
    return status;
}

const hn_fixed_shape *hn_sizes_shape(const hn_sizes *sizes, const char *input)
{
    for (size_t i = 0; i < sizes->shapes.count; i++)
        if (hn_streq(sizes->shapes.items[i].input, input))
            return &sizes->shapes.items[i];
    return NULL;
}

hn_map hn_sizes_by_name(hn_arena *arena, const hn_sizes *sizes, const hn_graph *graph)
{
    hn_map names = {.arena = arena};
    for (size_t i = 0; i < sizes->dims.count; i++)
        *hn_map_slot(&names, hn_bytes_of(sizes->dims.items[i].name)) = &sizes->dims.items[i].size;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        const hn_fixed_shape *fixed = hn_sizes_shape(sizes, input->value->name);
        int rank = fixed && input->type ? input->type->shape.rank : 0;
        for (int axis = 0; axis < rank && axis < fixed->rank; axis++) {
            const char *name = hn_dim_name(input->type->shape.dims[axis]);
            if (name)
                *hn_map_slot(&names, hn_bytes_of(name)) = (void *)&fixed->dims[axis];
        }
    }
    return names;
}
