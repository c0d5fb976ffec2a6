/* A size that is not known is NaN, which spoils whatever is computed from it. */
#include "analysis/flops.h"

#include <math.h>

#include "measure/lookup.h"
#include "ops/traits.h"
#include "rewrite/facts.h"

/* A negative axis counts from the end. */
static double size_of(const hn_value *value, int axis)
{
    int rank = hn_rank(value), at = axis < 0 ? axis + rank : axis;
    if (at < 0 || at >= rank)
        return NAN;
    hn_dim dim = value->type->shape.dims[at];
    return hn_dim_is_const(dim) && dim.constant >= 0 ? (double)dim.constant : NAN;
}

static double elements_from(const hn_value *value, int first)
{
    double count = hn_rank(value) < 0 ? NAN : 1;
    for (int axis = first; axis < hn_rank(value); axis++)
        count *= size_of(value, axis);
    return count;
}

static double elements(const hn_value *value)
{
    return elements_from(value, 0);
}

static double read_by(const hn_node *node)
{
    return elements(hn_input(node, 0));
}

static double made_by(const hn_node *node)
{
    return elements(hn_output(node, 0));
}

typedef struct rule rule;

struct rule {
    hn_arithmetic (*count)(const hn_node *node, const rule *r);
    int weight;  /* the input that holds the filters */
    int bias;    /* an input that is added to the result, if not 0 */
    double each; /* further operations for each element */
};

static hn_arithmetic product(const hn_node *node, const rule *r, double multiply_adds)
{
    double each = r->each + (r->bias && hn_input(node, r->bias));
    return (hn_arithmetic){multiply_adds, each * made_by(node), NULL};
}

static hn_arithmetic convolution(const hn_node *node, const rule *r)
{
    return product(node, r, made_by(node) * elements_from(hn_input(node, r->weight), 1));
}

static hn_arithmetic transposed_convolution(const hn_node *node, const rule *r)
{
    return product(node, r, read_by(node) * elements_from(hn_input(node, r->weight), 1));
}

static hn_arithmetic matrix_product(const hn_node *node, const rule *r)
{
    const hn_value *left = hn_input(node, 0);
    int inner = -1;
    if (hn_rank(left) > 1 && hn_attr_int_or(node, "transA", 0))
        inner = hn_attr_int_or(node, "transBatchA", 0) ? 0 : -2;
    return product(node, r, made_by(node) * size_of(left, inner));
}

/* Takes the sizes of one operand's labels, and returns where they end. */
static const char *read_labels(const char *text, const hn_value *operand, double *sizes,
                               double *unlabelled)
{
    size_t length = strcspn(text, ",-");
    int labels = 0, axis = 0;
    for (size_t i = 0; i < length; i++)
        labels += hn_is_letter(text[i]);
    double spread = 1;
    for (size_t i = 0; i < length; i++) {
        unsigned char label = (unsigned char)text[i];
        if (hn_is_letter(text[i])) {
            double size = size_of(operand, axis++);
            sizes[label] = size == 1 ? sizes[label] : size;
            labels--;
        }
        while (label == '.' && axis < hn_rank(operand) - labels)
            spread *= size_of(operand, axis++);
    }
    *unlabelled = spread <= *unlabelled ? *unlabelled : spread;
    return text + length + (text[length] == ',');
}

static hn_arithmetic einsum(const hn_node *node, const rule *r)
{
    (void)r;
    if (node->input_count > 2)
        return (hn_arithmetic){.unknown = "its cost depends on the order of its products"};
    double sizes['z' + 1], terms = 1;
    for (size_t i = 0; i < HN_COUNT(sizes); i++)
        sizes[i] = 1;
    const char *text = hn_attr_string(node, "equation");
    for (int i = 0; i < node->input_count; i++)
        text = read_labels(text, hn_input(node, i), sizes, &terms);
    for (size_t i = 0; i < HN_COUNT(sizes); i++)
        terms *= sizes[i];
    if (node->input_count == 2)
        return (hn_arithmetic){.multiply_adds = terms};
    return (hn_arithmetic){.others = terms == made_by(node) ? 0 : terms};
}

/* Each step of each sequence goes through both matrices. */
static hn_arithmetic recurrence(const hn_node *node, const rule *r)
{
    const hn_value *x = hn_input(node, 0), *w = hn_input(node, 1);
    double steps = size_of(x, 0) * size_of(x, 1), gates = elements(w) / size_of(x, 2);
    return (hn_arithmetic){steps * (elements(w) + elements(hn_input(node, 2))),
                           steps * gates * r->each, NULL};
}

