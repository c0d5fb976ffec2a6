/* Each node in turn gets a Transpose before it and the opposite one behind. One that would follow
 * its opposite is never made, and what nothing reads goes. */
#include "quant/kernels/layout.h"

#include "ops/traits.h"
#include "quant/kernels/regions.h"
#include "quant/kernels/steps.h"
#include "rewrite/facts.h"
#include "tensor/layout.h"

/* Axis i of the one layout is axis order[i] of the other. */
static const int64_t *order_to_last(int rank)
{
    static const int64_t of_sequence[] = {0, 2, 1}, of_picture[] = {0, 2, 3, 1};
    return rank == 3 ? of_sequence : of_picture;
}

static const int64_t *order_to_first(int rank)
{
    static const int64_t of_picture[] = {0, 3, 1, 2};
    return rank == 3 ? order_to_last(rank) : of_picture;
}

static int64_t axis_last(int64_t axis, int rank)
{
    axis += axis < 0 ? rank : 0;
    return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

static bool transposes_by(const hn_node *node, const int64_t *order, int rank)
{
    if (!node || node->op != HN_OP_Transpose)
        return false;
    hn_ints perm = hn_attr_ints(node, "perm");
    return perm.count == rank && memcmp(perm.items, order, (size_t)rank * sizeof *order) == 0;
}

static hn_value *new_value_last(hn_graph *graph, const hn_value *first)
{
    int rank = hn_rank(first);
    hn_dim *dims = HN_ARRAY(graph->model->arena, hn_dim, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = hn_dim_at(first, (int)order_to_last(rank)[i]);
    hn_value *last = hn_make_value(graph, first, "last");
    last->type = hn_tensor_type(graph->model->arena, HN_FLOAT, (hn_shape){true, rank, dims});
    return last;
}

static hn_value *transposed(hn_place place, hn_value *x, const int64_t *order, int rank,
                            hn_value *output)
{
    hn_insert_node(place, HN_OP_Transpose, x, NULL, output);
    hn_attr_set_ints(output->producer, "perm", order, rank);
    return output;
}

static hn_value *constant_last(const hn_value *constant, int rank)
{
    hn_arena *arena = constant->graph->model->arena;
    const hn_tensor *tensor = hn_constant(constant);
    int64_t dims[4] = {1, 1, 1, 1};
    for (int i = 0; i < tensor->rank; i++)
        dims[rank - tensor->rank + i] = tensor->dims[i];
    tensor = hn_tensor_reshaped(arena, tensor, rank, dims);
    return hn_make_constant(constant, "last",
                            hn_tensor_transpose(arena, tensor, order_to_last(rank)));
}

/* `made` has those that earlier nodes of the graph asked for. */
static void read_last(hn_node *node, int index, int rank, hn_map *made)
{
    hn_value *x = hn_input(node, index);
    if (!x || hn_shape_count(hn_shape_of(x)) == 1)
        return;
    if (transposes_by(x->producer, order_to_first(rank), rank)) {
        hn_read_instead(node, index, hn_input(x->producer, 0));
        return;
    }
    const uintptr_t key[] = {(uintptr_t)x, (uintptr_t)rank};
    void **slot = hn_map_slot(made, HN_KEY(key));
    if (!*slot)
        *slot = hn_constant(x) ? constant_last(x, rank)
                               : transposed(hn_place_before(node), x, order_to_last(rank), rank,
                                            new_value_last(node->graph, x));
    hn_read_instead(node, index, *slot);
}

/* The entries of a vector in another order. The runtime folds it if it is constant. */
static hn_value *picked(hn_node *place, hn_value *list, const int64_t *indices, int count)
{
    return hn_insert_before(place, "reordered", HN_OP_Gather, list,
                            hn_make_int64s(place->outputs[0], "order", indices, (size_t)count));
}

static void read_shape_last(hn_node *shape, hn_value *last)
{
    int rank = hn_rank(last);
    int64_t ends[] = {hn_attr_int_or(shape, "start", 0), hn_attr_int_or(shape, "end", rank)};
    for (int i = 0; i < 2; i++)
        ends[i] = ends[i] < -rank  ? 0
                  : ends[i] < 0    ? ends[i] + rank
                  : ends[i] < rank ? ends[i]
                                   : rank;
    hn_value *sizes = hn_insert_before(shape, "last", HN_OP_Shape, last, NULL);
    hn_replace_node(shape, picked(shape, sizes, order_to_first(rank) + ends[0],
                                  ends[1] > ends[0] ? (int)(ends[1] - ends[0]) : 0));
}

/* Readers that want only the shape, or the new layout, have no use for the old. */
static void serve_readers(hn_value *first, hn_value *last)
{
    int rank = hn_rank(first);
    for (hn_use *use = first->uses, *next; use; use = next) {
        next = use->next;
        hn_node *reader = use->node;
        if (reader && reader->op == HN_OP_Shape) {
            read_shape_last(reader, last);
        } else if (transposes_by(reader, order_to_last(rank), rank) &&
                   !reader->outputs[0]->output_count) {
            hn_value_redirect_readers(reader->outputs[0], last);
            hn_node_remove(reader);
        }
    }
    if (first->use_count == 0)
        hn_node_remove(first->producer);
}

static void write_last(hn_node *node, int index)
{
    hn_value *first = node->outputs[index], *last = new_value_last(node->graph, first);
    hn_node_set_output(node, index, last);
    transposed(hn_place_after(node), last, order_to_first(hn_rank(first)), hn_rank(first), first);
    serve_readers(first, last);
}

static void move_axes(hn_node *node, int rank)
{
    hn_ints axes;
    (void)hn_node_ints(node, "axes", &axes);
    int64_t *moved = HN_ARRAY(node->graph->model->arena, int64_t, axes.count);
    for (int i = 0; i < axes.count; i++)
        moved[i] = axis_last(axes.items[i], rank);
    hn_replace_input(node, node->op == HN_OP_Slice ? 3 : 1,
                     hn_make_int64s(node->outputs[0], "axes", moved, (size_t)axes.count));
}

/* For an input with `lists` numbers for each axis, unless it is empty. */
static void reorder_input(hn_node *node, int index, int lists, int rank)
{
    hn_value *list = hn_input(node, index);
    int64_t order[8];
    for (int i = 0; i < lists * rank; i++)
        order[i] = i - i % rank + order_to_last(rank)[i % rank];
    if (list && hn_shape_count(hn_shape_of(list)) != 0)
        hn_node_set_input(node, index, picked(node, list, order, lists * rank));
}

static hn_value *reshaped(hn_node *place, hn_value *x, hn_value *shape)
{
    return hn_insert_before(place, "reshaped", HN_OP_Reshape, x, shape);
}

/* Returns the node that stands for it. */
static hn_node *spell_out_depth_to_space(hn_node *node)
{
    hn_value *x = hn_input(node, 0), *y = node->outputs[0];
    int64_t side = hn_attr_int(node, "blocksize"), channels = hn_dim_at(y, 1).constant;
    bool is_by_channel = hn_streq(hn_attr_string(node, "mode"), "CRD");
    const int64_t parts[2][6] = {{0, 0, 0, side, side, channels}, {0, 0, 0, channels, side, side}};
    static const int64_t orders[2][6] = {{0, 1, 3, 2, 4, 5}, {0, 1, 4, 2, 5, 3}};
    hn_value *shape = hn_insert_before(node, "shape", HN_OP_Shape, x, NULL);
    shape = hn_insert_before(node, "shape", HN_OP_Mul, shape,
                             hn_make_int64s(y, "factors", (int64_t[]){1, side, side, 0}, 4));
    shape = hn_insert_before(node, "shape", HN_OP_Add, shape,
                             hn_make_int64s(y, "channels", (int64_t[]){0, 0, 0, channels}, 4));
    x = reshaped(node, x, hn_make_int64s(y, "parts", parts[is_by_channel], 6));
    x = transposed(hn_place_before(node), x, orders[is_by_channel], 6,
                   hn_make_value(node->graph, y, "woven"));
    hn_replace_node(node, reshaped(node, x, shape));
    return y->producer;
}

/* Returns the node that stands for it. */
static hn_node *use_pool_kernel(hn_node *node)
{
    hn_value *y = node->outputs[0];
    hn_node *pool = hn_new_kernel(node, HK_POOL, hn_input(node, 0));
    bool averages = !HN_IS_ONE_OF(node, HN_OP_MaxPool, HN_OP_GlobalMaxPool);
    hn_attr_set_string(pool, "mode", averages ? "average" : "max");
    if (hn_attr_find(node, "kernel_shape")) {
        hn_copy_window(node, hn_attr_ints(node, "kernel_shape"), pool);
        hn_attr_remove(pool, "dilations");
        hn_attr_set_int(pool, "ceil_mode", hn_attr_int(node, "ceil_mode") != 0);
        if (averages)
            hn_attr_set_int(pool, "count_include_pad", hn_attr_int(node, "count_include_pad") != 0);
    }
    hn_replace_node(node, pool->outputs[0]);
    return y->producer;
}

/* A network's first convolution copies its few channels anyway, and can reorder them as it does. */
static bool reads_channels_first(const hn_node *node, int rank)
{
    if (!hn_is_conv_kernel(node) || hn_is_kernel(node, HK_BYTE_CONV) ||
        transposes_by(hn_input(node, HK_X)->producer, order_to_first(rank), rank))
        return false;
    hn_ints taps = hn_attr_ints(node, "kernel_shape");
    int64_t window = taps.items[0] * (taps.count > 1 ? taps.items[1] : 1);
    return hn_constant(hn_input(node, HK_CONV_WEIGHTS))->dims[1] <= HK_FEW_CHANNELS * window &&
           window > 1 && hn_attr_int(node, "group") == 1 && !hn_attr_int(node, "winograd") &&
           hn_all_are(hn_attr_ints(node, "dilations"), 1);
}

static void move_node(hn_node *node, hn_map *made)
{
    int rank = hn_rank(node->outputs[0]);
    bool is_pool = hn_is_pool(node);
    if (reads_channels_first(node, rank))
        hn_attr_set_int(node, "channels_first", 1);
    for (int i = hn_attr_find(node, "channels_first") != NULL; i < hn_picture_inputs(node); i++)
        read_last(node, i, rank, made);
    if (hn_is_conv_kernel(node)) {
        read_last(node, HK_CONV_RESIDUAL, rank, made);
        read_last(node, HK_CONV_GATE, rank, made);
    } else if (is_pool) {
        node = use_pool_kernel(node);
    } else if (node->op == HN_OP_DepthToSpace) {
        node = spell_out_depth_to_space(node);
    } else if (node->op == HN_OP_Slice || hn_op_has(node->op, HN_TRAIT_REDUCE)) {
        move_axes(node, rank);
    } else if (node->op == HN_OP_Pad) {
        reorder_input(node, 1, 2, rank);
    } else if (node->op == HN_OP_Resize) {
        reorder_input(node, 2, 1, rank);
        reorder_input(node, 3, 1, rank);
    } else if (hn_schema_attr(node->schema, "axis")) {
        hn_attr_set_int(node, "axis", axis_last(hn_attr_int(node, "axis"), rank));
    }
    for (int i = 0; i < node->output_count; i++)
        write_last(node, i);
}

void hn_move_channels_last(hn_arena *scratch, hn_graph *graph, const hn_regions *regions)
{
    HN_VEC(hn_node *) nodes = {0};
    HN_EACH_NODE (node, graph)
        if (hn_is_conv_kernel(node) || hn_is_in_region(regions, node))
            HN_PUSH(scratch, nodes, node);
    hn_map made = {.arena = scratch};
    for (size_t i = 0; i < nodes.count; i++)
        move_node(nodes.items[i], &made);
}
