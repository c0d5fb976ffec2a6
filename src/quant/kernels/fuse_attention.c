/* MultiHeadAttention becomes hone's Attention. That needs neither repeated heads nor a mask of full
 * size, so the nodes that the optimizer has put there for those go. */
#include <math.h>

#include "quant/kernels/steps.h"
#include "quant/values.h"

enum { MHA_BIAS = 3, MHA_PADDING, MHA_MASK, MHA_PAST_KEY, MHA_PAST_VALUE, MHA_INPUTS };

/* NULL unless it has that rank. */
static const hn_dim *dims_of(const hn_value *value, int rank)
{
    hn_shape shape = value->type->shape;
    return shape.ranked && shape.rank == rank ? shape.dims : NULL;
}

static bool swaps_heads_and_rows(const hn_node *transpose)
{
    static const int64_t swap[] = {0, 2, 1, 3};
    hn_ints perm = transpose ? hn_attr_ints(transpose, "perm") : (hn_ints){0};
    return perm.count == 4 && memcmp(perm.items, swap, sizeof swap) == 0;
}

/* Whether a Reshape between the two only splits or joins the last axis. */
static bool has_same_rows(const hn_value *joined, const hn_value *split)
{
    const hn_dim *three = dims_of(joined, 3), *four = dims_of(split, 4);
    return three && four && hn_dim_same(three[0], four[0]) && hn_dim_same(three[1], four[1]);
}

/* Of keys or values in either form, or 0 if it is not known. */
static int64_t head_size(const hn_value *x, int64_t heads)
{
    const hn_dim *three = dims_of(x, 3), *four = dims_of(x, 4);
    if (three)
        return hn_dim_is_const(three[2]) ? three[2].constant / heads : 0;
    return four && hn_dim_is(four[1], heads) && hn_dim_is_const(four[3]) ? four[3].constant : 0;
}

/* Each of these gives what x was made of in that way, or else x. */

static hn_value *before_joining(hn_value *x, int64_t heads)
{
    const hn_node *reshape = hn_made_by(x, HN_OP_Reshape);
    hn_value *split = reshape ? hn_input(reshape, 0) : NULL;
    if (!swaps_heads_and_rows(hn_made_by(split, HN_OP_Transpose)) || !has_same_rows(x, split))
        return x;
    hn_value *source = hn_input(split->producer, 0);
    return head_size(source, heads) ? source : x;
}

static hn_value *before_splitting(hn_value *x)
{
    const hn_node *transpose = hn_made_by(x, HN_OP_Transpose);
    hn_value *split = swaps_heads_and_rows(transpose) ? hn_input(transpose, 0) : NULL;
    const hn_node *reshape = hn_made_by(split, HN_OP_Reshape);
    return reshape && has_same_rows(hn_input(reshape, 0), split) ? hn_input(reshape, 0) : x;
}

static hn_value *before_repeating(hn_value *x, int64_t heads)
{
    const hn_node *reshape = hn_made_by(x, HN_OP_Reshape);
    const hn_node *expand = reshape ? hn_made_by(hn_input(reshape, 0), HN_OP_Expand) : NULL;
    const hn_node *unsqueeze = expand ? hn_made_by(hn_input(expand, 0), HN_OP_Unsqueeze) : NULL;
    hn_ints axes;
    if (!unsqueeze || !hn_node_ints(unsqueeze, "axes", &axes) || axes.count != 1 ||
        axes.items[0] != 2)
        return x;
    hn_value *shared = hn_input(unsqueeze, 0);
    const hn_dim *own = dims_of(shared, 4), *five = dims_of(expand->outputs[0], 5);
    const hn_dim *all = dims_of(x, 4);
    bool repeats = own && five && all && hn_dim_is_const(own[1]) && hn_dim_is_const(five[2]) &&
                   own[1].constant * five[2].constant == heads && hn_dim_same(own[0], five[0]) &&
                   hn_dim_same(own[1], five[1]) && hn_dim_same(own[2], five[3]) &&
                   hn_dim_same(own[3], five[4]) && hn_dim_same(own[0], all[0]) &&
                   hn_dim_same(own[3], all[3]);
    return repeats ? shared : x;
}

static hn_value *before_expanding(hn_value *mask)
{
    const hn_node *expand = hn_made_by(mask, HN_OP_Expand);
    const hn_dim *whole = expand ? dims_of(mask, 4) : NULL;
    hn_shape own = whole ? hn_input(expand, 0)->type->shape : (hn_shape){0};
    return own.ranked && own.rank > 0 && hn_dim_same(own.dims[own.rank - 1], whole[3])
               ? hn_input(expand, 0)
               : mask;
}

static void unrepeat(hn_node *node, int64_t heads)
{
    hn_value *given[2], *shared[2];
    for (int i = 0; i < 2; i++) {
        given[i] = before_joining(hn_input(node, HK_KEY + i), heads);
        shared[i] = before_repeating(given[i], heads);
        if (shared[i] == given[i])
            return;
    }
    hn_dim count = dims_of(shared[0], 4)[1];
    if (!hn_dim_same(count, dims_of(shared[1], 4)[1]))
        return;
    hn_attr_set_int(node, "shared_heads", count.constant);
    for (int i = 0; i < 2; i++)
        hn_read_instead(node, HK_KEY + i, shared[i]);
}

