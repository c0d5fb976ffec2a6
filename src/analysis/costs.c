#include "analysis/costs.h"

#include <stdlib.h>

#include "analysis/flops.h"
#include "data/generate/sizing.h"
#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "ops/traits.h"
#include "passes/inline.h"

const char *hn_operator_name(hn_arena *arena, const hn_node *node)
{
    const char *domain = hn_domain_canonical(node->domain);
    return *domain ? hn_format(arena, "%s.%s", domain, node->op_type) : node->op_type;
}

uint64_t hn_stored_bytes(const hn_tensor *tensor)
{
    uint64_t bytes = tensor->size;
    for (size_t i = 0; tensor->strings && i < tensor->count; i++)
        bytes += tensor->strings[i].size;
    return bytes;
}

const hn_tensor *hn_stored_tensor(const hn_value *value)
{
    if (value->sparse_initializer)
        return value->sparse_initializer->values;
    return value->initializer ? value->initializer : hn_constant(value);
}

static void declare(hn_declaration *input, const hn_type *type)
{
    input->type = input->value->declared = type;
}

hn_model *hn_model_sized(const hn_model *model, const hn_sizes *sizes)
{
    hn_model *copy = hn_model_clone(model);
    if (!sizes->dims.count && !sizes->shapes.count)
        return copy;
    hn_model_inputs inputs = hn_model_inputs_of(copy->arena, copy, sizes);
    for (size_t i = 0; i < inputs.count; i++)
        declare(&copy->graph->inputs.items[i], inputs.items[i].type);
    return copy;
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
    declare(input,
            hn_type_with_leaf(arena, input->type, hn_tensor_type(arena, leaf->dtype, shape)));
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

static void assume_sizes(hn_arena *arena, hn_model *model, json_t *assumed)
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
            hn_put_int(assumed, name, size);
            dims[axis] = hn_dim_const(size);
        }
        if (dims)
            redeclare(model->arena, input, dims);
    }
}

typedef struct {
    const char *name;
    int64_t nodes, uncounted;
    uint64_t parameters, bytes, bytes_by_type[HN_DTYPE_COUNT];
    hn_arithmetic work; /* `unknown` is the first such node's */
} account;

typedef struct {
    hn_arena *arena;
    hn_map by_name;
    HN_VEC(account *) accounts;
    bool *is_fixed;   /* by value id: it is made from stored data alone */
    bool *is_claimed; /* by value id: an operator has been charged with what it is made from */
    hn_values pending;
} ledger;

static account *account_of(ledger *l, const hn_node *node)
{
    const char *name = hn_operator_name(l->arena, node);
    void **slot = hn_map_slot(&l->by_name, hn_bytes_of(name));
    if (!*slot) {
        *slot = HN_COPY(l->arena, account, &(account){.name = name}, 1);
        HN_PUSH(l->arena, l->accounts, *slot);
    }
    return *slot;
}

static bool is_fixed(const ledger *l, const hn_value *value)
{
    return !value || hn_constant(value) || l->is_fixed[value->id];
}

/* Such a node runs once, as the model loads, or is part of the operator that reads it. */
static bool prepares_weights(const ledger *l, const hn_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        if (!is_fixed(l, hn_input(node, i)))
            return false;
    }
    return node->schema && !node->subgraphs && !hn_op_has(node->op, HN_TRAIT_RANDOM);
}

static void push_inputs(ledger *l, const hn_node *node)
{
    if (node->op == HN_OP_Shape || node->op == HN_OP_Size) /* which read no element */
        return;
    for (int i = 0; i < node->input_count; i++) {
        if (hn_input(node, i))
            HN_PUSH(l->arena, l->pending, hn_input(node, i));
    }
}

/* A weight belongs to its first reader, even behind a DequantizeLinear or a Transpose. */
static void claim_weights(ledger *l, const hn_node *node, account *a)
{
    push_inputs(l, node);
    while (l->pending.count) {
        const hn_value *value = l->pending.items[--l->pending.count];
        const hn_tensor *tensor = hn_stored_tensor(value);
        if (l->is_claimed[value->id])
            continue;
        l->is_claimed[value->id] = true;
        if (tensor) {
            hn_dtype dtype =
                (unsigned)tensor->dtype < HN_DTYPE_COUNT ? tensor->dtype : HN_UNDEFINED;
            a->parameters += dtype ? tensor->count : 0;
            a->bytes += hn_stored_bytes(tensor);
            a->bytes_by_type[dtype] += hn_stored_bytes(tensor);
        } else if (l->is_fixed[value->id]) {
            push_inputs(l, value->producer);
        }
    }
}

static void count_weights(ledger *l, const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph) {
        account *a = account_of(l, node);
        a->nodes++;
        if (!prepares_weights(l, node)) {
            claim_weights(l, node, a);
            continue;
        }
        for (int i = 0; i < node->output_count; i++) {
            if (hn_output(node, i))
                l->is_fixed[hn_output(node, i)->id] = true;
        }
    }
}

