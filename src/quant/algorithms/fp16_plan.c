/* A pass forward follows the values that float16 may not hold, until something bounds them. A pass
 * backward finds what feeds only nodes that need every digit. What is left is converted, except
 * regions without a layer, which would gain nothing but Casts. */
#include "quant/algorithms/fp16_plan.h"

#include <math.h>

#include "ops/traits.h"
#include "quant/algorithms/rounding.h"
#include "quant/values.h"

/* The normal numbers of float16. New samples may give larger values than calibration saw. */
#define LARGEST 65504.0F
#define SMALLEST 0x1p-14F
#define HEADROOM 2

typedef enum role {
    UNSUITED,  /* float16 is not known to work */
    PLAIN,     /* its result is about as large as its inputs */
    BOUNDED,   /* its result is moderate whatever its inputs */
    LAYER,     /* the same, and what float16 is for */
    GROWING,   /* its result may leave the range */
    SENSITIVE, /* it needs every digit of its input, and its result is moderate */
    ROUNDING   /* the same, with a result as large as the input */
} role;

typedef enum extent {
    FITS,
    WIDE,
    INVERSE /* of a wide value, so that its product with an activation is a normalization */
} extent;

typedef struct fact {
    extent extent;
    bool from_integers; /* computed from integers and constants alone: a size, an angle, a mask */
    bool exact;         /* every reader needs all its digits */
    float peak;         /* of a constant, or -1 until it is needed */
    const char *reason; /* why the node that makes it stays, if the cause lies there */
    size_t region;      /* another value of its connected float16 nodes, or itself */
    bool has_layer;     /* for the value that stands for a region */
} fact;

typedef struct planner {
    hn_quant_scope *scope;
    const hn_calibration *calibration;
    fact *facts;
    hn_fp16_plan plan;
} planner;

static role role_of_op(hn_op op)
{
    /* clang-format off */
    switch (op) {
    case HN_OP_Conv: case HN_OP_ConvTranspose: case HN_OP_MatMul: case HN_OP_Gemm:
    case HN_OP_Einsum: case HN_OP_LSTM: case HN_OP_GRU: case HN_OP_RNN: case HN_OP_Attention:
    case HN_OP_MS_Attention: case HN_OP_MS_MultiHeadAttention: case HN_OP_MS_GroupQueryAttention:
    case HN_OP_MS_FusedMatMul: case HN_OP_MS_EmbedLayerNormalization:
        return LAYER;
    case HN_OP_Softmax: case HN_OP_Sigmoid: case HN_OP_HardSigmoid: case HN_OP_Tanh:
    case HN_OP_Erf: case HN_OP_Softsign: case HN_OP_Sign: case HN_OP_Atan:
    case HN_OP_LayerNormalization: case HN_OP_RMSNormalization: case HN_OP_BatchNormalization:
    case HN_OP_InstanceNormalization: case HN_OP_GroupNormalization:
    case HN_OP_MS_SkipLayerNormalization: case HN_OP_MS_SkipSimplifiedLayerNormalization:
        return BOUNDED;
    case HN_OP_Pow: case HN_OP_Exp: case HN_OP_Sinh: case HN_OP_Cosh: case HN_OP_Tan:
    case HN_OP_Reciprocal: case HN_OP_CumSum: case HN_OP_ReduceSum: case HN_OP_ReduceSumSquare:
    case HN_OP_ReduceL1: case HN_OP_ReduceL2: case HN_OP_ReduceProd:
        return GROWING;
    case HN_OP_Sin: case HN_OP_Cos: case HN_OP_Log:
        return SENSITIVE;
    case HN_OP_Floor: case HN_OP_Ceil: case HN_OP_Round: case HN_OP_Mod: case HN_OP_Range:
        return ROUNDING;
    case HN_OP_Add: case HN_OP_Sub: case HN_OP_Mul: case HN_OP_Div: case HN_OP_Sum: case HN_OP_Neg:
    case HN_OP_Abs: case HN_OP_Sqrt: case HN_OP_Min: case HN_OP_Max: case HN_OP_Clip:
    case HN_OP_Relu: case HN_OP_LeakyRelu: case HN_OP_PRelu: case HN_OP_Elu: case HN_OP_Selu:
    case HN_OP_Gelu: case HN_OP_HardSwish: case HN_OP_Softplus: case HN_OP_LogSoftmax:
    case HN_OP_MS_Gelu: case HN_OP_MS_FastGelu: case HN_OP_MS_BiasGelu: case HN_OP_MS_QuickGelu:
    case HN_OP_RotaryEmbedding: case HN_OP_MS_RotaryEmbedding:
    case HN_OP_MaxPool: case HN_OP_AveragePool: case HN_OP_GlobalMaxPool:
    case HN_OP_GlobalAveragePool: case HN_OP_ReduceMean: case HN_OP_ReduceMax:
    case HN_OP_ReduceMin: case HN_OP_Resize: case HN_OP_IsNaN: case HN_OP_ArgMax:
    case HN_OP_Identity: case HN_OP_Reshape: case HN_OP_Flatten: case HN_OP_Squeeze:
    case HN_OP_Unsqueeze: case HN_OP_Transpose: case HN_OP_Concat: case HN_OP_Split:
    case HN_OP_Slice: case HN_OP_Pad: case HN_OP_Tile: case HN_OP_Expand: case HN_OP_Where:
    case HN_OP_Gather: case HN_OP_GatherElements: case HN_OP_GatherND: case HN_OP_DepthToSpace:
    case HN_OP_SpaceToDepth:
        return PLAIN;
    default:
        return UNSUITED;
    }
    /* clang-format on */
}

