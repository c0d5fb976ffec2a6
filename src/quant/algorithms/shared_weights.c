/* A constant that both quantized and float nodes read is stored in one form only: as integers if
 * the float nodes can do with rounded weights, and else as floats. */
#include "quant/algorithms/static_plan.h"
#include "quant/values.h"

/* Below this, the nodes that make one form from the other take more room than a second copy. */
enum { FEWEST_ELEMENTS = 256 };

static size_t count_layers(const hn_static_plan *plan, const hn_value *value)
{
    size_t count = 0;
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!node || !hn_output(node, 0))
            continue;
        const hn_plan_step *step = hn_plan_of(plan, node->outputs[0])->step;
        if (hn_matrix_transposed_by(node))
            count += count_layers(plan, node->outputs[0]);
        else
            count += step->role.kind == HN_ROLE_LAYER && (!step->decided || step->chosen);
    }
    return count;
}

bool hn_may_take_gains(const hn_static_plan *plan, const hn_layer *layer)
{
    const hn_weight *w = layer->weight;
    if (hn_input(layer->node, 1)->use_count == 1 && w->value->use_count == 1)
        return true;
    return w->tensor->rank == 2 && count_layers(plan, w->value) == 1;
}

typedef struct readers {
    bool rounding, exact;
    HN_VEC(hn_plan_step *) tolerant;
} readers;

static bool tolerates_rounding(const hn_static_plan *plan, const hn_node *node, ptrdiff_t index)
{
    hn_layer_kind kind = hn_layer_kind_of(node->op);
    bool is_weight = kind == HN_LAYER_LOOKUP
                         ? index == 0
                         : index == 1 && (kind == HN_LAYER_CONVOLUTION || kind == HN_LAYER_PRODUCT);
    return is_weight && !hn_quant_exclusion(plan->scope, node) &&
           !plan->why_exact[node->outputs[0]->id] && !hn_plan_of(plan, node->outputs[0])->unlike;
}

static void find_readers(const hn_static_plan *plan, const hn_value *value, readers *found)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!hn_reads_data(use))
            continue;
        if (!node || !hn_output(node, 0)) {
            found->exact = true;
            continue;
        }
        hn_plan_step *step = hn_plan_of(plan, node->outputs[0])->step;
        ptrdiff_t index = use - node->inputs;
        if (hn_matrix_transposed_by(node))
            find_readers(plan, node->outputs[0], found);
        else if (step->chosen && step->layer
                     ? index == 1
                     : step->chosen && hn_constant(value) && hn_step_operand(step, (int)index))
            found->rounding = true;
        else if (!step->chosen && tolerates_rounding(plan, node, index))
            HN_PUSH(plan->arena, found->tolerant, step);
        else
            found->exact = true;
    }
}

static void choose_storage(hn_static_plan *plan, const hn_value *value)
{
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor || tensor->dtype != HN_FLOAT || tensor->count < FEWEST_ELEMENTS)
        return;
    readers found = {0};
    find_readers(plan, value, &found);
    if (!found.rounding)
        return;
    hn_plan_of(plan, value)->storage = found.exact ? HN_STORE_FLOATS : HN_STORE_CODES;
    for (size_t i = 0; !found.exact && i < found.tolerant.count; i++) {
        hn_plan_step *step = found.tolerant.items[i];
        step->reason = hn_format(plan->scope->arena, "%s; it shares rounded weights", step->reason);
    }
}

void hn_choose_storage(hn_static_plan *plan, const hn_model *model)
{
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_VALUE (value, graph)
            choose_storage(plan, value);
}
