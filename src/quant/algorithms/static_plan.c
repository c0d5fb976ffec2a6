#include "quant/algorithms/static_plan.h"

#include <math.h>

#include "quant/algorithms/exact_values.h"

#define OUTSIDE "it does not lie between quantized layers; --op-types can ask for it"

hn_value *hn_step_operand(const hn_qdq_step *step, int index)
{
    hn_value *value = hn_input(step->node, index);
    bool is_data = index < hn_operand_count(step->node, step->role);
    bool is_condition = step->node->op == HN_OP_Where && index == 0;
    return is_data && !is_condition ? value : NULL;
}

hn_value *hn_step_result(const hn_qdq_step *step, int index)
{
    return step->layer ? hn_layer_result(step->layer) : step->node->outputs[index];
}

void hn_gate_terms(const hn_node *node, float *alpha, float *beta)
{
    bool swish = node->op == HN_OP_HardSwish;
    *alpha = swish ? 1.0F / 6 : hn_attr_float(node, "alpha");
    *beta = swish ? 0.5F : hn_attr_float(node, "beta");
}

hn_grid hn_gate_grid(const hn_qdq_plan *plan)
{
    return hn_grid_over((hn_range){0, 1}, plan->recipe->activation_type, false);
}

static bool is_gate(const hn_node *node)
{
    return node && (node->op == HN_OP_HardSigmoid || node->op == HN_OP_HardSwish);
}

bool hn_step_is_spelled_out(const hn_qdq_plan *plan, const hn_qdq_step *step)
{
    if (plan->placement != HN_PLACE_KERNELS || plan->recipe->symmetric || !is_gate(step->node))
        return false;
    float alpha, beta;
    hn_gate_terms(step->node, &alpha, &beta);
    return alpha > 1e-3F && alpha < 1e3F && isfinite(beta);
}

/* Saturating early, at a later clamp's range, changes nothing if only moves lie between. */
static void find_gauges(hn_qdq_plan *plan)
{
    for (size_t i = plan->step_count; i-- > 0;) {
        const hn_qdq_step *step = &plan->steps[i];
        const hn_value *input = hn_input(step->node, 0), *output = hn_output(step->node, 0);
        if (!input || !output || step->node->output_count > 1 ||
            hn_sole_reader(input) != step->node || input->graph != step->node->graph)
            continue;
        const hn_value *later = hn_site(plan, output)->gauge;
        if (step->role.kind == HN_ROLE_CLAMP)
            hn_site(plan, input)->gauge = later ? later : output;
        else if (step->role.kind == HN_ROLE_MOVE)
            hn_site(plan, input)->gauge = later;
    }
}

static const hn_value *gauge_of(const hn_qdq_plan *plan, const hn_value *value)
{
    const hn_value *gauge = hn_site(plan, value)->gauge;
    return gauge ? gauge : value;
}

const char *hn_qdq_gauge_name(const hn_qdq_plan *plan, const hn_value *value)
{
    return gauge_of(plan, value)->name;
}

static const hn_observed *statistics_of(const hn_qdq_plan *plan, const hn_value *value)
{
    return hn_calibration_find(plan->calibration, hn_qdq_gauge_name(plan, value));
}

static const char *why_no_grid(const hn_qdq_plan *plan, const hn_value *value)
{
    if (value->type->kind != HN_TYPE_TENSOR || value->type->dtype != HN_FLOAT)
        return "its values are not known to be float32";
    if (hn_constant(value))
        return hn_tensor_is_finite(hn_constant(value)) ? NULL : "it reads an infinity or NaN";
    if (!plan->calibration)
        return NULL;
    const hn_observed *observed = statistics_of(plan, value);
    if (!observed)
        return "no calibration sample reached it";
    if (observed->extremes.not_finite > 0 || observed->extremes.min <= HN_MASK_FILL)
        return "it met an infinity, a NaN or the fill of a mask in calibration";
    return NULL;
}

