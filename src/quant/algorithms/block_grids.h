/* The scale and zero point for a block of 4-bit weights.
 *
 * Plain rounding spends the 16 levels on a block's two extremes. Here each block tries grids that
 * are a little wider and narrower, at the two zero points nearest its centre, and fits each grid's
 * scale by least squares. One lane searches one filter's block. */
#ifndef HN_QUANT_ALGORITHMS_BLOCK_GRIDS_H
#define HN_QUANT_ALGORITHMS_BLOCK_GRIDS_H

#include <stddef.h>

#include "quant/recipe.h"

enum { HN_LANES = 64, HN_TOP_NIBBLE = 15 };

/* One block of each of HN_LANES filters. */
typedef struct hn_block_search {
    size_t rows;
    float weights[HN_LARGEST_BLOCK][HN_LANES]; /* which the search overwrites */
    float importance[HN_LARGEST_BLOCK];        /* of each row's errors, from 0 to 1 */
    float scale[HN_LANES], zero[HN_LANES];     /* the result; not finite unless the block is */

    float costs[HN_LARGEST_BLOCK][HN_LANES]; /* what each weight's squared error counts */
    float unit[HN_LANES], low[HN_LANES], high[HN_LANES], score[HN_LANES];
} hn_block_search;

void hn_search_block(hn_block_search *search);

#endif
