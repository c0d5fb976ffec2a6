#include "quant/algorithms/static_plan.h"

#include <math.h>

#include "quant/algorithms/ranges.h"
#include "quant/algorithms/recurrent_layers.h"
#include "quant/algorithms/smoothing.h"
#include "quant/values.h"

#define OUTSIDE "it does not lie between quantized layers; --op-types can ask for it"

/* The body must not use `break`. */
#define EACH_OPERAND(operand, step)                                                      \
    for (int operand##_at = 0; operand##_at < (step)->node->input_count; operand##_at++) \
        for (hn_value *operand = hn_step_operand(step, operand##_at); operand; operand = NULL)

hn_value *hn_step_operand(const hn_plan_step *step, int index)
{
    hn_value *value = hn_input(step->node, index);
    bool is_data = step->role.operands == HN_ALL_INPUTS || index < step->role.operands;
    bool is_condition = step->node->op == HN_OP_Where && index == 0;
    return is_data && !is_condition ? value : NULL;
}

/* Output `index`, which for a layer comes after its bias. */
static hn_value *result_of(const hn_plan_step *step, int index)
{
    return step->layer ? hn_layer_result(step->layer) : step->node->outputs[index];
}

static float gate_alpha(const hn_node *node)
{
    return node->op == HN_OP_HardSwish ? 1.0F / 6 : hn_attr_float(node, "alpha");
}

static float gate_beta(const hn_node *node)
{
    return node->op == HN_OP_HardSwish ? 0.5F : hn_attr_float(node, "beta");
}

hn_gate hn_gate_of(const hn_static_plan *plan, const hn_plan_step *step)
{
    const hn_node *node = step->node;
    hn_dtype dtype = hn_step_recipe(plan, step)->activation_type;
    hn_grid slope = hn_plan_of(plan, hn_input(node, 0))->grids[step->wide];
    slope.scale *= gate_alpha(node);
    float beta = gate_beta(node);
    hn_grid offset = hn_grid_over((hn_range){fminf(beta, 0), fmaxf(beta, 0)}, dtype, false);
    return (hn_gate){slope, beta, offset, hn_grid_over((hn_range){0, 1}, dtype, false)};
}

static bool is_gate(const hn_node *node)
{
    return node->op == HN_OP_HardSigmoid || node->op == HN_OP_HardSwish;
}

bool hn_step_is_decomposed(const hn_static_plan *plan, const hn_plan_step *step)
{
    if (plan->placement != HN_PLACE_KERNELS || plan->recipe->symmetric || !is_gate(step->node))
        return false;
    float alpha = gate_alpha(step->node);
    return alpha > 1e-3F && alpha < 1e3F && isfinite(gate_beta(step->node));
}

/* Saturating early, at a later clamp's range, changes nothing if only moves lie between. */
static void find_clamped_values(hn_static_plan *plan)
{
    for (size_t i = plan->step_count; i-- > 0;) {
        const hn_plan_step *step = &plan->steps[i];
        const hn_value *input = hn_input(step->node, 0), *output = hn_output(step->node, 0);
        if (!input || !output || step->node->output_count > 1 ||
            hn_sole_reader(input) != step->node || input->graph != step->node->graph)
            continue;
        const hn_value *later = hn_plan_of(plan, output)->clamped;
        if (step->role.kind == HN_ROLE_CLAMP)
            hn_plan_of(plan, input)->clamped = later ? later : output;
        else if (step->role.kind == HN_ROLE_MOVE)
            hn_plan_of(plan, input)->clamped = later;
    }
}

/* The value whose observed range it takes. */
static const hn_value *range_source(const hn_static_plan *plan, const hn_value *value)
{
    const hn_value *clamped = hn_plan_of(plan, value)->clamped;
    return clamped ? clamped : value;
}

static const hn_observed *statistics_of(const hn_static_plan *plan, const hn_value *value)
{
    return hn_calibration_find(plan->calibration, range_source(plan, value)->name);
}

static const char *why_no_grid(const hn_static_plan *plan, const hn_value *value)
{
    if (!hn_is_float32(value))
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

static bool provider_rounds_result(const hn_static_plan *plan, const hn_plan_step *step)
{
    bool product = hn_layer_kind_of(step->node->op) == HN_LAYER_PRODUCT;
    return plan->placement == HN_PLACE_EVERYWHERE ||
           (plan->placement == HN_PLACE_KERNELS && !product);
}

hn_range hn_whole_range(const hn_static_plan *plan, const hn_value *value)
{
    if (hn_constant(value))
        return hn_tensor_range(hn_constant(value));
    const hn_observed *observed = statistics_of(plan, value);
    /* A head's result is watched itself, even where it takes no range. */
    observed = observed ? observed : hn_calibration_find(plan->calibration, value->name);
    return observed ? hn_stated_range_of(observed, plan->recipe) : (hn_range){0, 0};
}

const hn_channels *hn_observed_channels(const hn_observed *observed, int axis)
{
    for (size_t i = 0; observed && i < observed->channels.count; i++)
        if (observed->channels.items[i].axis == axis && observed->channels.items[i].count > 0)
            return &observed->channels.items[i];
    return NULL;
}

const hn_value *hn_addend_before_relu(const hn_value *value)
{
    const hn_node *add = hn_sole_reader(value);
    const hn_node *next = add && add->op == HN_OP_Add ? hn_sole_reader(add->outputs[0]) : NULL;
    return next && next->op == HN_OP_Relu ? hn_input(add, hn_input(add, 0) == value) : NULL;
}

static bool is_output(const hn_value *value)
{
    HN_EACH_USE (use, value)
        if (!use->node)
            return true;
    return false;
}

/* In an output each element counts on its own, however rare its size is. */
static hn_range chosen_range(const hn_static_plan *plan, const hn_value *value,
                             const hn_quant_recipe *recipe)
{
    const hn_value_plan *planned = hn_plan_of(plan, value);
    if (planned->equalized)
        return planned->range;
    if (hn_constant(value))
        return hn_tensor_range(hn_constant(value));
    if (planned->in_tail || is_output(range_source(plan, value)) ||
        (planned->step && planned->step->ends))
        return hn_stated_range_of(statistics_of(plan, value), recipe);
    const hn_value *addend = hn_addend_before_relu(value);
    return hn_range_of(statistics_of(plan, value),
                       addend ? hn_calibration_find(plan->calibration, addend->name) : NULL,
                       recipe);
}

/* A detector that joins its boxes to its scores would round every score to 0. */
static bool rounds_an_input_away(const hn_static_plan *plan, const hn_plan_step *joins)
{
    enum { FEWEST_STEPS = 4 };
    const hn_node *concat = joins->node;
    if (!plan->calibration)
        return false;
    hn_range whole = hn_whole_range(plan, concat->outputs[0]);
    float step = hn_grid_over(whole, hn_step_recipe(plan, joins)->activation_type, false).scale;
    for (int i = 0; i < concat->input_count; i++) {
        hn_range part = hn_whole_range(plan, hn_input(concat, i));
        if (!hn_constant(hn_input(concat, i)) && part.high > part.low &&
            part.high - part.low < FEWEST_STEPS * step)
            return true;
    }
    return false;
}

static const char *why_values_stay(const hn_static_plan *plan, const hn_plan_step *step)
{
    const char *reason = NULL;
    EACH_OPERAND (operand, step)
        if (!reason && !(reason = plan->why_exact[operand->id]))
            reason = why_no_grid(plan, operand);
    for (int i = 0; i < step->node->output_count && !reason; i++) {
        const hn_value *result = result_of(step, i);
        if (!result)
            return "it omits an output";
        if (!step->layer || step->rounds_result)
            reason = plan->why_exact[result->id];
        if (!reason && step->rounds_result)
            reason = why_no_grid(plan, result);
    }
    if (!reason && step->node->op == HN_OP_Concat && rounds_an_input_away(plan, step))
        return "its inputs differ too much in range";
    if (!reason && hn_joins_unlike(plan, step))
        return HN_UNLIKE;
    return reason;
}

static bool is_quantized_already(const hn_plan_step *step)
{
    EACH_OPERAND (operand, step)
        if (!hn_dequantizes(operand->producer))
            return false;
    return hn_quantizes(hn_sole_reader(step->node->outputs[0]));
}

/* Whether the step is wanted for its own sake, not only to join two layers. */
static bool is_wanted(const hn_static_plan *plan, const hn_plan_step *step)
{
    /* The CPU runs a ConvTranspose in float, but its weights are much of a decoder's size. */
    bool has_weights =
        step->layer && (step->role.has_kernel || step->node->op == HN_OP_ConvTranspose);
    if (plan->placement == HN_PLACE_INPUTS)
        return has_weights;
    return hn_quant_is_listed(plan->scope, step->node) || has_weights ||
           plan->placement == HN_PLACE_EVERYWHERE;
}

static const char *describe_layer(const hn_static_plan *plan, hn_plan_step *step)
{
    bool everywhere = plan->placement == HN_PLACE_EVERYWHERE;
    if (everywhere && step->node->op == HN_OP_MatMul &&
        !hn_constant(hn_stored_weight(step->node))) {
        step->role = (hn_role){HN_ROLE_COMPUTE, HN_ALL_INPUTS, false};
        return NULL;
    }
    hn_layer *layer = hn_layer_new(plan->arena, step->node, HN_QUANT_STATIC);
    if (!layer->reason)
        layer->reason = hn_layer_read_bias(plan->arena, layer, !everywhere);
    if (layer->reason)
        return layer->reason;
    step->layer = layer;
    if (plan->calibration && !hn_tensor_is_finite(layer->weight->tensor))
        return HN_NOT_FINITE;
    layer->channels = hn_calibration_channels(plan->calibration, layer);
    return NULL;
}

/* It must follow a node that gives integers, and read only values that are rounded anyway. */
static bool continues_region(const hn_static_plan *plan, const hn_plan_step *step)
{
    bool follows = false;
    EACH_OPERAND (operand, step) {
        if (hn_constant(operand))
            continue;
        const hn_value_plan *planned = hn_plan_of(plan, operand);
        if (!planned->made && !planned->read)
            return false;
        if (step->role.kind == HN_ROLE_CLAMP && !planned->clamped)
            return false;
        follows |= planned->made;
    }
    return follows;
}

static const char *find_obstacle(const hn_static_plan *plan, hn_plan_step *step)
{
    if (step->role.kind == HN_ROLE_NONE || !hn_output(step->node, 0))
        return "static quantization does not cover this operator";
    if (hn_matrix_transposed_by(step->node))
        return "it only turns a weight";
    const char *reason = hn_quant_exclusion(plan->scope, step->node);
    /* A clamp becomes the saturation of the node before it, even if --op-types omits it. */
    if (step->role.kind == HN_ROLE_CLAMP && hn_plan_of(plan, hn_input(step->node, 0))->made &&
        !hn_map_get(&plan->scope->excluded, hn_bytes_of(hn_quant_node_name(step->node))))
        reason = NULL;
    if (!reason && step->role.kind == HN_ROLE_LAYER)
        reason = describe_layer(plan, step);
    if (reason)
        return reason;
    if (step->layer && step->layer->bias_add && plan->recipe->mixes_widths)
        step->wide |= hn_quant_is_wide(plan->scope, step->layer->bias_add);
    if (!step->layer && is_quantized_already(step))
        return "quantized already";
    if (!is_wanted(plan, step)) {
        if (plan->placement != HN_PLACE_KERNELS || !step->role.has_kernel ||
            (is_gate(step->node) && !hn_step_is_decomposed(plan, step)))
            return "the provider has no integer kernel for it";
        if (!continues_region(plan, step))
            return OUTSIDE;
    }
    return why_values_stay(plan, step);
}

static void set_chosen(hn_static_plan *plan, hn_plan_step *step, bool chosen)
{
    step->chosen = chosen;
    bool made = chosen && step->rounds_result && !step->rescaling.gains;
    for (int i = 0; i < step->node->output_count; i++)
        hn_plan_of(plan, result_of(step, i))->made = made;
}

static void mark_operands(hn_static_plan *plan, const hn_plan_step *step)
{
    EACH_OPERAND (operand, step)
        hn_plan_of(plan, operand)->read = true;
}

static void choose(hn_static_plan *plan, hn_plan_step *step)
{
    step->rounds_result = provider_rounds_result(plan, step);
    step->wide = plan->recipe->mixes_widths && hn_quant_is_wide(plan->scope, step->node);
    step->reason = find_obstacle(plan, step);
    step->decided = true;
    step->chosen = !step->reason;
    hn_plan_head_or_tail(plan, step);
    if (step->reason) {
        step->chosen = false;
        return;
    }
    set_chosen(plan, step, true);
    if (is_wanted(plan, step))
        mark_operands(plan, step);
    if (step->layer)
        HN_PUSH(plan->arena, plan->layers, step->layer);
    if (step->layer && step->layer->bias_add) {
        hn_plan_step *add = hn_plan_of(plan, hn_layer_result(step->layer))->step;
        add->is_bias = true;
        add->wide = step->wide;
    }
}

/* What leads to no further layer is more exact in float, and no slower. MaxPool and folded clamps
 * lose nothing, and save work. */
static void trim_regions(hn_static_plan *plan)
{
    for (size_t i = plan->step_count; i-- > 0;) {
        hn_plan_step *step = &plan->steps[i];
        if (!step->chosen || is_wanted(plan, step))
            continue;
        const hn_plan_step *before = hn_plan_of(plan, hn_input(step->node, 0))->step;
        bool needed = (step->role.kind == HN_ROLE_CLAMP || step->node->op == HN_OP_MaxPool) &&
                      before && before->layer;
        for (int k = 0; k < step->node->output_count; k++)
            needed |= hn_plan_of(plan, step->node->outputs[k])->read;
        set_chosen(plan, step, needed);
        if (needed)
            mark_operands(plan, step);
        else
            step->reason = OUTSIDE;
    }
}

/* The user hears of no move or clamp unless it reads a table, so they follow their neighbours. */
static bool follows_neighbours(const hn_plan_step *step)
{
    return step->chosen && !hn_quant_has_weights(step->node) &&
           (step->role.kind == HN_ROLE_MOVE || step->role.kind == HN_ROLE_CLAMP);
}

static bool has_wide_reader(const hn_static_plan *plan, const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        HN_EACH_USE (use, node->outputs[i]) {
            const hn_value *result = use->node ? hn_output(use->node, 0) : NULL;
            const hn_plan_step *reader = result ? hn_plan_of(plan, result)->step : NULL;
            if (reader && reader->chosen && reader->wide)
                return true;
        }
    }
    return false;
}

/* Moves keep the width in which their input is made. If that is float, their readers decide. */
static void spread_widths(hn_static_plan *plan)
{
    bool *from_float = HN_ARRAY(plan->arena, bool, plan->step_count);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < plan->step_count; i++) {
            hn_plan_step *step = &plan->steps[i];
            if (!follows_neighbours(step))
                continue;
            const hn_value_plan *input = hn_plan_of(plan, hn_input(step->node, 0));
            from_float[i] = !input->made || from_float[input->step - plan->steps];
            step->wide |= input->made && input->step->wide;
        }
        for (size_t i = plan->step_count; pass == 0 && i-- > 0;)
            plan->steps[i].wide |= from_float[i] && has_wide_reader(plan, plan->steps[i].node);
    }
}

static const hn_quant_recipe *widened(hn_arena *arena, const hn_quant_recipe *recipe)
{
    hn_quant_recipe *wide = HN_COPY(arena, hn_quant_recipe, recipe, 1);
    wide->activation_type = hn_wide_type(recipe->activation_type);
    return wide;
}

hn_static_plan hn_plan_static(const hn_quant_job *job)
{
    size_t nodes = hn_graph_count_deep(job->model->graph);
    hn_static_plan plan = {.arena = job->arena,
                           .scope = job->scope,
                           .recipe = job->recipe,
                           .wide_recipe = widened(job->arena, job->recipe),
                           .calibration = job->calibration,
                           .placement = hn_placement_for(job->recipe),
                           .steps = HN_ARRAY(job->arena, hn_plan_step, nodes),
                           .values = HN_ARRAY(job->arena, hn_value_plan, job->model->value_ids),
                           .why_exact = hn_find_exact_values(job)};
    HN_EACH_NODE_DEEP (node, job->model->graph) {
        hn_plan_step *step = &plan.steps[plan.step_count++];
        *step = (hn_plan_step){.node = node, .role = hn_role_of(node)};
        for (int i = 0; i < node->output_count; i++) {
            if (node->outputs[i])
                hn_plan_of(&plan, node->outputs[i])->step = step;
        }
    }
    find_clamped_values(&plan);
    hn_find_heads(&plan);
    for (size_t i = 0; i < plan.step_count; i++) {
        if (!plan.steps[i].is_bias)
            choose(&plan, &plan.steps[i]);
    }
    trim_regions(&plan);
    spread_widths(&plan);
    hn_choose_storage(&plan, job->model);
    return plan;
}

/* Two grids on one value would be merged by the runtime, under the biases that rely on them. */
static bool find_existing_grid(const hn_static_plan *plan, const hn_value *value, hn_dtype dtype,
                               hn_grid *grid)
{
    if (hn_dequantizes(value->producer))
        return hn_grid_of_node(value->producer, grid) && grid->dtype == dtype;
    HN_EACH_USE (use, range_source(plan, value)) {
        if (hn_quantizes(use->node) && hn_grid_of_node(use->node, grid) && grid->dtype == dtype)
            return true;
    }
    return false;
}

/* The one on which the step reads or makes the value. */
static hn_grid grid_of(const hn_static_plan *plan, const hn_plan_step *step, const hn_value *value)
{
    const hn_quant_recipe *recipe = hn_step_recipe(plan, step);
    hn_value_plan *planned = hn_plan_of(plan, value);
    hn_grid *grid = &planned->grids[step->wide];
    if (grid->dtype != HN_UNDEFINED ||
        find_existing_grid(plan, value, recipe->activation_type, grid))
        return *grid;
    if (step->wide && planned->made && !planned->step->wide)
        return *grid = hn_grid_widened(planned->grids[0]);
    hn_range range = chosen_range(plan, value, recipe);
    const hn_node *reader = hn_sole_reader(value);
    if (reader && reader->op == HN_OP_HardSwish)
        range.low = fmaxf(range.low, -3); /* below which it gives 0 */
    return *grid = hn_grid_over(range, recipe->activation_type, recipe->symmetric);
}

static bool keeps_grid(const hn_static_plan *plan, const hn_plan_step *step)
{
    const hn_value_plan *input = hn_plan_of(plan, hn_input(step->node, 0));
    return step->role.kind == HN_ROLE_MOVE || (step->role.kind == HN_ROLE_CLAMP && input->clamped);
}

/* ONNX Runtime joins a MatMul of matrices and an Add into a Gemm, and turns a Gemm without a bias
 * around to absorb a Transpose. Either would leave it in float; a bias of zeros prevents it. */
static bool needs_bias(const hn_static_plan *plan, const hn_layer *layer)
{
    if (layer->node->op != HN_OP_MatMul)
        return layer->node->op == HN_OP_Gemm || (plan->recipe->bias_correction && layer->channels);
    const hn_value *product = layer->node->outputs[0];
    const hn_node *add = hn_sole_reader(product);
    if (!add || add->op != HN_OP_Add)
        return false;
    const hn_value *other = hn_input(add, hn_input(add, 0) == product);
    return other->type->shape.rank <= 2;
}

void hn_assign_grids(hn_static_plan *plan)
{
    for (hn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->chosen)
            continue;
        EACH_OPERAND (operand, step)
            grid_of(plan, step, operand);
        for (int i = 0; i < step->node->output_count; i++) {
            const hn_value *result = result_of(step, i);
            hn_grid *grid = &hn_plan_of(plan, result)->grids[step->wide];
            if (keeps_grid(plan, step))
                *grid = grid_of(plan, step, hn_input(step->node, 0));
            else if (step->node->op == HN_OP_HardSigmoid && hn_step_is_decomposed(plan, step))
                *grid = hn_gate_of(plan, step).unit;
            else if (hn_plan_of(plan, result)->made)
                grid_of(plan, step, result);
        }
        hn_layer *layer = step->layer;
        if (!layer)
            continue;
        if (!layer->smoothing || !layer->smoothing->needs_mul)
            layer->input_grid = grid_of(plan, step, layer->x);
        layer->weight->rounded_at_load =
            hn_plan_of(plan, layer->weight->value)->storage == HN_STORE_FLOATS;
        if (needs_bias(plan, layer))
            hn_layer_ensure_bias(plan->arena, layer);
    }
}

