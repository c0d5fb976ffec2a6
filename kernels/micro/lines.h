/* A tile of tokens times a panel of floats or of words. The sums of words are exact. */
#ifndef HK_MICRO_LINES_H
#define HK_MICRO_LINES_H

#include "compute/linear.h"

#ifndef NARROW_SUMS
HK_INLINE void add_word_row(ints *sums, ints row, ints first, ints second)
{
    sums[0] = add_word_products(sums[0], row, first);
    sums[1] = add_word_products(sums[1], row, second);
    KEEP_IN_REGISTER(sums[0]);
    KEEP_IN_REGISTER(sums[1]);
}
#endif

typedef struct operands {
    const uint8_t *tokens, *panel;
    size_t stride, lines; /* the former in bytes, from one token to the next */
    size_t sums_stride;   /* in floats, from one row of the result to the next */
    const uint8_t *next;  /* weights to fetch meanwhile, */
    size_t next_step;     /* in this many bytes for each line */

    /* In place of tokens: where each row's window starts, and where in that each line meets it. */
    const uint8_t *const *windows;
    const size_t *offsets;
} operands;

/* Of words it leaves integers. */
HK_INLINE void sum_tile(operands o, bool in_words, bool by_windows, size_t rows, size_t vectors,
                        float *out)
{
    floats reals[ROWS][2];
    ints integers[ROWS][2];
    const uint8_t *windows[ROWS];
    FOR_EACH (r, rows) {
        reals[r][0] = reals[r][1] = splat(0);
        integers[r][0] = integers[r][1] = zero_ints();
        windows[r] = by_windows ? o.windows[r] : NULL;
    }
    for (size_t left = o.lines; left > 0; left--, o.panel += LINE_BYTES) {
        const float *line = (const void *)o.panel;
        floats weights[2] = {load(line), load(line + WIDTH)};
        ints codes[2] = {load_ints(line), load_ints(line + WIDTH)};
        size_t offset = by_windows ? *o.offsets++ : 0;
        FOR_EACH (r, rows) {
            const void *x = by_windows ? windows[r] + offset : o.tokens + r * o.stride;
            if (in_words && vectors == 2)
                add_word_row(integers[r], repeat_lane(x), codes[0], codes[1]);
            else if (in_words)
                integers[r][0] = add_word_products(integers[r][0], repeat_lane(x), codes[0]);
            else
                FOR_EACH (i, vectors)
                    reals[r][i] = multiply_add(splat(*(const float *)x), weights[i], reals[r][i]);
        }
        if (!by_windows) {
            HK_FETCH(o.next);
            o.tokens += 4, o.next += o.next_step;
        }
    }
    FOR_EACH (i, rows * vectors) {
        float *to = out + i / vectors * o.sums_stride + i % vectors * WIDTH;
        if (in_words)
            store_ints(to, integers[i / vectors][i % vectors]);
        else
            store(to, reals[i / vectors][i % vectors]);
    }
}

/* A full tile needs every register, and in a larger function compilers spill some. */
#define DEFINE_SUM(name, in_words, by_windows, vectors)         \
    HK_APART void name(const operands *o, float *out)           \
    {                                                           \
        sum_tile(*o, in_words, by_windows, ROWS, vectors, out); \
    }

DEFINE_SUM(sum_floats, false, false, 2)
DEFINE_SUM(sum_words, true, false, 2)
DEFINE_SUM(sum_half_of_floats, false, false, 1)
DEFINE_SUM(sum_half_of_words, true, false, 1)
DEFINE_SUM(sum_windows_of_floats, false, true, 2)
DEFINE_SUM(sum_windows_of_words, true, true, 2)

/* Each count of rows gets code of its own. */
HK_APART void sum_few_tokens(const operands *o, bool in_words, size_t count, float *out)
{
    FOR_EACH (rows, ROWS) {
        if (rows > 0 && rows == count && in_words)
            sum_tile(*o, true, false, rows, 2, out);
        else if (rows > 0 && rows == count)
            sum_tile(*o, false, false, rows, 2, out);
    }
}

/* Of a full tile whose columns fit one vector, it leaves only that. */
HK_INLINE void sum_tokens(const operands *o, bool in_words, size_t rows, size_t columns, float *out)
{
    if (rows < ROWS)
        sum_few_tokens(o, in_words, rows, out);
    else if (columns <= WIDTH)
        (in_words ? sum_half_of_words : sum_half_of_floats)(o, out);
    else
        (in_words ? sum_words : sum_floats)(o, out);
}

#endif
