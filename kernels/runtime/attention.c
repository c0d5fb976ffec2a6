/* The operator Attention. */
#include "compute/attention.h"

#include "runtime/node.h"

typedef struct attention_state {
    const hk_variant *variant;
    size_t heads, shared_heads;
    float scale;
    bool has_cache;
} attention_state;

static void make(hk_node *node, void *any)
{
    attention_state *state = any;
    state->variant = hk_choose_variant(node);
    state->heads = hk_size_attribute(node, "heads", 0, INT16_MAX);
    state->shared_heads = hk_size_attribute(node, "shared_heads", state->heads, INT16_MAX);
    state->scale = hk_float_attribute(node, "scale", 1);
    state->has_cache = hk_has_input(node, HK_PAST_KEY);
    hk_require(node, state->heads && state->shared_heads && state->heads % state->shared_heads == 0,
               "'heads' must be a multiple of 'shared_heads', and both above 0");
    hk_require(node,
               hk_has_input(node, HK_PAST_VALUE) == state->has_cache &&
                   hk_output_count(node) == (state->has_cache ? 3 : 1),
               "it takes past keys and values together, and then has three outputs");
}

typedef struct operand {
    hk_view view;
    size_t batch, rows, size;
} operand;

/* It is [batch, rows, heads * size], or [batch, heads, rows, size]. */
static operand read_operand(hk_node *node, size_t index, const char *name, size_t heads)
{
    hk_tensor x = hk_input(node, index);
    size_t second = (size_t)x.dims[1], third = (size_t)x.dims[2], fourth = (size_t)x.dims[3];
    bool is_split = x.rank == 4 && index != HK_QUERY;
    hk_require(node, is_split || x.rank == 3, "'%s' cannot have %zu axes", name, x.rank);
    hk_require(node, is_split ? second == heads : third % heads == 0,
               "'%s' does not hold %zu heads", name, heads);
    size_t rows = is_split ? third : second, size = is_split ? fourth : third / heads;
    hk_require(node, size > 0 && size <= HK_LARGEST_HEAD,
               "the heads of '%s' have size %zu, which is not from 1 to %d", name, size,
               HK_LARGEST_HEAD);
    hk_view view = {x.data, heads * rows * size, is_split ? rows * size : size,
                    is_split ? size : third};
    return (operand){view, (size_t)x.dims[0], rows, size};
}

/* Its last axis is whole, and the others broadcast. */
static hk_view read_mask(hk_node *node, const hk_attention_call *call)
{
    hk_tensor mask = hk_input(node, HK_MASK);
    const size_t sizes[] = {call->batch, call->heads, call->queries, call->past + call->keys};
    size_t strides[4] = {0}, stride = 1;
    hk_require(node, !mask.given || (mask.rank >= 1 && mask.rank <= 4),
               "'mask' cannot have %zu axes", mask.rank);
    for (size_t i = 1; i <= mask.rank && !node->status; i++) {
        size_t size = (size_t)mask.dims[mask.rank - i];
        hk_require(node, size == sizes[4 - i] || (size == 1 && i > 1),
                   "axis %zu of 'mask' has size %zu, and the scores have %zu there", mask.rank - i,
                   size, sizes[4 - i]);
        strides[4 - i] = size == 1 ? 0 : stride;
        stride *= size;
    }
    return (hk_view){mask.data, strides[0], strides[1], strides[2]};
}

static void read_cache(hk_node *node, hk_attention_call *c)
{
    hk_tensor key = hk_input(node, HK_PAST_KEY), value = hk_input(node, HK_PAST_VALUE);
    c->past = (size_t)key.dims[2];
    c->past_key = key.data;
    c->past_value = value.data;
    hk_require_shape(node, &key, "past_key", 4,
                     (size_t[]){c->batch, c->shared_heads, c->past, c->size});
    if (!hk_require_shape(node, &value, "past_value", 4,
                          (size_t[]){c->batch, c->shared_heads, c->past, c->value_size}))
        return;
    key.dims[2] = value.dims[2] = (int64_t)(c->past + c->keys);
    c->present_key = hk_output(node, 1, 4, key.dims);
    c->present_value = hk_output(node, 2, 4, value.dims);
}

static OrtStatus *run(hk_node *node, const void *any)
{
    const attention_state *state = any;
    operand query = read_operand(node, HK_QUERY, "query", state->heads);
    operand key = read_operand(node, HK_KEY, "key", state->shared_heads);
    operand value = read_operand(node, HK_VALUE, "value", state->shared_heads);
    hk_require(node, key.batch == query.batch && value.batch == query.batch,
               "query, key and value have batches of %zu, %zu and %zu", query.batch, key.batch,
               value.batch);
    hk_require(node, key.size == query.size, "a query has size %zu, but a key %zu", query.size,
               key.size);
    hk_require(node, key.rows == value.rows, "there are %zu keys, but %zu values", key.rows,
               value.rows);
    hk_attention_call call = {.batch = query.batch,
                              .heads = state->heads,
                              .shared_heads = state->shared_heads,
                              .queries = query.rows,
                              .keys = key.rows,
                              .size = query.size,
                              .value_size = value.size,
                              .scale = state->scale,
                              .query = query.view,
                              .key = key.view,
                              .value = value.view,
                              .has_cache = state->has_cache};
    if (state->has_cache)
        read_cache(node, &call);
    call.mask = read_mask(node, &call);
    const int64_t dims[] = {(int64_t)call.batch, (int64_t)call.queries,
                            (int64_t)(call.heads * call.value_size)};
    call.result = hk_output(node, 0, 3, dims);
    if (node->status)
        return node->status;
    hk_host host = hk_host_of(node);
    return hk_end_run(node, hk_attention_run(state->variant, &call, &host));
}

const hk_operator hk_attention_operator = {.name = HK_ATTENTION,
                                           .inputs = HK_ATTENTION_INPUTS,
                                           .required_inputs = HK_VALUE + 1,
                                           .state_size = sizeof(attention_state),
                                           .make = make,
                                           .run = run};
