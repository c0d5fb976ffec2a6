/* Makes ONNX's Attention, or for the CPU provider its MultiHeadAttention. */
#include <float.h>
#include <math.h>

#include "passes/attention.h"

/* The fused node's inputs. Without `split`, query and result are [batch, rows, heads * size]. */
typedef struct {
    hn_value *query, *key, *value, *bias;
    hn_node *key_cache, *value_cache; /* Concats of the past and the new, or NULL */
    bool split;
} operands;

static bool joins_for_free(hn_patch *p, const hn_axis_map *map)
{
    hn_axis_map joined = *map;
    hn_map_join_heads(p, &joined);
    return hn_map_is_in_order(&joined);
}

static hn_value *build(hn_patch *p, const hn_axis_map *map, bool split)
{
    hn_axis_map shaped = *map;
    if (!split)
        hn_map_join_heads(p, &shaped);
    return hn_map_build(p, &shaped, true);
}

/* If the map reads a Concat of the past and the new as it is, it becomes the map of the new. */
static hn_node *peel_cache(hn_patch *p, hn_axis_map *map)
{
    hn_node *concat = hn_made_by(map->source, HN_OP_Concat);
    if (!concat || concat->input_count != 2 ||
        hn_axis_within(hn_attr_int(concat, "axis"), 4) != 2 || !hn_map_is_in_order(map) ||
        !hn_shape_same(map->source->type->shape, (hn_shape){true, 4, map->dims}))
        return NULL;
    for (int i = 0; i < map->length; i++)
        hn_absorb(p, map->chain[i]);
    return hn_map_trace(p, hn_input(concat, 1), 0, map) && map->rank == 4 ? concat : NULL;
}

/* The runtime's operator wants a key head for each query head. */
static hn_value *repeat_heads(hn_patch *p, const hn_attention *a, const hn_axis_map *map,
                              bool split)
{
    int64_t repeats = a->heads / a->shared_heads, size = map->dims[3].constant;
    hn_let(p, "shared", build(p, map, true));
    hn_let_ints(p, "repeats", (int64_t[]){1, 1, repeats, 1, 1}, 5);
    hn_let_ints(p, "all_heads", (int64_t[]){0, a->heads, -1, size}, 4);
    hn_let_ints(p, "joined", (int64_t[]){0, 0, a->heads * size}, 3);
    hn_let(p, "repeated",
           hn_emit(p, "Reshape(Expand(Unsqueeze<axes = [2]>(shared), repeats), all_heads)"));
    return hn_emit(p, split ? "repeated"
                            : "Reshape(Transpose<perm = [0, 2, 1, 3]>(repeated), joined)");
}

/* Stretches one axis, if it is 1, to that of `other`, as broadcasting did in the graph. */
static hn_value *stretch(hn_patch *p, hn_value *value, int axis, hn_value *other, int other_axis)
{
    if (!value || !other || hn_axis_within(other_axis, hn_rank(other)) < 0)
        return value;
    hn_dim own = hn_dim_at(value, axis), wanted = hn_dim_at(other, other_axis);
    if (hn_dim_same(hn_dim_broadcast(p->dims, own, wanted), own))
        return value;
    hn_value *sizes[4];
    for (int i = 0; i < hn_rank(value); i++)
        sizes[i] = hn_size_of(p, i == axis ? wanted : hn_dim_const(1), other);
    hn_let(p, "narrow", value);
    hn_let(p, "stretched", hn_new_concat(p, sizes, (size_t)hn_rank(value), 0));
    return hn_emit(p, "Expand(narrow, stretched)");
}

static int row_axis(const hn_value *operand)
{
    return hn_rank(operand) - 2;
}