static hn_arithmetic work_of(const ledger *l, const hn_node *node)
{
    const hn_value *made = hn_output(node, 0);
    bool is_shape_arithmetic = made && made->elements;
    return is_shape_arithmetic || prepares_weights(l, node) ? (hn_arithmetic){0}
                                                            : hn_node_work(node);
}

static const hn_graph *costlier_branch(const ledger *l, const hn_node *node)
{
    const hn_graph *costlier = NULL;
    double most = -1;
    for (const hn_graph *branch = node->subgraphs; branch; branch = branch->sibling) {
        double flops = 0;
        HN_EACH_NODE_DEEP (inner, branch)
            flops += hn_work_flops(work_of(l, inner));
        if (flops > most) {
            most = flops;
            costlier = branch;
        }
    }
    return costlier;
}

static void count_work(ledger *l, const hn_graph *graph)
{
    HN_EACH_NODE (node, graph) {
        account *a = account_of(l, node);
        hn_arithmetic work = work_of(l, node);
        a->work.multiply_adds += work.multiply_adds;
        a->work.others += work.others;
        a->uncounted += work.unknown != NULL;
        a->work.unknown = a->work.unknown ? a->work.unknown : work.unknown;
        const hn_graph *only = node->op == HN_OP_If ? costlier_branch(l, node) : NULL;
        for (const hn_graph *inner = node->subgraphs; inner; inner = inner->sibling) {
            if (!only || inner == only)
                count_work(l, inner);
        }
    }
}

static int costliest_first(const void *left, const void *right)
{
    const account *a = *(const account *const *)left, *b = *(const account *const *)right;
    if (hn_work_flops(a->work) != hn_work_flops(b->work))
        return hn_work_flops(a->work) > hn_work_flops(b->work) ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void put_count(json_t *object, const char *key, double count)
{
    if (count < 0x1p63)
        hn_put_int(object, key, (int64_t)count);
    else
        hn_put_real(object, key, count);
}

static void put_work(json_t *object, hn_arithmetic work, int64_t uncounted)
{
    put_count(object, "flops", hn_work_flops(work));
    put_count(object, "multiply_adds", work.multiply_adds);
    hn_put_int(object, "uncounted_nodes", uncounted);
}

static void put_account(json_t *object, const account *a)
{
    hn_dtype commonest = HN_UNDEFINED;
    for (hn_dtype dtype = 0; dtype < HN_DTYPE_COUNT; dtype++)
        commonest = a->bytes_by_type[dtype] > a->bytes_by_type[commonest] ? dtype : commonest;
    hn_put_int(object, "nodes", a->nodes);
    hn_put_int(object, "parameters", (int64_t)a->parameters);
    hn_put_int(object, "bytes", (int64_t)a->bytes);
    hn_put_string(object, "dtype", a->bytes ? hn_dtype_name(commonest) : NULL);
    put_work(object, a->work, a->uncounted);
    hn_put_string(object, "uncounted_reason", a->work.unknown);
}

static void put_ledger(const ledger *l, json_t *operators, json_t *totals)
{
    if (l->accounts.count > 1)
        qsort(l->accounts.items, l->accounts.count, sizeof *l->accounts.items, costliest_first);
    account all = {0};
    for (size_t i = 0; i < l->accounts.count; i++) {
        const account *a = l->accounts.items[i];
        put_account(hn_put_object(operators, a->name), a);
        all.work.multiply_adds += a->work.multiply_adds;
        all.work.others += a->work.others;
        all.uncounted += a->uncounted;
    }
    put_work(totals, all.work, all.uncounted);
}

hn_model *hn_model_expanded(const hn_model *model, const hn_sizes *sizes)
{
    hn_model *copy = hn_model_sized(model, sizes);
    size_t calls = 0;
    if (!copy->functions.count || hn_inline_functions(copy, &calls, NULL) == HONE_OK)
        return copy;
    hn_model_free(copy);
    return hn_model_sized(model, sizes);
}

void hn_put_costs(const hn_model *model, const hn_sizes *sizes, json_t *result)
{
    hn_arena *arena = hn_arena_new();
    hn_model *copy = hn_model_expanded(model, sizes);
    json_t *operators = hn_put_object(result, "operators"), *work = hn_put_object(result, "work");
    json_t *assumed = hn_put_object(work, "assumed_sizes");
    hone_error problem;
    hone_status status = hn_graph_sort(copy->graph, &problem);
    if (status == HONE_OK) {
        assume_sizes(arena, copy, assumed);
        status = hn_infer_model(copy, &problem);
    }
    hn_put_string(work, "problem", status == HONE_OK ? NULL : problem.message);

    ledger l = {arena,
                {.arena = arena},
                .is_fixed = HN_ARRAY(arena, bool, copy->value_ids),
                .is_claimed = HN_ARRAY(arena, bool, copy->value_ids)};
    count_weights(&l, copy);
    count_work(&l, copy->graph);
    put_ledger(&l, operators, work);
    hn_model_free(copy);
    hn_arena_free(arena);
}
