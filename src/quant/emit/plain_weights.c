/* Brings other spellings of a layer into the one that the quantizers know. */
#include "quant/emit/forms.h"
#include "quant/emit/nodes.h"
#include "tensor/layout.h"

/* A smaller matrix is a formula, such as a colour transform, and would not repay two Transposes. */
enum { SHORTEST_SIDE = 32 };

/* A new node takes over the layer's output, and the layer keeps the name that it went by. */
static hn_value *insert_behind(hn_node *layer, const char *role, hn_op op)
{
    hn_value *output = hn_output(layer, 0);
    layer->name = hn_quant_node_name(layer);
    return hn_insert_node(hn_place_after(layer), op, hn_detach_output(output, role), NULL, output);
}

static bool is_weight_of_layer(const hn_use *use, const hn_quant_scope *scope, hn_quant_mode mode)
{
    const hn_node *node = use->node;
    if (!node || use != &node->inputs[1] || hn_quant_exclusion(scope, node))
        return false;
    hn_layer_kind kind = hn_layer_kind_of(node->op);
    if (mode != HN_QUANT_STATIC)
        return kind == HN_LAYER_PRODUCT && use->value->type->shape.rank == 2;
    return kind == HN_LAYER_PRODUCT || kind == HN_LAYER_CONVOLUTION;
}

/* Folding leaves the Cast of a weight that is stored in 16 bits, since the model would grow. */
static bool fold_cast(hn_node *cast, const hn_quant_scope *scope, hn_quant_mode mode)
{
    const hn_tensor *narrow = hn_constant(hn_input(cast, 0));
    hn_value *weight = hn_output(cast, 0);
    if (!narrow || !hn_dtype_is_real(narrow->dtype) || hn_attr_int(cast, "to") != HN_FLOAT)
        return false;
    HN_EACH_USE (use, weight)
        if (!is_weight_of_layer(use, scope, mode))
            return false;
    hn_node_set_output(cast, 0, NULL);
    hn_value_set_initializer(weight,
                             hn_tensor_convert(weight->graph->model->arena, narrow, HN_FLOAT));
    hn_remove_with_constants(cast);
    return true;
}

static bool computes_in_float16(const hn_node *node)
{
    const hn_tensor *w = hn_constant(hn_input(node, 1));
    return w && w->dtype == HN_FLOAT16 && w->rank == 2 && hn_quant_has_weights(node);
}

/* The 8-bit kernels read and give float32, in which the CPU would run the product anyway. `widened`
 * makes each input once, so that shared ones stay shared. */
static void widen_product(hn_map *widened, hn_node *node)
{
    hn_arena *arena = node->graph->model->arena;
    for (int i = 0; i < node->input_count && hn_input(node, i); i++) {
        hn_value *half = hn_input(node, i);
        const hn_tensor *tensor = hn_constant(half);
        const uintptr_t key[] = {half->id, tensor ? 0 : (uintptr_t)node->graph};
        void **slot = hn_map_slot(widened, HN_KEY(key));
        if (!*slot && tensor) {
            *slot = hn_make_constant(half, "fp32", hn_tensor_convert(arena, tensor, HN_FLOAT));
        } else if (!*slot) {
            *slot = hn_with_int(hn_insert_before(node, "input", HN_OP_Cast, half, NULL), "to",
                                HN_FLOAT);
        }
        hn_replace_input(node, i, *slot);
    }
    hn_attr_set_int(insert_behind(node, "fp32", HN_OP_Cast)->producer, "to", HN_FLOAT16);
}

static bool has_weight_on_left(const hn_node *node)
{
    const hn_tensor *w = hn_constant(hn_input(node, 0)), *c = hn_constant(hn_input(node, 2));
    const hn_value *x = hn_input(node, 1);
    return w && w->dtype == HN_FLOAT && w->rank == 2 && w->dims[0] >= SHORTEST_SIDE &&
           w->dims[1] >= SHORTEST_SIDE && !hn_constant(x) && x->type->shape.rank >= 2 &&
           (c || !hn_input(node, 2));
}

/* Makes the Transpose that gives `value` swap the last two of `rank` axes. */
static hn_value *swapping(hn_arena *arena, hn_value *value, int rank)
{
    int64_t *perm = HN_ARRAY(arena, int64_t, (size_t)rank);
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    hn_attr_set_ints(value->producer, "perm", perm, rank);
    return value;
}

/* Of a constant that broadcasts to a matrix. Each is made once, so that shared ones stay shared. */
static hn_value *transposed_constant(hn_map *transposed, hn_value *value)
{
    void **slot = hn_map_slot(transposed, HN_KEY(value->id));
    if (*slot)
        return *slot;
    hn_arena *arena = value->graph->model->arena;
    const hn_tensor *tensor = hn_constant(value);
    const int64_t row[] = {1, (int64_t)tensor->count};
    if (tensor->rank < 2)
        tensor = hn_tensor_reshaped(arena, tensor, 2, row);
    tensor = hn_tensor_transpose(arena, tensor, (int64_t[]){1, 0});
    return *slot = hn_make_constant(value, "transposed", tensor);
}

/* w @ x + c is (x' @ w' + c')'. The runtime has no integer kernel for a Gemm with transA. */
static void swap_operands(hn_map *transposed, hn_node *node)
{
    bool gemm = node->op == HN_OP_Gemm;
    hn_value *x = hn_input(node, 1), *w = hn_input(node, 0);
    int rank = x->type->shape.rank;
    if (!gemm || hn_attr_int(node, "transB") == 0)
        x = swapping(transposed->arena, hn_insert_before(node, "rows", HN_OP_Transpose, x, NULL),
                     rank);
    if (gemm) {
        hn_attr_set_int(node, "transB", hn_attr_int(node, "transA") == 0);
        hn_attr_remove(node, "transA");
    }
    hn_node_set_input(node, 1, gemm ? w : transposed_constant(transposed, w));
    hn_replace_input(node, 0, x);
    if (hn_input(node, 2))
        hn_replace_input(node, 2, transposed_constant(transposed, hn_input(node, 2)));
    swapping(transposed->arena, insert_behind(node, "transposed", HN_OP_Transpose), rank);
}

bool hn_emit_plain_weights(hn_model *model, const hn_quant_scope *scope, hn_quant_mode mode)
{
    hn_arena *scratch = hn_arena_new();
    hn_map transposed = {.arena = scratch}, widened = {.arena = scratch};
    bool changed = false;
    HN_EACH_NODE_DEEP (node, model->graph) {
        bool wanted =
            hn_layer_kind_of(node->op) == HN_LAYER_PRODUCT && !hn_quant_exclusion(scope, node);
        if (node->op == HN_OP_Cast) {
            changed |= fold_cast(node, scope, mode);
        } else if (wanted && mode != HN_QUANT_BLOCKS && computes_in_float16(node)) {
            widen_product(&widened, node);
            changed = true;
        } else if (wanted && has_weight_on_left(node)) {
            swap_operands(&transposed, node);
            changed = true;
        }
    }
    hn_arena_free(scratch);
    if (changed)
        hn_model_require_ir(model, 4); /* so that a constant need not be declared as an input */
    return changed;
}
