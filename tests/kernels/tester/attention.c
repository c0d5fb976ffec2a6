#include "compute/attention.h"

#include "kernels/tester/tester.h"

static hk_view joined_view(size_t batch, size_t heads, size_t rows, size_t size, double spread)
{
    return (hk_view){new_floats(batch * heads * rows * size, 0, spread), heads * rows * size, size,
                     heads * size};
}

static hk_attention_call attention_of(size_t batch, size_t groups, size_t queries, size_t keys,
                                      size_t size, size_t value_size)
{
    size_t shared = batch, heads = shared * groups;
    hk_attention_call c = {batch, heads, shared,     queries,
                           keys,  size,  value_size, .scale = 1 / sqrtf((float)size)};
    c.query = joined_view(batch, heads, queries, size, 3);
    c.key = joined_view(batch, shared, keys, size, 3);
    c.value = joined_view(batch, shared, keys, value_size, 1);
    c.result = new_array(batch * queries * heads * value_size * sizeof(float));
    return c;
}

static const float *row_in(hk_view view, size_t sample, size_t head, size_t row)
{
    return view.data + sample * view.batch + head * view.head + row * view.row;
}

static const float *key_or_value(const hk_attention_call *c, bool is_value, size_t sample,
                                 size_t head, size_t row)
{
    size_t shared = head / (c->heads / c->shared_heads), size = is_value ? c->value_size : c->size;
    size_t index = sample * c->shared_heads + shared;
    const float *found =
        row < c->past ? (is_value ? c->past_value : c->past_key) + (index * c->past + row) * size
                      : row_in(is_value ? c->value : c->key, sample, shared, row - c->past);
    if (c->has_cache)
        assert_memory_equal((is_value ? c->present_value : c->present_key) +
                                (index * (c->past + c->keys) + row) * size,
                            found, size * sizeof(float));
    return found;
}

static void check_query(const hk_attention_call *c, size_t sample, size_t head, size_t row,
                        double *scores, double tolerance)
{
    size_t keys = c->past + c->keys;
    double peak = -INFINITY, total = 0, want[HK_LARGEST_HEAD] = {0};
    for (size_t k = 0; k < keys; k++) {
        const float *key = key_or_value(c, false, sample, head, k);
        scores[k] = 0;
        for (size_t i = 0; i < c->size; i++)
            scores[k] += (double)c->scale * row_in(c->query, sample, head, row)[i] * key[i];
        scores[k] += c->mask.data ? row_in(c->mask, sample, head, row)[k] : 0;
        peak = fmax(peak, scores[k]);
    }
    for (size_t k = 0; k < keys; k++) {
        const float *value = key_or_value(c, true, sample, head, k);
        double weight = exp(scores[k] - peak);
        total += weight;
        for (size_t i = 0; i < c->value_size; i++)
            want[i] += weight * value[i];
    }
    const float *got = c->result + ((sample * c->queries + row) * c->heads + head) * c->value_size;
    for (size_t i = 0; i < c->value_size; i++)
        assert_near(got[i], keys ? want[i] / total : 0, tolerance);
}

static void check_attention(hk_attention_call c)
{
    assert_true(hk_attention_run(variant, &c, &host));
    double *scores = new_array((c.past + c.keys) * sizeof(double));
    for (size_t i = 0; i < c.batch * c.heads * c.queries; i++)
        check_query(&c, i / c.queries / c.heads, i / c.queries % c.heads, i % c.queries, scores,
                    c.queries > 2 ? 1e-3 : 2e-5);
    free_arrays();
}

