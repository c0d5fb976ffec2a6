#include "analysis/costs.h"

#include <stdlib.h>

#include "data/generate/sizing.h"
#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "kernels/operators.h"
#include "ops/traits.h"
#include "passes/inline.h"

const char *hn_operator_name(hn_arena *arena, const hn_node *node)
{
    const char *domain = hn_domain_canonical(node->domain);
    return *domain ? hn_format(arena, "%s.%s", domain, node->op_type) : node->op_type;
}

/* What is stored */

const hn_tensor *hn_stored_tensor(const hn_value *value)
{
    if (value->sparse_initializer)
        return value->sparse_initializer->values;
    return value->initializer ? value->initializer : hn_constant(value);
}

static void add_stored(hn_stored *stored, const hn_tensor *tensor)
{
    hn_dtype dtype = (unsigned)tensor->dtype < HN_DTYPE_COUNT ? tensor->dtype : HN_UNDEFINED;
    uint64_t count = dtype ? tensor->count : 0, bytes = tensor->size;
    for (size_t i = 0; tensor->strings && i < tensor->count; i++)
        bytes += tensor->strings[i].size;
    stored->count += count;
    stored->bytes += bytes;
    stored->count_by_type[dtype] += count;
    stored->bytes_by_type[dtype] += bytes;
}

hn_stored hn_model_stored(const hn_model *model)
{
    hn_stored stored = {0};
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_VALUE (value, graph)
            if (hn_stored_tensor(value))
                add_stored(&stored, hn_stored_tensor(value));
    return stored;
}

/* NULL if the node does not show how the model is quantized. */
static const char *quantized_precision(const hn_node *node)
{
    if (hn_streq(node->domain, HK_DOMAIN)) {
        bool rounds = hn_starts_with(node->op_type, HK_LINEAR) ||
                      hn_starts_with(node->op_type, HK_BYTE_CONV) ||
                      hn_starts_with(node->op_type, HK_WORD_CONV);
        return rounds ? "dynamic" : hn_starts_with(node->op_type, HK_BLOCK_LINEAR) ? "int4" : NULL;
    }
    static const struct {
        const char *prefix, *precision;
    } signs[] = {{"DynamicQuantize", "dynamic"},
                 {"MatMulInteger", "dynamic"},
                 {"QLinear", "int8"},
                 {"QGemm", "int8"}};
    for (size_t i = 0; i < HN_COUNT(signs); i++) {
        if (hn_starts_with(node->op_type, signs[i].prefix))
            return signs[i].precision;
    }
    const hn_tensor *stored = hn_constant(hn_input(node, 0));
    int64_t bits = 0;
    if (node->op == HN_OP_MS_MatMulNBits)
        bits = hn_attr_int(node, "bits");
    else if (hn_streq(node->op_type, "DequantizeLinear") && stored)
        bits = hn_dtype_is_integer(stored->dtype) ? hn_dtype_bits(stored->dtype) : 0;
    return bits == 2    ? "int2"
           : bits == 4  ? "int4"
           : bits == 8  ? "int8"
           : bits == 16 ? "int16"
                        : NULL;
}

const char *hn_stored_precision(const hn_model *model, const hn_stored *stored)
{
    static const struct {
        hn_dtype dtype;
        const char *precision;
    } floats[] = {
        {HN_FLOAT, "fp32"}, {HN_FLOAT16, "fp16"}, {HN_BFLOAT16, "bf16"}, {HN_DOUBLE, "fp64"}};
    HN_EACH_NODE_DEEP (node, model->graph) {
        const char *precision = quantized_precision(node);
        if (precision)
            return precision;
    }
    const uint64_t *counts = stored->count_by_type;
    size_t commonest = 0;
    for (size_t i = 1; i < HN_COUNT(floats); i++) {
        if (counts[floats[i].dtype] > counts[floats[commonest].dtype])
            commonest = i;
    }
    return counts[floats[commonest].dtype] ? floats[commonest].precision : NULL;
}

/* Sizes */

hn_model *hn_model_sized(const hn_model *model, const hn_sizes *sizes)
{
    hn_model *copy = hn_model_clone(model);
    if (!sizes->dims.count && !sizes->shapes.count)
        return copy;
    hn_model_inputs inputs = hn_model_inputs_of(copy->arena, copy, sizes);
    hn_declaration *declared = copy->graph->inputs.items;
    for (size_t i = 0; i < inputs.count; i++)
        declared[i].type = declared[i].value->declared = inputs.items[i].type;
    return copy;
}

