/* The float values that must not be rounded. Masks are found by structure as well as by their
 * numbers, since calibration on samples without padding never sees one at work. */
#include <math.h>

#include "ops/traits.h"
#include "quant/algorithms/roles.h"
#include "quant/calibrate/calibration.h"
#include "quant/layer.h"
#include "quant/values.h"

/* The most that a value depends on. */
typedef enum origin { CONSTANTS, SIZES, INDICES, INPUTS, WEIGHTS } origin;

typedef struct facts {
    origin origin;
    bool scanned;  /* a constant, for `masked` */
    bool masked;   /* it may hold the fill of a mask */
    bool controls; /* it serves only as a size, an index, a mask or a small divisor */
} facts;

typedef struct analysis {
    const hn_quant_recipe *recipe;
    const hn_calibration *calibration;
    facts *values; /* by id */
} analysis;

#define FILL (-1e4F)       /* the mildest in use for padding */
#define WINDOW_FILL (-100) /* enough before a Softmax, and what windowed attention uses */

static facts *facts_of(const analysis *a, const hn_value *value)
{
    return &a->values[value->id];
}

static bool holds_fill(const hn_tensor *tensor, float fill)
{
    if (!tensor || tensor->dtype != HN_FLOAT)
        return false;
    hn_range range = hn_tensor_range(tensor);
    return !isfinite(range.low) || !isfinite(range.high) ||
           (range.low <= fill && range.high < range.low / -100);
}

static bool is_masked(analysis *a, const hn_value *value)
{
    facts *f = facts_of(a, value);
    if (!f->scanned)
        f->masked |= holds_fill(hn_constant(value), FILL);
    f->scanned = true;
    return f->masked;
}

static bool feeds_softmax(const hn_node *node)
{
    enum { MOST_STEPS = 4 };
    for (int i = 0; i < MOST_STEPS && hn_output(node, 0); i++) {
        node = hn_sole_reader(node->outputs[0]);
        if (!node || node->op == HN_OP_Softmax)
            return node != NULL;
        if (node->op != HN_OP_Cast && node->op != HN_OP_Add &&
            !hn_op_has(node->op, HN_TRAIT_RESHAPE))
            break;
    }
    return false;
}

static bool masks_scores(const analysis *a, const hn_node *node, origin result)
{
    bool combines = node->op == HN_OP_Add || node->op == HN_OP_Sub || node->op == HN_OP_Where;
    if (!combines || result != WEIGHTS || !feeds_softmax(node))
        return false;
    for (int i = node->op == HN_OP_Where; i < node->input_count; i++) {
        const hn_value *operand = hn_input(node, i);
        if (hn_constant(operand) ? holds_fill(hn_constant(operand), WINDOW_FILL)
                                 : facts_of(a, operand)->origin < WEIGHTS)
            return true;
    }
    return false;
}

static bool is_product(const hn_node *node)
{
    hn_layer_kind kind = hn_layer_kind_of(node->op);
    return kind == HN_LAYER_CONVOLUTION || kind == HN_LAYER_PRODUCT;
}

static bool passes_mask_on(analysis *a, const hn_node *node)
{
    if (node->op == HN_OP_ConstantOfShape)
        return holds_fill(hn_attr_tensor(node, "value"), FILL);
    if (is_product(node)) /* a bias can switch classes off */
        return hn_input(node, 2) && is_masked(a, hn_input(node, 2));
    bool passes = hn_op_has(node->op, HN_TRAIT_BROADCAST) || node->op == HN_OP_Cast ||
                  node->op == HN_OP_Concat || node->op == HN_OP_Trilu || node->op == HN_OP_Pad ||
                  hn_role_of(node).kind == HN_ROLE_MOVE;
    bool masked = false;
    for (int i = 0; passes && i < node->input_count; i++)
        masked |= hn_input(node, i) && is_masked(a, hn_input(node, i));
    return masked;
}

static origin origin_of(const analysis *a, const hn_node *node)
{
    if (hn_op_has(node->op, HN_TRAIT_SHAPE_ONLY))
        return SIZES;
    origin most = CONSTANTS;
    for (int i = 0; i < node->input_count; i++) {
        if (hn_input(node, i) && facts_of(a, hn_input(node, i))->origin > most)
            most = facts_of(a, hn_input(node, i))->origin;
    }
    /* Embeddings, learned or made of sines, turn indices into a signal. */
    const hn_value *first = hn_input(node, 0);
    const hn_tensor *table = hn_role_of(node).kind == HN_ROLE_MOVE ? hn_constant(first) : NULL;
    bool embeds = (table && table->dtype == HN_FLOAT && table->rank >= 2) ||
                  node->op == HN_OP_Sin || node->op == HN_OP_Cos || hn_dequantizes(node) ||
                  hn_quant_has_weights(node);
    bool opaque = node->subgraphs || hn_op_has(node->op, HN_TRAIT_RANDOM) ||
                  *hn_domain_canonical(node->domain);
    return embeds || opaque || (is_product(node) && most >= INPUTS) ? WEIGHTS : most;
}

