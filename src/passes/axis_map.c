#include "passes/axis_map.h"

static bool insert_factor(hn_axis_map *map, int at, hn_factor factor)
{
    if (map->count == HN_MAP_FACTORS)
        return false;
    memmove(&map->factors[at + 1], &map->factors[at], (size_t)(map->count++ - at) * sizeof factor);
    map->factors[at] = factor;
    return true;
}

static void shift_places(hn_axis_map *map, int after, int by)
{
    for (int i = 0; i < map->count; i++)
        if (map->factors[i].place > after)
            map->factors[i].place += by;
}

static bool split_factor(hn_axis_map *map, int at, hn_dim outer, hn_dim inner)
{
    int place = map->factors[at].place;
    if (place != HN_REPEATED)
        shift_places(map, place++, 1);
    map->factors[at].size = outer;
    return insert_factor(map, at + 1, (hn_factor){inner, place});
}

/* Joins a factor with the next if that follows it in the source too. */
static bool join_factors(hn_patch *p, hn_axis_map *map, int at)
{
    hn_factor *a = &map->factors[at], *b = a + 1;
    bool repeated = a->place == HN_REPEATED;
    if (at + 1 >= map->count || b->place != (repeated ? HN_REPEATED : a->place + 1))
        return false;
    a->size = hn_dim_mul(p->dims, a->size, b->size);
    memmove(b, b + 1, (size_t)(--map->count - at - 1) * sizeof *b);
    if (!repeated)
        shift_places(map, a->place, -1);
    return true;
}

/* Takes the factors from `at` on that make up `dim`. Returns where they end, or -1. */
static int take_factors(hn_patch *p, hn_axis_map *map, int at, hn_dim dim)
{
    while (!hn_dim_is(dim, 1)) {
        hn_dim rest;
        if (at == map->count)
            return -1;
        if (hn_dim_divide(p->dims, dim, map->factors[at].size, &rest)) {
            dim = rest;
            at++;
        } else if (hn_dim_divide(p->dims, map->factors[at].size, dim, &rest)) {
            return split_factor(map, at, dim, rest) ? at + 1 : -1;
        } else if (!join_factors(p, map, at)) {
            return -1;
        }
    }
    return at;
}

bool hn_map_regroup(hn_patch *p, hn_axis_map *map, int rank, const hn_dim *dims)
{
    if (rank < 0 || rank > HN_MAP_RANK)
        return false;
    hn_axis_map next = *map;
    next.rank = rank;
    for (int i = 0; i < rank; i++) {
        next.dims[i] = dims[i];
        next.first[i + 1] =
            hn_dim_is(dims[i], 0) ? -1 : take_factors(p, &next, next.first[i], dims[i]);
        if (next.first[i + 1] < 0)
            return false;
    }
    if (next.first[rank] != next.count)
        return false;
    *map = next;
    return true;
}

void hn_map_permute(hn_axis_map *map, const int64_t *perm)
{
    hn_axis_map old = *map;
    map->count = 0;
    for (int i = 0; i < old.rank; i++) {
        for (int k = old.first[perm[i]]; k < old.first[perm[i] + 1]; k++)
            map->factors[map->count++] = old.factors[k];
        map->dims[i] = old.dims[perm[i]];
        map->first[i + 1] = map->count;
    }
}

static const int64_t heads_past_rows[] = {0, 2, 1, 3};

void hn_map_join_heads(hn_patch *p, hn_axis_map *map)
{
    hn_map_permute(map, heads_past_rows);
    map->dims[2] = hn_dim_mul(p->dims, map->dims[2], map->dims[3]);
    map->first[3] = map->count;
    map->rank = 3;
}

bool hn_map_split_heads(hn_patch *p, hn_value *joined, int64_t heads, hn_axis_map *map)
{
    if (hn_rank(joined) != 3 || !hn_map_trace(p, joined, HN_NO_FURTHER, map))
        return false;
    hn_dim dims[] = {map->dims[0], map->dims[1], hn_dim_const(heads), {0}};
    if (!hn_dim_divide(p->dims, map->dims[2], dims[2], &dims[3]) ||
        !hn_map_regroup(p, map, 4, dims))
        return false;
    hn_map_permute(map, heads_past_rows);
    return true;
}

bool hn_map_is_in_order(const hn_axis_map *map)
{
    for (int i = 0; i < map->count; i++)
        if (map->factors[i].place != i)
            return false;
    return true;
}