enum { SOFTMAX_EACH = 5 };

/* Every query of every head meets every key, masked or not. */
static hn_arithmetic attend(double queries, double results, double keys, double scores_per_key)
{
    return (hn_arithmetic){(queries + results) * keys, scores_per_key * keys * SOFTMAX_EACH, NULL};
}

static double length_of(const hn_value *heads)
{
    return size_of(heads, hn_rank(heads) == 4 ? 2 : 1);
}

static double cached_length(const hn_node *node, int past)
{
    return hn_input(node, past) ? size_of(hn_input(node, past), -2) : 0;
}

/* For attention, `weight` is the input that holds the cache of keys. */
static hn_arithmetic attention(const hn_node *node, const rule *r)
{
    const hn_value *query = hn_input(node, 0), *key = hn_input(node, 1);
    double heads =
        (double)hn_attr_int_or(node, "num_heads", hn_attr_int_or(node, "q_num_heads", 1));
    double rows = size_of(query, 0) * length_of(query);
    return attend(key ? read_by(node) : made_by(node), made_by(node),
                  length_of(key ? key : query) + cached_length(node, r->weight),
                  rows * (hn_rank(query) == 4 ? size_of(query, 1) : heads));
}

static hn_arithmetic projecting_attention(const hn_node *node, const rule *r)
{
    const hn_value *x = hn_input(node, 0), *w = hn_input(node, 1);
    double rows = size_of(x, 0) * size_of(x, 1), projected = rows * size_of(w, 1);
    hn_arithmetic work = attend((projected - made_by(node)) / 2, made_by(node),
                                size_of(x, 1) + cached_length(node, r->weight),
                                rows * (double)hn_attr_int(node, "num_heads"));
    work.multiply_adds += rows * elements(w);
    work.others += hn_input(node, 2) ? projected : 0;
    return work;
}

static hn_arithmetic pooling(const hn_node *node, const rule *r)
{
    (void)r;
    hn_ints kernel = hn_attr_ints(node, "kernel_shape");
    double window = 1;
    for (int i = 0; i < kernel.count; i++)
        window *= fmax((double)kernel.items[i], 0);
    return (hn_arithmetic){.others = made_by(node) * window};
}

static hn_arithmetic per_input(const hn_node *node, const rule *r)
{
    return (hn_arithmetic){.others = read_by(node) * r->each};
}

static hn_arithmetic per_output(const hn_node *node, const rule *r)
{
    return (hn_arithmetic){.others = made_by(node) * r->each};
}

static hn_arithmetic resizing(const hn_node *node, const rule *r)
{
    return hn_streq(hn_attr_string(node, "mode"), "nearest") ? (hn_arithmetic){0}
                                                             : per_output(node, r);
}

static hn_arithmetic linear_model(const hn_node *node, const rule *r)
{
    (void)r;
    const hn_attr *coefficients = hn_attr_find(node, "coefficients");
    double rows = read_by(node) / size_of(hn_input(node, 0), -1);
    return (hn_arithmetic){.multiply_adds = coefficients ? rows * (double)coefficients->count : 0};
}