static role role_of(const hn_node *node)
{
    if (node->op == HN_OP_Mul && hn_input(node, 0) == hn_input(node, 1))
        return GROWING;
    if (node->op == HN_OP_Cast && hn_dtype_is_integer((hn_dtype)hn_attr_int(node, "to")))
        return ROUNDING;
    return role_of_op(node->op);
}

/* Resize's region is a coordinate, with a type of its own. */
bool hn_input_follows_node(const hn_use *use)
{
    int index = (int)(use - use->node->inputs);
    return hn_is_float32(use->value) && !(use->node->op == HN_OP_Resize && index > 0) &&
           hn_parameter_allows(hn_schema_input(use->node->schema, index), HN_FLOAT16);
}

bool hn_output_follows_node(const hn_node *node, int index)
{
    return hn_is_float32(hn_output(node, index)) &&
           hn_parameter_allows(hn_schema_output(node->schema, index), HN_FLOAT16);
}

static bool is_layer(const hn_node *node)
{
    return role_of(node) == LAYER || hn_quant_has_weights(node);
}

static bool has_float16_version(const hn_node *node)
{
    bool follows = false;
    for (int i = 0; i < node->input_count; i++) {
        if (hn_input(node, i) && hn_input(node, i)->type->dtype == HN_UNDEFINED)
            return false;
        follows |= hn_input_follows_node(&node->inputs[i]);
    }
    for (int i = 0; i < node->output_count; i++)
        if (hn_output(node, i) && hn_output(node, i)->type->dtype == HN_UNDEFINED)
            return false;
    return follows;
}

static bool out_of_range(float peak, float largest)
{
    return peak > largest || (peak > 0 && peak < SMALLEST);
}

static bool was_seen_out_of_range(const planner *p, const hn_value *value)
{
    const hn_observed *seen = hn_calibration_find(p->calibration, value->name);
    return seen && out_of_range(fmaxf(-seen->extremes.min, seen->extremes.max), LARGEST / HEADROOM);
}

static bool has_tiny_element(const hn_tensor *tensor)
{
    for (size_t i = 0; i < tensor->count; i++)
        if (out_of_range((float)fabs(hn_tensor_double(tensor, i)), LARGEST))
            return true;
    return false;
}