static bool apply_expand(hn_patch *p, hn_axis_map *map, hn_shape shape)
{
    if (shape.rank != map->rank)
        return false;
    for (int i = shape.rank; i-- > 0;) {
        if (hn_dim_same(shape.dims[i], map->dims[i]))
            continue;
        if (!hn_dim_is(map->dims[i], 1) ||
            !insert_factor(map, map->first[i], (hn_factor){shape.dims[i], HN_REPEATED}))
            return false;
    }
    return hn_map_regroup(p, map, shape.rank, shape.dims);
}

bool hn_is_scaling(const hn_node *node, double *scale, hn_value **operand)
{
    for (int i = node->op == HN_OP_Mul ? 0 : 1; i < 2; i++) {
        const hn_tensor *factor = hn_constant(hn_input(node, i));
        if ((node->op != HN_OP_Mul && node->op != HN_OP_Div) || !factor || factor->count != 1 ||
            !hn_dtype_is_real(factor->dtype) || factor->rank > hn_rank(hn_input(node, 1 - i)))
            continue;
        double number = hn_tensor_double(factor, 0);
        *scale = node->op == HN_OP_Mul ? *scale * number : *scale / number;
        *operand = hn_input(node, 1 - i);
        return true;
    }
    return false;
}

static bool apply_node(hn_patch *p, hn_axis_map *map, const hn_node *node)
{
    hn_shape shape = node->outputs[0]->type->shape;
    hn_value *operand;
    if (node->op == HN_OP_Transpose) {
        hn_ints perm = hn_permutation(p, node);
        if (perm.count != map->rank)
            return false;
        hn_map_permute(map, perm.items);
        return true;
    }
    if (node->op == HN_OP_Expand || node->op == HN_OP_Tile)
        return apply_expand(p, map, shape);
    return hn_is_scaling(node, &map->scale, &operand) ||
           (shape.ranked && hn_map_regroup(p, map, shape.rank, shape.dims));
}

/* What the node rearranges, or NULL if it does more than that. */
static hn_value *step_back(const hn_node *node, unsigned reach)
{
    double scale = 1;
    hn_value *operand = NULL;
    if (reach & HN_NO_FURTHER)
        return NULL;
    bool expands = node->op == HN_OP_Expand || node->op == HN_OP_Tile;
    if (node->op == HN_OP_Transpose || hn_op_has(node->op, HN_TRAIT_RESHAPE) ||
        (expands && reach & HN_THROUGH_EXPANDS))
        return hn_input(node, 0);
    return reach & HN_THROUGH_SCALES && hn_is_scaling(node, &scale, &operand) ? operand : NULL;
}

static bool start_at(hn_patch *p, hn_value *source, hn_axis_map *map)
{
    map->source = source;
    map->count = 0;
    map->scale = 1;
    for (int i = 0; i < hn_rank(source) && i < HN_MAP_RANK; i++)
        if (!hn_dim_is(hn_dim_at(source, i), 1))
            insert_factor(map, map->count, (hn_factor){hn_dim_at(source, i), map->count});
    return hn_map_regroup(p, map, hn_rank(source), source->type->shape.dims);
}

bool hn_map_trace(hn_patch *p, hn_value *value, unsigned reach, hn_axis_map *map)
{
    hn_value *sources[HN_MAP_CHAIN + 1] = {value};
    *map = (hn_axis_map){0};
    while (map->length < HN_MAP_CHAIN && value->producer && value->graph == p->root->graph &&
           (value->use_count == 1 || value == p->result)) {
        hn_value *earlier = step_back(value->producer, reach);
        if (!earlier)
            break;
        map->chain[map->length] = value->producer;
        value = sources[++map->length] = earlier;
    }
    for (;; map->length--) { /* the longest chain that can be mapped */
        bool mapped = start_at(p, sources[map->length], map);
        for (int i = map->length; mapped && i-- > 0;)
            mapped = apply_node(p, map, map->chain[i]);
        if (mapped || map->length == 0)
            return mapped;
    }
}

static hn_value *pick(hn_patch *p, hn_value *vector, int64_t index)
{
    hn_let(p, "sizes", vector);
    hn_let_ints(p, "size_index", &index, 1);
    return hn_emit(p, "Gather(sizes, size_index)");
}

static hn_value *size_from_shape(hn_patch *p, hn_dim dim, hn_value *tensor)
{
    for (int i = 0; i < hn_rank(tensor) && tensor->type->kind == HN_TYPE_TENSOR; i++) {
        if (hn_dim_same(hn_dim_at(tensor, i), dim)) {
            hn_let(p, "measured", tensor);
            return pick(p, hn_emit(p, "Shape(measured)"), i);
        }
    }
    return NULL;
}

