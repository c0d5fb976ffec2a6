/* Carries out a plan (qdq_plan.h). A value that is made as integers keeps its name and its readers,
 * as the output of its DequantizeLinear. */
#include "quant/emit/qdq.h"

#include <math.h>

#include "quant/algorithms/equalize.h"
#include "quant/algorithms/round_filters.h"

/* Layers that read one weight in one way. */
typedef struct sharers {
    HN_VEC(hn_qdq_layer *) layers;
    hn_codes codes;
    hn_value *values; /* NULL until the first of them is rewritten */
    hn_scaling scaling;
} sharers;

typedef struct rewriter {
    hn_qdq_plan plan;
    hn_arena *arena;             /* the model's */
    hn_map weights;              /* to sharers */
    hn_map dequantized;          /* from a value and a graph to what is read there in its place */
    HN_VEC(hn_value *) products; /* the results of layers that give floats */
} rewriter;

static sharers *sharers_of(rewriter *r, const hn_qdq_layer *layer)
{
    bool altered = layer->input_gains || layer->filter_gains;
    const uintptr_t key[] = {(uintptr_t)layer->stored,
                             altered ? (uintptr_t)layer : 0,
                             layer->groups,
                             layer->from.filter,
                             layer->to.filter,
                             (uintptr_t)layer->filter_axis,
                             layer->has_channels,
                             (uintptr_t)layer->dims[0]};
    void **slot = hn_map_slot(&r->weights, HN_KEY(key));
    if (!*slot)
        *slot = HN_NEW(r->plan.arena, sharers);
    return *slot;
}

static hn_value *put_pair(hn_place place, hn_value *real, hn_scaling scaling, const hn_value *base,
                          hn_value *output)
{
    hn_value *codes = hn_splice_value(place.graph, base, "quantized");
    return hn_put_dequantize(place, hn_put_quantize(place, real, scaling, codes), scaling, output);
}

static hn_value *put_constant(rewriter *r, hn_place place, const hn_value *base,
                              const hn_tensor *tensor, hn_grid grid)
{
    hn_value *codes = hn_splice_constant(base, "quantized", hn_grid_encode(r->arena, grid, tensor));
    hn_scaling scaling = hn_qdq_scaling(base, grid);
    return hn_put_dequantize(place, codes, scaling,
                             hn_splice_value(place.graph, base, "dequantized"));
}

static bool is_on_grid(const hn_value *value, hn_grid grid)
{
    hn_grid own;
    return hn_dequantizes(value->producer) && hn_grid_of_node(value->producer, &own) &&
           own.dtype == grid.dtype;
}

/* The runtime fuses no nodes across the edge of a subgraph, so each graph gets its own. */
static hn_value *dequantized(rewriter *r, hn_node *reader, hn_value *value)
{
    const hn_qdq_site *site = hn_site(&r->plan, value);
    if (value->graph == reader->graph && (site->made || is_on_grid(value, site->grid)))
        return value;
    const uintptr_t key[] = {(uintptr_t)value, (uintptr_t)reader->graph};
    void **slot = hn_map_slot(&r->dequantized, HN_KEY(key));
    if (*slot)
        return *slot;
    hn_place place = hn_place_before(reader);
    if (hn_constant(value))
        return *slot = put_constant(r, place, value, hn_constant(value), site->grid);
    hn_scaling scaling = hn_qdq_scaling(value, site->grid);
    hn_value *output = hn_splice_value(place.graph, value, "dequantized");
    return *slot = put_pair(place, value, scaling, value, output);
}

static void quantize_result(rewriter *r, hn_value *value)
{
    const hn_qdq_site *site = hn_site(&r->plan, value);
    const hn_node *reader = hn_sole_reader(value);
    if (!site->made || (hn_quantizes(reader)))
        return;
    hn_place place = hn_place_after(value->producer);
    hn_scaling scaling = hn_qdq_scaling(value, site->grid);
    put_pair(place, hn_take_over(value, "real"), scaling, value, value);
}

/* Layers */