/* A tiny scalar is an epsilon or a factor, and matters. A tiny bias does not. */
static bool constant_fits(planner *p, const hn_use *use)
{
    const hn_tensor *tensor = hn_constant(use->value);
    float *peak = &p->facts[use->value->id].peak;
    if (*peak < 0)
        *peak = hn_largest_finite(tensor);
    ptrdiff_t index = use - use->node->inputs;
    if (use->node->op == HN_OP_Div && index == 1)
        return !has_tiny_element(tensor);
    bool is_bias = tensor->count > 1 && (use->node->op == HN_OP_Add || index >= 2);
    return is_bias ? *peak <= LARGEST : !out_of_range(*peak, LARGEST);
}

/* What a node's float32 inputs are like. */
typedef struct input_facts {
    int activations, from_integers, wide, inverse;
    bool unfit_constant;
} input_facts;

static input_facts facts_of_inputs(planner *p, const hn_node *node)
{
    input_facts inputs = {0};
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *value = hn_input(node, i);
        if (!hn_is_float32(value) || (node->op == HN_OP_Resize && i > 0))
            continue;
        if (hn_constant(value)) {
            inputs.unfit_constant |= !constant_fits(p, &node->inputs[i]);
            continue;
        }
        fact *f = &p->facts[value->id];
        if (!value->producer && was_seen_out_of_range(p, value))
            f->extent = WIDE;
        inputs.activations++;
        inputs.from_integers += f->from_integers;
        inputs.wide += f->extent == WIDE;
        inputs.inverse += f->extent == INVERSE;
    }
    return inputs;
}

/* Whether the node makes floats without reading any: from integers, a shape, or constants that it
 * picks. */
static bool makes_first_floats(const hn_node *node)
{
    if (node->op == HN_OP_Cast)
        return !hn_dtype_is_float(hn_input(node, 0)->type->dtype);
    return node->op == HN_OP_ConstantOfShape || node->op == HN_OP_Range || node->op == HN_OP_Where;
}

/* A product of positions and frequencies is no layer. */
static bool is_from_integers(const hn_node *node, input_facts inputs)
{
    const hn_tensor *weight = hn_constant(hn_input(node, 1));
    if (hn_quant_has_weights(node) || (role_of(node) == LAYER && weight && weight->rank >= 2))
        return false;
    return inputs.activations ? inputs.from_integers == inputs.activations
                              : makes_first_floats(node);
}

static bool makes_wide_floats(const hn_node *node)
{
    if (node->op == HN_OP_ConstantOfShape) {
        const hn_tensor *fill = hn_attr_tensor(node, "value");
        return fill && fill->dtype == HN_FLOAT && out_of_range(hn_largest_finite(fill), LARGEST);
    }
    if (node->op != HN_OP_Cast)
        return node->op == HN_OP_Range;
    hn_dtype from = hn_input(node, 0)->type->dtype;
    return from != HN_FLOAT && from != HN_FLOAT16 && hn_dtype_bits(from) > 8;
}

static bool inverts(const hn_node *node)
{
    const hn_tensor *exponent = node->op == HN_OP_Pow ? hn_constant(hn_input(node, 1)) : NULL;
    return node->op == HN_OP_Reciprocal ||
           (node->op == HN_OP_Div && hn_constant(hn_input(node, 0))) ||
           (exponent && exponent->count == 1 && hn_tensor_double(exponent, 0) < 0);
}

static extent extent_of_result(const planner *p, const hn_node *node, input_facts inputs,
                               bool from_integers)
{
    role r = role_of(node);
    if (r == BOUNDED || r == SENSITIVE || (r == LAYER && !from_integers && !inputs.unfit_constant))
        return FITS;
    if (inverts(node))
        return INVERSE;
    if (r == GROWING || inputs.unfit_constant || makes_wide_floats(node))
        return WIDE;
    bool normalizes = node->op == HN_OP_Div ? p->facts[hn_input(node, 1)->id].extent == WIDE
                                            : node->op == HN_OP_Mul && inputs.inverse == 1;
    if (normalizes && inputs.activations == 2 && !from_integers)
        return FITS;
    return inputs.wide ? WIDE : inputs.inverse ? INVERSE : FITS;
}

