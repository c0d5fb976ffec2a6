/* Attention for a tile of queries in 16-bit integers, or for one query in float. */
#ifndef HK_MICRO_ATTEND_H
#define HK_MICRO_ATTEND_H

#include "micro/lines.h"
#include "micro/softmax.h"

/* Two rows of this norm have a product that fits in 32 bits. So has one such row with weights that
 * add up to it. */
#define WORD_NORM 32767.0F

enum { ROW_OF_WORDS = HK_KEYS_AT_A_TIME };
_Static_assert((int)HK_LARGEST_HEAD <= ROW_OF_WORDS, "a query must fit in a row");

/* The step that gives the row that norm. It is NaN or infinite if the row is not finite. */
HK_INLINE float word_step(const float *row, size_t size)
{
    floats squares = splat(0);
    for (size_t i = 0; i < size; i += WIDTH) {
        floats x = load_within(row, i, size);
        squares = multiply_add(x, x, squares);
    }
    return (sqrtf(sum_of(squares)) + HK_LEAST_STEP) * (1 / WORD_NORM);
}

/* Pads the words with zeros to a whole tile. Returns their step. */
HK_INLINE float to_words(const float *row, size_t size, int16_t *words)
{
    float step = word_step(row, size);
    floats factor = splat(1 / step);
    for (size_t i = 0; i < size; i += COLUMNS)
        store_words(words + i, to_ints(multiply(load_within(row, i, size), factor)),
                    to_ints(multiply(load_within(row, i + WIDTH, size), factor)));
    return step;
}

static void pack_keys(const hk_head *h, size_t first)
{
    size_t pairs = hk_pieces(h->size, 2), count = hk_least(COLUMNS, h->keys - first);
    int16_t words[COLUMNS][ROW_OF_WORDS];
    for (size_t i = 0; i < COLUMNS; i++) {
        if (i >= count)
            memset(words[i], 0, pairs * sizeof(int32_t));
        h->key_steps[first + i] =
            i < count ? to_words(h->key + (first + i) * h->key_stride, h->size, words[i]) : 0;
    }
    int32_t *panel = h->packed_keys + first * pairs;
    for (size_t k = 0; k < pairs; k++) {
        HK_UNROLL
        for (size_t i = 0; i < COLUMNS; i++)
            memcpy(panel + k * COLUMNS + i, words[i] + 2 * k, sizeof(int32_t));
    }
}

static void pack_values(const hk_head *h, size_t first, size_t padded_keys)
{
    const float *rows[COLUMNS];
    size_t sizes[COLUMNS];
    float factors[COLUMNS];
    for (size_t k = 0; k < COLUMNS; k++) {
        bool exists = first + k < h->keys;
        rows[k] = h->value + (exists ? first + k : 0) * h->value_stride;
        sizes[k] = exists ? h->value_size : 0;
        h->value_steps[first + k] = word_step(rows[k], sizes[k]);
        factors[k] = 1 / h->value_steps[first + k];
    }
    for (size_t i = 0; i < hk_round_up(h->value_size, COLUMNS); i += WIDTH) {
        int32_t *out = h->packed_values + (i / COLUMNS * padded_keys + first) / 2 * COLUMNS;
        for (size_t k = 0; k < COLUMNS; k += 2, out += COLUMNS) {
            floats a = multiply(load_within(rows[k], i, sizes[k]), splat(factors[k]));
            floats b = multiply(load_within(rows[k + 1], i, sizes[k + 1]), splat(factors[k + 1]));
            store_ints(out + i % COLUMNS, pair_words(to_ints(a), to_ints(b)));
        }
    }
}

/* The rows of one head lie too far apart for the processor to fetch the next by itself. */
HK_INLINE void fetch_rows(const float *rows, size_t first, size_t end, size_t stride, size_t size)
{
    for (size_t r = first; r < end; r++)
        for (size_t i = 0; i < size; i += HK_CACHE_LINE / sizeof(float))
            HK_FETCH(rows + r * stride + i);
}

static void pack_head(const hk_head *h)
{
    for (size_t first = 0; first < h->keys; first += COLUMNS) {
        size_t next = first + COLUMNS, end = hk_least(next + COLUMNS, h->keys);
        fetch_rows(h->key, next, end, h->key_stride, h->size);
        fetch_rows(h->value, next, end, h->value_stride, h->value_size);
        pack_keys(h, first);
        pack_values(h, first, hk_round_up(h->keys, COLUMNS));
    }
}

