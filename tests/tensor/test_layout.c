#include <math.h>

#include "support/unit.h"
#include "tensor/arith.h"
#include "tensor/layout.h"

/* 0, 1, 2... at an odd address, as in a mapped file. */
static hn_tensor *counting(hn_arena *arena, hn_dtype dtype, int rank, const int64_t *dims)
{
    hn_tensor *tensor = hn_tensor_new(arena, dtype, rank, dims);
    for (size_t i = 0; i < tensor->count; i++)
        hn_tensor_set_int(tensor, i, (int64_t)i);
    uint8_t *shifted = HN_ARRAY(arena, uint8_t, tensor->size + 1) + 1;
    tensor->data = memcpy(shifted, tensor->data, tensor->size);
    return tensor;
}

static void operands_of_mixed_types_broadcast_and_round_once(void **state)
{
    const hn_tensor *weights = counting(*state, HN_FLOAT, 3, (int64_t[]){5, 7, 41});
    hn_tensor *gains = hn_tensor_new(*state, HN_DOUBLE, 2, (int64_t[]){7, 1});
    for (size_t i = 0; i < gains->count; i++)
        hn_tensor_set_double(gains, i, 1 / sqrt(2.0 + (double)i));
    const hn_tensor *scaled = hn_tensor_arith(*state, HN_MUL, gains, weights, HN_FLOAT);
    assert_int_equal(scaled->count, weights->count);
    for (size_t i = 0; i < scaled->count; i++)
        assert_true(hn_tensor_double(scaled, i) ==
                    (float)((double)i * hn_tensor_double(gains, i / 41 % 7)));
    const hn_tensor *misfit = counting(*state, HN_FLOAT, 1, (int64_t[]){7});
    assert_null(hn_tensor_arith(*state, HN_ADD, weights, misfit, HN_FLOAT));
}

static void transposing_reaches_the_ragged_edge_of_every_tile(void **state)
{
    const hn_dtype dtypes[] = {HN_UINT8, HN_INT16, HN_FLOAT, HN_INT64};
    enum { ROWS = 301, MIDDLE = 2, COLUMNS = 139 };
    for (size_t t = 0; t < HN_COUNT(dtypes); t++) {
        const hn_tensor *x = counting(*state, dtypes[t], 3, (int64_t[]){ROWS, MIDDLE, COLUMNS});
        const hn_tensor *y = hn_tensor_transpose(*state, x, (int64_t[]){2, 1, 0});
        size_t wrong = 0;
        for (size_t i = 0; i < x->count; i++) {
            size_t column = i % COLUMNS, middle = i / COLUMNS % MIDDLE, row = i / COLUMNS / MIDDLE;
            wrong +=
                hn_tensor_int(x, i) != hn_tensor_int(y, (column * MIDDLE + middle) * ROWS + row);
        }
        assert_int_equal(wrong, 0);
    }
}

static void slices_join_to_the_whole(void **state)
{
    const hn_tensor *x = counting(*state, HN_FLOAT, 3, (int64_t[]){3, 5, 2});
    const hn_tensor *parts[] = {hn_tensor_slice(*state, x, 1, 0, 2),
                                hn_tensor_slice(*state, x, 1, 2, 0),
                                hn_tensor_slice(*state, x, 1, 2, 3)};
    assert_int_equal(hn_tensor_int(parts[2], 6), 14);
    assert_true(hn_tensor_equal(hn_tensor_concat(*state, parts, 3, 1), x));
    assert_null(hn_tensor_concat(*state, parts, 3, 0));
}

static void packed_elements_are_not_moved(void **state)
{
    const hn_tensor *x = hn_tensor_new(*state, HN_INT4, 2, (int64_t[]){3, 3});
    assert_null(hn_tensor_transpose(*state, x, (int64_t[]){1, 0}));
    assert_null(hn_tensor_concat(*state, &x, 1, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(operands_of_mixed_types_broadcast_and_round_once),
        ARENA_TEST(transposing_reaches_the_ragged_edge_of_every_tile),
        ARENA_TEST(slices_join_to_the_whole),
        ARENA_TEST(packed_elements_are_not_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