/* Whether a MatMul reads the value, perhaps scaled first. */
static bool reaches_product(const hn_value *value, int steps)
{
    HN_EACH_USE (use, value) {
        hn_op op = use->node ? use->node->op : HN_OP_UNKNOWN;
        if (op == HN_OP_MatMul || op == HN_OP_MS_FusedMatMul ||
            ((op == HN_OP_Mul || op == HN_OP_Div) && steps > 0 &&
             reaches_product(hn_output(use->node, 0), steps - 1)))
            return true;
    }
    return false;
}

/* ONNX Runtime's CPU provider, 1.24 to 1.32, crashes on loading a float16 Transpose that it would
 * fuse into a MatMul as transBatch: one that moves the first axis behind the other batch axes. */
static bool rotates_batch_of_product(const hn_node *node)
{
    if (node->op != HN_OP_Transpose)
        return false;
    hn_ints perm = hn_attr_ints(node, "perm");
    for (int i = 0; i < perm.count - 2; i++)
        if (perm.items[i] != i + 1)
            return false;
    return perm.count > 2 && reaches_product(hn_output(node, 0), 2);
}

static const char *own_obstacle(const hn_node *node, input_facts inputs, bool seen_wide)
{
    role r = role_of(node);
    if (r == SENSITIVE || r == ROUNDING)
        return "it needs more digits than float16 has";
    if (r == GROWING)
        return "its result may leave float16's range";
    if (r == UNSUITED || !has_float16_version(node))
        return "it has no float16 version that runtimes support";
    if (rotates_batch_of_product(node))
        return "ONNX Runtime cannot load it in float16 before a MatMul";
    if (inputs.unfit_constant)
        return "one of its constants is outside float16's range";
    return seen_wide ? "in calibration its result left float16's range" : NULL;
}

static void look_forward(planner *p, const hn_node *node)
{
    input_facts inputs = facts_of_inputs(p, node);
    bool from_integers = is_from_integers(node, inputs), seen_wide = false;
    extent result = extent_of_result(p, node, inputs, from_integers);
    for (int i = 0; i < node->output_count; i++) {
        const hn_value *output = hn_output(node, i);
        if (!hn_is_float32(output))
            continue;
        bool wide = was_seen_out_of_range(p, output);
        /* A fused normalization also hands on the sum that it normalized. */
        wide |= i > 0 && role_of(node) == BOUNDED && inputs.wide;
        p->facts[output->id].extent = wide && result == FITS ? WIDE : result;
        p->facts[output->id].from_integers = from_integers;
        seen_wide |= wide;
    }
    const hn_value *first = hn_output(node, 0);
    if (!first)
        return;
    const char *obstacle = from_integers ? NULL : own_obstacle(node, inputs, seen_wide);
    if (inputs.activations > 0 && !hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY))
        p->facts[first->id].reason = obstacle;
    p->plan.computes_half[first->id] = !from_integers && !obstacle && !inputs.wide &&
                                       !inputs.inverse && result == FITS &&
                                       !hn_quant_exclusion(p->scope, node);
}

static bool needs_every_digit(const planner *p, const hn_use *use)
{
    const hn_node *node = use->node;
    if (!node || !node->schema)
        return false;
    if (role_of(node) == SENSITIVE || role_of(node) == ROUNDING || !hn_input_follows_node(use))
        return true;
    return hn_output(node, 0) && p->facts[hn_output(node, 0)->id].exact;
}

static void look_backward(planner *p, const hn_node *node)
{
    const hn_value *output = hn_output(node, 0);
    if (!hn_is_float32(output) || node->output_count > 1 || role_of(node) == LAYER)
        return;
    HN_EACH_USE (use, output)
        if (!needs_every_digit(p, use))
            return;
    p->facts[output->id].exact = true;
    p->plan.computes_half[output->id] = false;
}