static const rule rules[HN_OP_COUNT] = {
    [HN_OP_Conv] = {convolution, 1, 2, 0},
    [HN_OP_ConvInteger] = {convolution, 1, 0, 0},
    [HN_OP_DeformConv] = {convolution, 1, 3, 0},
    [HN_OP_QLinearConv] = {convolution, 3, 8, 0},
    [HN_OP_MS_QLinearConv] = {convolution, 3, 8, 0},
    [HN_OP_MS_FusedConv] = {convolution, 1, 2, 1},
    [HN_OP_MS_NhwcConv] = {convolution, 1, 2, 0},
    [HN_OP_MS_NhwcFusedConv] = {convolution, 1, 2, 1},
    [HN_OP_ConvTranspose] = {transposed_convolution, 1, 2, 0},

    [HN_OP_MatMul] = {.count = matrix_product},
    [HN_OP_MatMulInteger] = {.count = matrix_product},
    [HN_OP_QLinearMatMul] = {.count = matrix_product},
    [HN_OP_Gemm] = {matrix_product, .bias = 2},
    [HN_OP_MS_QGemm] = {matrix_product, .bias = 6},
    [HN_OP_MS_FusedGemm] = {matrix_product, .bias = 2, .each = 1},
    [HN_OP_MS_GemmFastGelu] = {matrix_product, .bias = 2, .each = 1},
    [HN_OP_MS_FusedMatMul] = {.count = matrix_product},
    [HN_OP_MS_FusedMatMulActivation] = {matrix_product, .each = 1},
    [HN_OP_MS_TransposeMatMul] = {.count = matrix_product},
    [HN_OP_MS_MatMulInteger16] = {.count = matrix_product},
    [HN_OP_MS_DynamicQuantizeMatMul] = {matrix_product, .bias = 4},
    [HN_OP_MS_MatMulIntegerToFloat] = {matrix_product, .bias = 6},
    [HN_OP_MS_MatMulNBits] = {matrix_product, .bias = 5},
    [HN_OP_MS_MatMulBnb4] = {.count = matrix_product},
    [HN_OP_Einsum] = {.count = einsum},
    [HN_OP_ML_LinearClassifier] = {.count = linear_model},
    [HN_OP_ML_LinearRegressor] = {.count = linear_model},

    [HN_OP_RNN] = {recurrence, .each = 3},
    [HN_OP_GRU] = {recurrence, .each = 4},
    [HN_OP_LSTM] = {recurrence, .each = 4},
    [HN_OP_MS_DynamicQuantizeLSTM] = {recurrence, .each = 4},

    [HN_OP_Attention] = {attention, .weight = 4},
    [HN_OP_MS_MultiHeadAttention] = {attention, .weight = 6},
    [HN_OP_MS_GroupQueryAttention] = {attention, .weight = 3},
    [HN_OP_MS_Attention] = {projecting_attention, .weight = 4},
    [HN_OP_MS_QAttention] = {projecting_attention, .weight = 8},

    [HN_OP_AveragePool] = {.count = pooling},
    [HN_OP_MaxPool] = {.count = pooling},
    [HN_OP_LpPool] = {.count = pooling},
    [HN_OP_MS_NhwcMaxPool] = {.count = pooling},
    [HN_OP_MS_QLinearAveragePool] = {.count = pooling},
    [HN_OP_GlobalAveragePool] = {per_input, .each = 1},
    [HN_OP_GlobalMaxPool] = {per_input, .each = 1},
    [HN_OP_GlobalLpPool] = {per_input, .each = 2},
    [HN_OP_MS_QLinearGlobalAveragePool] = {per_input, .each = 1},
    [HN_OP_MS_QLinearReduceMean] = {per_input, .each = 1},
    [HN_OP_ArgMax] = {per_input, .each = 1},
    [HN_OP_ArgMin] = {per_input, .each = 1},
    [HN_OP_Hardmax] = {per_input, .each = 1},
    [HN_OP_CumSum] = {per_input, .each = 1},
    [HN_OP_CumProd] = {per_input, .each = 1},
    [HN_OP_TopK] = {per_input, .each = 1},

    [HN_OP_Softmax] = {per_input, .each = SOFTMAX_EACH},
    [HN_OP_LogSoftmax] = {per_input, .each = SOFTMAX_EACH},
    [HN_OP_MS_QLinearSoftmax] = {per_input, .each = SOFTMAX_EACH},
    [HN_OP_MS_BiasSoftmax] = {per_input, .each = SOFTMAX_EACH + 1},
    [HN_OP_BatchNormalization] = {per_input, .each = 2},
    [HN_OP_LayerNormalization] = {per_input, .each = 7},
    [HN_OP_InstanceNormalization] = {per_input, .each = 7},
    [HN_OP_GroupNormalization] = {per_input, .each = 7},
    [HN_OP_MS_GroupNorm] = {per_input, .each = 7},
    [HN_OP_MeanVarianceNormalization] = {per_input, .each = 5},
    [HN_OP_RMSNormalization] = {per_input, .each = 4},
    [HN_OP_SimplifiedLayerNormalization] = {per_input, .each = 4},
    [HN_OP_LpNormalization] = {per_input, .each = 3},
    [HN_OP_LRN] = {per_input, .each = 7},
    [HN_OP_ML_Normalizer] = {per_input, .each = 2},
    [HN_OP_ML_Scaler] = {per_input, .each = 2},
    [HN_OP_MS_SkipLayerNormalization] = {per_input, .each = 8},
    [HN_OP_MS_SkipSimplifiedLayerNormalization] = {per_input, .each = 5},
    [HN_OP_MS_EmbedLayerNormalization] = {per_output, .each = 9},
    [HN_OP_MS_QEmbedLayerNormalization] = {per_output, .each = 9},

    [HN_OP_RotaryEmbedding] = {per_input, .each = 3},
    [HN_OP_MS_RotaryEmbedding] = {per_input, .each = 3},
    [HN_OP_QuantizeLinear] = {per_input, .each = 2},
    [HN_OP_DequantizeLinear] = {per_input, .each = 2},
    [HN_OP_MS_QuantizeLinear] = {per_input, .each = 2},
    [HN_OP_MS_DequantizeLinear] = {per_input, .each = 2},
    [HN_OP_DynamicQuantizeLinear] = {per_input, .each = 4},
    [HN_OP_MS_GatherBlockQuantized] = {per_output, .each = 2},
    [HN_OP_PRelu] = {per_input, .each = 1},
    [HN_OP_SwiGLU] = {per_output, .each = 2},
    [HN_OP_GeGLU] = {per_output, .each = 2},
    [HN_OP_MS_Gelu] = {per_input, .each = 1},
    [HN_OP_MS_FastGelu] = {per_input, .each = 1},
    [HN_OP_MS_QuickGelu] = {per_input, .each = 1},
    [HN_OP_MS_BiasGelu] = {per_input, .each = 2},
    [HN_OP_MS_QLinearAdd] = {per_output, .each = 1},
    [HN_OP_MS_QLinearMul] = {per_output, .each = 1},
    [HN_OP_MS_QLinearSigmoid] = {per_input, .each = 1},
    [HN_OP_MS_QLinearLeakyRelu] = {per_input, .each = 1},
    [HN_OP_Resize] = {resizing, .each = 8},
    [HN_OP_Upsample] = {resizing, .each = 8},
    [HN_OP_GridSample] = {resizing, .each = 8},
};

