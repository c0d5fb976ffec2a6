/* The nodes and constants that a patch makes. */
#include <math.h>

#include "infer/infer.h"
#include "infer/kernels.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "rewrite/engine.h"
#include "tensor/arith.h"

/* Results up to this size stay in double precision until a node or the graph needs them. */
enum { MOST_UNROUNDED = 1 << 16 };

static hn_value *stage_constant(hn_engine *e, const hn_tensor *tensor, hn_dtype rounds_to,
                                const char *hint)
{
    hn_value *value = hn_value_new(e->patch.root->graph, "");
    hn_value_set_initializer(value, tensor);
    hn_infer_initializer(value);
    HN_PUSH(e->arena, e->constants, (hn_staged_constant){value, rounds_to, hint});
    hn_track_buffer(e, tensor);
    return value;
}

hn_value *hn_new_constant(hn_patch *p, const hn_tensor *tensor)
{
    hn_engine *e = hn_engine_of(p);
    if (!tensor || e->refused)
        return hn_refuse(p, "a constant could not be computed");
    return stage_constant(e, tensor, HN_UNDEFINED, NULL);
}

hn_value *hn_new_ints(hn_patch *p, const int64_t *values, int count)
{
    return hn_new_constant(p, hn_tensor_int64s(p->model->arena, values, (size_t)count));
}

static hn_staged_constant *staged_constant_of(hn_engine *e, const hn_value *value)
{
    for (size_t i = e->constants.count; value && !*value->name && i-- > 0;)
        if (e->constants.items[i].value == value)
            return &e->constants.items[i];
    return NULL;
}

static hn_dtype rounds_to(hn_engine *e, const hn_value *value)
{
    const hn_staged_constant *staged = staged_constant_of(e, value);
    return staged ? staged->rounds_to : HN_UNDEFINED;
}

static const char *hint_of(hn_engine *e, const hn_value *value)
{
    const hn_staged_constant *staged = staged_constant_of(e, value);
    return staged ? staged->hint : value ? value->name : NULL;
}

hn_dtype hn_final_dtype(hn_engine *e, const hn_value *value)
{
    return rounds_to(e, value) ? rounds_to(e, value) : value->type->dtype;
}

hn_value *hn_new_reshaped(hn_patch *p, hn_value *constant, int rank, const int64_t *dims)
{
    hn_engine *e = hn_engine_of(p);
    const hn_tensor *tensor = hn_constant(constant);
    size_t count, size;
    if (!tensor || !hn_tensor_measure(tensor->dtype, rank, dims, &count, &size) ||
        count != tensor->count)
        return hn_refuse(p, "a constant has the wrong number of elements");
    tensor = hn_tensor_reshaped(p->model->arena, tensor, rank, dims);
    return stage_constant(e, tensor, rounds_to(e, constant), hint_of(e, constant));
}

/* A weight that overflows, or a division by zero, would spread NaN where the graph had none. */
static hn_value *stage_if_finite(hn_engine *e, const hn_tensor *tensor, hn_dtype later,
                                 const char *hint)
{
    if (!tensor)
        return hn_refuse(&e->patch, "two constants do not broadcast");
    hn_value *value = stage_constant(e, tensor, later, hint);
    if (!hn_tensor_is_finite(tensor))
        return hn_refuse(&e->patch, "a computed constant is not finite");
    return value;
}

hn_value *hn_rounded(hn_engine *e, hn_value *value)
{
    if (!rounds_to(e, value))
        return value;
    hn_arena *arena = e->patch.model->arena;
    const hn_tensor *tensor = hn_tensor_convert(arena, value->initializer, rounds_to(e, value));
    return stage_if_finite(e, tensor, HN_UNDEFINED, hint_of(e, value));
}

