/* A convolution of pictures with their channels last, by one of these methods:
 *
 * - By patches. The inputs under the window are one token, which is multiplied by each filter.
 * - By area, for few channels. It is the same, but patches are read from one copy of the picture.
 * - By squares, which is Winograd's F(4x4, 3x3). A square of 6 by 6 pixels becomes 36 points.
 *   Each is a token with filters of its own, and their products become 4 by 4 outputs.
 * - By small squares, for bytes: 16 points for 2 by 2 outputs.
 * - By channel, for a depthwise one in floats.
 *
 * Weights are packed once, into panels as wide as a tile. A line of a panel has four bytes for each
 * filter: a float, two words or four bytes. */
#ifndef HK_COMPUTE_CONV_H
#define HK_COMPUTE_CONV_H

#include "compute/linear.h"
#include "compute/window.h"

typedef enum hk_arithmetic { HK_IN_FLOATS, HK_IN_WORDS, HK_IN_BYTES } hk_arithmetic;

typedef struct hk_conv_settings {
    hk_arithmetic arithmetic;
    size_t inputs, filters, groups, taps; /* the first two count through all groups */
    size_t rows;                          /* of the window */
    size_t run;                           /* this and the next are for bytes */
    int zero_point;
    bool dilates, winograd;
    bool squeezes;       /* each picture is first averaged to one pixel */
    bool channels_first; /* in the input, which only the method by area can read */
    bool residual_first;
    hk_activation activation;
    float alpha, beta;
} hk_conv_settings;

/* As a model stores them, at any alignment. By input of the operator, and NULL where omitted. */
typedef const void *hk_conv_constants[HK_CONV_INPUTS];

/* It does not change once it is packed, so any number of runs may share it. */
typedef struct hk_conv {
    hk_conv_settings is;
    const hk_variant *variant;
    hk_method method;
    /* Narrow groups are joined, with zeros between them. All that follows is of one such group. */
    size_t groups, inputs, filters;
    size_t depth, padded_depth;        /* the elements of a token */
    size_t points;                     /* of a square, and else 1 */
    size_t lines, panels, panel_bytes; /* a panel has that many lines for each point */

    void *memory;
    uint8_t *weights;
    float *scales;                             /* for words: of each panel's columns */
    float *bias, *result_scale, *result_shift; /* by filter; the last two may be NULL */
    float *gains;                              /* by element of a token, or NULL */
    const float *zeros;                        /* a pixel of the padding */
    hk_linear bytes;                           /* for bytes; it owns their weights and scales */
} hk_conv;

/* The shapes must be checked already. Returns what is wrong with the weights, or NULL. Free the
 * layer in either case. */
const char *hk_conv_pack(hk_conv *layer, const hk_variant *variant, hk_conv_settings settings,
                         const hk_conv_constants constants);
void hk_conv_free(hk_conv *layer);

typedef struct hk_conv_call {
    hk_sweep sweep;
    const float *x, *residual, *gate; /* the last two may be NULL */
    float *result;
} hk_conv_call;

/* False if the host has no memory. */
bool hk_conv_run(const hk_conv *layer, const hk_conv_call *call, const hk_host *host);

/* The rest is between these functions and the microkernels. */

/* By Cauchy-Schwarz, a token and a filter of words with these norms have a sum within 32 bits.
 * Rounding adds at most 128 to each norm. */
enum { HK_WORD_TOKEN_NORM = 32600, HK_WORD_FILTER_NORM = 65400 };

enum { HK_SQUARE = 6, HK_SQUARE_POINTS = 36, HK_SQUARE_OUTPUTS = 4 };
enum { HK_SMALL_SQUARE = 4, HK_SMALL_POINTS = 16, HK_SMALL_OUTPUTS = 2 };

/* The transforms evaluate at 0, at plus and minus these, and at infinity. On each axis that
 * multiplies the variance of rounding by 5, where the usual 1 and 2 would by 11. */
#define HK_NEAR_POINT 0.70710678F
#define HK_FAR_POINT 1.41421356F

/* At most by this factor a point is larger than the six pixels that it stems from. */
static inline float hk_point_gain(size_t point)
{
    static const float norms[HK_SQUARE] = {2.8723F, 2.7387F, 2.7387F, 1.9365F, 1.9365F, 2.8723F};
    return norms[point / HK_SQUARE] * norms[point % HK_SQUARE];
}

/* How many tokens are rounded at a time: whole tiles, which stay in the first cache. */
enum { HK_SHORT_TOKEN = 128, HK_SHORT_TOKENS_TOGETHER = 24 };

static inline size_t hk_tokens_together(const hk_conv *layer)
{
    return layer->padded_depth <= HK_SHORT_TOKEN ? HK_SHORT_TOKENS_TOGETHER : layer->variant->rows;
}

/* A depthwise kernel makes this many outputs of a row at a time. */
enum { HK_STRIP = 8 };

/* Some consecutive tokens of one group, or squares, or for depthwise rows of outputs. */
typedef struct hk_block {
    const hk_conv *layer;
    const hk_conv_call *call;
    size_t group, first, count;
    bool in_place; /* each token is a pixel of the input, and need not be copied to be read */
    bool is_small; /* all its weights stay in the cache */

    uint8_t *tokens;
    size_t token_bytes, point_bytes; /* from one token to the next, and from one point's */
    float *steps;
    void *work;
} hk_block;

#endif