static void attention_is_right_at_every_remainder(void **state)
{
    (void)state;
    for (size_t queries = 0; queries <= 2 * variant->rows + 1; queries++)
        check_attention(attention_of(2, 2, queries, 5, 4, 3));
    check_attention(attention_of(1, 1, 8 * variant->rows + 1, 3, 4, 3));
    for (size_t queries = 1; queries <= 3; queries += 2) {
        for (size_t i = 1; i <= 2 * variant->columns + 1; i++) {
            check_attention(attention_of(1, 1, queries, i - 1, 6, 5));
            check_attention(attention_of(1, 1, queries, 3, i, 2 * variant->columns + 2 - i));
        }
        for (size_t keys = 2 * HK_KEYS_AT_A_TIME - 1; keys <= 2 * HK_KEYS_AT_A_TIME + 1; keys++)
            check_attention(attention_of(1, 1, queries, keys, 8, 8));
        check_attention(attention_of(1, 1, queries, 40, HK_LARGEST_HEAD, HK_LARGEST_HEAD));
    }
}

/* Rows hide their ends, their starts, or everything. */
static void attention_obeys_masks_and_caches(void **state)
{
    (void)state;
    static const float hidden[] = {-FLT_MAX, -INFINITY, -1e4F};
    for (size_t i = 0; i < 24; i++) {
        size_t queries = i % 2 ? 1 : variant->rows + 2, keys = i % 8 < 2 ? 300 : 70;
        hk_attention_call c = attention_of(2, 2, queries, i / 12 ? queries : keys, 5, 6);
        c.has_cache = i / 12;
        c.past = keys - c.keys;
        c.past_key = new_floats(4 * c.past * 5, 0, 3);
        c.past_value = new_floats(4 * c.past * 6, 0, 1);
        c.present_key = new_array(4 * keys * 5 * sizeof(float));
        c.present_value = new_array(4 * keys * 6 * sizeof(float));
        size_t rows = i % 4 < 2 ? queries : 1;
        float *mask = new_floats(8 * rows * keys, 0, 1);
        for (size_t row = 0; row < 8 * rows; row++) {
            size_t edge =
                row % 5 == 4 && i % 3 < 2 ? 0 : 1 + (size_t)(fabs(draw()) * (double)(keys - 1));
            for (size_t k = edge; k < keys; k++)
                mask[row * keys + (row % 5 == 3 ? keys - 1 - k : k)] = hidden[i % 3];
        }
        c.mask = (hk_view){mask, 4 * rows * keys, rows * keys, rows > 1 ? keys : 0};
        check_attention(c);
    }
}

/* Equal rows have the largest products, and one key that wins has the largest weight. */
static void the_worst_attention_does_not_overflow(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        size_t size = i % 2 ? HK_LARGEST_HEAD : 1;
        hk_attention_call c = attention_of(1, 1, 3, 300, size, size);
        c.query.data = new_floats(3 * size, -2, 0);
        c.value.data = new_floats(300 * size, -1, 0);
        float *keys = new_floats(300 * size, -2, 0);
        for (size_t k = 0; i / 2 && k < size; k++)
            keys[7 * size + k] = -50;
        c.key.data = keys;
        check_attention(c);
    }
}

static void padding_changes_no_bit_of_attention(void **state)
{
    (void)state;
    hk_attention_call padded = attention_of(1, 1, 50, 50, 8, 8), alone = padded;
    float *mask = new_floats(50, 0, 0);
    for (size_t k = 21; k < 50; k++)
        mask[k] = -1e4F;
    padded.mask = (hk_view){.data = mask};
    alone.queries = alone.keys = 21;
    alone.result = new_array((size_t)21 * 8 * sizeof(float));
    assert_true(hk_attention_run(variant, &padded, &host));
    assert_true(hk_attention_run(variant, &alone, &host));
    assert_memory_equal(padded.result, alone.result, (size_t)21 * 8 * sizeof(float));
    free_arrays();
}

int test_attention(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(attention_is_right_at_every_remainder),
                                       cmocka_unit_test(attention_obeys_masks_and_caches),
                                       cmocka_unit_test(the_worst_attention_does_not_overflow),
                                       cmocka_unit_test(padding_changes_no_bit_of_attention)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