static bool is_index_type(hn_dtype dtype)
{
    return dtype == HN_INT64 || dtype == HN_INT32 || dtype == HN_BOOL;
}

static void look_forward(analysis *a, const hn_node *node)
{
    origin result = origin_of(a, node);
    bool masked = passes_mask_on(a, node) || masks_scores(a, node, result);
    bool sums_codes = node->op == HN_OP_MatMulInteger || node->op == HN_OP_ConvInteger;
    for (int i = 0; i < node->output_count; i++) {
        const hn_value *output = node->outputs[i];
        if (!output)
            continue;
        bool counts = is_index_type(output->type->dtype) && !sums_codes && result > INDICES;
        facts_of(a, output)->origin = counts ? INDICES : result;
        facts_of(a, output)->masked = masked && !is_index_type(output->type->dtype);
    }
}

/* Whether rounding to a grid could turn the value into 0, or nearly. */
static bool nears_zero(const analysis *a, const hn_value *value)
{
    enum { FEWEST_STEPS = 8 };
    const hn_observed *observed = hn_calibration_find(a->calibration, value->name);
    if (!observed)
        return false;
    float low = observed->extremes.min, high = observed->extremes.max;
    float step = ldexpf(fmaxf(-low, high), -hn_dtype_bits(a->recipe->activation_type));
    return fmaxf(low, -high) < FEWEST_STEPS * step;
}

static bool use_controls(const analysis *a, const hn_use *use)
{
    const hn_node *node = use->node;
    if (!node || node->subgraphs || !hn_output(node, 0) || is_product(node))
        return false;
    ptrdiff_t index = use - node->inputs;
    const facts *result = facts_of(a, node->outputs[0]);
    switch (node->op) {
    case HN_OP_Equal:
    case HN_OP_NonZero:
    case HN_OP_Range:
        return true;
    case HN_OP_Cast:
        return is_index_type(node->outputs[0]->type->dtype) || result->controls;
    case HN_OP_Resize:
        return index > 0 || result->controls;
    case HN_OP_Div:
        return (index == 1 && nears_zero(a, use->value)) || result->controls;
    case HN_OP_Log:
    case HN_OP_Reciprocal:
        return nears_zero(a, use->value) || result->controls;
    default:
        return (result->controls && node->output_count == 1) ||
               (result->masked && facts_of(a, use->value)->origin < WEIGHTS);
    }
}

static void look_back(analysis *a, const hn_value *value)
{
    if (value->type->dtype != HN_FLOAT || !(value->producer || value->is_input))
        return;
    bool controls = false;
    HN_EACH_USE (use, value) {
        if (!hn_reads_data(use))
            continue;
        controls = use_controls(a, use);
        if (!controls)
            return;
    }
    facts_of(a, value)->controls = controls;
}

static const char *why_exact(const analysis *a, const hn_value *value)
{
    const facts *f = facts_of(a, value);
    if (f->masked)
        return "it handles a mask";
    if (f->controls)
        return "it computes a size, an index, a mask or a divisor near 0";
    if (f->origin < INPUTS && !hn_constant(value))
        return "it computes with sizes, indices or a mask";
    return NULL;
}

const char *const *hn_find_exact_values(const hn_quant_job *job)
{
    analysis a = {job->recipe, job->calibration,
                  HN_ARRAY(job->arena, facts, job->model->value_ids)};
    hn_values values = {0};
    HN_EACH_GRAPH (graph, job->model->graph) {
        origin signal = graph->owner ? WEIGHTS : INPUTS;
        HN_EACH_VALUE (value, graph) {
            HN_PUSH(job->arena, values, value);
            if (value->is_input)
                facts_of(&a, value)->origin = is_index_type(value->type->dtype) ? INDICES : signal;
        }
    }
    HN_EACH_NODE_DEEP (node, job->model->graph)
        look_forward(&a, node);
    const char **reasons = HN_ARRAY(job->arena, const char *, job->model->value_ids);
    for (size_t i = values.count; i-- > 0;) {
        look_back(&a, values.items[i]);
        reasons[values.items[i]->id] = why_exact(&a, values.items[i]);
    }
    return reasons;
}