static hn_value *combine_constants(hn_engine *e, hn_op op, hn_operand a, hn_operand b,
                                   hn_dtype dtype)
{
    hn_arena *arena = e->patch.model->arena;
    const hn_tensor *x =
        a.value ? hn_constant(a.value) : hn_tensor_scalar(arena, HN_DOUBLE, a.number);
    const hn_tensor *y =
        b.value ? hn_constant(b.value) : hn_tensor_scalar(arena, HN_DOUBLE, b.number);
    hn_arith arith = op == HN_OP_Add   ? HN_ADD
                     : op == HN_OP_Sub ? HN_SUB
                     : op == HN_OP_Mul ? HN_MUL
                                       : HN_DIV;
    bool small = x->count <= MOST_UNROUNDED / 16 && y->count <= MOST_UNROUNDED / 16;
    if (!small && !hn_match_goes_away(e))
        return NULL;
    const hn_tensor *result = hn_tensor_arith(arena, arith, x, y, small ? HN_DOUBLE : dtype);
    const char *hint =
        hint_of(e, !b.value || (a.value && x->count >= y->count) ? a.value : b.value);
    return stage_if_finite(e, result, small ? dtype : HN_UNDEFINED, hint);
}

hn_value *hn_combine(hn_engine *e, hn_op op, hn_operand a, hn_operand b)
{
    hn_patch *p = &e->patch;
    if (e->refused)
        return NULL;
    if ((!a.value && !a.is_number) || (!b.value && !b.is_number))
        return hn_fault(e, "it computes with a name that is not bound");
    const hn_value *typed = a.value ? a.value : b.value ? b.value : p->result;
    hn_dtype dtype = hn_final_dtype(e, typed);
    if (hn_dtype_is_real(dtype) && (!a.value || hn_constant(a.value)) &&
        (!b.value || hn_constant(b.value)))
        return combine_constants(e, op, a, b, dtype);
    if ((!a.value || !b.value) && !hn_dtype_is_plain(dtype))
        return hn_refuse(p, "the type of '%s' is not known", typed->name);
    hn_node *node = hn_begin_node(p, op, 1);
    for (int i = 0; i < 2; i++) {
        hn_operand side = i ? b : a;
        if (!side.value)
            side.value = hn_new_constant(p, hn_tensor_scalar(p->model->arena, dtype, side.number));
        hn_node_set_input(node, i, side.value);
    }
    return hn_finish_node(p, node);
}

hn_node *hn_begin_node(hn_patch *p, hn_op op, int outputs)
{
    hn_engine *e = hn_engine_of(p);
    hn_graph *graph = p->root->graph;
    if (!hn_can_spell(p, op)) {
        int count;
        const hn_schema *first = hn_schema_versions(op, &count);
        if (!hn_graph_schema(graph, op) && count > 0)
            hn_refuse(p, "%s needs opset %d: pass --opset %d", hn_op_name(op), first->since,
                      first->since);
        hn_refuse(p, "the target has no %s%s", hn_op_name(op),
                  p->target->provider ? "" : ": pass --ep cpu");
    }
    hn_node *node = hn_node_new(graph, p->root, op, 0, outputs);
    for (int i = 0; i < outputs; i++)
        hn_node_set_output(node, i, hn_value_new(graph, ""));
    HN_PUSH(e->arena, e->staged, node);
    return node;
}

hn_node *hn_begin_copy(hn_patch *p, const hn_node *node)
{
    hn_node *copy = hn_begin_node(p, node->op, node->output_count);
    if (node->subgraphs) {
        hn_refuse(p, "%s has subgraphs", node->op_type);
        return copy;
    }
    for (int i = node->input_count; i-- > 0;)
        hn_node_set_input(copy, i, hn_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i])
            hn_node_set_output(copy, i, NULL);
    for (int i = 0; i < node->attr_count; i++)
        hn_attr_set(copy, node->attrs[i]);
    return copy;
}

void hn_set_inputs(hn_node *node, hn_value *const *inputs, int count)
{
    for (int i = count; i-- > 0;) /* the last first, so that the list grows once */
        hn_node_set_input(node, i, inputs[i]);
}

hn_value *hn_new_with_input(hn_patch *p, const hn_node *node, int index, hn_value *input)
{
    hn_node *copy = hn_begin_copy(p, node);
    hn_node_set_input(copy, index, input);
    return hn_finish_node(p, copy);
}