/* A cache */

static bool counts_rows(const hn_node *node)
{
    return node->op == HN_OP_Shape && hn_attr_int(node, "start") == 2 &&
           hn_attr_int_or(node, "end", 4) == 3;
}

/* Whether x is the past and the new, and nothing but the node needs it before the node has run. */
static bool is_cache(const hn_value *x, const hn_node *node)
{
    const hn_node *concat = hn_made_by(x, HN_OP_Concat);
    if (!concat || concat->graph != node->graph || concat->input_count != 2 || !dims_of(x, 4) ||
        hn_axis_within(hn_attr_int(concat, "axis"), 4) != 2 || !dims_of(hn_input(concat, 0), 4) ||
        !dims_of(hn_input(concat, 1), 4))
        return false;
    HN_EACH_USE (use, x)
        if (use->node && use != &node->inputs[HK_KEY] && use != &node->inputs[HK_VALUE] &&
            !counts_rows(use->node))
            return false;
    return true;
}

static hn_value *rows_of(hn_node *place, hn_value *x)
{
    hn_value *rows = hn_insert_before(place, "rows", HN_OP_Shape, x, NULL);
    return hn_with_int(hn_with_int(rows, "start", -2), "end", -1);
}

static void take_cache(hn_node *node, int index)
{
    hn_value *present = hn_input(node, HK_KEY + index);
    hn_node *concat = present->producer;
    hn_value *past = hn_input(concat, 0), *fresh = before_splitting(hn_input(concat, 1));
    hn_node_set_input(node, HK_KEY + index, fresh);
    hn_node_set_input(node, HK_PAST_KEY + index, past);
    for (hn_use *use = present->uses, *next; use; use = next) {
        next = use->next;
        hn_node *shape = use->node;
        if (shape)
            hn_replace_node(shape, hn_insert_before(shape, "all", HN_OP_Add, rows_of(shape, past),
                                                    rows_of(shape, fresh)));
    }
    hn_node_set_output(concat, 0, NULL);
    hn_node_set_output(node, 1 + index, present);
    hn_read_instead(concat, 1, NULL);
    hn_node_remove(concat);
}

static void fuse_cache(hn_node *node)
{
    const hn_value *key = hn_input(node, HK_KEY), *value = hn_input(node, HK_VALUE);
    if (hn_input(node, HK_PAST_KEY) || key == value || !is_cache(key, node) ||
        !is_cache(value, node) ||
        !hn_dim_same(dims_of(hn_input(key->producer, 1), 4)[2],
                     dims_of(hn_input(value->producer, 1), 4)[2]))
        return;
    take_cache(node, 0);
    take_cache(node, 1);
}

static bool suits_kernel(const hn_node *node, int64_t heads)
{
    bool has_past = hn_input(node, MHA_PAST_KEY) != NULL;
    if (heads < 1 || heads > INT16_MAX || node->input_count > MHA_INPUTS ||
        hn_input(node, MHA_BIAS) || hn_input(node, MHA_PADDING) || hn_output(node, 3) ||
        hn_attr_int(node, "unidirectional") || !hn_is_float32(hn_input(node, HK_QUERY)) ||
        !dims_of(hn_input(node, HK_QUERY), 3) ||
        (hn_input(node, MHA_PAST_VALUE) != NULL) != has_past)
        return false;
    for (int i = HK_QUERY; i <= HK_VALUE; i++) {
        const hn_value *x = hn_input(node, i);
        int64_t size = x ? head_size(x, heads) : 0;
        if (size < 1 || size > HK_LARGEST_HEAD || (has_past && !dims_of(x, 3)) ||
            (hn_output(node, i) != NULL) != (has_past || i == HK_QUERY))
            return false;
    }
    return true;
}

void hn_fuse_attention(hn_node *node)
{
    int64_t heads = hn_attr_int(node, "num_heads");
    if (!suits_kernel(node, heads))
        return;
    hn_node *own = hn_node_new_named(node->graph, node, HK_DOMAIN, HK_ATTENTION, 1, 1);
    hn_set_more_inputs(own, HK_QUERY,
                       (hn_value *[]){hn_input(node, 0), hn_input(node, 1), hn_input(node, 2),
                                      before_expanding(hn_input(node, MHA_MASK)),
                                      hn_input(node, MHA_PAST_KEY), hn_input(node, MHA_PAST_VALUE)},
                       HK_ATTENTION_INPUTS);
    for (int i = 0; i <= HK_VALUE && hn_output(node, i); i++) {
        hn_value *output = node->outputs[i];
        hn_node_set_output(node, i, NULL);
        hn_node_set_output(own, i, output);
    }
    float scale = hn_attr_float(node, "scale");
    float usual = 1 / sqrtf((float)head_size(hn_input(own, HK_QUERY), heads));
    hn_attr_set_float(own, "scale", scale != 0 ? scale : usual);
    hn_attr_set_int(own, "heads", heads);
    own->name = node->name;
    for (int i = 0; i < node->input_count; i++)
        hn_read_instead(node, i, NULL);
    hn_node_remove(node);
    if (!hn_input(own, HK_PAST_KEY))
        unrepeat(own, heads);
    fuse_cache(own);
    for (int i = HK_KEY; i <= HK_VALUE; i++)
        hn_read_instead(own, i, before_splitting(hn_input(own, i)));
}