static void watch_step(const hn_static_plan *plan, const hn_plan_step *step, hn_watches *watches)
{
    const hn_quant_recipe *recipe = plan->recipe;
    hn_watch range = {.histogram = recipe->method != HN_RANGE_MINMAX};
    EACH_OPERAND (operand, step) {
        range.name = range_source(plan, operand)->name;
        if (!hn_constant(operand))
            HN_PUSH(plan->arena, *watches, range);
    }
    for (int i = 0; i < step->node->output_count; i++) {
        range.name = range_source(plan, result_of(step, i))->name;
        if (hn_plan_of(plan, result_of(step, i))->made)
            HN_PUSH(plan->arena, *watches, range);
    }
    if (step->layer && step->layer->has_channels && !hn_constant(step->layer->x) &&
        (recipe->bias_correction || recipe->equalization))
        HN_PUSH(plan->arena, *watches, hn_watch_channels(step->layer));
}

void hn_add_static_watches(const hn_static_plan *plan, hn_watches *watches)
{
    for (const hn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const hn_value *x = hn_input(step->node, 0);
        if (step->chosen)
            watch_step(plan, step, watches);
        /* If a logarithm's input comes near 0, the layer before it must stay in float. */
        else if (step->node->op == HN_OP_Log && x->type->dtype == HN_FLOAT && !hn_constant(x))
            HN_PUSH(plan->arena, *watches, (hn_watch){.name = x->name});
    }
    hn_add_head_watches(plan, watches);
    if (plan->recipe->equalization)
        hn_add_stream_watches(plan, watches);
}

