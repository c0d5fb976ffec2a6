/* The microkernels are written once, in the vector operations of variants/portable.c. A variant
 * defines those, and then includes this. A tile is ROWS by two vectors. */
#ifndef HK_MICRO_ALL_H
#define HK_MICRO_ALL_H

enum { COLUMNS = 2 * WIDTH, VECTOR_BYTES = 4 * WIDTH, LINE_BYTES = 2 * VECTOR_BYTES };

#include "micro/attend.h"
#include "micro/byte_winograd.h"
#include "micro/bytes.h"
#include "micro/depthwise.h"
#include "micro/narrow.h"
#include "micro/nibbles.h"
#include "micro/patch_tiles.h"
#include "micro/tokens.h"
#include "micro/winograd.h"

const hk_variant VARIANT = {
    .name = VARIANT_NAME,
    .rows = ROWS,
    .columns = COLUMNS,
#ifdef NARROW_SUMS
    .narrow_sums = true,
#endif
#ifdef SIGNED_CODES
    .signed_codes = true,
#endif
    .prepare_token = prepare_token,
    .quantize_token = quantize_token,
    .quantize_blocks = quantize_blocks,
    .multiply_bytes = multiply_bytes,
    .multiply_nibbles = multiply_nibbles,
    .pack_head = pack_head,
    .attend_packed = attend_packed,
    .attend_in_float = attend_in_float,
    .conv = {[HK_BY_PATCHES] = {pack_patches, multiply_patches},
             [HK_BY_AREA] = {pack_area, multiply_area},
             [HK_BY_SQUARES] = {pack_squares, multiply_squares},
             [HK_BY_SMALL_SQUARES] = {pack_small_squares, multiply_small_squares},
             [HK_BY_CHANNEL] = {NULL, convolve_channels}},
    .pool_row = pool_row};

#endif
