#include <math.h>

#include "support/unit.h"
#include "tensor/tensor.h"

/* Every finite value keeps its bits, and each gap rounds to its nearer end, a tie to the even. */
static void assert_rounds_to_nearest(hn_dtype dtype, uint16_t (*bits_of)(double), uint32_t infinity)
{
    for (uint32_t bits = 0; bits + 1 < infinity; bits++) {
        double low = hn_small_float_value(dtype, bits);
        double middle = (low + hn_small_float_value(dtype, bits + 1)) / 2;
        assert_int_equal(bits_of(low), bits);
        assert_int_equal(bits_of(-low), bits | 0x8000);
        assert_int_equal(bits_of(nextafter(middle, 0)), bits);
        assert_int_equal(bits_of(middle), bits + (bits & 1));
        assert_int_equal(bits_of(nextafter(middle, INFINITY)), bits + 1);
    }
    assert_int_equal(bits_of(hn_dtype_largest(dtype)), infinity - 1);
    assert_int_equal(bits_of(1e300), infinity);
    assert_true(isnan(hn_small_float_value(dtype, bits_of(NAN))));
}

static void half_precision_rounds_to_nearest_even(void **state)
{
    (void)state;
    assert_rounds_to_nearest(HN_FLOAT16, hn_float16_bits, 0x7C00);
    assert_rounds_to_nearest(HN_BFLOAT16, hn_bfloat16_bits, 0x7F80);
    assert_int_equal(hn_float16_bits(1), 0x3C00);
    assert_int_equal(hn_float16_bits(0x1p-24), 1);
    assert_int_equal(hn_float16_bits(65519.99), 0x7BFF);
    assert_int_equal(hn_float16_bits(65520), 0x7C00);
    assert_int_equal(hn_bfloat16_bits(1), 0x3F80);
}

static void the_smallest_floats_reach_their_stated_limits(void **state)
{
    (void)state;
    assert_true(hn_small_float_value(HN_FLOAT8E4M3FN, 0x7E) == 448);
    assert_true(isnan(hn_small_float_value(HN_FLOAT8E4M3FN, 0x7F)));
    assert_true(hn_small_float_value(HN_FLOAT8E4M3FNUZ, 0x7F) == 240);
    assert_true(isnan(hn_small_float_value(HN_FLOAT8E4M3FNUZ, 0x80)));
    assert_true(hn_small_float_value(HN_FLOAT8E5M2, 0x7B) == 57344);
    assert_true(isinf(hn_small_float_value(HN_FLOAT8E5M2, 0x7C)));
    assert_true(hn_small_float_value(HN_FLOAT4E2M1, 0xF) == -6);
    assert_true(hn_small_float_value(HN_FLOAT8E8M0, 128) == 2);
}

static void sizes_are_measured_without_overflow(void **state)
{
    (void)state;
    size_t count, size;
    assert_true(hn_tensor_measure(HN_INT4, 2, (int64_t[]){3, 3}, &count, &size));
    assert_int_equal(count, 9);
    assert_int_equal(size, 5);
    assert_false(hn_tensor_measure(HN_FLOAT, 2, (int64_t[]){1LL << 32, 1LL << 32}, &count, &size));
    assert_false(hn_tensor_measure(HN_FLOAT, 1, (int64_t[]){-1}, &count, &size));
}

static void unaligned_and_packed_elements_are_read(void **state)
{
    (void)state;
    _Alignas(8) const uint8_t bytes[] = {0xF7, 0, 0, 0xC0, 0x3F};
    hn_tensor real = {.dtype = HN_FLOAT, .count = 1, .data = bytes + 1, .size = 4};
    hn_tensor packed = {.dtype = HN_INT4, .count = 2, .data = bytes, .size = 1};
    assert_true(hn_tensor_double(&real, 0) == 1.5);
    assert_int_equal(hn_tensor_int(&packed, 0), 7);
    assert_int_equal(hn_tensor_int(&packed, 1), -1);
}

static void conversions_keep_wide_integers_and_saturate_floats(void **state)
{
    const int64_t wide = (1LL << 60) + 257;
    const hn_tensor *integers = hn_tensor_int64s(*state, &wide, 1);
    assert_int_equal(hn_tensor_int(hn_tensor_convert(*state, integers, HN_UINT64), 0), wide);
    assert_int_equal(hn_tensor_int(hn_tensor_convert(*state, integers, HN_UINT8), 0), 1);
    assert_int_equal(hn_tensor_int(hn_tensor_scalar(*state, HN_DOUBLE, 1e300), 0), INT64_MAX);
}

static void equality_goes_by_type_shape_and_bits(void **state)
{
    const hn_tensor *zero = hn_tensor_scalar(*state, HN_FLOAT, 0.0);
    const hn_tensor *nan = hn_tensor_scalar(*state, HN_FLOAT, NAN);
    const hn_tensor *same_nan = hn_tensor_scalar(*state, HN_FLOAT, NAN);
    assert_false(hn_tensor_equal(zero, hn_tensor_scalar(*state, HN_FLOAT, -0.0)));
    assert_false(hn_tensor_equal(zero, hn_tensor_scalar(*state, HN_INT32, 0)));
    assert_false(hn_tensor_equal(zero, hn_tensor_reshaped(*state, zero, 1, (int64_t[]){1})));
    assert_true(hn_tensor_equal(nan, same_nan));
    assert_int_equal(hn_tensor_hash(nan), hn_tensor_hash(same_nan));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(half_precision_rounds_to_nearest_even),
        ARENA_TEST(the_smallest_floats_reach_their_stated_limits),
        ARENA_TEST(sizes_are_measured_without_overflow),
        ARENA_TEST(unaligned_and_packed_elements_are_read),
        ARENA_TEST(conversions_keep_wide_integers_and_saturate_floats),
        ARENA_TEST(equality_goes_by_type_shape_and_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
