/* The one model of a layer: a node that multiplies its input by a constant weight, or looks up rows
 * in one. The algorithms fill in their choices here, and the emitters read them. */
#ifndef HN_QUANT_LAYER_H
#define HN_QUANT_LAYER_H

#include "quant/grid.h"
#include "quant/recipe.h"

typedef struct hn_layer hn_layer;
typedef HN_VEC(hn_layer *) hn_layer_list;

/* In elements. The taps of a kernel lie side by side. */
typedef struct hn_strides {
    size_t group, filter, input;
} hn_strides;

/* A tensor as integers. */
typedef struct hn_codes {
    const hn_tensor *values, *scales, *zero_points;
} hn_codes;

/* Inputs of a weight, in rising order, that are multiplied in float. Their codes are 0. */
typedef HN_VEC(int64_t) hn_float_inputs;

/* A constant, seen as filters that each sum over some inputs. The rows of an embedding are its
 * filters, so a table and the output projection tied to it are one weight. */
typedef struct hn_weight {
    hn_value *value; /* a layer may read it through a Transpose */
    const hn_tensor *tensor;
    size_t groups, filters, inputs, taps; /* filters and inputs are those of one group */
    hn_strides strides;
    bool transposed; /* a matrix that is stored as [filters, inputs] */
    int filter_axis; /* of its codes; -1 if all filters must share one scale */

    /* From hn_share_weights(): the layers that quantize it, and how many of them are lookups. */
    hn_layer_list layers;
    size_t lookups;

    /* From smoothing, and Gemm's alpha: the layer reads (x - shift) / gain, and each weight is
     * multiplied by the gains of its input and its filter. Each may be NULL. */
    const float *input_gains, *input_shifts, *filter_gains;

    /* For dynamic int8 and blocks. */
    const struct hn_profile *profile; /* of what its products read, or NULL */
    hn_float_inputs float_inputs;
    bool corrects_bias;       /* its products add `bias_change`, */
    const float *bias_change; /* for the shifts and the mean error of the codes; by filter */
    size_t block_size;        /* how many inputs of a filter share a scale; 0 for all */
    int block_bits;
    size_t kernel_run; /* as in the recipe, if its products go to hone's kernels */

    bool rounded_at_load; /* by a QuantizeLinear, so each code must be the nearest */
    hn_codes codes;
    hn_map emitted; /* by role: the values that the emitters have made of it */
} hn_weight;

typedef enum hn_layer_kind {
    HN_LAYER_NONE,
    HN_LAYER_CONVOLUTION,
    HN_LAYER_PRODUCT,       /* MatMul or Gemm */
    HN_LAYER_NORMALIZATION, /* each element of its scale is a filter with one weight */
    HN_LAYER_ATTENTION,     /* ONNX Runtime's, which projects x itself */
    HN_LAYER_LOOKUP         /* Gather of the rows x */
} hn_layer_kind;

/* It computes alpha * (x times the weight) + beta * addend. */
struct hn_layer {
    hn_layer_kind kind;
    hn_node *node;
    const char *reason;   /* why it stays as it is, or NULL */
    hn_weight *weight;    /* never NULL without a reason */
    hn_value *x, *addend; /* the latter may be NULL */
    float alpha, beta;
    bool has_channels; /* whether the weight's inputs lie along one axis of x */
    int rank;          /* of x; not above 0 if it is unknown */
    int channel_axis;  /* 0 only where a Gemm transposes x */

    const struct hn_channels *channels; /* of x as calibration saw it, or NULL */
    struct hn_smoothing *smoothing;     /* of x, or NULL */

    /* Only static quantization changes a bias, and rounds it. */
    double *bias;        /* for each filter, or NULL */
    hn_node *bias_add;   /* the Add that gives a MatMul its bias, or NULL */
    bool may_add_bias;   /* if it has none */
    bool keeps_addend;   /* a Gemm's C that is no bias, and becomes an Add */
    hn_codes bias_codes; /* empty for a bias that stays float */

    /* With a scale for each token, the grid is that of a token over its peak. The peak is its
     * largest magnitude, or if `one_sided` its largest element, but at least `least_peak`. */
    hn_activation_scale input_scale;
    hn_grid input_grid;
    bool one_sided;
    float least_peak;
};

hn_layer_kind hn_layer_kind_of(hn_op op);

/* The constant matrix whose axes the node swaps, or NULL. Accepts NULL. */
hn_value *hn_matrix_transposed_by(const hn_node *node);

/* Where a layer's weight is stored: its input, or the matrix behind that. */
hn_value *hn_stored_weight(const hn_node *node);

/* The node's kind must not be HN_LAYER_NONE. A weight that does not suit the mode gives a reason.
 */
hn_layer *hn_layer_new(hn_arena *arena, hn_node *node, hn_quant_mode mode);

/* Turns the addend into `bias`, and alpha into gains. With `takes_add`, an Add of a constant row
 * after a MatMul is its bias too. Returns why that cannot be done, or NULL. */
const char *hn_layer_read_bias(hn_arena *arena, hn_layer *layer, bool takes_add);

/* Gives it a bias of zeros if it has none and may have one. */
void hn_layer_ensure_bias(hn_arena *arena, hn_layer *layer);

/* An input of a node, which may be omitted. `node` is NULL for none. */
typedef struct hn_node_input {
    hn_node *node;
    int index;
} hn_node_input;

/* NULL unless there is such an input, and it is a constant. */
static inline const hn_tensor *hn_constant_at(hn_node_input input)
{
    return input.node ? hn_constant(hn_input(input.node, input.index)) : NULL;
}

/* Where a constant is added to each output of a product, and to nothing else. */
hn_node_input hn_bias_of(const hn_layer *layer);

/* Layers without a reason get one weight if they read one constant in one way, without gains. */
void hn_share_weights(hn_arena *arena, hn_layer_list layers);

/* What the rest of the graph reads. */
static inline hn_value *hn_layer_result(const hn_layer *layer)
{
    return (layer->bias_add ? layer->bias_add : layer->node)->outputs[0];
}

static inline size_t hn_weight_outputs(const hn_weight *weight)
{
    return weight->groups * weight->filters;
}

/* How many of its layers multiply by it. */
static inline size_t hn_weight_products(const hn_weight *weight)
{
    return weight->layers.count - weight->lookups;
}

#endif
