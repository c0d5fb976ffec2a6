/* The operators Linear and BlockLinear. */
#include "compute/linear.h"

#include <string.h>

#include "runtime/node.h"

typedef struct linear_state {
    hk_linear layer;
    size_t results; /* the outputs before that of the norm */
    bool keeps_norm;
} linear_state;

static const char *const input_names[HK_LINEAR_INPUTS] = {HK_LINEAR_INPUT_NAMES};

static hk_linear_settings read_attributes(hk_node *node, bool nibbles)
{
    static const char *const norms[] = {"none", "layer", "rms", NULL};
    static const char *const activations[] = {HK_ACTIVATION_NAMES, NULL};
    hk_linear_settings is = {.nibbles = nibbles};
    is.inputs = hk_size_attribute(node, "input_width", 0, HK_MOST_INPUTS);
    is.parts = hk_sizes_attribute(node, "widths", 1, is.widths, HK_MOST_PARTS);
    hk_read_runs(node, &is.run, &is.zero_point);
    is.norm = (hk_norm)hk_word_attribute(node, "norm", norms);
    is.epsilon = hk_float_attribute(node, "epsilon", 1e-5F);
    is.activation = (hk_activation)hk_word_attribute(node, "activation", activations);
    is.alpha = hk_float_attribute(node, "alpha", 1);
    is.gated = hk_size_attribute(node, "gated", 0, 1);
    hk_require(node, is.inputs > 0 && is.parts > 0,
               "it needs the attributes 'input_width' and 'widths'");
    hk_require(node, !is.gated || (is.parts == 2 && is.widths[0] == is.widths[1]),
               "a gated layer needs two equal widths");
    hk_require(node, !is.activation || is.gated || is.parts == 1,
               "only a gated layer, or one of one width, takes an activation");
    return is;
}

static void check_shapes(hk_node *node, const hk_linear_settings *is, const hk_tensor *given)
{
    size_t width = 0, blocks = hk_pieces(is->inputs, HK_BLOCK);
    size_t floats = given[HK_FLOAT_INPUTS].count;
    for (size_t i = 0; i < is->parts; i++)
        width += is->widths[i];
    const struct {
        size_t rank, dims[3];
    } shapes[HK_LINEAR_INPUTS] = {
        [HK_CODES] = {2 + is->nibbles, {width, is->nibbles ? blocks : is->inputs, HK_BLOCK / 2}},
        [HK_SCALES] = {1 + is->nibbles, {width, blocks}},
        [HK_ZERO_POINTS] = {2, {width, (blocks + 1) / 2}},
        [HK_BIAS] = {1, {width}},
        [HK_NORM_SCALE] = {1, {is->inputs}},
        [HK_NORM_SHIFT] = {1, {is->inputs}},
        [HK_GAINS] = {1, {is->inputs}},
        [HK_OFFSETS] = {1, {is->inputs}},
        [HK_FLOAT_INPUTS] = {1, {floats}},
        [HK_FLOAT_WEIGHTS] = {2, {floats, width}}};
    for (size_t i = 0; i < HK_LINEAR_INPUTS; i++)
        hk_require_shape(node, &given[i], input_names[i], shapes[i].rank, shapes[i].dims);
    hk_require(node, given[HK_ZERO_POINTS].given == is->nibbles,
               "'zero_points' go with " HK_BLOCK_LINEAR ", and only with that");
    hk_require(node, given[HK_NORM_SCALE].given == (is->norm != HK_NO_NORM),
               "'norm' and 'norm_scale' go together");
    hk_require(node, !given[HK_NORM_SHIFT].given || is->norm == HK_LAYER_NORM,
               "only a layer norm takes 'norm_shift'");
    hk_require(node, given[HK_OFFSETS].given <= given[HK_GAINS].given, "'offsets' need 'gains'");
    hk_require(node, given[HK_FLOAT_INPUTS].given == given[HK_FLOAT_WEIGHTS].given,
               "'float_inputs' and 'float_weights' go together");
}