static bool gives_integers(const hn_qdq_plan *plan, const hn_qdq_step *step)
{
    bool product = step->node->op == HN_OP_MatMul || step->node->op == HN_OP_Gemm;
    return plan->placement == HN_PLACE_EVERYWHERE ||
           (plan->placement == HN_PLACE_KERNELS && !product);
}

static hn_range observed_range(const hn_qdq_plan *plan, const hn_value *value)
{
    if (hn_constant(value))
        return hn_tensor_range(hn_constant(value));
    return hn_range_of(statistics_of(plan, value), plan->recipe);
}

/* A detector that joins its boxes to its scores would round every score to 0. */
static bool drowns_an_input(const hn_qdq_plan *plan, const hn_node *concat)
{
    enum { FEWEST_STEPS = 4 };
    if (!plan->calibration)
        return false;
    hn_range whole = observed_range(plan, concat->outputs[0]);
    float step = hn_grid_over(whole, plan->recipe->activation_type, false).scale;
    for (int i = 0; i < concat->input_count; i++) {
        hn_range part = observed_range(plan, hn_input(concat, i));
        if (!hn_constant(hn_input(concat, i)) && part.high > part.low &&
            part.high - part.low < FEWEST_STEPS * step)
            return true;
    }
    return false;
}

static const char *why_values_stay(const hn_qdq_plan *plan, const hn_exactness *exactness,
                                   const hn_qdq_step *step)
{
    const char *reason = NULL;
    for (int i = 0; i < step->node->input_count && !reason; i++) {
        const hn_value *operand = hn_step_operand(step, i);
        if (operand && !(reason = hn_why_exact(exactness, operand)))
            reason = why_no_grid(plan, operand);
    }
    for (int i = 0; i < step->node->output_count && !reason; i++) {
        const hn_value *result = hn_step_result(step, i);
        if (!result)
            return "it omits an output";
        if (!step->layer || gives_integers(plan, step))
            reason = hn_why_exact(exactness, result);
        if (!reason && gives_integers(plan, step))
            reason = why_no_grid(plan, result);
    }
    if (!reason && step->node->op == HN_OP_Concat && drowns_an_input(plan, step->node))
        return "its inputs differ too much in range";
    return reason;
}

static bool is_quantized_already(const hn_qdq_step *step)
{
    for (int i = 0; i < step->node->input_count; i++) {
        const hn_value *operand = hn_step_operand(step, i);
        if (operand && !hn_dequantizes(operand->producer))
            return false;
    }
    const hn_node *reader = hn_sole_reader(step->node->outputs[0]);
    return hn_quantizes(reader);
}

/* Whether the step is wanted for its own sake, not only to join two layers. */
static bool is_demanded(const hn_qdq_plan *plan, const hn_quant_scope *scope,
                        const hn_qdq_step *step)
{
    bool named = false;
    for (size_t i = 0; i < scope->op_types.count; i++)
        named |= hn_streq_nocase(scope->op_types.items[i], step->node->op_type);
    /* The CPU runs a ConvTranspose in float, but its weights are much of a decoder's size. */
    bool weighty = step->layer && (step->role.has_kernel || step->node->op == HN_OP_ConvTranspose);
    if (plan->placement == HN_PLACE_INPUTS)
        return weighty;
    return named || weighty || plan->placement == HN_PLACE_EVERYWHERE;
}

static const char *describe_layer(const hn_qdq_plan *plan, hn_qdq_step *step)
{
    bool everywhere = plan->placement == HN_PLACE_EVERYWHERE;
    if (everywhere && step->node->op == HN_OP_MatMul && !hn_has_stored_weights(step->node)) {
        step->role = (hn_role){HN_ROLE_COMPUTE, HN_ALL_INPUTS, false};
        return NULL;
    }
    hn_qdq_layer *layer = HN_NEW(plan->arena, hn_qdq_layer);
    const char *reason = hn_layer_describe(plan->arena, step->node, !everywhere, layer);
    if (reason)
        return reason;
    step->layer = layer;
    if (plan->calibration && !hn_tensor_is_finite(hn_constant(layer->stored)))
        return "its weights hold an infinity or NaN";
    const hn_channels *channels = hn_calibration_channels(
        plan->calibration, hn_input(step->node, 0)->name, layer->channel_axis);
    if (layer->has_channels && channels && channels->count == layer->groups * layer->inputs)
        layer->channels = channels;
    return NULL;
}