hn_model *hn_model_expanded(const hn_model *model, const hn_sizes *sizes)
{
    hn_model *copy = hn_model_sized(model, sizes);
    size_t calls = 0;
    if (!copy->functions.count || hn_inline_functions(copy, HN_INLINE_ALL, &calls, NULL) == HONE_OK)
        return copy;
    hn_model_free(copy);
    return hn_model_sized(model, sizes);
}

/* NULL unless the input must be fed, and has a size that is open. */
static hn_dim *open_dims(hn_arena *arena, const hn_declaration *input)
{
    if (!hn_is_required_input(input->value) || !input->type)
        return NULL;
    hn_shape shape = hn_type_leaf(input->type)->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!hn_dim_is_fixed(shape.dims[axis]))
            return HN_COPY(arena, hn_dim, shape.dims, shape.rank);
    }
    return NULL;
}

static void redeclare(hn_arena *arena, hn_declaration *input, const hn_dim *dims)
{
    const hn_type *leaf = hn_type_leaf(input->type);
    hn_shape shape = {true, leaf->shape.rank, dims};
    input->type = input->value->declared =
        hn_type_with_leaf(arena, input->type, hn_tensor_type(arena, leaf->dtype, shape));
}

/* False if every size is fixed. */
static bool name_open_axes(hn_model *model)
{
    bool any = false;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        hn_declaration *input = &model->graph->inputs.items[i];
        hn_dim *dims = open_dims(model->arena, input);
        if (!dims)
            continue;
        for (int axis = 0; axis < hn_type_leaf(input->type)->shape.rank; axis++) {
            if (!hn_dim_is_fixed(dims[axis]) && !hn_dim_name(dims[axis]))
                dims[axis] = hn_dim_named(model->dims, hn_unnamed_axis(model->arena, i, axis));
        }
        redeclare(model->arena, input, dims);
        any = true;
    }
    return any;
}

static hn_assignment *choose_sizes(hn_arena *arena, hn_model *model)
{
    static const hn_size_wish usual = {
        .batch = 1, .length = 128, .past = 128, .spatial = 224, .signal = 16000};
    hn_infer_model(model, NULL);
    hn_model_inputs inputs = hn_model_inputs_of(arena, model, NULL);
    const hn_sizing *sizing = hn_sizing_new(arena, HN_COPY(arena, hn_model_inputs, &inputs, 1),
                                            hn_relations_of(arena, model));
    hn_assignment *sizes = hn_assignment_new(arena, sizing);
    hn_assignment_solve(sizes, usual, false);
    return sizes;
}

static void assume_sizes(hn_arena *arena, hn_model *model, hn_costs *costs)
{
    if (!name_open_axes(model))
        return;
    hn_assignment *sizes = choose_sizes(arena, model);
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        hn_declaration *input = &model->graph->inputs.items[i];
        hn_dim *dims = open_dims(arena, input);
        for (int axis = 0; dims && axis < hn_type_leaf(input->type)->shape.rank; axis++) {
            const char *name = hn_dim_name(dims[axis]);
            int64_t size;
            if (!name || !hn_assignment_value(sizes, dims[axis], &size))
                continue;
            if (hn_streq(name, hn_unnamed_axis(arena, i, axis)))
                name = hn_format(arena, "%s[%d]", input->value->name, axis);
            HN_PUSH(arena, costs->assumed, (hn_fixed_dim){hn_strdup(arena, name), size});
            dims[axis] = hn_dim_const(size);
        }
        if (dims)
            redeclare(model->arena, input, dims);
    }
}

/* Costs by operator */

typedef struct {
    hn_arena *arena;
    hn_map by_name;
    hn_operator_costs operators;
    bool *is_fixed;   /* by value id: it is made from stored data alone */
    bool *is_claimed; /* by value id: what it is made from is counted for some operator */
    hn_values pending;
} counter;

static hn_cost *cost_of(counter *c, const hn_node *node)
{
    const char *name = hn_operator_name(c->arena, node);
    void **slot = hn_map_slot(&c->by_name, hn_bytes_of(name));
    if (!*slot) {
        *slot = HN_COPY(c->arena, hn_cost, &(hn_cost){.name = hn_strdup(c->arena, name)}, 1);
        HN_PUSH(c->arena, c->operators, *slot);
    }
    return *slot;
}

/* Such a node runs once, as the model loads, or is part of the operator that reads it. */
static bool prepares_weights(const counter *c, const hn_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *value = hn_input(node, i);
        if (value && !hn_constant(value) && !c->is_fixed[value->id])
            return false;
    }
    return node->schema && !node->subgraphs && !hn_op_has(node->op, HN_TRAIT_RANDOM);
}

static void push_inputs(counter *c, const hn_node *node)
{
    if (hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY))
        return;
    for (int i = 0; i < node->input_count; i++) {
        if (hn_input(node, i))
            HN_PUSH(c->arena, c->pending, hn_input(node, i));
    }
}