/* The fused operators broadcast nothing but the bias, and that only over batch and heads. */
static bool broadcast_operands(hn_patch *p, const hn_attention *a, operands *in, hn_dim keys)
{
    in->query = stretch(p, stretch(p, in->query, 0, in->key, 0), 0, in->value, 0);
    in->query = stretch(p, in->query, 0, in->bias, -4);
    in->query = stretch(p, in->query, row_axis(in->query), in->bias, -2);
    in->key = stretch(p, in->key, 0, in->query, 0);
    in->value = stretch(p, in->value, 0, in->query, 0);
    if (!in->query || !in->key || !in->value)
        return false;
    if (in->key_cache && !hn_dim_same(hn_dim_at(in->key, 0), a->key.dims[0]))
        return false;
    hn_dim rows = hn_dim_at(in->query, -2);
    if (!in->bias || (hn_rank(in->bias) == 4 && hn_dim_same(hn_dim_at(in->bias, 2), rows) &&
                      hn_dim_same(hn_dim_at(in->bias, 3), keys)))
        return true;

    hn_let(p, "new_keys", hn_size_of(p, hn_dim_at(in->key, -2), in->key));
    hn_value *past = in->key_cache ? hn_input(in->key_cache, 0) : NULL;
    if (past)
        hn_let(p, "past_keys", hn_size_of(p, hn_dim_at(past, 2), past));
    hn_value *sizes[] = {hn_new_ints(p, (int64_t[]){1, 1}, 2), hn_size_of(p, rows, in->query),
                         hn_emit(p, past ? "past_keys + new_keys" : "new_keys")};
    hn_let(p, "bias", in->bias);
    hn_let(p, "all_scores", hn_new_concat(p, sizes, 3, 0));
    in->bias = hn_emit(p, "Expand(bias, all_scores)");
    return in->bias != NULL;
}

/* For ONNX's Attention, ONNX Runtime gives zeros where a whole row has the lowest float, and a
 * Softmax gives the mean. The next float up hides as well, and is not special. */
static hn_value *above_lowest(hn_patch *p, hn_value *bias)
{
    hn_dtype dtype = p->result->type->dtype;
    double largest = hn_dtype_largest(dtype);
    if (!bias || hn_magnitude_bound(bias) < largest)
        return bias;
    hn_let(p, "bias", bias);
    hn_let_number(p, "lowest", -largest);
    hn_let_number(p, "next", -largest * (1 - hn_dtype_epsilon(dtype) / 2));
    return hn_emit(p, "Where(Equal(bias, lowest), next, bias)");
}

static bool build_operands(hn_patch *p, hn_attention *a, bool standard, bool cached, operands *in)
{
    hn_dim keys = a->key.dims[2];
    bool repeats = !standard && a->shared_heads != a->heads;
    if (cached) {
        in->key_cache = repeats ? NULL : peel_cache(p, &a->key);
        in->value_cache = in->key_cache ? peel_cache(p, &a->value) : NULL;
        if (!in->value_cache || hn_rank(hn_input(in->key_cache, 0)) != 4 ||
            !hn_dim_same(a->key.dims[2], a->value.dims[2]))
            return false;
    }
    /* ONNX's operator takes all three in one form. The runtime's takes its queries joined, and
     * keys and values split only without a cache, and if their heads are of one size. */
    bool split_keys = repeats || !joins_for_free(p, &a->key) || !joins_for_free(p, &a->value);
    in->split = standard && (split_keys || !joins_for_free(p, &a->query));
    split_keys = standard ? in->split
                          : split_keys && !cached && hn_dim_same(a->key.dims[3], a->value.dims[3]);
    in->query = build(p, &a->query, in->split);
    in->key = repeats ? repeat_heads(p, a, &a->key, split_keys) : build(p, &a->key, split_keys);
    in->value =
        repeats ? repeat_heads(p, a, &a->value, split_keys) : build(p, &a->value, split_keys);
    if (!in->query || !in->key || !in->value)
        return false;
    in->bias = hn_attention_bias(p, a, in->query);
    if (standard)
        in->bias = above_lowest(p, in->bias);
    /* ONNX Runtime 1.24 holds a bias's heads against those of the keys. */
    if (standard && a->shared_heads != a->heads && in->bias && hn_rank(in->bias) >= 3 &&
        !hn_dim_is(hn_dim_at(in->bias, -3), 1)) {
        if (cached)
            return false;
        in->key = repeat_heads(p, a, &a->key, in->split);
        in->value = repeat_heads(p, a, &a->value, in->split);
        a->shared_heads = a->heads;
    }
    return broadcast_operands(p, a, in, keys);
}

static hn_value *make_node(hn_patch *p, const hn_attention *a, bool standard, const operands *in)
{
    hn_op op = standard ? HN_OP_Attention : HN_OP_MS_MultiHeadAttention;
    hn_node *node = hn_begin_node(p, op, in->key_cache ? 3 : 1);
    int bias_at = standard ? 3 : 5;
    hn_set_inputs(node, (hn_value *[]){in->query, in->key, in->value}, 3);
    hn_node_set_input(node, bias_at, in->bias);
    if (in->key_cache) {
        hn_node_set_input(node, bias_at + 1, hn_input(in->key_cache, 0));
        hn_node_set_input(node, bias_at + 2, hn_input(in->value_cache, 0));
        hn_replace(p, in->key_cache->outputs[0], node->outputs[1]);
        hn_replace(p, in->value_cache->outputs[0], node->outputs[2]);
    }
    hn_attr_set_float(node, "scale", (float)a->scale);
    if (!in->split)
        hn_attr_set_int(node, standard ? "q_num_heads" : "num_heads", a->heads);
    if (!in->split && standard)
        hn_attr_set_int(node, "kv_num_heads", a->shared_heads);
    return hn_finish_node(p, node);
}