static hn_value *smoothed(const hn_qdq_layer *layer)
{
    hn_smoothing *smoothing = layer->smoothing;
    if (smoothing->result)
        return smoothing->result;
    hn_place place = hn_place_before(layer->node);
    hn_value *x = hn_input(layer->node, 0),
             *gains = hn_splice_constant(x, "gains", smoothing->gains);
    hn_value *y = hn_put_node(place, HN_OP_Mul, x, gains, hn_splice_value(x->graph, x, "smoothed"));
    if (smoothing->offsets) {
        hn_value *offsets = hn_splice_constant(x, "offsets", smoothing->offsets);
        y = hn_put_node(place, HN_OP_Add, y, offsets, hn_splice_value(x->graph, x, "centered"));
    }
    hn_scaling scaling = hn_qdq_scaling(y, layer->input_grid);
    smoothing->result = put_pair(place, y, scaling, y, hn_splice_value(x->graph, y, "dequantized"));
    return smoothing->result;
}

static hn_value *put_weights(const hn_qdq_layer *layer, sharers *shared)
{
    const hn_value *stored = layer->stored;
    if (!shared->values) {
        shared->values = hn_splice_constant(stored, "quantized", shared->codes.values);
        shared->scaling.scale = hn_splice_constant(stored, "scale", shared->codes.scales);
        shared->scaling.zero_point =
            hn_splice_constant(stored, "zero_point", shared->codes.zero_points);
        shared->scaling.axis = layer->filter_axis;
    }
    return hn_put_dequantize(hn_place_before(layer->node), shared->values, shared->scaling,
                             hn_splice_value(layer->node->graph, stored, "dequantized"));
}

static hn_value *put_bias(rewriter *r, const hn_qdq_layer *layer, const sharers *shared)
{
    const hn_value *base = layer->node->outputs[0];
    if (r->plan.placement == HN_PLACE_INPUTS) {
        int64_t count = (int64_t)hn_layer_outputs(layer);
        hn_tensor *bias = hn_tensor_new(r->arena, HN_FLOAT, 1, &count);
        hn_tensor_write_doubles(bias, 0, bias->count, layer->bias);
        return hn_splice_constant(base, "bias", bias);
    }
    hn_codes codes = hn_encode_bias(r->arena, layer, shared->codes.scales);
    hn_value *values = hn_splice_constant(base, "bias_quantized", codes.values);
    hn_scaling scaling = {hn_splice_constant(base, "bias_scale", codes.scales), NULL, 0};
    return hn_put_dequantize(hn_place_before(layer->node), values, scaling,
                             hn_splice_value(base->graph, base, "bias"));
}

/* Makes the node's output the sum of what it computes and `addend` times `gain`. */
static void add_after(rewriter *r, hn_node *node, hn_value *addend, float gain)
{
    hn_place place = hn_place_after(node);
    hn_value *sum = node->outputs[0], *product = hn_take_over(sum, "product");
    if (gain != 1) {
        hn_value *beta =
            hn_splice_constant(sum, "beta", hn_tensor_scalar(r->arena, HN_FLOAT, gain));
        hn_value *scaled = hn_splice_value(node->graph, sum, "addend");
        addend = hn_put_node(place, HN_OP_Mul, addend, beta, scaled);
    }
    hn_put_node(place, HN_OP_Add, product, addend, sum);
}

static void attach_bias(rewriter *r, const hn_qdq_layer *layer, hn_value *bias)
{
    hn_node *node = layer->node;
    if (layer->bias_add) {
        hn_replace_input(layer->bias_add, hn_input(layer->bias_add, 0) == node->outputs[0], bias);
    } else if (node->op == HN_OP_MatMul) {
        add_after(r, node, bias, 1);
    } else {
        if (layer->loose_addend)
            add_after(r, node, hn_input(node, 2), hn_attr_float(node, "beta"));
        hn_replace_input(node, 2, bias);
    }
    if (node->op == HN_OP_Gemm) {
        hn_attr_remove(node, "alpha");
        hn_attr_remove(node, "beta");
    }
}

