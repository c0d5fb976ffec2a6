/* A value has at most one Cast, right after its source. The inputs and outputs of every graph
 * keep their types, while subgraphs may capture float16 values. */
#include "quant/algorithms/rounding.h"
#include "quant/emit/forms.h"
#include "quant/emit/nodes.h"
#include "quant/values.h"

/* A float32 value, and its uses by the type that they want. Those that take either are in neither
 * list. */
typedef struct sorted_uses {
    hn_value *value;
    bool made_half, stored_half;
    hn_uses halves, floats;
} sorted_uses;

static sorted_uses sort_uses(const hn_quant_job *job, hn_fp16_plan plan, hn_value *value)
{
    sorted_uses u = {.value = value, .stored_half = plan.stores_half[value->id]};
    const hn_node *source = value->producer;
    for (int i = 0; hn_computes_half(plan, source) && i < source->output_count; i++)
        u.made_half |= hn_output(source, i) == value && hn_output_follows_node(source, i);
    HN_EACH_USE (use, value) {
        const hn_node *node = use->node;
        if (hn_computes_half(plan, node) && hn_input_follows_node(use)) {
            HN_PUSH(job->arena, u.halves, use);
        } else if (hn_reads_data(use)) {
            HN_PUSH(job->arena, u.floats, use);
            u.stored_half &= node && !hn_quant_exclusion(job->scope, node);
        }
    }
    return u;
}

static void redirect(hn_uses list, hn_value *value)
{
    for (size_t i = 0; i < list.count; i++)
        hn_use_set(list.items[i], value);
}

static hn_value *cast(hn_value *value, hn_dtype dtype)
{
    const char *role = dtype == HN_FLOAT ? "fp32" : "fp16";
    return hn_with_int(hn_insert_after(value, role, HN_OP_Cast, NULL), "to", dtype);
}

/* Makes it float16, with a Cast for those that want float32. */
static void retype(const sorted_uses *u)
{
    hn_value *value = u->value;
    value->type = hn_tensor_type(value->graph->model->arena, HN_FLOAT16, value->type->shape);
    value->declared = NULL;
    if (u->floats.count)
        redirect(u->floats, cast(value, HN_FLOAT));
}

/* A graph output keeps its name and type, so the node gets a new output. */
static void convert_output(const sorted_uses *u)
{
    hn_value *half = hn_detach_output(u->value, "fp16");
    hn_value *spare = cast(half, HN_FLOAT);
    hn_node_set_output(spare->producer, 0, u->value);
    spare->removed = true;
    redirect(u->halves, half);
}

static void convert_constant(const sorted_uses *u)
{
    hn_value *value = u->value;
    const hn_tensor *tensor = hn_tensor_to_float16(value->graph->model->arena, hn_constant(value));
    if (u->floats.count && !u->stored_half) {
        redirect(u->halves, hn_make_constant(value, "fp16", tensor));
        return;
    }
    if (value->producer)
        hn_attr_set_tensor(value->producer, "value", tensor);
    else
        hn_value_set_initializer(value, tensor);
    retype(u);
}

static void convert(const sorted_uses *u)
{
    hn_value *value = u->value;
    if (u->made_half && value->output_count) {
        convert_output(u);
    } else if (u->made_half) {
        retype(u);
    } else if (hn_constant(value) && (u->halves.count || u->stored_half)) {
        convert_constant(u);
    } else if (u->halves.count && !u->floats.count && hn_made_by(value, HN_OP_Cast)) {
        /* A Cast that only float16 nodes read can make that type itself. */
        hn_attr_set_int(value->producer, "to", HN_FLOAT16);
        retype(u);
    } else if (u->halves.count) {
        redirect(u->halves, cast(value, HN_FLOAT16));
    }
}

static void update_declarations(const hn_model *model)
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

void hn_emit_fp16(const hn_quant_job *job, hn_fp16_plan plan)
{
    HN_VEC(sorted_uses) all = {0};
    HN_EACH_GRAPH (graph, job->model->graph)
        HN_EACH_VALUE (value, graph)
            if (hn_is_float32(value))
                HN_PUSH(job->arena, all, sort_uses(job, plan, value));
    for (size_t i = 0; i < all.count; i++)
        convert(&all.items[i]);
    update_declarations(job->model);
}