static void read_float_inputs(hk_node *node, const hk_tensor *indices, hk_linear_settings *is)
{
    hk_require(node, indices->count <= HK_MOST_FLOAT_INPUTS, "it takes at most %d float inputs",
               HK_MOST_FLOAT_INPUTS);
    for (size_t i = 0; i < indices->count && !node->status; i++) {
        int64_t index;
        memcpy(&index, (const uint8_t *)indices->data + i * sizeof index, sizeof index);
        hk_require(node, (uint64_t)index < is->inputs,
                   "float input %lld is not among its %zu inputs", (long long)index, is->inputs);
        is->float_inputs[is->float_count++] = (size_t)index;
    }
}

static void make(hk_node *node, linear_state *state, bool nibbles)
{
    hk_linear_settings is = read_attributes(node, nibbles);
    hk_tensor given[HK_LINEAR_INPUTS] = {0};
    hk_linear_constants constants = {0};
    for (size_t i = HK_CODES; i < HK_LINEAR_INPUTS; i++) {
        if (i != HK_RESIDUAL)
            given[i] = hk_constant_input(node, i, input_names[i]);
        constants[i] = given[i].data;
    }
    check_shapes(node, &is, given);
    read_float_inputs(node, &given[HK_FLOAT_INPUTS], &is);
    state->results = is.gated ? 1 : is.parts;
    size_t outputs = hk_output_count(node);
    state->keeps_norm = is.norm && outputs == state->results + 1;
    hk_require(node, outputs == state->results + state->keeps_norm,
               "it has %zu outputs, but its widths give %zu", outputs, state->results);
    hk_require(node, !hk_has_input(node, HK_RESIDUAL) || is.parts == 1,
               "only a layer of one width takes a residual");
    const hk_variant *variant = hk_choose_variant(node);
    const char *problem =
        node->status ? NULL : hk_linear_pack(&state->layer, variant, is, constants);
    if (problem)
        hk_require(node, false, "%s", problem);
}

static void make_with_bytes(hk_node *node, void *state)
{
    make(node, state, false);
}

static void make_with_nibbles(hk_node *node, void *state)
{
    make(node, state, true);
}

static OrtStatus *run(hk_node *node, const void *any)
{
    const linear_state *state = any;
    const hk_linear_settings *is = &state->layer.is;
    hk_tensor x = hk_input(node, HK_X), residual = hk_input(node, HK_RESIDUAL);
    if (!hk_require(node, x.rank > 0 && (size_t)x.dims[x.rank - 1] == is->inputs,
                    "the last axis of 'x' must have size %zu", is->inputs))
        return node->status;
    hk_linear_call call = {x.count / is->inputs, x.data, .residual = residual.data};
    if (state->keeps_norm)
        call.normalized = hk_output(node, state->results, x.rank, x.dims);
    for (size_t i = 0; i < state->results; i++) {
        x.dims[x.rank - 1] = (int64_t)is->widths[i];
        call.results[i] = hk_output(node, i, x.rank, x.dims);
    }
    if (!hk_require(node, !residual.given || hk_have_one_shape(&residual, &x),
                    "'residual' must have the shape of the result"))
        return node->status;
    hk_host host = hk_host_of(node);
    return hk_end_run(node, hk_linear_run(&state->layer, &call, &host));
}

static void release(void *state)
{
    hk_linear_free(&((linear_state *)state)->layer);
}

#define TYPES(codes)                                                                  \
    (const ONNXTensorElementDataType[HK_LINEAR_INPUTS])                               \
    {                                                                                 \
        [HK_CODES] = (codes), [HK_ZERO_POINTS] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, \
        [HK_FLOAT_INPUTS] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64                       \
    }

const hk_operator hk_linear_operator = {.name = HK_LINEAR,
                                        .inputs = HK_LINEAR_INPUTS,
                                        .required_inputs = HK_SCALES + 1,
                                        .types = TYPES(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8),
                                        .state_size = sizeof(linear_state),
                                        .make = make_with_bytes,
                                        .run = run,
                                        .release = release};

const hk_operator hk_block_linear_operator = {.name = HK_BLOCK_LINEAR,
                                              .inputs = HK_LINEAR_INPUTS,
                                              .required_inputs = HK_ZERO_POINTS + 1,
                                              .types = TYPES(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8),
                                              .state_size = sizeof(linear_state),
                                              .make = make_with_nibbles,
                                              .run = run,
                                              .release = release};