/* It must follow a node that gives integers, and call for no rounding that is not done anyway. */
static bool continues_region(const hn_qdq_plan *plan, const hn_qdq_step *step)
{
    bool follows = false;
    for (int i = 0; i < step->node->input_count; i++) {
        const hn_value *operand = hn_step_operand(step, i);
        if (!operand || hn_constant(operand))
            continue;
        const hn_qdq_site *site = hn_site(plan, operand);
        if (!site->made && !site->read)
            return false;
        if (step->role.kind == HN_ROLE_CLAMP && !site->gauge)
            return false;
        follows |= site->made;
    }
    return follows;
}

static const char *find_obstacle(const hn_qdq_plan *plan, const hn_quant_scope *scope,
                                 const hn_exactness *exactness, hn_qdq_step *step)
{
    if (step->role.kind == HN_ROLE_NONE || !hn_output(step->node, 0))
        return "static quantization does not cover this operator";
    const char *reason = hn_quant_exclusion(scope, step->node);
    /* A clamp that saturation does is part of the node before it, whatever the types asked for. */
    if (step->role.kind == HN_ROLE_CLAMP && hn_site(plan, hn_input(step->node, 0))->made &&
        !hn_map_get(&scope->excluded, hn_bytes_of(hn_quant_node_name(step->node))))
        reason = NULL;
    if (!reason && step->role.kind == HN_ROLE_LAYER)
        reason = describe_layer(plan, step);
    if (reason)
        return reason;
    if (!step->layer && is_quantized_already(step))
        return "quantized already";
    if (!is_demanded(plan, scope, step)) {
        if (plan->placement != HN_PLACE_KERNELS || !step->role.has_kernel ||
            (is_gate(step->node) && !hn_step_is_spelled_out(plan, step)))
            return "the provider has no integer kernel for it";
        if (!continues_region(plan, step))
            return OUTSIDE;
    }
    return why_values_stay(plan, exactness, step);
}

static void set_chosen(hn_qdq_plan *plan, hn_qdq_step *step, bool chosen)
{
    step->chosen = chosen;
    for (int i = 0; i < step->node->output_count; i++)
        hn_site(plan, hn_step_result(step, i))->made = chosen && gives_integers(plan, step);
}

static void mark_operands(hn_qdq_plan *plan, const hn_qdq_step *step)
{
    for (int i = 0; i < step->node->input_count; i++) {
        if (hn_step_operand(step, i))
            hn_site(plan, hn_step_operand(step, i))->read = true;
    }
}

static void choose(hn_qdq_plan *plan, const hn_quant_scope *scope, const hn_exactness *exactness,
                   hn_qdq_step *step)
{
    step->reason = find_obstacle(plan, scope, exactness, step);
    if (step->reason)
        return;
    set_chosen(plan, step, true);
    if (is_demanded(plan, scope, step))
        mark_operands(plan, step);
    if (step->layer && step->layer->bias_add)
        hn_site(plan, hn_layer_result(step->layer))->step->absorbed = true;
}

/* What leads to no further layer is more exact in float, and no slower. MaxPool and folded clamps
 * lose nothing, and save work. */
static void trim_regions(hn_qdq_plan *plan, const hn_quant_scope *scope)
{
    for (size_t i = plan->step_count; i-- > 0;) {
        hn_qdq_step *step = &plan->steps[i];
        if (!step->chosen || is_demanded(plan, scope, step))
            continue;
        const hn_qdq_step *before = hn_site(plan, hn_input(step->node, 0))->step;
        bool needed = (step->role.kind == HN_ROLE_CLAMP || step->node->op == HN_OP_MaxPool) &&
                      before && before->layer;
        for (int k = 0; k < step->node->output_count; k++)
            needed |= hn_site(plan, step->node->outputs[k])->read;
        set_chosen(plan, step, needed);
        if (needed)
            mark_operands(plan, step);
        else
            step->reason = OUTSIDE;
    }
}

