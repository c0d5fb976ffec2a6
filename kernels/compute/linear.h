/* A linear layer with weights of 8 or 4 bits, whose input is quantized as it runs.
 *
 * Weights are packed once, into panels as wide as a tile. Tokens are packed at each run, a tile's
 * rows together. Both go group by group along the inputs. With 8 bits a group is two runs, woven
 * together pair by pair, so that each of a column's two 16-bit lanes adds up one run. With 4 bits
 * it is one block. */
#ifndef HK_COMPUTE_LINEAR_H
#define HK_COMPUTE_LINEAR_H

#include "compute/variant.h"
#include "operators.h"

typedef enum hk_norm { HK_NO_NORM, HK_LAYER_NORM, HK_RMS_NORM } hk_norm;
typedef enum hk_activation {
    HK_NO_ACTIVATION,
    HK_RELU,
    HK_GELU,
    HK_GELU_TANH,
    HK_SWISH,
    HK_SIGMOID, /* from here on only for convolutions */
    HK_CLIP,
    HK_LEAKY_RELU,
    HK_HARD_SIGMOID,
    HK_HARD_SWISH
} hk_activation;

#define HK_ACTIVATION_NAMES "none", "relu", "gelu", "gelu_tanh", "swish"
#define HK_MORE_ACTIVATION_NAMES "sigmoid", "clip", "leaky_relu", "hard_sigmoid", "hard_swish"

typedef struct hk_linear_settings {
    size_t inputs, parts, widths[HK_MOST_PARTS];
    bool nibbles;
    size_t run; /* this and the next are for 8 bits */
    int zero_point;
    hk_norm norm;
    hk_activation activation;
    float epsilon, alpha;
    bool gated; /* there are two parts, and the result is activation(first) * second */
    size_t float_count, float_inputs[HK_MOST_FLOAT_INPUTS];
} hk_linear_settings;

/* As a model stores them, at any alignment. By input of the operator, and NULL where omitted. */
typedef const void *hk_linear_constants[HK_LINEAR_INPUTS];

/* It does not change once it is packed, so any number of runs may share it. */
typedef struct hk_linear {
    hk_linear_settings is;
    const hk_variant *variant;
    size_t group, groups, depth; /* the last is `inputs`, padded to whole groups */
    size_t token_bytes;          /* of one token in one group */
    size_t panels, panel_bytes;
    void *memory;
    uint8_t *weights;
    uint8_t *run_starts; /* for narrow sums: a line for each group of each panel; else NULL */
    float *scales, *bias, *float_weights; /* by packed column; the last in a row for each input */
    int32_t *starts;                      /* by packed column: less the zero point's share */
    float *norm_scale, *norm_shift, *gains, *offsets; /* by input; the last two may be NULL */
} hk_linear;

/* The shapes must be checked already. Returns what is wrong with the weights, or NULL. Free the
 * layer in either case. */
const char *hk_linear_pack(hk_linear *layer, const hk_variant *variant, hk_linear_settings settings,
                           const hk_linear_constants constants);
void hk_linear_free(hk_linear *layer);

typedef struct hk_linear_call {
    size_t tokens;
    const float *x, *residual; /* the latter may be NULL */
    float *results[HK_MOST_PARTS];
    float *normalized; /* may be NULL */
} hk_linear_call;

/* False if the host has no memory. */
bool hk_linear_run(const hk_linear *layer, const hk_linear_call *call, const hk_host *host);

/* The rest is between these functions and the microkernels. */

/* Which columns a panel holds. The panels of a gated layer's parts take turns. */
typedef struct hk_panel {
    size_t part, first, width; /* `first` counts within the part */
} hk_panel;

hk_panel hk_panel_at(const hk_linear *layer, size_t index);

/* Where input `k` lies among the codes of its group of 8 bits. */
static inline size_t hk_woven_place(size_t k, size_t run)
{
    return k % run / 2 * 4 + k / run % 2 * 2 + k % 2;
}

/* One token's share of a group of 4 bits. */
typedef struct hk_token_block {
    int8_t codes[HK_BLOCK];
    float step, sum; /* the latter of the codes */
} hk_token_block;

/* How far a tile fetches its own panel ahead, in bytes: from the second cache, to which the tokens
 * push it out, or from memory if no other tile has read it. */
enum { HK_NEAR_AHEAD = 512, HK_FAR_AHEAD = 4096 };

typedef struct hk_tile {
    const hk_linear *layer;
    size_t rows, columns, packed_column;
    const uint8_t *tokens, *panel;
    const float *steps, *float_inputs; /* by row */
    size_t ahead;
    const uint8_t *next; /* its share of the next panel, to fetch meanwhile, */
    size_t next_step;    /* in this many bytes for each group; 0 for a tile alone */

    bool activates;
    const float *factor, *residual; /* each may be NULL, and is laid out like `out` */
    float *out;
    size_t stride;
} hk_tile;

#endif