/* Moves and clamps follow their neighbours, so they go unmentioned. */
static void record(const hn_static_plan *plan, const hn_plan_step *step)
{
    bool computes = step->role.kind == HN_ROLE_COMPUTE || step->role.kind == HN_ROLE_LAYER;
    bool notable = (hn_quant_has_weights(step->node) && !hn_is_recurrent(step->node->op)) ||
                   (step->role.kind == HN_ROLE_LAYER && step->role.has_kernel) ||
                   (plan->placement == HN_PLACE_EVERYWHERE && computes &&
                    step->node->outputs[0]->type->dtype == HN_FLOAT);
    bool reads_for_layer = step->is_bias || step->node->op == HN_OP_Transpose;
    if (!reads_for_layer && (notable || (step->chosen && computes)))
        hn_quant_record(plan->scope, step->node, step->reason);
}

void hn_record_static_plan(const hn_static_plan *plan, const hn_model *model)
{
    for (size_t i = 0; i < plan->step_count; i++)
        record(plan, &plan->steps[i]);
    for (size_t i = 0; i < model->functions.count; i++)
        HN_EACH_NODE_DEEP (node, model->functions.items[i]->body)
            if (hn_role_of(node).kind == HN_ROLE_LAYER && hn_role_of(node).has_kernel)
                hn_quant_record(plan->scope, node, HN_IN_FUNCTION);
}