hn_qdq_plan hn_qdq_make_plan(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                             const hn_quant_recipe *recipe, const hn_calibration *calibration)
{
    hn_qdq_plan plan = {.arena = arena,
                        .recipe = recipe,
                        .calibration = calibration,
                        .placement = hn_placement_for(recipe),
                        .steps = HN_ARRAY(arena, hn_qdq_step, hn_graph_count_deep(model->graph)),
                        .sites = HN_ARRAY(arena, hn_qdq_site, model->value_ids)};
    HN_EACH_NODE_DEEP (node, model->graph) {
        hn_qdq_step *step = &plan.steps[plan.step_count++];
        *step = (hn_qdq_step){.node = node, .role = hn_role_of(node)};
        for (int i = 0; i < node->output_count; i++) {
            if (node->outputs[i])
                hn_site(&plan, node->outputs[i])->step = step;
        }
    }
    find_gauges(&plan);
    const hn_exactness *exactness = hn_find_exact_values(arena, model, recipe, calibration);
    for (size_t i = 0; i < plan.step_count; i++) {
        if (!plan.steps[i].absorbed)
            choose(&plan, scope, exactness, &plan.steps[i]);
    }
    trim_regions(&plan, scope);
    return plan;
}

/* Two grids on one value would be merged by the runtime, under the biases that rely on them. */
static bool find_existing_grid(const hn_qdq_plan *plan, const hn_value *value, hn_grid *grid)
{
    hn_dtype dtype = plan->recipe->activation_type;
    if (hn_dequantizes(value->producer))
        return hn_grid_of_node(value->producer, grid) && grid->dtype == dtype;
    HN_EACH_USE (use, gauge_of(plan, value)) {
        if (hn_quantizes(use->node) && hn_grid_of_node(use->node, grid) && grid->dtype == dtype)
            return true;
    }
    return false;
}

static hn_grid grid_of(const hn_qdq_plan *plan, const hn_value *value)
{
    hn_qdq_site *site = hn_site(plan, value);
    if (site->grid.dtype != HN_UNDEFINED || find_existing_grid(plan, value, &site->grid))
        return site->grid;
    hn_range range = site->equalized ? site->range : observed_range(plan, value);
    const hn_node *reader = hn_sole_reader(value);
    if (reader && reader->op == HN_OP_HardSwish)
        range.low = fmaxf(range.low, -3); /* below which it gives 0 */
    site->grid = hn_grid_over(range, plan->recipe->activation_type, plan->recipe->symmetric);
    return site->grid;
}

static bool keeps_grid(const hn_qdq_plan *plan, const hn_qdq_step *step)
{
    const hn_qdq_site *input = hn_site(plan, hn_input(step->node, 0));
    return step->role.kind == HN_ROLE_MOVE || (step->role.kind == HN_ROLE_CLAMP && input->gauge);
}

void hn_qdq_assign_grids(hn_qdq_plan *plan)
{
    for (hn_qdq_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->chosen)
            continue;
        for (int i = 0; i < step->node->input_count; i++) {
            if (hn_step_operand(step, i))
                grid_of(plan, hn_step_operand(step, i));
        }
        const hn_value *first = hn_input(step->node, 0);
        if (step->layer && !step->layer->smoothing)
            step->layer->input_grid = grid_of(plan, first);
        for (int i = 0; i < step->node->output_count; i++) {
            const hn_value *result = hn_step_result(step, i);
            if (keeps_grid(plan, step))
                hn_site(plan, result)->grid = grid_of(plan, first);
            else if (step->node->op == HN_OP_HardSigmoid && hn_step_is_spelled_out(plan, step))
                hn_site(plan, result)->grid = hn_gate_grid(plan);
            else if (hn_site(plan, result)->made)
                grid_of(plan, result);
        }
    }
}