static size_t region_of(planner *p, size_t id)
{
    while (p->facts[id].region != id)
        id = p->facts[id].region = p->facts[p->facts[id].region].region;
    return id;
}

static void join_regions(planner *p, const hn_node *node)
{
    size_t own = hn_output(node, 0)->id;
    p->facts[own].has_layer = is_layer(node);
    for (int i = 0; i < node->input_count; i++) {
        const hn_value *input = hn_input(node, i);
        if (!hn_is_float32(input) || !hn_computes_half(p->plan, input->producer))
            continue;
        size_t other = region_of(p, hn_output(input->producer, 0)->id);
        p->facts[own].has_layer |= p->facts[other].has_layer;
        p->facts[other].region = own;
    }
}

/* A layer that stays in float32 can still have its weights stored narrow. */
static bool stores_weights(planner *p, const hn_node *node)
{
    bool stores = false;
    for (int i = 0; i < node->input_count && role_of(node) == LAYER; i++) {
        const hn_value *value = hn_input(node, i);
        if (!hn_is_float32(value) || !hn_constant(value) || hn_constant(value)->rank < 2 ||
            !hn_quant_has_weights(node) || !constant_fits(p, &node->inputs[i]))
            continue;
        p->plan.stores_half[value->id] = stores = true;
    }
    return stores;
}

static bool reads_float32(const hn_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (hn_is_float32(hn_input(node, i)))
            return true;
    return false;
}

static void record(planner *p, const hn_node *node)
{
    const char *reason = hn_output(node, 0) ? p->facts[hn_output(node, 0)->id].reason : NULL;
    if (!is_layer(node)) {
        if (reason && role_of(node) != UNSUITED)
            hn_quant_record(p->scope, node, reason);
        return;
    }
    const char *exclusion = hn_quant_exclusion(p->scope, node);
    if (hn_computes_half(p->plan, node) || (!exclusion && stores_weights(p, node)))
        reason = NULL;
    else if (exclusion || !reads_float32(node))
        reason = exclusion ? exclusion : "it is not float32";
    else if (!reason)
        reason = "what it reads or makes needs float32";
    hn_quant_record(p->scope, node, reason);
}

void hn_add_fp16_watches(hn_arena *arena, const hn_model *model, hn_watches *watches)
{
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_VALUE (value, graph)
            if (hn_is_float32(value) && !hn_constant(value) && value->use_count > 0)
                HN_PUSH(arena, *watches, (hn_watch){.name = value->name});
}

hn_fp16_plan hn_plan_fp16(const hn_quant_job *job)
{
    hn_arena *arena = job->arena;
    const hn_model *model = job->model;
    size_t count = model->value_ids;
    planner p = {job->scope,
                 job->calibration,
                 HN_ARRAY(arena, fact, count),
                 {HN_ARRAY(arena, bool, count), HN_ARRAY(arena, bool, count)}};
    for (size_t i = 0; i < count; i++)
        p.facts[i] = (fact){.peak = -1, .region = i};
    HN_VEC(const hn_node *) nodes = {0};
    HN_EACH_NODE_DEEP (node, model->graph) {
        HN_PUSH(arena, nodes, node);
        look_forward(&p, node);
    }
    for (size_t i = nodes.count; i-- > 0;)
        look_backward(&p, nodes.items[i]);
    for (size_t i = 0; i < nodes.count; i++)
        if (hn_computes_half(p.plan, nodes.items[i]))
            join_regions(&p, nodes.items[i]);
    for (size_t i = 0; i < count; i++)
        p.plan.computes_half[i] &= p.facts[region_of(&p, i)].has_layer;
    for (size_t i = 0; i < nodes.count; i++)
        record(&p, nodes.items[i]);
    for (size_t i = 0; i < model->functions.count; i++)
        HN_EACH_NODE_DEEP (node, model->functions.items[i]->body)
            if (is_layer(node))
                hn_quant_record(job->scope, node, HN_IN_FUNCTION);
    return p.plan;
}