static void rewrite_layer(rewriter *r, const hn_qdq_layer *layer)
{
    hn_node *node = layer->node;
    hn_value *result = hn_layer_result(layer);
    sharers *shared = sharers_of(r, layer);
    hn_value *x = layer->smoothing ? smoothed(layer) : dequantized(r, node, hn_input(node, 0));
    hn_replace_input(node, 0, x);
    hn_replace_input(node, 1, put_weights(layer, shared));
    if (layer->bias)
        attach_bias(r, layer, put_bias(r, layer, shared));
    quantize_result(r, result);
    if (r->plan.placement == HN_PLACE_KERNELS && !hn_site(&r->plan, result)->made)
        HN_PUSH(r->plan.arena, r->products, result);
}

/* ONNX Runtime joins a MatMul of matrices and an Add into a Gemm, and turns a Gemm without a bias
 * around to absorb a Transpose. Either would leave it in float; a bias of zeros is in the way. */
static bool needs_bias(const rewriter *r, const hn_qdq_layer *layer)
{
    if (layer->node->op != HN_OP_MatMul)
        return layer->node->op == HN_OP_Gemm ||
               (r->plan.recipe->bias_correction && layer->channels);
    const hn_value *product = layer->node->outputs[0];
    const hn_node *add = hn_sole_reader(product);
    if (!add || add->op != HN_OP_Add)
        return false;
    const hn_value *other = hn_input(add, hn_input(add, 0) == product);
    return other->type->shape.rank <= 2;
}

static void encode_layers(rewriter *r)
{
    const hn_qdq_plan *plan = &r->plan;
    HN_VEC(sharers *) all = {0};
    for (const hn_qdq_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->chosen || !step->layer)
            continue;
        if (needs_bias(r, step->layer))
            hn_layer_ensure_bias(plan->arena, step->layer);
        sharers *shared = sharers_of(r, step->layer);
        if (shared->layers.count == 0)
            HN_PUSH(plan->arena, all, shared);
        HN_PUSH(plan->arena, shared->layers, step->layer);
    }
    for (size_t i = 0; i < all.count; i++) {
        sharers *shared = all.items[i];
        shared->codes =
            hn_encode_weights(r->arena, shared->layers.items, shared->layers.count, plan->recipe);
    }
}

/* Other nodes */

/* A bound of a Clip; NaN if it is not a constant. */
static double bound_of(const hn_node *clip, int index, double absent)
{
    const hn_tensor *bound = hn_constant(hn_input(clip, index));
    if (!hn_input(clip, index))
        return absent;
    return bound && bound->count == 1 ? hn_tensor_double(bound, 0) : NAN;
}

static bool saturation_does(const hn_node *clamp, hn_grid grid)
{
    double low = clamp->op == HN_OP_Relu ? 0 : bound_of(clamp, 1, -INFINITY);
    double high = bound_of(clamp, 2, INFINITY), slack = 0.51;
    return hn_lowest_code(grid.dtype) - grid.zero_point + slack >= low / grid.scale &&
           hn_highest_code(grid.dtype) - grid.zero_point - slack <= high / grid.scale;
}

static bool fold_clamp(rewriter *r, hn_node *clamp)
{
    hn_value *input = hn_input(clamp, 0), *output = clamp->outputs[0];
    const hn_qdq_site *site = hn_site(&r->plan, input);
    if (!site->made || !site->gauge || !saturation_does(clamp, site->grid))
        return false;
    hn_node *dequantize = input->producer;
    hn_node_set_output(clamp, 0, NULL);
    hn_remove_with_constants(clamp);
    hn_node_set_output(dequantize, 0, output);
    input->removed = true;
    return true;
}

