/* The operators ByteConv, WordConv and FloatConv. */
#include "compute/conv.h"

#include "runtime/window.h"

typedef struct conv_state {
    hk_conv layer;
    hk_window window;
} conv_state;

static const char *const input_names[HK_CONV_INPUTS] = {HK_CONV_INPUT_NAMES};

static bool is_dense(hk_axis axis, size_t taps)
{
    return axis.taps == taps && axis.stride == 1 && axis.dilation == 1;
}

static hk_conv_settings read_attributes(hk_node *node, hk_arithmetic arithmetic, const hk_window *w)
{
    static const char *const activations[] = {HK_ACTIVATION_NAMES, HK_MORE_ACTIVATION_NAMES, NULL};
    hk_conv_settings is = {arithmetic, .taps = w->down.taps * w->across.taps, .rows = w->down.taps,
                           .dilates = w->down.dilation * w->across.dilation > 1};
    is.groups = hk_size_attribute(node, "group", 1, HK_MOST_INPUTS);
    hk_read_runs(node, &is.run, &is.zero_point);
    is.winograd = hk_size_attribute(node, "winograd", 0, 1);
    is.squeezes = hk_size_attribute(node, "squeeze", 0, 1);
    is.channels_first = hk_size_attribute(node, "channels_first", 0, 1);
    is.residual_first = hk_size_attribute(node, "residual_first", 0, 1);
    is.activation = (hk_activation)hk_word_attribute(node, "activation", activations);
    is.alpha = hk_float_attribute(node, "alpha", 1);
    is.beta = hk_float_attribute(node, "beta", 0);
    hk_require(node, w->axes > 0 && !w->rounds_up, "it needs 'kernel_shape', and no 'ceil_mode'");
    hk_require(node, is.groups == 1 || (is.groups > 1 && arithmetic != HK_IN_BYTES),
               "'group' cannot be %zu", is.groups);
    hk_require(node, !is.winograd || (is_dense(w->down, 3) && is_dense(w->across, 3)),
               "'winograd' is for a plain window of 3 by 3");
    size_t pads = w->down.before + w->across.before + w->after[0] + w->after[1];
    bool is_pointwise = is_dense(w->down, 1) && is_dense(w->across, 1) && !pads && is.groups == 1;
    hk_require(node, is_pointwise || !(is.squeezes || hk_has_input(node, HK_CONV_GATE)),
               "'squeeze' and 'gate' are for a plain window of one pixel, and one group");
    return is;
}

/* The weights also say how many inputs and filters there are. */
static void check_shapes(hk_node *node, hk_conv_settings *is, const hk_tensor *given)
{
    const hk_tensor *weights = &given[HK_CONV_WEIGHTS];
    if (!hk_require(node, weights->rank == 2 && weights->count > 0, "'weights' must be a matrix"))
        return;
    size_t depth = (size_t)weights->dims[1];
    is->filters = (size_t)weights->dims[0];
    is->inputs = depth / is->taps * is->groups;
    hk_require(node, depth % is->taps == 0 && is->filters % is->groups == 0,
               "'weights' do not suit 'kernel_shape' and 'group'");
    hk_require(node, depth <= HK_MOST_INPUTS, "a filter has over %d weights", HK_MOST_INPUTS);
    for (size_t i = HK_CONV_SCALES; i <= HK_CONV_MEANS; i++)
        hk_require_shape(node, &given[i], input_names[i], 1,
                         i == HK_CONV_GAINS   ? &depth
                         : i == HK_CONV_MEANS ? &is->inputs
                                              : &is->filters);
    hk_require(node, given[HK_CONV_SCALES].given == (is->arithmetic != HK_IN_FLOATS),
               "'scales' go with integer weights, and only with those");
    hk_require(node, given[HK_CONV_RESULT_SCALE].given == given[HK_CONV_RESULT_SHIFT].given,
               "'result_scale' and 'result_shift' go together");
    hk_require(node,
               !given[HK_CONV_GAINS].given || (is->arithmetic == HK_IN_BYTES && !is->winograd),
               "only " HK_BYTE_CONV " takes 'gains', and not with 'winograd'");
    hk_require(node, !given[HK_CONV_MEANS].given || (is->arithmetic == HK_IN_BYTES && is->winograd),
               "only " HK_BYTE_CONV " takes 'means', and only with 'winograd'");
}

