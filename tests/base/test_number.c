#include <float.h>

#include "base/number.h"
#include "support/unit.h"

static void integers_are_read_up_to_their_limits(void **state)
{
    (void)state;
    int64_t number;
    assert_string_equal(hn_read_int("+012,", &number), ",");
    assert_true(number == 12);
    assert_string_equal(hn_read_int("-9223372036854775808", &number), "");
    assert_true(number == INT64_MIN);
    assert_string_equal(hn_read_int("0x10", &number), "x10");
    static const char *const bad[] = {"", "-", " 1", "+-1", ".5", "9223372036854775808"};
    for (size_t i = 0; i < HN_COUNT(bad); i++)
        assert_null(hn_read_int(bad[i], &number));
}

static void reals_are_rounded_once(void **state)
{
    (void)state;
    static const struct {
        const char *text, *rest;
        double value;
    } cases[] = {
        {".5", "", 0.5},
        {"5./2", "/2", 5},
        {"-1.25E+2x", "x", -125},
        {"1e", "e", 1},
        {"1e-", "e-", 1},
        {"1.5.2", ".2", 1.5},
        {"0x1p3", "x1p3", 0},
        {"1e-999", "", 0},
        {"9007199254740993", "", 0x1p53}, /* a tie, which the next case breaks */
        {"9007199254740993.00000000000000000000000000000000000000000000000001", "", 0x1p53 + 2},
    };
    double number;
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        assert_string_equal(hn_read_real(cases[i].text, &number), cases[i].rest);
        assert_true(number == cases[i].value);
    }
    static const char *const bad[] = {"", ".", "-.e1", "e1", " 1", "inf", "nan", "1e309"};
    for (size_t i = 0; i < HN_COUNT(bad); i++)
        assert_null(hn_read_real(bad[i], &number));
}

static void reals_are_shown_short_and_read_back(void **state)
{
    assert_string_equal(hn_show_real(*state, 0.1), "0.1");
    assert_string_equal(hn_show_real(*state, -100), "-100");
    assert_string_equal(hn_show_real(*state, 0.30000000000000004), "0.30000000000000004");
    static const double values[] = {1.0 / 3, 1e-7, DBL_MAX, -DBL_MIN, 0x1p-1074};
    for (size_t i = 0; i < HN_COUNT(values); i++) {
        double number;
        assert_string_equal(hn_read_real(hn_show_real(*state, values[i]), &number), "");
        assert_true(number == values[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(integers_are_read_up_to_their_limits),
        ARENA_TEST(reals_are_rounded_once),
        ARENA_TEST(reals_are_shown_short_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
