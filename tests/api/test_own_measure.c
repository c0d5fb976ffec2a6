/* A measure of the caller's own, as the budget. */
#include <math.h>

#include "hone/measure.h"
#include "support/library.h"

#define NET(op) \
    HEADER "g (float[N,2] x) => (float[N,2] y, float[N,2] same) { y = " op "(x) same = Abs(x) }"

enum { SAMPLES = 4 };

static _Thread_local char this_thread; /* each has it at another address */

typedef struct probe {
    double answer;
    unsigned seen; /* a bit for each sample */
    const char *caller;
} probe;

static float first_of(const hone_pair *pair, hone_pair_part part, size_t index, const char *wanted)
{
    const char *name;
    size_t size;
    float first;
    const void *data =
        hone_datum_tensor(hone_pair_datum(pair, part, index, &name), NULL, NULL, NULL, &size);
    assert_string_equal(name, wanted);
    assert_int_equal(size, 2 * sizeof first);
    memcpy(&first, data, sizeof first);
    return first;
}

static double look(void *user, size_t sample, const hone_pair *pair)
{
    probe *p = user;
    const float x = (float)sample + 1;
    const char *name = "";
    assert_ptr_equal(&this_thread, p->caller);
    assert_true(first_of(pair, HONE_PAIR_INPUTS, 0, "x") == x);
    assert_true(first_of(pair, HONE_PAIR_EXPECTED, 0, "y") == x);
    assert_true(first_of(pair, HONE_PAIR_ACTUAL, 0, "y") == -x);
    assert_true(first_of(pair, HONE_PAIR_ACTUAL, 1, "same") == x);
    assert_true(!hone_pair_datum(pair, HONE_PAIR_ACTUAL, 2, &name) && !name);
    assert_null(hone_pair_datum(pair, HONE_PAIR_INPUTS, 1, NULL));
    p->seen |= 1U << sample;
    return p->answer;
}

static hone_options *with_samples(void)
{
    hone_options *options = options_of(NULL);
    for (size_t i = 0; i < SAMPLES; i++) {
        const float x[] = {(float)i + 1, 0.5F};
        OK(hone_options_add_input(options, i, "x", FLOAT, DIMS(1, 2), 2, x, sizeof x, &err));
    }
    return options;
}

static bool negation_passes(const hone_options *options)
{
    hone_model *candidate = model_of(NET("Neg")), *original = model_of(NET("Relu"));
    hone_result *result;
    OK(hone_compare(candidate, original, options, &result, &err));
    bool passed = hone_result_passed(result);
    hone_result_free(result);
    hone_model_free(candidate);
    hone_model_free(original);
    return passed;
}

static void it_sees_every_sample_and_is_held_to_its_limit(void **state)
{
    (void)state;
    const struct {
        double answer;
        bool passes;
    } cases[] = {{0, true}, {-1, true}, {0.5, true}, {0.75, false}, {NAN, false}};
    hone_options *options = with_samples();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        probe p = {cases[i].answer, .caller = &this_thread};
        OK(hone_options_set_measure(options, look, &p, 0.5, &err));
        assert_int_equal(negation_passes(options), cases[i].passes);
        assert_int_equal(p.seen, (1U << SAMPLES) - 1);
    }
    hone_options_free(options);
}

static void it_replaces_the_default_budget_but_no_stated_limit(void **state)
{
    (void)state;
    probe p = {.caller = &this_thread};
    hone_options *options = with_samples();
    OK(hone_options_set_measure(options, look, &p, 0, &err));
    OK(hone_options_set_measure(options, NULL, NULL, 0, &err));
    assert_false(negation_passes(options));
    assert_int_equal(p.seen, 0);
    OK(hone_options_set_measure(options, look, &p, 0, &err));
    assert_true(negation_passes(options));
    OK(hone_options_set(options, "min-cosine", "0.5", &err));
    assert_false(negation_passes(options));
    hone_options_free(options);
}

static void wrong_arguments_are_explained(void **state)
{
    (void)state;
    const double limits[] = {-1, NAN, INFINITY};
    hone_options *options = options_of(NULL);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        FAILS(hone_options_set_measure(options, look, NULL, limits[i], &err), HONE_ERROR_ARGUMENT,
              "at least 0");
    FAILS(hone_options_set_measure(NULL, look, NULL, 0, &err), HONE_ERROR_ARGUMENT, "is NULL");
    assert_null(hone_pair_datum(NULL, HONE_PAIR_INPUTS, 0, NULL));
    hone_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_sees_every_sample_and_is_held_to_its_limit),
        cmocka_unit_test(it_replaces_the_default_budget_but_no_stated_limit),
        cmocka_unit_test(wrong_arguments_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