static void make(hk_node *node, conv_state *state, hk_arithmetic arithmetic)
{
    state->window = hk_read_window(node);
    hk_conv_settings is = read_attributes(node, arithmetic, &state->window);
    hk_tensor given[HK_CONV_INPUTS] = {0};
    hk_conv_constants constants = {0};
    for (size_t i = HK_CONV_WEIGHTS; i <= HK_CONV_MEANS; i++) {
        given[i] = hk_constant_input(node, i, input_names[i]);
        constants[i] = given[i].data;
    }
    check_shapes(node, &is, given);
    hk_require(node, hk_output_count(node) == 1, "it has only one output");
    const hk_variant *variant = hk_choose_variant(node);
    const char *problem = node->status ? NULL : hk_conv_pack(&state->layer, variant, is, constants);
    if (problem)
        hk_require(node, false, "%s", problem);
    if (is.squeezes)
        state->window.axes = 0;
}

static OrtStatus *run(hk_node *node, const void *any)
{
    const conv_state *state = any;
    const hk_conv_settings *is = &state->layer.is;
    hk_tensor x = hk_input(node, HK_X), gate = hk_input(node, HK_CONV_GATE);
    hk_tensor residual = hk_input(node, HK_CONV_RESIDUAL);
    for (size_t i = 1; is->channels_first && i + 1 < x.rank; i++) {
        int64_t channels = x.dims[i];
        x.dims[i] = x.dims[i + 1];
        x.dims[i + 1] = channels;
    }
    hk_conv_call call = {hk_sweep_over(node, &state->window, &x), x.data, residual.data,
                         .gate = gate.data};
    if (node->status || !hk_require(node, (size_t)x.dims[x.rank - 1] == is->inputs,
                                    "'x' must have %zu channels", is->inputs))
        return node->status;
    size_t by_picture[] = {call.sweep.batch, 1, 1, 1};
    by_picture[x.rank - 1] = is->inputs;
    hk_require_shape(node, &gate, "gate", x.rank, by_picture);
    x.dims[x.rank - 1] = (int64_t)is->filters;
    hk_require(node, !residual.given || hk_have_one_shape(&residual, &x),
               "'residual' must have the shape of the result");
    call.result = hk_output(node, 0, x.rank, x.dims);
    if (node->status)
        return node->status;
    hk_host host = hk_host_of(node);
    return hk_end_run(node, hk_conv_run(&state->layer, &call, &host));
}

static void release(void *state)
{
    hk_conv_free(&((conv_state *)state)->layer);
}

#define DEFINE_OPERATOR(kind, op_type, arithmetic, weights)                                        \
    static void make_##kind(hk_node *node, void *state)                                            \
    {                                                                                              \
        make(node, state, arithmetic);                                                             \
    }                                                                                              \
    const hk_operator hk_##kind##_conv_operator = {                                                \
        .name = (op_type),                                                                         \
        .inputs = HK_CONV_INPUTS,                                                                  \
        .required_inputs = HK_CONV_WEIGHTS + 1,                                                    \
        .types = (const ONNXTensorElementDataType[HK_CONV_INPUTS]){[HK_CONV_WEIGHTS] = (weights)}, \
        .state_size = sizeof(conv_state),                                                          \
        .make = make_##kind,                                                                       \
        .run = run,                                                                                \
        .release = release}

DEFINE_OPERATOR(byte, HK_BYTE_CONV, HK_IN_BYTES, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8);
DEFINE_OPERATOR(word, HK_WORD_CONV, HK_IN_WORDS, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16);
DEFINE_OPERATOR(float, HK_FLOAT_CONV, HK_IN_FLOATS, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