HK_INLINE void multiply_words(const int16_t *rows, const int32_t *panel, size_t pairs,
                              ints (*sums)[2])
{
    HK_UNROLL
    for (size_t r = 0; r < ROWS; r++)
        sums[r][0] = sums[r][1] = zero_ints();
    for (size_t k = 0; k < pairs; k++, panel += COLUMNS) {
        ints first = load_ints(panel), second = load_ints(panel + WIDTH);
        HK_UNROLL
        for (size_t r = 0; r < ROWS; r++)
            add_word_row(sums[r], repeat_lane(rows + r * ROW_OF_WORDS + 2 * k), first, second);
    }
}

/* A tile of queries, at some keys. Rows that it lacks are multiplied too, as zeros. */
typedef struct attender {
    float scores[ROWS][HK_KEYS_AT_A_TIME];
    int16_t queries[ROWS][ROW_OF_WORDS], weights[ROWS][ROW_OF_WORDS];
    mixture mixtures[ROWS];
    float query_steps[ROWS], weight_steps[ROWS];
    size_t first, count;
} attender;

static void score_keys(attender *a, const hk_head *h)
{
    size_t pairs = hk_pieces(h->size, 2);
    for (size_t k = 0; k < a->count; k += COLUMNS) {
        ints sums[ROWS][2];
        multiply_words(a->queries[0], h->packed_keys + (a->first + k) * pairs, pairs, sums);
        HK_UNROLL
        for (size_t i = 0; i < 2; i++) {
            floats steps = load(h->key_steps + a->first + k + i * WIDTH);
            HK_UNROLL
            for (size_t r = 0; r < ROWS; r++)
                store(a->scores[r] + k + i * WIDTH, multiply(to_floats(sums[r][i]), steps));
        }
    }
}

/* Scales and masks a row of scores, and returns its peak. */
HK_INLINE float settle_scores(float *scores, float step, const float *mask, size_t count)
{
    floats peaks[2] = {splat(-FLT_MAX), splat(-FLT_MAX)};
    size_t k = 0;
    for (; k + COLUMNS <= count; k += COLUMNS) {
        HK_UNROLL
        for (size_t i = 0; i < 2; i++) {
            size_t at = k + i * WIDTH;
            floats x = multiply(load(scores + at), splat(step));
            x = mask ? add(x, load(mask + at)) : x;
            store(scores + at, x);
            peaks[i] = larger(x, peaks[i]);
        }
    }
    for (size_t at = k; at < count; at += WIDTH)
        store(scores + at, multiply(load(scores + at), splat(step)));
    return largest_of(larger(larger(peaks[0], peaks[1]), finish_scores(scores, mask, k, count)));
}

/* Scores become weights, times the steps of their values. Returns the sum of those. */
HK_INLINE float weigh_scores(float *scores, const float *value_steps, size_t end, mixture *m)
{
    floats peak = splat(m->peak), total = splat(0), scaled_total = splat(0);
    for (size_t k = 0; k < end; k += COLUMNS) {
        HK_UNROLL
        for (size_t at = k; at < k + COLUMNS; at += WIDTH) {
            floats weight = exponential(subtract(load(scores + at), peak));
            floats scaled = multiply(weight, load(value_steps + at));
            total = add(total, weight);
            scaled_total = add(scaled_total, scaled);
            store(scores + at, scaled);
        }
    }
    m->total += sum_of(total);
    return sum_of(scaled_total);
}

/* Each pass goes through all rows, so that one row's last sum does not hold up the next. */
static void weigh_keys(attender *a, const hk_head *h, const hk_queries *q)
{
    size_t end = hk_round_up(a->count, COLUMNS);
    float peaks[ROWS];
    for (size_t r = 0; r < q->rows; r++)
        peaks[r] = q->mask ? settle_scores(a->scores[r], a->query_steps[r],
                                           q->mask + r * q->mask_stride + a->first, a->count)
                           : settle_scores(a->scores[r], a->query_steps[r], NULL, a->count);
    for (size_t r = 0; r < q->rows; r++) {
        raise_peak(&a->mixtures[r], peaks[r], h->value_size);
        a->weight_steps[r] =
            weigh_scores(a->scores[r], h->value_steps + a->first, end, &a->mixtures[r]) *
            (1 / WORD_NORM);
    }
    for (size_t r = 0; r < q->rows; r++) {
        floats factor = splat(a->weight_steps[r] > FLT_MIN ? 1 / a->weight_steps[r] : 0);
        for (size_t k = 0; k < end; k += COLUMNS)
            store_words(a->weights[r] + k, to_ints(multiply(load(a->scores[r] + k), factor)),
                        to_ints(multiply(load(a->scores[r] + k + WIDTH), factor)));
    }
}

