/* What a model and the kernels agree on. docs/kernels.md defines the operators. Users store these
 * models, so a change of meaning needs a new HK_VERSION, beside the old one. */
#ifndef HK_OPERATORS_H
#define HK_OPERATORS_H

#define HK_DOMAIN "hone"
#define HK_LINEAR "Linear"
#define HK_BLOCK_LINEAR "BlockLinear"
#define HK_ATTENTION "Attention"
#define HK_BYTE_CONV "ByteConv"
#define HK_WORD_CONV "WordConv"
#define HK_FLOAT_CONV "FloatConv"
#define HK_POOL "Pool"

/* Of the opset, and in each node's attribute `version`. */
enum { HK_VERSION = 1 };

/* A node's type is one of those names and a number from 1 to this. The kernel ignores the number.
 * It tells apart the functions that stand in for nodes with different inputs and attributes, since
 * ONNX Runtime 1.24 takes all overloads of a function for one. */
enum { HK_FORMS = 64 };

/* The inputs of Linear and BlockLinear. */
enum {
    HK_X,
    HK_CODES,
    HK_SCALES,
    HK_ZERO_POINTS,
    HK_BIAS,
    HK_RESIDUAL,
    HK_NORM_SCALE,
    HK_NORM_SHIFT,
    HK_GAINS,
    HK_OFFSETS,
    HK_FLOAT_INPUTS,
    HK_FLOAT_WEIGHTS,
    HK_LINEAR_INPUTS
};

#define HK_LINEAR_INPUT_NAMES                                                              \
    "x", "codes", "scales", "zero_points", "bias", "residual", "norm_scale", "norm_shift", \
        "gains", "offsets", "float_inputs", "float_weights"

/* The inputs of Attention. */
enum { HK_QUERY, HK_KEY, HK_VALUE, HK_MASK, HK_PAST_KEY, HK_PAST_VALUE, HK_ATTENTION_INPUTS };

/* The inputs of the three convolutions, after HK_X. Those up to the means are constants. */
enum {
    HK_CONV_WEIGHTS = 1,
    HK_CONV_SCALES,
    HK_CONV_BIAS,
    HK_CONV_RESULT_SCALE,
    HK_CONV_RESULT_SHIFT,
    HK_CONV_GAINS,
    HK_CONV_MEANS,
    HK_CONV_RESIDUAL,
    HK_CONV_GATE,
    HK_CONV_INPUTS
};

#define HK_CONV_INPUT_NAMES                                                             \
    "x", "weights", "scales", "bias", "result_scale", "result_shift", "gains", "means", \
        "residual", "gate"

/* Linear's inputs come in runs of 16 or 32. The Euclidean norm of a run's codes is bounded, for the
 * weights and for a token, so by Cauchy-Schwarz their products add up within 16 bits:
 * 170 * (189 + sqrt(32) / 2) < 32768. The root is for rounding the token. */
enum { HK_SHORT_RUN = 16, HK_LONG_RUN = 32, HK_WEIGHT_NORM = 170, HK_TOKEN_NORM = 189 };

/* The codes of inputs 2k and 2k + 1 add up to at most this, so 255 times the sum fits too. */
enum { HK_LARGEST_PAIR = 128 };

enum {
    HK_MOST_INPUTS = 65536, /* so that a whole sum fits in 32 bits */
    HK_MOST_PARTS = 3,
    HK_MOST_FLOAT_INPUTS = 16,
    HK_BLOCK = 32, /* the inputs that share a scale in BlockLinear */
    HK_LARGEST_HEAD = 256
};

/* A convolution of so few channels may read them in the layout of ONNX. */
enum { HK_FEW_CHANNELS = 15 };

/* Below this the squares of a token's elements would vanish, and with them its bound. */
#define HK_LEAST_STEP 1e-17F

#endif
