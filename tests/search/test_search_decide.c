/* The search's decisions, on figures made up to show each. */
#include <math.h>

#include "search/decide.h"
#include "support/unit.h"

static hn_speedup steady(double ratio)
{
    return (hn_speedup){ratio, ratio * 0.995, ratio * 1.005};
}

static void a_clear_difference_takes_one_timing(void **state)
{
    (void)state;
    assert_int_equal(hn_decide_speed((hn_speedup[]){steady(1.2)}, 1, 1.01), HN_SPEED_GAINS);
    assert_int_equal(hn_decide_speed((hn_speedup[]){steady(0.9)}, 1, 1.01), HN_SPEED_NO_GAIN);
}

static void the_current_one_stays_on_a_tie(void **state)
{
    (void)state;
    assert_int_equal(hn_decide_speed((hn_speedup[]){steady(1)}, 1, 1.01), HN_SPEED_NO_GAIN);
    const hn_speedup slightly[] = {steady(1.02), steady(1.02), steady(1.02)};
    assert_int_equal(hn_decide_speed(slightly, 3, 1.01), HN_SPEED_GAINS);
    assert_int_equal(hn_decide_speed(slightly, 3, 1.03), HN_SPEED_NO_GAIN);
}

static void a_small_gain_must_survive_a_fresh_load(void **state)
{
    (void)state;
    const hn_speedup real[] = {steady(1.03), steady(1.03)}, lucky[] = {steady(1.03), steady(0.98)};
    assert_int_equal(hn_decide_speed(real, 1, 1.01), HN_SPEED_UNDECIDED);
    assert_int_equal(hn_decide_speed(real, 2, 1.01), HN_SPEED_GAINS);
    assert_int_equal(hn_decide_speed(lucky, 2, 1.01), HN_SPEED_NO_GAIN);
}

static void one_noisy_timing_decides_nothing(void **state)
{
    (void)state;
    const hn_speedup ahead = {1.2, 0.8, 1.6}, behind = {0.95, 0.7, 1.4};
    assert_int_equal(hn_decide_speed(&ahead, 1, 1.01), HN_SPEED_UNDECIDED);
    assert_int_equal(hn_decide_speed(&behind, 1, 1.01), HN_SPEED_UNDECIDED);
    assert_int_equal(hn_decide_speed((hn_speedup[]){ahead, behind, ahead}, 3, 1.01),
                     HN_SPEED_NO_GAIN);
    assert_int_equal(hn_decide_speed((hn_speedup[]){ahead, ahead, ahead}, 3, 1.01), HN_SPEED_GAINS);
    assert_false(hn_timing_is_settled(ahead, 1.01));
    assert_true(hn_timing_is_settled(steady(1.02), 1.01));
}

static void a_gain_that_the_fastest_turns_lack_is_in_doubt(void **state)
{
    (void)state;
    const double disturbed[] = {13, 13, 13, 13, 10, 13, 13, 13, 13, 13, 13, 13};
    const double calm[] = {10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10};
    hn_speedup timing = hn_speedup_of_turns(disturbed, calm, 12);
    assert_float_equal(timing.median, 1.3, 1e-6);
    assert_int_equal(hn_decide_speed(&timing, 1, 1.01), HN_SPEED_UNDECIDED);
}

static void the_margin_grows_with_the_spread_and_shrinks_with_the_samples(void **state)
{
    (void)state;
    hn_loss losses[64];
    for (size_t i = 0; i < 64; i++)
        losses[i] = (hn_loss){i % 2 ? 0.006 : 0.004, 1};
    assert_float_equal(hn_loss_margin(losses, 4), 1 + 2.35 * 0.11547, 1e-4);
    assert_float_equal(hn_loss_margin(losses, 64), 1.05, 1e-6);
    assert_float_equal(hn_loss_margin((hn_loss[]){{0, 1}, {0, 1}}, 2), 1.05, 1e-6);
    assert_float_equal(hn_loss_margin((hn_loss[]){{0, 1}, {0, 1}, {0, 1}, {2, 1}}, 4), 3.35, 1e-6);
    assert_float_equal(hn_loss_margin(losses, 1), 4, 1e-6);
}

static void a_model_far_over_the_budget_promises_no_gain(void **state)
{
    (void)state;
    assert_true(hn_ranking_is_futile(0.98, 1, 800));
    assert_false(hn_ranking_is_futile(0.98, 1, 30));
    assert_false(hn_ranking_is_futile(0.8, 1, 800));
    assert_false(hn_ranking_is_futile(0.98, INFINITY, 800));
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(0.9)), 0.5, 1e-6);
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(2)), 0.625, 1e-6);
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(1e6)), 1, 1e-4);
}

static void a_timing_ends_early_only_if_every_round_agrees(void **state)
{
    (void)state;
    const hn_speedup behind = {0.98, 0.97, 1}, ahead = {1.3, 1.25, 1.4}, open = {1, 0.97, 1.03};
    assert_false(hn_timing_is_over(behind, 2, 9, 1.01));
    assert_true(hn_timing_is_over(behind, 3, 0.01, 1.01));
    assert_true(hn_timing_is_over(ahead, 3, 0.01, 1.01));
    assert_false(hn_timing_is_over(open, 3, 9, 1.01));
    assert_false(hn_timing_is_over(open, 20, 0.1, 1.01));
    assert_true(hn_timing_is_over(open, 4, 9, 1.01));
    assert_true(hn_timing_is_over(open, HN_MOST_ROUNDS, 0.1, 1.01));
}

static void an_error_in_one_group_promises_more_than_one_that_is_spread(void **state)
{
    (void)state;
    const double savings[] = {0.25, 0.25, 0.25, 0.25};
    const double spread[] = {1, 1, 1, 1}, in_one[] = {1, 97, 1, 1};
    assert_float_equal(hn_share_to_keep_of(spread, savings, 4, 10), 0.75 * 0.75, 1e-6);
    assert_float_equal(hn_share_to_keep_of(in_one, savings, 4, 10), 0, 1e-6);
    assert_float_equal(hn_share_to_keep_of(spread, savings, 4, 0.9), 0, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_difference_takes_one_timing),
        cmocka_unit_test(the_current_one_stays_on_a_tie),
        cmocka_unit_test(a_small_gain_must_survive_a_fresh_load),
        cmocka_unit_test(one_noisy_timing_decides_nothing),
        cmocka_unit_test(a_gain_that_the_fastest_turns_lack_is_in_doubt),
        cmocka_unit_test(the_margin_grows_with_the_spread_and_shrinks_with_the_samples),
        cmocka_unit_test(a_model_far_over_the_budget_promises_no_gain),
        cmocka_unit_test(a_timing_ends_early_only_if_every_round_agrees),
        cmocka_unit_test(an_error_in_one_group_promises_more_than_one_that_is_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
