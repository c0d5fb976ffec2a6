#include "analysis/prepared.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "measure/lookup.h"
#include "ops/traits.h"
#include "passes/inline.h"

size_t hn_prepared_index(const hn_prepared *prepared, const hn_node *node)
{
    return (size_t)((hn_node **)hn_map_get(&prepared->places, HN_KEY(node)) -
                    prepared->nodes.items);
}

bool hn_prepared_is_constant(const hn_prepared *prepared, const hn_value *value)
{
    if (value->producer)
        return prepared->folded[hn_prepared_index(prepared, value->producer)];
    return hn_constant(value) != NULL;
}

/* The runtime leaves DequantizeLinear for providers to read their weights' scales from. */
static bool folds(const hn_prepared *prepared, const hn_node *node)
{
    if (node->op == HN_OP_UNKNOWN || node->subgraphs || hn_op_has(node->op, HN_TRAIT_RANDOM) ||
        hn_dequantizes(node))
        return false;
    if (node->op == HN_OP_Shape && hn_shape_count(hn_input(node, 0)->type->shape) >= 0)
        return true;
    for (int i = 0; i < node->input_count; i++)
        if (hn_input(node, i) && !hn_prepared_is_constant(prepared, hn_input(node, i)))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->type->inner)
            return false;
    return node->input_count > 0 || node->op == HN_OP_Constant;
}

static const char *find_name_clash(hn_arena *arena, const hn_model *model)
{
    HN_EACH_GRAPH (graph, model->graph) {
        hn_map names = {.arena = arena};
        HN_EACH_NODE (node, graph) {
            if (!*node->name || node->op == HN_OP_Constant)
                continue;
            void **slot = hn_map_slot(&names, hn_bytes_of(node->name));
            if (*slot)
                return hn_format(arena,
                                 "two nodes are named '%s', which ONNX Runtime refuses; "
                                 "`hone optimize` renames them",
                                 node->name);
            *slot = node;
        }
    }
    return NULL;
}

hone_status hn_prepared_make(hn_arena *arena, const hn_model *model, hn_prepared *out,
                             hone_error *err)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    *out = (hn_prepared){arena, copy, .places = {.arena = arena}};
    out->name_clash = find_name_clash(arena, copy);
    size_t calls;
    HN_TRY(hn_graph_sort(copy->graph, err));
    HN_TRY(hn_inline_functions(copy, HN_INLINE_ALL, &calls, err));
    hone_error why;
    if (hn_infer_model(copy, &why) != HONE_OK)
        out->invalid = hn_strdup(arena, why.message);

    HN_EACH_NODE_DEEP (node, copy->graph)
        HN_PUSH(arena, out->nodes, node);
    out->folded = HN_ARRAY(arena, bool, out->nodes.count);
    for (size_t i = 0; i < out->nodes.count; i++)
        *hn_map_slot(&out->places, HN_KEY(out->nodes.items[i])) = &out->nodes.items[i];
    for (size_t i = 0; i < out->nodes.count; i++)
        out->folded[i] = folds(out, out->nodes.items[i]);
    return HONE_OK;
}