/* Reshapes and Expands nearby are given the sizes that their results have. */
static hn_value *size_from_targets(hn_patch *p, hn_dim dim, const hn_axis_map *map)
{
    for (int i = 0; i < map->length; i++) {
        hn_value *target = hn_input(map->chain[i], 1);
        if (!target || !target->elements || hn_rank(target) != 1 || target->type->dtype != HN_INT64)
            continue;
        for (int64_t k = 0; k < hn_shape_count(target->type->shape); k++)
            if (hn_dim_same(target->elements[k], dim))
                return pick(p, target, k);
    }
    return NULL;
}

static hn_value *find_size(hn_patch *p, hn_dim dim, hn_value *near)
{
    if (hn_dim_is_const(dim))
        return hn_new_ints(p, &dim.constant, 1);
    hn_value *size = size_from_shape(p, dim, near);
    for (size_t i = 0; !size && i < p->model->graph->inputs.count; i++)
        size = size_from_shape(p, dim, p->model->graph->inputs.items[i].value);
    return size;
}

hn_value *hn_size_of(hn_patch *p, hn_dim dim, hn_value *near)
{
    hn_value *size = find_size(p, dim, near);
    return size ? size : hn_refuse(p, "no tensor at hand has a size that is needed");
}

static hn_value *reshape(hn_patch *p, const hn_axis_map *map, hn_value *value, hn_shape shape,
                         bool dynamic)
{
    hn_value *reshaped = hn_reshape_to(p, value, shape, -1), *sizes[HN_MAP_FACTORS + HN_MAP_RANK];
    if (reshaped || !value || !dynamic)
        return reshaped;
    bool has_inferred = false;
    for (int i = 0; i < shape.rank; i++) {
        sizes[i] = find_size(p, shape.dims[i], value);
        if (!sizes[i])
            sizes[i] = size_from_targets(p, shape.dims[i], map);
        if (!sizes[i] && has_inferred)
            return hn_refuse(p, "no tensor at hand has a size that is needed");
        has_inferred |= !sizes[i];
        if (!sizes[i])
            sizes[i] = hn_new_ints(p, (int64_t[]){-1}, 1);
    }
    hn_let(p, "regrouped", value);
    hn_let(p, "new_shape", hn_new_concat(p, sizes, (size_t)shape.rank, 0));
    return hn_emit(p, "Reshape(regrouped, new_shape)");
}

/* The Transpose has an axis for each factor, and one for each of the result's axes of size 1. */
static hn_value *reorder(hn_patch *p, const hn_axis_map *map, bool dynamic)
{
    hn_dim dims[HN_MAP_FACTORS + HN_MAP_RANK];
    int64_t perm[HN_MAP_FACTORS + HN_MAP_RANK];
    int ones = 0, rank = 0;
    for (int i = 0; i < map->rank; i++)
        ones += map->first[i] == map->first[i + 1];
    for (int i = 0, one = 0; i < map->rank; i++) {
        if (map->first[i] == map->first[i + 1]) {
            dims[one] = hn_dim_const(1);
            perm[rank++] = one++;
        }
        for (int k = map->first[i]; k < map->first[i + 1]; k++) {
            dims[ones + map->factors[k].place] = map->factors[k].size;
            perm[rank++] = ones + map->factors[k].place;
        }
    }
    hn_value *factored = reshape(p, map, map->source, (hn_shape){true, rank, dims}, dynamic);
    return factored ? hn_new_with_list(p, HN_OP_Transpose, factored, "perm", perm, rank) : NULL;
}

hn_value *hn_map_build(hn_patch *p, const hn_axis_map *map, bool dynamic)
{
    for (int i = 0; i < map->count; i++)
        if (map->factors[i].place == HN_REPEATED)
            return hn_refuse(p, "an operand is repeated along an unexpected axis");
    for (int i = 0; i < map->length; i++)
        hn_absorb(p, map->chain[i]);
    hn_value *value = hn_map_is_in_order(map) ? map->source : reorder(p, map, dynamic);
    return reshape(p, map, value, (hn_shape){true, map->rank, map->dims}, dynamic);
}

static hn_value *shorten_chain(hn_patch *p)
{
    hn_axis_map map;
    if (!hn_map_trace(p, p->result, 0, &map) || map.length < 3)
        return NULL;
    hn_value *value = hn_map_build(p, &map, false);
    int length = 0;
    for (const hn_value *at = value; at && at != map.source && at->producer; length++)
        at = hn_input(at->producer, 0);
    return length < map.length ? value : NULL;
}

const hn_rule hn_axis_map_rules[] = {
    {.name = "layout-chain",
     .capability = HN_CAP_TRANSPOSE_OPTIMIZER,
     .from = "Reshaping|Transpose(Reshaping|Transpose(Reshaping|Transpose(_, ...), ...), ...)",
     .build = shorten_chain},
    {0},
};