/* The codes of x under alpha times their scale are alpha * x, and a grid from 0 to 1 clips. */
static void spell_out_gate(rewriter *r, hn_node *node)
{
    const hn_quant_recipe *recipe = r->plan.recipe;
    hn_place place = hn_place_before(node);
    hn_value *y = node->outputs[0], *x = dequantized(r, node, hn_input(node, 0));
    float alpha, beta;
    hn_gate_terms(node, &alpha, &beta);

    hn_grid sloped = hn_site(&r->plan, hn_input(node, 0))->grid;
    sloped.scale *= alpha;
    hn_value *slope = hn_splice_value(place.graph, y, "slope");
    hn_put_dequantize(place, hn_input(x->producer, 0), hn_qdq_scaling(slope, sloped), slope);
    const hn_tensor *offset = hn_tensor_scalar(r->arena, HN_FLOAT, beta);
    hn_grid exact = hn_grid_over(hn_tensor_range(offset), recipe->activation_type, false);
    hn_value *line = hn_put_node(place, HN_OP_Add, slope, put_constant(r, place, y, offset, exact),
                                 hn_splice_value(place.graph, y, "line"));

    hn_scaling unit = hn_qdq_scaling(line, hn_gate_grid(&r->plan));
    hn_node_set_output(node, 0, NULL);
    if (node->op == HN_OP_HardSigmoid) {
        put_pair(place, line, unit, y, y);
    } else {
        hn_value *gate = put_pair(place, line, unit, line, hn_splice_value(place.graph, y, "gate"));
        quantize_result(r, hn_put_node(place, HN_OP_Mul, x, gate, y));
    }
    hn_node_remove(node);
}

static void rewrite_node(rewriter *r, const hn_qdq_step *step)
{
    hn_node *node = step->node;
    if (step->role.kind == HN_ROLE_CLAMP && fold_clamp(r, node))
        return;
    if (hn_step_is_spelled_out(&r->plan, step)) {
        spell_out_gate(r, node);
        return;
    }
    for (int i = 0; i < node->input_count; i++) {
        if (hn_step_operand(step, i))
            hn_replace_input(node, i, dequantized(r, node, hn_input(node, i)));
    }
    for (int i = 0; i < node->output_count; i++)
        quantize_result(r, node->outputs[i]);
}

static bool reaches_quantize(const hn_value *value, int steps)
{
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (!node || use != node->inputs)
            continue;
        hn_role_kind kind = hn_role_of(node).kind;
        bool passes = steps > 0 && (kind == HN_ROLE_MOVE || kind == HN_ROLE_CLAMP);
        if (hn_quantizes(node) || (passes && reaches_quantize(node->outputs[0], steps - 1)))
            return true;
    }
    return false;
}

/* ONNX Runtime fuses a product if a QuantizeLinear is its only reader, or none of them, and it
 * draws one back past moves and clamps. A Max of one input copies, and keeps the two apart. */
static void shield_product(hn_value *result)
{
    enum { MOST_STEPS = 8 };
    if (result->use_count < 2 || !reaches_quantize(result, MOST_STEPS))
        return;
    hn_place place = hn_place_after(result->producer);
    hn_put_node(place, HN_OP_Max, hn_take_over(result, "product"), NULL, result);
}

/* A gate that is spelled out reads its input's codes, and perhaps nothing reads their floats. */
static void drop_unread(hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph) {
        if (hn_dequantizes(node) && !hn_node_is_used(node))
            hn_remove_with_constants(node);
    }
}

/* Moves and clamps follow their neighbours, so they go unmentioned. */
static void record(const hn_qdq_plan *plan, hn_quant_scope *scope, const hn_qdq_step *step)
{
    bool computes = step->role.kind == HN_ROLE_COMPUTE || step->role.kind == HN_ROLE_LAYER;
    bool notable = hn_quant_has_weights(step->node) ||
                   (step->role.kind == HN_ROLE_LAYER && step->role.has_kernel) ||
                   (plan->placement == HN_PLACE_EVERYWHERE && computes &&
                    step->node->outputs[0]->type->dtype == HN_FLOAT);
    bool reads_for_layer = step->absorbed || step->node->op == HN_OP_Transpose;
    if (!reads_for_layer && (notable || (step->chosen && computes)))
        hn_quant_record(scope, step->node, step->reason);
}

/* Whoever compares two models value by value goes by names. */
static void rename_equalized(const hn_qdq_plan *plan, hn_value *value)
{
    if (value && hn_site(plan, value)->equalized)
        hn_value_rename(value, hn_qdq_name(value, "equalized"));
}

