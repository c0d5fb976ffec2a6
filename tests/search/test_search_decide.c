/* The search's decisions, on figures made up to show each. */
#include "search/decide.h"
#include "support/unit.h"

static hn_speedup steady(double ratio)
{
    return (hn_speedup){ratio, ratio * 0.995, ratio * 1.005};
}

static void a_clear_difference_takes_one_bout(void **state)
{
    (void)state;
    assert_int_equal(hn_duel_decide((hn_speedup[]){steady(1.2)}, 1, 1.01), HN_DUEL_WON);
    assert_int_equal(hn_duel_decide((hn_speedup[]){steady(0.9)}, 1, 1.01), HN_DUEL_LOST);
}

static void the_holder_keeps_a_tie(void **state)
{
    (void)state;
    assert_int_equal(hn_duel_decide((hn_speedup[]){steady(1)}, 1, 1.01), HN_DUEL_LOST);
    const hn_speedup slightly[] = {steady(1.02), steady(1.02), steady(1.02)};
    assert_int_equal(hn_duel_decide(slightly, 3, 1.01), HN_DUEL_WON);
    assert_int_equal(hn_duel_decide(slightly, 3, 1.03), HN_DUEL_LOST);
}

static void a_small_lead_must_survive_a_fresh_load(void **state)
{
    (void)state;
    const hn_speedup real[] = {steady(1.03), steady(1.03)}, lucky[] = {steady(1.03), steady(0.98)};
    assert_int_equal(hn_duel_decide(real, 1, 1.01), HN_DUEL_OPEN);
    assert_int_equal(hn_duel_decide(real, 2, 1.01), HN_DUEL_WON);
    assert_int_equal(hn_duel_decide(lucky, 2, 1.01), HN_DUEL_LOST);
}

static void noise_neither_wins_nor_loses_a_bout(void **state)
{
    (void)state;
    const hn_speedup ahead = {1.2, 0.8, 1.6}, behind = {0.95, 0.7, 1.4};
    assert_int_equal(hn_duel_decide(&ahead, 1, 1.01), HN_DUEL_OPEN);
    assert_int_equal(hn_duel_decide(&behind, 1, 1.01), HN_DUEL_OPEN);
    assert_int_equal(hn_duel_decide((hn_speedup[]){ahead, behind, ahead}, 3, 1.01), HN_DUEL_LOST);
    assert_int_equal(hn_duel_decide((hn_speedup[]){ahead, ahead, ahead}, 3, 1.01), HN_DUEL_WON);
    assert_false(hn_bout_is_settled(ahead, 1.01));
    assert_true(hn_bout_is_settled(steady(1.02), 1.01));
}

static void a_lead_that_the_fastest_turns_lack_is_in_doubt(void **state)
{
    (void)state;
    const double disturbed[] = {13, 13, 13, 13, 10, 13, 13, 13, 13, 13, 13, 13};
    const double calm[] = {10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10};
    hn_speedup bout = hn_bout_speedup(disturbed, calm, 12);
    assert_float_equal(bout.median, 1.3, 1e-6);
    assert_int_equal(hn_duel_decide(&bout, 1, 1.01), HN_DUEL_OPEN);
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
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(0.9)), 0.5, 1e-6);
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(2)), 0.625, 1e-6);
    assert_float_equal(hn_cost_when_mixed(1, 0.5, hn_share_to_keep(1e6)), 1, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_difference_takes_one_bout),
        cmocka_unit_test(the_holder_keeps_a_tie),
        cmocka_unit_test(a_small_lead_must_survive_a_fresh_load),
        cmocka_unit_test(noise_neither_wins_nor_loses_a_bout),
        cmocka_unit_test(a_lead_that_the_fastest_turns_lack_is_in_doubt),
        cmocka_unit_test(the_margin_grows_with_the_spread_and_shrinks_with_the_samples),
        cmocka_unit_test(a_model_far_over_the_budget_promises_no_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
