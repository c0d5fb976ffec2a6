/* A tile of tokens times a panel of 8-bit weights. The sums are exact. */
#ifndef HK_MICRO_BYTES_H
#define HK_MICRO_BYTES_H

#include "micro/finish.h"

/* With each group, a tile fetches some of its share of the next panel. Returns where it got to. */
HK_INLINE const uint8_t *fetch_group(const uint8_t *next, size_t step)
{
    for (size_t i = 0; i < step; i += HK_CACHE_LINE)
        HK_FETCH(next + i);
    return next + step;
}

HK_INLINE void wide_sums(const hk_tile *t, size_t rows, size_t group, ints *totals)
{
    const int32_t *starts = t->layer->starts + t->packed_column;
    const uint8_t *tokens = t->tokens, *weights = t->panel;
    const uint8_t *next = t->next;
    size_t step = t->next_step, ahead = t->ahead;
    ints sums[ROWS][2];
    HK_UNROLL
    for (size_t r = 0; r < rows; r++) {
        sums[r][0] = load_ints(starts);
        sums[r][1] = load_ints(starts + WIDTH);
    }
    for (size_t left = t->layer->groups; left > 0; left--, tokens += ROWS * group) {
        next = fetch_group(next, step);
        for (size_t k = 0; k < group; k += 4, weights += LINE_BYTES) {
            ints first = load_ints(weights), second = load_ints(weights + VECTOR_BYTES);
            for (size_t i = 0; i < LINE_BYTES; i += HK_CACHE_LINE)
                HK_FETCH(weights + ahead + i);
            HK_UNROLL
            for (size_t r = 0; r < rows; r++) {
                ints codes = repeat_lane(tokens + r * group + k);
                sums[r][0] = add_byte_products(sums[r][0], codes, first);
                sums[r][1] = add_byte_products(sums[r][1], codes, second);
                KEEP_IN_REGISTER(sums[r][0]);
                KEEP_IN_REGISTER(sums[r][1]);
            }
        }
    }
    HK_UNROLL
    for (size_t i = 0; i < 2 * rows; i++)
        totals[i] = sums[i / 2][i % 2];
}

#ifdef NARROW_SUMS
/* A lane wraps, so only its last sum must fit. It starts at minus the zero point's share, and what
 * is left of that sum is what operators.h bounds. */
HK_INLINE void narrow_sums(const hk_tile *t, size_t rows, size_t group, volatile ints *totals)
{
    const uint8_t *tokens = t->tokens, *weights = t->panel;
    const uint8_t *end = weights + t->layer->depth * COLUMNS;
    size_t starts_of_panel = t->layer->groups * LINE_BYTES;
    const uint8_t *starts = t->layer->run_starts + t->packed_column / COLUMNS * starts_of_panel;
    const uint8_t *next = t->next;
    size_t step = t->next_step;
    HK_UNROLL
    for (size_t i = 0; i < 2 * rows; i++)
        totals[i] = zero_ints();
    for (; weights < end; tokens += ROWS * group, starts += LINE_BYTES) {
        next = fetch_group(next, step);
        ints sums[ROWS][2];
        HK_UNROLL
        for (size_t k = 0; k < group; k += 4, weights += LINE_BYTES) {
            ints first = load_ints(weights), second = load_ints(weights + VECTOR_BYTES);
            HK_FETCH(weights + HK_NEAR_AHEAD);
            HK_UNROLL
            for (size_t r = 0; r < rows; r++) {
                if (k == 0) {
                    sums[r][0] = load_ints(starts);
                    sums[r][1] = load_ints(starts + VECTOR_BYTES);
                }
                add_narrow_row(sums[r], repeat_lane(tokens + r * group + k), first, second);
            }
        }
        HK_FETCH(starts + LINE_BYTES);
        HK_FETCH(starts + starts_of_panel);
        HK_UNROLL
        for (size_t i = 0; i < 2 * rows; i++)
            totals[i] = add_ints(totals[i], widen(sums[i / 2][i % 2]));
    }
}
#endif

#ifdef SQUARE_SUMS
/* A vector sums a square of two rows by two columns, and takes two lines at a time. An odd row
 * pairs with itself. */