/* A weight belongs to its first reader, even behind a DequantizeLinear or a Transpose. */
static void claim_weights(counter *c, const hn_node *node, hn_cost *cost)
{
    push_inputs(c, node);
    while (c->pending.count) {
        const hn_value *value = c->pending.items[--c->pending.count];
        const hn_tensor *tensor = hn_stored_tensor(value);
        if (c->is_claimed[value->id])
            continue;
        c->is_claimed[value->id] = true;
        if (tensor)
            add_stored(&cost->weights, tensor);
        else if (c->is_fixed[value->id])
            push_inputs(c, value->producer);
    }
}

static void count_weights(counter *c, const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph) {
        hn_cost *cost = cost_of(c, node);
        cost->nodes++;
        if (!prepares_weights(c, node)) {
            claim_weights(c, node, cost);
            continue;
        }
        for (int i = 0; i < node->output_count; i++) {
            if (hn_output(node, i))
                c->is_fixed[hn_output(node, i)->id] = true;
        }
    }
}

static hn_arithmetic work_of(const counter *c, const hn_node *node)
{
    const hn_value *made = hn_output(node, 0);
    bool is_shape_arithmetic = made && made->elements;
    return is_shape_arithmetic || prepares_weights(c, node) ? (hn_arithmetic){0}
                                                            : hn_node_work(node);
}

static const hn_graph *costlier_branch(const counter *c, const hn_node *node)
{
    const hn_graph *costlier = NULL;
    double most = -1;
    for (const hn_graph *branch = node->subgraphs; branch; branch = branch->sibling) {
        double flops = 0;
        HN_EACH_NODE_DEEP (inner, branch)
            flops += hn_work_flops(work_of(c, inner));
        if (flops > most) {
            most = flops;
            costlier = branch;
        }
    }
    return costlier;
}

static void add_work(hn_arithmetic *sum, hn_arithmetic work)
{
    sum->multiply_adds += work.multiply_adds;
    sum->others += work.others;
    sum->unknown = sum->unknown ? sum->unknown : work.unknown;
}

static void count_work(counter *c, const hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        hn_cost *cost = cost_of(c, node);
        hn_arithmetic work = work_of(c, node);
        add_work(&cost->work, work);
        cost->uncounted += work.unknown != NULL;
        const hn_graph *only = node->op == HN_OP_If ? costlier_branch(c, node) : NULL;
        for (const hn_graph *inner = node->subgraphs; inner; inner = inner->sibling) {
            if (!only || inner == only)
                count_work(c, inner);
        }
    }
}

static int costliest_first(const void *left, const void *right)
{
    const hn_cost *a = *(const hn_cost *const *)left, *b = *(const hn_cost *const *)right;
    if (hn_work_flops(a->work) != hn_work_flops(b->work))
        return hn_work_flops(a->work) > hn_work_flops(b->work) ? -1 : 1;
    if (a->weights.bytes != b->weights.bytes)
        return a->weights.bytes > b->weights.bytes ? -1 : 1;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return strcmp(a->name, b->name);
}

static hn_operator_costs sorted(hn_operator_costs operators)
{
    if (operators.count > 1)
        qsort(operators.items, operators.count, sizeof *operators.items, costliest_first);
    return operators;
}

hn_operator_costs hn_count_operators(hn_arena *arena, const hn_model *model)
{
    counter c = {arena, .by_name = {.arena = arena}};
    HN_EACH_NODE_DEEP (node, model->graph)
        cost_of(&c, node)->nodes++;
    return sorted(c.operators);
}

hn_costs hn_costs_of(hn_arena *arena, const hn_model *model, const hn_sizes *sizes)
{
    hn_costs costs = {0};
    hn_model *copy = hn_model_expanded(model, sizes);
    hone_error problem;
    hone_status status = hn_graph_sort(copy->graph, &problem);
    if (status == HONE_OK) {
        assume_sizes(arena, copy, &costs);
        status = hn_infer_model(copy, &problem);
    }
    costs.problem = status == HONE_OK ? NULL : hn_strdup(arena, problem.message);

    counter c = {arena,
                 {.arena = arena},
                 .is_fixed = HN_ARRAY(arena, bool, copy->value_ids),
                 .is_claimed = HN_ARRAY(arena, bool, copy->value_ids)};
    count_weights(&c, copy);
    count_work(&c, copy->graph);
    hn_model_free(copy);
    costs.operators = sorted(c.operators);
    for (size_t i = 0; i < costs.operators.count; i++) {
        add_work(&costs.work, costs.operators.items[i]->work);
        costs.uncounted += costs.operators.items[i]->uncounted;
    }
    return costs;
}