void hn_set_ints(hn_patch *p, hn_node *node, const char *name, const int64_t *values, int count)
{
    for (int i = 0; node->schema && i < node->schema->input_count; i++) {
        if (hn_streq(node->schema->inputs[i].name, name)) {
            hn_node_set_input(node, i, hn_new_ints(p, values, count));
            return;
        }
    }
    hn_attr_set_ints(node, name, values, count);
}

/* Whether the node can be computed now, without blowing a small constant up. */
static bool is_foldable(const hn_node *node)
{
    size_t given = MOST_UNROUNDED;
    for (int i = 0; i < node->input_count; i++) {
        const hn_tensor *input = hn_constant(hn_input(node, i));
        if (hn_input(node, i) && !input)
            return false;
        given += input ? input->size : 0;
    }
    int64_t count = node->output_count == 1 ? hn_shape_count(node->outputs[0]->type->shape) : -1;
    int bits = node->output_count == 1 ? hn_dtype_bits(node->outputs[0]->type->dtype) : 0;
    return count >= 0 && bits > 0 && (size_t)count <= given * 8 / (size_t)bits;
}

/* A node of one constant operand can work on it unrounded. */
static hn_dtype passes_unrounded(hn_engine *e, const hn_node *node)
{
    bool sole = node->input_count == 1 && node->op != HN_OP_Cast &&
                (hn_op_has(node->op, HN_TRAIT_UNARY) || node->op == HN_OP_Transpose);
    bool same_type = sole && node->schema->outputs[0].variable == node->schema->inputs[0].variable;
    return same_type ? rounds_to(e, hn_input(node, 0)) : HN_UNDEFINED;
}

static hn_value *check_and_fold(hn_engine *e, hn_node *node, hn_dtype unrounded)
{
    for (int i = 0; !unrounded && i < node->input_count; i++)
        hn_node_set_input(node, i, hn_rounded(e, hn_input(node, i)));
    hone_error problem;
    if (!e->refused && (hn_node_fits(node, node->schema, &problem) != HONE_OK ||
                        hn_node_check_types(node, &problem) != HONE_OK ||
                        hn_infer_node(node, &problem) != HONE_OK))
        hn_refuse(&e->patch, "the new %s would be invalid: %s", node->op_type, problem.message);
    if (e->refused)
        return NULL;
    const hn_tensor *folded;
    if (is_foldable(node) && hn_evaluate(node, &folded) == HN_EVALUATED)
        return stage_constant(e, folded, unrounded, hint_of(e, hn_input(node, 0)));
    return unrounded ? check_and_fold(e, node, HN_UNDEFINED) : node->outputs[0];
}

hn_value *hn_finish_node(hn_patch *p, hn_node *node)
{
    hn_engine *e = hn_engine_of(p);
    if (e->refused)
        return NULL;
    while (node->input_count > 0 && !hn_input(node, node->input_count - 1))
        node->input_count--;
    hn_node_move_before(node, p->root); /* its inputs may have been made after it was begun */
    return check_and_fold(e, node, node->input_count ? passes_unrounded(e, node) : HN_UNDEFINED);
}

void hn_inline_graph(hn_patch *p, const hn_graph *graph, hn_value **results)
{
    hn_engine *e = hn_engine_of(p);
    hn_graph *target = p->root->graph;
    const hn_node *last_node = p->root->prev;
    const hn_value *last_constant = target->last_initializer;
    hn_graph_splice(graph, NULL, NULL, target, p->root, results);
    for (hn_value *value = last_constant ? last_constant->next : target->first_initializer; value;
         value = value->next) {
        hn_infer_initializer(value);
        HN_PUSH(e->arena, e->constants, (hn_staged_constant){.value = value});
    }
    for (hn_node *node = last_node ? last_node->next : target->first; node != p->root;
         node = node->next) {
        (void)hn_infer_node(node, NULL); /* an invalid node is the model's own, not the patch's */
        HN_PUSH(e->arena, e->staged, node);
    }
}