/* The graph's own nodes after the root then cancel what this adds. */
static hn_value *in_shape_of_result(hn_patch *p, const hn_attention *a, hn_value *fused)
{
    hn_axis_map map;
    if (!fused || !(hn_map_split_heads(p, fused, a->heads, &map) ||
                    hn_map_trace(p, fused, HN_NO_FURTHER, &map)))
        return NULL;
    if (!hn_map_regroup(p, &map, hn_rank(p->result), p->result->type->shape.dims))
        return hn_refuse(p, "its result is not known to have the shape of its queries");
    return hn_map_build(p, &map, true);
}

static hn_value *fuse(hn_patch *p, bool cached)
{
    hn_attention a;
    operands in = {0};
    bool standard = !hn_can_make(p, HN_OP_MS_MultiHeadAttention);
    if (!hn_attention_find(p, &a))
        return NULL;
    if (!hn_can_fuse_attention(p))
        return hn_refuse(p, "%s",
                         hn_graph_schema(p->root->graph, HN_OP_Attention)
                             ? "the target lacks Attention"
                             : "Attention needs opset 23: pass --opset 23, or --ep cpu");
    if (!build_operands(p, &a, standard, cached, &in))
        return NULL;
    if (!(a.scale >= FLT_MIN && a.scale <= FLT_MAX))
        return hn_refuse(p, "its scale, %g, is not a positive float", a.scale);
    hn_value *fused = make_node(p, &a, standard, &in);
    if (a.nan_guard && in.bias && !isfinite(hn_magnitude_bound(in.bias))) {
        hn_let(p, "fused", fused);
        fused = hn_emit(p, "Where(IsNaN(fused), 0, fused)");
    }
    return in_shape_of_result(p, &a, fused);
}

static hn_value *fuse_with_cache(hn_patch *p)
{
    return fuse(p, true);
}

static hn_value *fuse_plain(hn_patch *p)
{
    return fuse(p, false);
}

/* A mask that is expanded to the scores' shape would keep the scores alive. */
static hn_value *measure_operands_instead(hn_patch *p)
{
    hn_attention a;
    hn_value *scores = hn_bound(p, "scores"), *sizes[HN_MAP_RANK];
    int64_t count = p->result->elements ? hn_shape_count(p->result->type->shape) : 0;
    if (count < 1 || count > HN_MAP_RANK || !hn_can_fuse_attention(p) ||
        !hn_leads_to_softmax(scores))
        return NULL;
    const hn_node *product = hn_attention_trace_scores(scores, &a);
    for (int i = 0; product && i < count; i++) {
        hn_dim dim = p->result->elements[i];
        hn_value *key = hn_input(product, 1);
        bool of_keys = hn_rank(key) > 0 && hn_dim_same(hn_dim_at(key, -1), dim);
        sizes[i] = hn_size_of(p, dim, of_keys ? key : hn_input(product, 0));
    }
    return product ? hn_new_concat(p, sizes, (size_t)count, 0) : NULL;
}

const hn_rule hn_attention_rules[] = {
    {.name = "drop-nan-guard",
     .capability = HN_CAP_REMOVE_ISNAN_IN_ATTENTION_MASK,
     .flags = HN_KEEPS_SHAPE,
     .from = "Where(IsNaN(weights: Softmax(_)), 0, weights)",
     .to = "weights"},
    {.name = "shape-of-scores",
     .capability = HN_CAP_ATTENTION_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Shape(scores)",
     .build = measure_operands_instead},
    {.name = "attention-with-cache",
     .capability = HN_CAP_ATTENTION_FUSION,
     .phase = HN_PHASE_ATTEND,
     .from = "MatMul(_, _)",
     .build = fuse_with_cache},
    {.name = "attention",
     .capability = HN_CAP_ATTENTION_FUSION,
     .phase = HN_PHASE_ATTEND,
     .from = "MatMul(_, _)",
     .build = fuse_plain},
    {0},
};
