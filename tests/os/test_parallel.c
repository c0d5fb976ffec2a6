#include <stdlib.h>

#include "os/parallel.h"
#include "support/unit.h"
#include "tensor/vector.h"

enum { ITERATIONS = 1000, WORKERS = 5 };

typedef struct tally {
    int visits[ITERATIONS];
    size_t sums[WORKERS];
} tally;

static void count_iteration(void *context, size_t index, int worker)
{
    tally *t = context;
    t->visits[index]++;
    t->sums[worker] += index;
}

static void every_iteration_runs_once_however_many_workers_there_are(void **state)
{
    for (int workers = 1; workers <= WORKERS; workers++) {
        tally *t = HN_NEW(*state, tally);
        hn_parallel_for(workers, 0, count_iteration, t);
        hn_parallel_for(workers, ITERATIONS, count_iteration, t);
        size_t sum = 0;
        for (int i = 0; i < workers; i++)
            sum += t->sums[i];
        assert_int_equal(sum, ITERATIONS * (ITERATIONS - 1) / 2);
        for (int i = 0; i < ITERATIONS; i++)
            assert_int_equal(t->visits[i], 1);
    }
}

static void set_variable(const char *name, const char *value)
{
#ifdef _WIN32
    _putenv_s(name, value);
#else
    setenv(name, value, 1);
#endif
}

static void the_environment_sets_the_number_of_workers(void **state)
{
    (void)state;
    set_variable("HONE_THREADS", "3");
    assert_int_equal(hn_parallel_workers(100), 3);
    assert_int_equal(hn_parallel_workers(2), 2);
    assert_int_equal(hn_parallel_workers(0), 1);
    set_variable("HONE_THREADS", "-4");
    assert_true(hn_parallel_workers(100) >= 1);
    set_variable("HONE_THREADS", "");
}

HN_KERNEL void polynomial_loop(float *x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] = x[i] * x[i] * 0.3F + x[i] / 7;
}
HN_VECTORIZE(polynomial, polynomial_loop, (float *x, size_t count), (x, count))

static void both_builds_of_a_kernel_give_the_same_bytes(void **state)
{
    float *best = HN_ARRAY(*state, float, ITERATIONS);
    for (int i = 0; i < ITERATIONS; i++)
        best[i] = (float)i / 3;
    float *baseline = HN_COPY(*state, float, best, ITERATIONS);
    polynomial(best, ITERATIONS - 1);
    set_variable("HONE_VECTORS", "baseline");
    assert_false(hn_wide_vectors());
    polynomial(baseline, ITERATIONS - 1);
    set_variable("HONE_VECTORS", "");
    assert_memory_equal(best, baseline, ITERATIONS * sizeof *best);
    assert_float_equal(best[21], 15.7F, 1e-5F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_iteration_runs_once_however_many_workers_there_are),
        ARENA_TEST(the_environment_sets_the_number_of_workers),
        ARENA_TEST(both_builds_of_a_kernel_give_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