HK_INLINE void square_sums(const hk_tile *t, size_t rows, size_t group, ints *totals)
{
    const int32_t *starts = t->layer->starts + t->packed_column;
    const uint8_t *tokens = t->tokens, *weights = t->panel, *next = t->next;
    size_t step = t->next_step, ahead = t->ahead, pairs = hk_pieces(rows, 2);
    ints sums[ROWS / 2][2][2];
    FOR_EACH (i, 2 * pairs) {
        ints start = load_ints(starts + i % 2 * WIDTH);
        swap_halves(start, start, sums[i / 2][i % 2]);
    }
    for (size_t left = t->layer->groups; left > 0; left--, tokens += ROWS * group) {
        next = fetch_group(next, step);
        for (size_t k = 0; k < group; k += 8, weights += (size_t)2 * LINE_BYTES) {
            HK_FETCH(weights + ahead);
            ints columns[2][2];
            FOR_EACH (i, 2)
                pair_columns(load_ints(weights + i * VECTOR_BYTES),
                             load_ints(weights + i * VECTOR_BYTES + LINE_BYTES), columns[i]);
            FOR_EACH (p, pairs) {
                const uint8_t *upper = tokens + 2 * p * group + k;
                ints codes = pair_rows(upper, 2 * p + 1 < rows ? upper + group : upper);
                FOR_EACH (i, 4) {
                    ints *sum = &sums[p][i / 2][i % 2];
                    *sum = add_square_products(*sum, codes, columns[i / 2][i % 2]);
                }
            }
        }
    }
    FOR_EACH (i, 2 * rows) {
        ints both[2];
        swap_halves(sums[i / 4][i % 2][0], sums[i / 4][i % 2][1], both);
        totals[i] = both[i / 2 % 2];
    }
}
#endif

HK_INLINE void sum_groups(const hk_tile *t, size_t rows, size_t run, ints *totals)
{
#ifdef NARROW_SUMS
    /* One row waits for memory either way, and the wide sums read less of it. */
    if (rows > 1) {
        narrow_sums(t, rows, 2 * run, totals);
        return;
    }
#elif defined SQUARE_SUMS
    if (rows > 1) {
        square_sums(t, rows, 2 * run, totals);
        return;
    }
#endif
    wide_sums(t, rows, 2 * run, totals);
}

HK_INLINE void sum_rows(const hk_tile *t, size_t rows, ints *totals)
{
    if (t->layer->is.run == HK_SHORT_RUN)
        sum_groups(t, rows, HK_SHORT_RUN, totals);
    else
        sum_groups(t, rows, HK_LONG_RUN, totals);
}

/* Each count of rows gets code of its own, with its sums in registers. */
HK_APART void sum_fewer_rows(const hk_tile *t, size_t count, ints *totals)
{
    FOR_EACH (rows, ROWS)
        if (rows > 0 && rows == count)
            sum_rows(t, rows, totals);
}

HK_APART void sum_full_tile(const hk_tile *t, ints *totals)
{
    sum_rows(t, ROWS, totals);
}

HK_INLINE void sum_bytes(const hk_tile *t, size_t rows, ints *totals)
{
    if (rows == ROWS)
        sum_full_tile(t, totals);
    else
        sum_fewer_rows(t, rows, totals);
}

HK_INLINE void scale_sums(const hk_tile *t, size_t rows, const ints *totals, floats *y)
{
    const float *scales = t->layer->scales + t->packed_column;
    const float *bias = t->layer->bias + t->packed_column;
    FOR_EACH (r, rows)
        FOR_EACH (i, 2)
            y[2 * r + i] = multiply_add(multiply(to_floats(totals[2 * r + i]), splat(t->steps[r])),
                                        load(scales + i * WIDTH), load(bias + i * WIDTH));
}

static void multiply_bytes(const hk_tile *t)
{
    ints totals[2 * ROWS];
    floats y[2 * ROWS];
    if (t->rows == ROWS && t->columns == COLUMNS) {
        fetch_results(t, ROWS, COLUMNS);
        sum_rows(t, ROWS, totals);
        scale_sums(t, ROWS, totals, y);
        finish_rows(t, ROWS, COLUMNS, y);
        return;
    }
    fetch_results(t, t->rows, t->columns);
    sum_bytes(t, t->rows, totals);
    scale_sums(t, t->rows, totals, y);
    finish_tile(t, y);
}

#endif
