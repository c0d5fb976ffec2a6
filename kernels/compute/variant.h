/* The microkernels of one instruction set. Each does one row, one tile or one block. */
#ifndef HK_COMPUTE_VARIANT_H
#define HK_COMPUTE_VARIANT_H

#include "compute/host.h"

struct hk_linear;
struct hk_tile;
struct hk_head;
struct hk_queries;
struct hk_block;
struct hk_pool_call;

/* Of a convolution; conv.h describes them. */
typedef enum hk_method {
    HK_BY_PATCHES,
    HK_BY_AREA,
    HK_BY_SQUARES,
    HK_BY_SMALL_SQUARES,
    HK_BY_CHANNEL,
    HK_METHOD_COUNT
} hk_method;

typedef struct hk_conv_steps {
    void (*pack)(const struct hk_block *block); /* may be NULL */
    void (*multiply)(const struct hk_block *block, size_t first_panel, size_t end_panel);
} hk_conv_steps;

typedef struct hk_variant {
    const char *name;
    size_t rows, columns; /* of a tile */
    bool narrow_sums;     /* it adds up runs in 16 bits, and so needs their starts */
    bool signed_codes;    /* its tokens' bytes are signed, and so 128 less than their codes */

    /* Normalizes and smooths a token into `out`, padded with zeros. `normalized` may be NULL. */
    void (*prepare_token)(const struct hk_linear *layer, const float *x, float *normalized,
                          float *out);
    /* These two write a prepared token into its row of a tile. The first returns its step. */
    float (*quantize_token)(const struct hk_linear *layer, const float *x, uint8_t *codes);
    void (*quantize_blocks)(const struct hk_linear *layer, const float *x, uint8_t *codes);
    void (*multiply_bytes)(const struct hk_tile *tile);
    void (*multiply_nibbles)(const struct hk_tile *tile);

    void (*pack_head)(const struct hk_head *head);
    void (*attend_packed)(const struct hk_head *head, const struct hk_queries *queries);
    void (*attend_in_float)(const struct hk_head *head, const struct hk_queries *queries);

    hk_conv_steps conv[HK_METHOD_COUNT];
    void (*pool_row)(const struct hk_pool_call *call, size_t row);
} hk_variant;

extern const hk_variant hk_portable, hk_avx2, hk_avx_vnni, hk_avx512_vnni, hk_sdot, hk_i8mm;

enum { HK_MOST_VARIANTS = 4 };

/* Lists those that this processor runs, the fastest first. Returns how many. */
size_t hk_usable_variants(const hk_variant **out);

#endif
