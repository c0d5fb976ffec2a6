/* The statistics of timing, and the cleaning of ONNX Runtime's messages. */
#include <math.h>

#include "measure/timing.h"
#include "runtime/message.h"
#include "support/unit.h"

#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-9)

static void statistics_interpolate_between_ranks(void **state)
{
    (void)state;
    hn_statistics s = hn_statistics_of((double[]){5, 1, 4, 2, 3}, 5);
    assert_near(s.mean, 3);
    assert_near(s.min, 1);
    assert_near(s.max, 5);
    assert_near(s.std, sqrt(2.5));
    assert_near(s.p50, 3);
    assert_near(s.p90, 4.6);
    assert_near(s.p95, 4.8);
    assert_near(s.p99, 4.96);
}

/* The ranks are those of the sign test's tables. */
static void the_interval_of_a_speedup_has_the_binomial_ranks(void **state)
{
    static const struct {
        size_t count, low;
    } cases[] = {{1, 1}, {6, 1}, {8, 1}, {9, 2}, {20, 6}, {100, 40}, {10000, 4902}};
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        size_t count = cases[i].count;
        double *before = HN_ARRAY(*state, double, count), *after = HN_ARRAY(*state, double, count);
        for (size_t k = 0; k < count; k++) {
            after[k] = (double)(1 + k % 3);
            before[k] = after[k] * (double)(count - k);
        }
        hn_speedup speedup = hn_speedup_of(before, after, count);
        assert_near(speedup.median, (double)(count + 1) / 2);
        assert_near(speedup.low, (double)cases[i].low);
        assert_near(speedup.high, (double)(count + 1 - cases[i].low));
    }
}

static void messages_lose_their_innards(void **state)
{
    static const char *const cases[][2] = {
        {"Non-zero status code returned while running Add node. Name:'sum' Status Message: "
         "/src/math/ops.h:560 void ort::Iterator::Append(ptrdiff_t, ptrdiff_t) axis == 1 was "
         "false. Cannot broadcast 2 by 3\n",
         "in the Add node 'sum': Cannot broadcast 2 by 3"},
        {"[ONNXRuntimeError] : 1 : FAIL : helper.h:59 Compute MatMul dimension mismatch",
         "MatMul dimension mismatch"},
        {"/a/b.cc:7 Status ort::Op<T>::Run(Context*) const [with T = float] n > 0 was false. ",
         "n > 0 was false."},
        {"input: x\n  index: 0 Got: 3", "input: x index: 0 Got: 3"},
    };
    (void)state;
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        hone_error clean;
        hn_message_clean(cases[i][0], &clean);
        assert_string_equal(clean.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_interpolate_between_ranks),
        ARENA_TEST(the_interval_of_a_speedup_has_the_binomial_ranks),
        cmocka_unit_test(messages_lose_their_innards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
