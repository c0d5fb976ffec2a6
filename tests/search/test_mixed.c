/* The search for layers to keep in float, on errors that simply add up. */
#include "search/ranking.h"
#include "support/unit.h"

enum { LAYERS = 100 };

typedef struct model {
    double ranked_as[LAYERS], judged_as[LAYERS];
    double budget;
    size_t calls;
} model;

static double total(model *m, const double *errors, const bool *quantized)
{
    double sum = 0;
    bool any = false;
    for (size_t i = 0; i < LAYERS; i++) {
        sum += quantized[i] ? errors[i] : 0;
        any |= quantized[i];
    }
    assert_true(any);
    m->calls++;
    return sum;
}

static hone_status error(void *user, const bool *quantized, double *out, hone_error *err)
{
    (void)err;
    model *m = user;
    *out = total(m, m->ranked_as, quantized);
    return HONE_OK;
}

static hone_status meets(void *user, const bool *quantized, bool *out, hone_error *err)
{
    (void)err;
    model *m = user;
    *out = total(m, m->judged_as, quantized) <= m->budget;
    return HONE_OK;
}

/* The errors are 1 to 100, shuffled. */
static model graded(double budget)
{
    model m = {.budget = budget};
    for (size_t i = 0; i < LAYERS; i++)
        m.ranked_as[i] = m.judged_as[i] = (double)(i * 37 % LAYERS + 1);
    return m;
}

static hn_ranked_layers search(hn_arena *arena, model *m)
{
    hn_ranked_layers kept;
    hn_ranking_problem problem = {LAYERS, error, meets, m, NULL};
    assert_int_equal(hn_rank_layers(arena, &problem, &kept, NULL), HONE_OK);
    return kept;
}

static void one_sensitive_layer_is_found_quickly_wherever_it_is(void **state)
{
    for (size_t sensitive = 0; sensitive < LAYERS; sensitive++) {
        model m = graded(1e4);
        m.ranked_as[sensitive] = m.judged_as[sensitive] = 1e5;
        hn_ranked_layers kept = search(*state, &m);
        assert_int_equal(kept.count, 1);
        assert_int_equal(kept.items[0], sensitive);
        assert_true(m.calls <= 15);
    }
}

static void exactly_the_worst_are_kept_for_any_budget(void **state)
{
    for (size_t affordable = 0; affordable < LAYERS; affordable++) {
        model m = graded((double)(affordable * (affordable + 1)) / 2);
        hn_ranked_layers kept = search(*state, &m);
        assert_int_equal(kept.count, LAYERS - affordable);
        for (size_t i = 0; i < kept.count; i++)
            assert_int_equal((size_t)m.judged_as[kept.items[i]], LAYERS - i);
        assert_true(m.calls <= 2 * (size_t)LAYERS);
    }
}

static void a_layer_that_only_seems_sensitive_is_given_back(void **state)
{
    model m = graded(1e4);
    m.ranked_as[7] = m.ranked_as[70] = 1e6;
    m.ranked_as[42] = m.judged_as[42] = 1e5;
    hn_ranked_layers kept = search(*state, &m);
    assert_int_equal(kept.count, 1);
    assert_int_equal(kept.items[0], 42);
}

static bool falls_short(void *user, const bool *quantized)
{
    model copy = *(model *)user;
    return total(&copy, copy.ranked_as, quantized) > copy.budget;
}

static void a_forecast_saves_trials_and_keeps_the_same_layers(void **state)
{
    model m = graded(60 * 61 / 2.0), without = m;
    hn_ranked_layers kept;
    hn_ranking_problem problem = {LAYERS, error, meets, &m, falls_short};
    assert_int_equal(hn_rank_layers(*state, &problem, &kept, NULL), HONE_OK);
    assert_int_equal(kept.count, search(*state, &without).count);
    assert_true(m.calls < without.calls);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(one_sensitive_layer_is_found_quickly_wherever_it_is),
        ARENA_TEST(exactly_the_worst_are_kept_for_any_budget),
        ARENA_TEST(a_layer_that_only_seems_sensitive_is_given_back),
        ARENA_TEST(a_forecast_saves_trials_and_keeps_the_same_layers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