static void record_functions(const hn_model *model, hn_quant_scope *scope)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        HN_EACH_NODE_DEEP (node, model->functions.items[i]->body) {
            hn_role role = hn_role_of(node);
            if (role.kind == HN_ROLE_LAYER && role.has_kernel)
                hn_quant_record(scope, node, "it is inside a local function");
        }
    }
}

hone_status hn_quantize_static(hn_model *model, hn_quant_scope *scope,
                               const hn_quant_recipe *recipe, const hn_calibration *calibration,
                               hone_error *err)
{
    static const hn_calibration nothing_seen = {0};
    HN_TRY(hn_static_check_recipe(recipe, err));
    calibration = calibration ? calibration : &nothing_seen;
    hn_model_require_ir(model, hn_opset_ir_version(hn_static_opset(recipe)));
    hn_arena *scratch = hn_arena_new();
    rewriter r = {.plan = hn_qdq_make_plan(scratch, model, scope, recipe, calibration),
                  .arena = model->arena,
                  .weights = {.arena = scratch},
                  .dequantized = {.arena = scratch}};
    for (size_t i = 0; i < r.plan.step_count; i++)
        record(&r.plan, scope, &r.plan.steps[i]);
    record_functions(model, scope);

    if (recipe->equalization)
        hn_equalize(&r.plan);
    hn_qdq_assign_grids(&r.plan);
    encode_layers(&r);
    for (size_t i = 0; i < r.plan.step_count; i++)
        rename_equalized(&r.plan, hn_output(r.plan.steps[i].node, 0));
    for (size_t i = 0; i < r.plan.step_count; i++) {
        const hn_qdq_step *step = &r.plan.steps[i];
        if (step->chosen && step->layer)
            rewrite_layer(&r, step->layer);
        else if (step->chosen)
            rewrite_node(&r, step);
    }
    for (size_t i = 0; i < r.products.count; i++)
        shield_product(r.products.items[i]);
    drop_unread(model);
    hn_arena_free(scratch);
    return HONE_OK;
}

static void watch_step(const hn_qdq_plan *plan, const hn_qdq_step *step, hn_watches *watches)
{
    const hn_quant_recipe *recipe = plan->recipe;
    hn_watch range = {.histogram = recipe->method != HN_RANGE_MINMAX};
    for (int i = 0; i < step->node->input_count; i++) {
        const hn_value *operand = hn_step_operand(step, i);
        if (operand && !hn_constant(operand)) {
            range.name = hn_qdq_gauge_name(plan, operand);
            HN_PUSH(plan->arena, *watches, range);
        }
    }
    for (int i = 0; i < step->node->output_count; i++) {
        range.name = hn_qdq_gauge_name(plan, hn_step_result(step, i));
        if (hn_site(plan, hn_step_result(step, i))->made)
            HN_PUSH(plan->arena, *watches, range);
    }
    const hn_value *x = hn_input(step->node, 0);
    if (step->layer && step->layer->has_channels && !hn_constant(x) &&
        (recipe->bias_correction || recipe->equalization))
        HN_PUSH(plan->arena, *watches,
                (hn_watch){x->name, .channels = true, .axis = step->layer->channel_axis});
}

hn_watches hn_static_watches(hn_arena *arena, const hn_model *model, const hn_quant_scope *scope,
                             const hn_quant_recipe *recipe)
{
    hn_qdq_plan plan = hn_qdq_make_plan(arena, model, scope, recipe, NULL);
    hn_watches watches = {0};
    for (size_t i = 0; i < plan.step_count; i++) {
        const hn_node *node = plan.steps[i].node;
        if (plan.steps[i].chosen)
            watch_step(&plan, &plan.steps[i], &watches);
        else if (node->op == HN_OP_Log && hn_input(node, 0)->type->dtype == HN_FLOAT &&
                 !hn_constant(hn_input(node, 0))) /* near 0, it tells against rounding before it */
            HN_PUSH(arena, watches, (hn_watch){.name = hn_input(node, 0)->name});
    }
    return watches;
}
