/* softmax(scale * Q K' + mask) V, a few queries and some hundred keys at a time.
 *
 * With many queries, each query, key and value is rounded to 16-bit integers with a step of its
 * own, which doubles the speed of both products. So no token's rounding depends on another token.
 */
#ifndef HK_COMPUTE_ATTENTION_H
#define HK_COMPUTE_ATTENTION_H

#include "compute/variant.h"
#include "operators.h"

/* An array of [batch, heads, rows, columns]. Strides are in elements, and 0 where it broadcasts. */
typedef struct hk_view {
    const float *data;
    size_t batch, head, row;
} hk_view;

typedef struct hk_attention_call {
    size_t batch, heads, shared_heads, queries, keys, size, value_size;
    float scale;
    hk_view query, key, value, mask; /* the mask may have no data */
    float *result;                   /* [batch, queries, heads * value_size] */

    /* With a cache, `keys` counts only the new ones. These four are dense, with shared heads. */
    bool has_cache;
    size_t past;
    const float *past_key, *past_value;
    float *present_key, *present_value;
} hk_attention_call;

/* False if the host has no memory. */
bool hk_attention_run(const hk_variant *variant, const hk_attention_call *call,
                      const hk_host *host);

/* The rest is between that function and the microkernels. */

enum { HK_KEYS_AT_A_TIME = 256 };

/* The keys and values of one head of one sample. */
typedef struct hk_head {
    size_t keys, size, value_size;
    const float *key, *value;
    size_t key_stride, value_stride;

    /* Pairs of 16-bit integers, in panels as wide as a tile. Keys are padded to whole panels. Their
     * panels are of keys and go along the size, and the others are of columns and go along keys. */
    int32_t *packed_keys, *packed_values;
    float *key_steps, *value_steps;
} hk_head;

/* At most a tile's rows, and in float only one. */
typedef struct hk_queries {
    size_t rows, next_rows; /* the latter are of the next tile */
    float scale;
    const float *query, *mask; /* the latter may be NULL */
    float *result;
    size_t query_stride, mask_stride, result_stride;
} hk_queries;

#endif
