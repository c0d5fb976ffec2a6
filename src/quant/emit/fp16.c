/* Carries out a plan. A value has at most one Cast, right after its source. The inputs and outputs
 * of every graph keep their types, while subgraphs may capture float16 values. */
#include "quant/emit/fp16.h"

#include "ir/order.h"
#include "ops/traits.h"
#include "quant/algorithms/fp16_plan.h"
#include "quant/algorithms/rounding.h"
#include "quant/emit/nodes.h"

typedef HN_VEC(hn_use *) uses;

/* A float32 value, and its uses by the type that they want. Those that take either are in neither
 * list. */
typedef struct demand {
    hn_value *value;
    bool made_half, stored_half;
    uses halves, floats;
} demand;

static hn_values float_values(hn_arena *arena, const hn_model *model)
{
    hn_values values = {0};
    HN_EACH_GRAPH (graph, model->graph) {
        for (size_t i = 0; i < graph->inputs.count; i++)
            if (hn_is_float32(graph->inputs.items[i].value))
                HN_PUSH(arena, values, graph->inputs.items[i].value);
        HN_EACH_INITIALIZER (value, graph)
            if (hn_is_float32(value) && !value->is_input)
                HN_PUSH(arena, values, value);
        HN_EACH_NODE (node, graph)
            for (int i = 0; i < node->output_count; i++)
                if (hn_is_float32(hn_output(node, i)))
                    HN_PUSH(arena, values, hn_output(node, i));
    }
    return values;
}

hn_watches hn_fp16_watches(hn_arena *arena, const hn_model *model)
{
    hn_values values = float_values(arena, model);
    hn_watches watches = {0};
    for (size_t i = 0; i < values.count; i++) {
        const hn_value *value = values.items[i];
        if (!hn_constant(value) && value->use_count > 0)
            HN_PUSH(arena, watches, (hn_watch){.name = value->name});
    }
    return watches;
}

static bool computes_half(hn_fp16_plan plan, const hn_node *node)
{
    return node && hn_output(node, 0) && plan.computes_half[hn_output(node, 0)->id];
}

static demand demand_for(hn_arena *arena, hn_fp16_plan plan, const hn_quant_scope *scope,
                         hn_value *value)
{
    demand d = {.value = value, .stored_half = plan.stores_half[value->id]};
    const hn_node *source = value->producer;
    for (int i = 0; computes_half(plan, source) && i < source->output_count; i++)
        d.made_half |= hn_output(source, i) == value && hn_output_follows_node(source, i);
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (computes_half(plan, node) && hn_input_follows_node(use)) {
            HN_PUSH(arena, d.halves, use);
        } else if (!node || !hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY)) {
            HN_PUSH(arena, d.floats, use);
            d.stored_half &= node && !hn_quant_exclusion(scope, node);
        }
    }
    return d;
}

static void redirect(uses list, hn_value *value)
{
    for (size_t i = 0; i < list.count; i++)
        hn_use_set(list.items[i], value);
}

static hn_value *cast(hn_value *value, hn_dtype dtype)
{
    hn_value *result =
        hn_splice_after(value, dtype == HN_FLOAT ? "fp32" : "fp16", HN_OP_Cast, NULL);
    hn_attr_set_int(result->producer, "to", dtype);
    return result;
}

static void retype(hn_value *value)
{
    value->type = hn_tensor_type(value->graph->model->arena, HN_FLOAT16, value->type->shape);
    value->declared = NULL;
}

/* A graph output keeps its name and type, so the node gets a new output. */
static void serve_output(const demand *d)
{
    hn_node *source = d->value->producer;
    hn_value *half = hn_splice_value(source->graph, d->value, "fp16");
    for (int i = 0; i < source->output_count; i++)
        if (hn_output(source, i) == d->value)
            hn_node_set_output(source, i, half);
    hn_value *spare = cast(half, HN_FLOAT);
    hn_node_set_output(spare->producer, 0, d->value);
    spare->removed = true;
    redirect(d->halves, half);
}

static void serve_constant(const demand *d)
{
    hn_value *value = d->value;
    const hn_tensor *tensor = hn_tensor_to_float16(value->graph->model->arena, hn_constant(value));
    if (d->floats.count && !d->stored_half) {
        redirect(d->halves, hn_splice_constant(value, "fp16", tensor));
        return;
    }
    if (value->producer)
        hn_attr_set_tensor(value->producer, "value", tensor);
    else
        hn_value_set_initializer(value, tensor);
    retype(value);
    if (d->floats.count)
        redirect(d->floats, cast(value, HN_FLOAT));
}

/* A Cast that only float16 nodes read can make that type itself. */
static bool can_cast_directly(const demand *d)
{
    return hn_made_by(d->value, HN_OP_Cast) && d->floats.count == 0;
}

static void serve(const demand *d)
{
    hn_value *value = d->value;
    if (d->made_half && value->output_count) {
        serve_output(d);
    } else if (d->made_half) {
        retype(value);
        if (d->floats.count)
            redirect(d->floats, cast(value, HN_FLOAT));
    } else if (hn_constant(value) && (d->halves.count || d->stored_half)) {
        serve_constant(d);
    } else if (d->halves.count && can_cast_directly(d)) {
        hn_attr_set_int(value->producer, "to", HN_FLOAT16);
        retype(value);
    } else if (d->halves.count) {
        redirect(d->halves, cast(value, HN_FLOAT16));
    }
}

static void update_declarations(hn_model *model)
{
    HN_EACH_GRAPH (graph, model->graph) {
        for (size_t i = 0; i < graph->value_info.count; i++) {
            hn_declaration *entry = &graph->value_info.items[i];
            if (entry->type && entry->type->dtype == HN_FLOAT &&
                entry->value->type->dtype == HN_FLOAT16)
                entry->value->declared = entry->type =
                    hn_tensor_type(model->arena, HN_FLOAT16, entry->type->shape);
        }
    }
}

hone_status hn_quantize_fp16(hn_model *model, hn_quant_scope *scope, const hn_quant_recipe *recipe,
                             const hn_calibration *calibration, hone_error *err)
{
    (void)recipe;
    (void)err;
    hn_arena *scratch = hn_arena_new();
    hn_model_require_ir(model, 4); /* so that a constant need not be declared as an input */
    hn_fp16_plan plan = hn_plan_fp16(scratch, model, scope, calibration);
    hn_values values = float_values(scratch, model);
    demand *demands = HN_ARRAY(scratch, demand, values.count);
    for (size_t i = 0; i < values.count; i++)
        demands[i] = demand_for(scratch, plan, scope, values.items[i]);
    for (size_t i = 0; i < values.count; i++)
        serve(&demands[i]);
    update_declarations(model);
    hn_arena_free(scratch);
    return HONE_OK;
}
