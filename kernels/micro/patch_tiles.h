/* The tokens of a convolution by patches, times its filters. */
#ifndef HK_MICRO_PATCH_TILES_H
#define HK_MICRO_PATCH_TILES_H

#include "micro/bytes.h"
#include "micro/ending.h"
#include "micro/lines.h"
#include "micro/patches.h"

typedef struct patch_tile {
    operands operands;
    hk_tile *bytes; /* the same as a linear layer has them; NULL for other arithmetic */
    target target;
    const float *steps, *scales;
    size_t rows, columns;
    size_t filters_left; /* in its group, with its own */
} patch_tile;

/* At a token of the block, and a panel of its group. */
HK_INLINE void aim_tile(patch_tile *t, const hk_block *block, size_t token, size_t panel)
{
    const hk_conv *layer = block->layer;
    size_t index = block->group * layer->panels + panel, column = panel * COLUMNS;
    t->operands.panel = layer->weights + index * layer->panel_bytes;
    t->scales = layer->scales + index * COLUMNS;
    t->target = target_at(block, block->first + token, block->group * layer->filters + column);
    t->filters_left = layer->filters - column;
    t->columns = hk_least(COLUMNS, t->filters_left);
}

HK_INLINE void next_panel(patch_tile *t)
{
    t->operands.panel += t->target.layer->panel_bytes;
    t->scales += COLUMNS;
    t->target = later_filter(t->target, t->columns);
    t->filters_left -= t->columns;
    t->columns = hk_least(COLUMNS, t->filters_left);
}

HK_INLINE void end_tile(const patch_tile *t, bool has_integers, const float *sums, size_t first,
                        size_t rows, size_t vectors, size_t columns)
{
    const float *bias = t->target.layer->bias + t->target.filter;
    floats y[2 * ROWS];
    FOR_EACH (i, rows * vectors) {
        size_t row = first + i / vectors, column = i % vectors * WIDTH;
        const float *sum = sums + row * COLUMNS + column;
        if (has_integers)
            y[i] = multiply_add(multiply(to_floats(load_ints(sum)), splat(t->steps[row])),
                                load(t->scales + column), load(bias + column));
        else
            y[i] = add(load(sum), load(bias + column));
    }
    end_pixels(later_pixel(t->target, first), rows, vectors, columns, y);
}

HK_APART void end_edge_of_tile(const patch_tile *t, bool has_integers, const float *sums)
{
    for (size_t row = 0; row < t->rows; row++) {
        if (t->columns > WIDTH)
            end_tile(t, has_integers, sums, row, 1, 2, t->columns);
        else
            end_tile(t, has_integers, sums, row, 1, 1, t->columns);
    }
}

HK_INLINE void multiply_tile(const patch_tile *t, hk_arithmetic arithmetic, bool by_windows)
{
    union {
        ints integers[2 * ROWS];
        float reals[ROWS * COLUMNS];
    } sums;
    const operands *o = &t->operands;
    if (arithmetic == HK_IN_BYTES) {
        t->bytes->packed_column = t->target.filter;
        t->bytes->tokens = o->tokens;
        t->bytes->panel = o->panel;
        t->bytes->next = o->next;
        sum_bytes(t->bytes, t->rows, sums.integers);
    } else if (by_windows) {
        (arithmetic == HK_IN_WORDS ? sum_windows_of_words : sum_windows_of_floats)(o, sums.reals);
    } else {
        sum_tokens(o, arithmetic == HK_IN_WORDS, t->rows, t->columns, sums.reals);
    }
    bool has_integers = arithmetic != HK_IN_FLOATS;
    if (t->rows == ROWS && t->columns == COLUMNS)
        end_tile(t, has_integers, sums.reals, 0, ROWS, 2, COLUMNS);
    else if (t->rows == ROWS && t->columns == WIDTH)
        end_tile(t, has_integers, sums.reals, 0, ROWS, 1, WIDTH);
    else
        end_edge_of_tile(t, has_integers, sums.reals);
}

/* A tile's results are far apart, so they are fetched while it is multiplied. */
HK_INLINE void fetch_target(target t, size_t columns)
{
    enum { IN_A_LINE = HK_CACHE_LINE / sizeof(float) };
    size_t stride = t.layer->is.filters;
    for (size_t i = (columns - 1) % IN_A_LINE; i < columns; i += IN_A_LINE) {
        FOR_EACH (r, ROWS)
            HK_FETCH(t.out + r * stride + i);
        if (t.residual)
            FOR_EACH (r, ROWS)
                HK_FETCH(t.residual + r * stride + i);
    }
}

/* Small weights pass by one tile after another. Large ones go panel by panel, and meanwhile each
 * tile fetches its share of the next. */
HK_INLINE void multiply_block(const hk_block *block, hk_arithmetic arithmetic, size_t first_panel,
                              size_t end_panel)
{
    const hk_conv *layer = block->layer;
    bool is_packed = needs_packing(block);
    const uint8_t *tokens =
        is_packed ? block->tokens : (const void *)pixel_at(block, 0, 0, block->first);
    size_t stride = is_packed ? block->token_bytes : layer->is.inputs * sizeof(float);
    size_t tiles = hk_pieces(block->count, ROWS), share = layer->panel_bytes / tiles;
    size_t together = block->is_small ? end_panel - first_panel : 1;
    patch_tile t = {.operands = {.stride = stride,
                                 .lines = layer->lines,
                                 .sums_stride = COLUMNS,
                                 .next_step = hk_pieces(LINE_BYTES, tiles)}};
    hk_tile bytes = {&layer->bytes, .ahead = HK_NEAR_AHEAD,
                     .next_step = t.operands.next_step * (layer->bytes.group / 4)};
    t.bytes = arithmetic == HK_IN_BYTES ? &bytes : NULL;
    for (size_t panel = first_panel; panel < end_panel; panel += together) {
        for (size_t tile = 0; tile < tiles; tile++) {
            size_t row = tile * ROWS;
            size_t ahead = tiles == 1 ? HK_FAR_AHEAD : layer->panel_bytes + tile * share;
            t.operands.tokens = tokens + row * stride;
            t.steps = block->steps + row;
            t.rows = hk_least(ROWS, block->count - row);
            aim_tile(&t, block, row, panel);
            for (size_t left = together; left > 0; left--, next_panel(&t)) {
                t.operands.next = t.operands.panel + ahead;
                if (t.rows == ROWS)
                    fetch_target(t.target, t.columns);
                multiply_tile(&t, arithmetic, false);
            }
        }
    }
}

static void multiply_patches(const hk_block *block, size_t first_panel, size_t end_panel)
{
    if (block->layer->is.arithmetic == HK_IN_BYTES)
        multiply_block(block, HK_IN_BYTES, first_panel, end_panel);
    else if (block->layer->is.arithmetic == HK_IN_WORDS)
        multiply_block(block, HK_IN_WORDS, first_panel, end_panel);
    else
        multiply_block(block, HK_IN_FLOATS, first_panel, end_panel);
}

#endif