static bool only_moves_data(const hn_node *node)
{
    return hn_op_has(node->op, HN_TRAIT_RESHAPE | HN_TRAIT_SHAPE_ONLY) ||
           HN_IS_ONE_OF(
               node, HN_OP_BitCast, HN_OP_Cast, HN_OP_CastLike, HN_OP_CenterCropPad, HN_OP_Compress,
               HN_OP_Concat, HN_OP_ConcatFromSequence, HN_OP_Constant, HN_OP_ConstantOfShape,
               HN_OP_DepthToSpace, HN_OP_Dropout, HN_OP_Expand, HN_OP_EyeLike, HN_OP_Gather,
               HN_OP_GatherElements, HN_OP_GatherND, HN_OP_Identity, HN_OP_If, HN_OP_NonZero,
               HN_OP_OneHot, HN_OP_Optional, HN_OP_OptionalGetElement, HN_OP_OptionalHasElement,
               HN_OP_Pad, HN_OP_Range, HN_OP_ReverseSequence, HN_OP_Scatter, HN_OP_ScatterElements,
               HN_OP_ScatterND, HN_OP_SequenceAt, HN_OP_SequenceConstruct, HN_OP_SequenceEmpty,
               HN_OP_SequenceErase, HN_OP_SequenceInsert, HN_OP_SequenceLength, HN_OP_Slice,
               HN_OP_SpaceToDepth, HN_OP_Split, HN_OP_SplitToSequence, HN_OP_TensorScatter,
               HN_OP_Tile, HN_OP_Transpose, HN_OP_Trilu, HN_OP_Where,
               HN_OP_ML_ArrayFeatureExtractor, HN_OP_ML_LabelEncoder, HN_OP_ML_ZipMap,
               HN_OP_MS_QLinearConcat, HN_OP_MS_QLinearWhere);
}

static hn_arithmetic count_work(const hn_node *node)
{
    const rule *r = &rules[node->op];
    if (r->count)
        return r->count(node, r);
    if (only_moves_data(node))
        return (hn_arithmetic){0};
    if (hn_op_has(node->op, HN_TRAIT_UNARY | HN_TRAIT_REDUCE))
        return (hn_arithmetic){.others = read_by(node)};
    if (hn_op_has(node->op, HN_TRAIT_BROADCAST))
        return (hn_arithmetic){.others = made_by(node) * (node->input_count - 1)};
    if (node->subgraphs)
        return (hn_arithmetic){.unknown = "its body is counted once, however often it runs"};
    return (hn_arithmetic){.unknown = "hone has no count for this operator"};
}

hn_arithmetic hn_node_work(const hn_node *node)
{
    hn_arithmetic work = count_work(node);
    if (!isfinite(hn_work_flops(work)))
        return (hn_arithmetic){.unknown = "its shapes are not known before it runs"};
    return work;
}