static void mix_values(attender *a, const hk_head *h)
{
    size_t padded_keys = hk_round_up(h->keys, COLUMNS);
    for (size_t at = 0; at < h->value_size; at += COLUMNS) {
        const int32_t *panel =
            h->packed_values + (at / COLUMNS * padded_keys + a->first) / 2 * COLUMNS;
        ints sums[ROWS][2];
        multiply_words(a->weights[0], panel, hk_pieces(a->count, 2), sums);
        HK_UNROLL
        for (size_t r = 0; r < ROWS; r++) {
            HK_UNROLL
            for (size_t i = 0; i < 2; i++) {
                float *values = a->mixtures[r].values + at + i * WIDTH;
                store(values,
                      multiply_add(to_floats(sums[r][i]), splat(a->weight_steps[r]), load(values)));
            }
        }
    }
}

static void attend_packed(const hk_head *h, const hk_queries *q)
{
    _Alignas(HK_CACHE_LINE) attender a;
    size_t keys = q->mask ? 0 : h->keys;
    for (size_t r = 0; r < ROWS; r++) {
        begin_mixture(&a.mixtures[r], h->value_size);
        a.weight_steps[r] = 0;
        if (r >= q->rows) {
            memset(a.queries[r], 0, sizeof a.queries[r]);
            memset(a.weights[r], 0, sizeof a.weights[r]);
            continue;
        }
        a.query_steps[r] =
            q->scale * to_words(q->query + r * q->query_stride, h->size, a.queries[r]);
        if (keys < h->keys && (r == 0 || q->mask_stride)) {
            size_t shown = keys_shown(q->mask + r * q->mask_stride, h->keys);
            keys = shown > keys ? shown : keys;
        }
    }
    fetch_rows(q->query, q->rows, q->rows + q->next_rows, q->query_stride, h->size);
    fetch_rows(q->result, 0, q->rows, q->result_stride, h->value_size);
    keys = hk_least(hk_round_up(keys, COLUMNS), h->keys);
    for (a.first = 0; a.first < keys; a.first += HK_KEYS_AT_A_TIME) {
        a.count = hk_least(HK_KEYS_AT_A_TIME, keys - a.first);
        score_keys(&a, h);
        weigh_keys(&a, h, q);
        mix_values(&a, h);
    }
    for (size_t r = 0; r < q->rows; r++)
        end_mixture(&a.mixtures[r], h->value_size, q->result + r * q->result_stride);
}

HK_INLINE float dot_of(const float *a, const float *b, size_t size)
{
    floats sum = splat(0);
    for (size_t i = 0; i < size; i += WIDTH)
        sum = multiply_add(load_within(a, i, size), load_within(b, i, size), sum);
    return sum_of(sum);
}

static void attend_in_float(const hk_head *h, const hk_queries *q)
{
    _Alignas(HK_CACHE_LINE) float scores[HK_KEYS_AT_A_TIME];
    _Alignas(HK_CACHE_LINE) mixture m;
    size_t size = h->value_size, keys = q->mask ? keys_shown(q->mask, h->keys) : h->keys;
    begin_mixture(&m, size);
    for (size_t first = 0; first < keys; first += HK_KEYS_AT_A_TIME) {
        size_t count = hk_least(HK_KEYS_AT_A_TIME, keys - first);
        for (size_t k = 0; k < count; k++)
            scores[k] = q->scale * dot_of(q->query, h->key + (first + k) * h->key_stride, h->size);
        raise_peak(&m,
                   largest_of(finish_scores(scores, q->mask ? q->mask + first : NULL, 0, count)),
                   size);
        floats total = splat(0);
        for (size_t k = 0; k < count; k += WIDTH) {
            floats weights = exponential(subtract(load(scores + k), splat(m.peak)));
            total = add(total, weights);
            store(scores + k, weights);
        }
        m.total += sum_of(total);
        for (size_t k = 0; k < count; k++) {
            const float *value = h->value + (first + k) * h->value_stride;
            for (size_t i = 0; i < size; i += WIDTH)
                store(m.values + i, multiply_add(splat(scores[k]), load_within(value, i, size),
                                                 load(m.values + i)));
        }
    }
    end_mixture(&m, size, q->result);
}

#endif
