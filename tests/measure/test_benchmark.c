/* Speed verdicts on made-up timings, and the reading of a made-up profile. */
#include <math.h>

#include "measure/benchmark.h"
#include "measure/op_trace.h"
#include "support/unit.h"

#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-9)

/* Roughly normal, with a deviation of 1. */
static double draw(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        sum += (double)(*seed >> 40) / (1 << 24);
    }
    return sum;
}

typedef struct world {
    int loads, runs;      /* the runs of each load */
    double layout, noise; /* the relative deviation of a session, and of a run */
    uint64_t seed;
} world;

/* One run in twenty is held up by something else on the machine. */
static hn_benchmark_result simulate(hn_arena *arena, world *w, double time)
{
    double *runs = HN_ARRAY(arena, double, (size_t)w->loads *(size_t)w->runs);
    hn_benchmark_result result = {.timing = {.iterations = w->loads * w->runs, .runs = runs},
                                  .loads = w->loads};
    for (int load = 0; load < w->loads; load++) {
        double own = time * exp(w->layout * draw(&w->seed));
        for (int i = 0; i < w->runs; i++) {
            double delay = draw(&w->seed) > 1.645 ? 3 : 1;
            *runs++ = own * delay * exp(w->noise * draw(&w->seed));
        }
        result.ends[load] = (load + 1) * w->runs;
    }
    return result;
}

typedef struct tally {
    int verdicts[HN_TOO_FEW_RUNS + 1];
    int covered, covered_by_runs; /* how often each interval held the truth */
} tally;

static tally try_often(world w, double truth)
{
    tally t = {0};
    for (int i = 0; i < 200; i++) {
        hn_arena *arena = hn_arena_new();
        hn_benchmark_result before = simulate(arena, &w, truth), after = simulate(arena, &w, 1);
        hn_speedup speedup, naive = hn_speedup_of(before.timing.runs, after.timing.runs,
                                                  (size_t)after.timing.iterations);
        t.verdicts[hn_benchmark_compare(&before, &after, &speedup)]++;
        assert_true(speedup.low <= speedup.median && speedup.median <= speedup.high);
        t.covered += speedup.low <= truth && truth <= speedup.high;
        t.covered_by_runs += naive.low <= truth && truth <= naive.high;
        hn_arena_free(arena);
    }
    return t;
}

static void the_interval_covers_what_differs_between_sessions(void **state)
{
    (void)state;
    tally t = try_often((world){6, 100, .layout = 0.03, .noise = 0.01}, 1);
    assert_true(t.covered_by_runs < 120);
    assert_true(t.covered >= 190);
    assert_int_equal(t.verdicts[HN_NO_DIFFERENCE], t.covered);
    assert_true(try_often((world){3, 3, .layout = 0.03, .noise = 0.2}, 1).covered >= 190);
}

static void a_real_difference_is_found(void **state)
{
    (void)state;
    world quiet = {6, 20, .layout = 0.01, .noise = 0.02};
    tally faster = try_often(quiet, 1.06);
    assert_true(faster.verdicts[HN_FASTER] >= 190 && faster.covered >= 190);
    assert_true(try_often(quiet, 1 / 1.06).verdicts[HN_SLOWER] >= 190);
}

static void one_load_or_a_few_runs_settle_little(void **state)
{
    (void)state;
    assert_int_equal(try_often((world){1, .runs = 50}, 1.04).verdicts[HN_NO_DIFFERENCE], 200);
    assert_int_equal(try_often((world){1, .runs = 50}, 1.06).verdicts[HN_FASTER], 200);
    assert_int_equal(try_often((world){1, .runs = 5}, 2).verdicts[HN_TOO_FEW_RUNS], 200);
}

static void the_interval_across_loads_is_students(void **state)
{
    (void)state;
    double a = exp(0.1), b = exp(0.2), c = exp(0.3);
    hn_benchmark_result before = {.timing = {.iterations = 6, .runs = (double[]){a, a, b, b, c, c}},
                                  .loads = 3,
                                  .ends = {2, 4, 6}},
                        after = before;
    after.timing.runs = (double[]){1, 1, 1, 1, 1, 1};
    hn_speedup speedup;
    assert_int_equal(hn_benchmark_compare(&before, &after, &speedup), HN_NO_DIFFERENCE);
    assert_near(speedup.median, b);
    assert_near(speedup.low, exp(0.2 - 4.303 * 0.1 / sqrt(3)) / 1.01);
    assert_near(speedup.high, exp(0.2 + 4.303 * 0.1 / sqrt(3)) * 1.01);
}

#define EVENT(kind, name, op, start, duration)                                               \
    "\n{\"cat\" : \"" kind "\",\"pid\" :1,\"tid\" :1,\"dur\" :" #duration ",\"ts\" :" #start \
    ",\"ph\" : \"X\",\"name\" :\"" name "\",\"args\" : {\"op_name\" : \"" op "\"}},"

static void a_profile_gives_own_times_without_the_warm_up(void **state)
{
    static const char *const events[] = {
        EVENT("Node", "loop_kernel_time", "Loop", 0, 900),
        EVENT("Session", "model_run", "", 0, 1000),
        EVENT("Node", "step_kernel_time", "Add", 1010, 30),
        EVENT("Node", "step_kernel_time", "Add", 1050, 45),
        EVENT("Node", "loop_kernel_time", "Loop", 1005, 100),
        EVENT("Session", "model_run", "", 1001, 110),
        EVENT("Kernel", "add", "", 500, 400),
        EVENT("Kernel", "add", "", 1020, 12),
    };
    hn_text profile = {.arena = *state};
    for (size_t i = 0; i < HN_COUNT(events); i++)
        hn_text_add(&profile, events[i]);
    hn_bytes text = hn_bytes_of(hn_text_string(&profile));
    hn_op_trace trace;
    assert_int_equal(hn_op_trace_read(*state, text, 1, false, &trace, NULL), HONE_OK);
    assert_int_equal(trace.runs, 1);
    assert_int_equal(trace.nodes.count, 2);
    assert_string_equal(trace.nodes.items[0]->name, "step");
    assert_near(trace.nodes.items[0]->time, 75e-6);
    assert_near(trace.nodes.items[0]->calls, 2);
    assert_string_equal(trace.operators.items[1].op, "Loop");
    assert_near(trace.operators.items[1].share, 0.25);
    assert_near(trace.device_time, 12e-6);
    assert_int_equal(hn_op_trace_read(*state, text, 2, false, &trace, NULL), HONE_ERROR_RUNTIME);
}

#define RAW(kind, name, start, duration, arguments)                                          \
    "\n{\"cat\" : \"" kind "\",\"pid\" :1,\"tid\" :1,\"dur\" :" #duration ",\"ts\" :" #start \
    ",\"ph\" : \"X\",\"name\" :\"" name "\",\"args\" : {" arguments "}},"
#define NODE(name, provider, start, duration)         \
    RAW("Node", name "_kernel_time", start, duration, \
        "\"op_name\" : \"" name "\",\"provider\" : \"" provider "\"")
#define PARENT(name) "\"parent_name\" : \"" name "_kernel_time\",\"stream\" : \"7\""

/* Two runs, the first to warm up. In the second the device works for 300 and 80, and the CPU 20. */
static void assert_kernels_count(hn_arena *arena, const char *kernels)
{
    static const char *const events[] = {
        NODE("a&b", "GPU", 1000, 9),
        EVENT("Session", "model_run", "", 1000, 4000),
        NODE("a&b", "GPU", 5010, 2),
        NODE("small", "GPU", 5020, 5),
        NODE("wait", "GPU", 5030, 400),
        NODE("host", "CPUExecutionProvider", 5440, 20),
        EVENT("Session", "model_run", "", 5001, 500),
    };
    hn_text profile = {.arena = arena};
    for (size_t i = 0; i < HN_COUNT(events); i++)
        hn_text_add(&profile, events[i]);
    hn_text_add(&profile, kernels);
    hn_op_trace trace;
    assert_int_equal(
        hn_op_trace_read(arena, hn_bytes_of(hn_text_string(&profile)), 1, true, &trace, NULL),
        HONE_OK);
    static const char *const names[] = {"a&b", "small", "host"};
    static const double times[] = {300e-6, 80e-6, 20e-6};
    for (size_t i = 0; i < HN_COUNT(names); i++) {
        assert_string_equal(trace.nodes.items[i]->name, names[i]);
        assert_near(trace.nodes.items[i]->time, times[i]);
        assert_near(trace.operators.items[i].share, times[i] / 400e-6);
    }
    assert_true(isnan(trace.nodes.items[3]->time) && isnan(trace.operators.items[3].share));
    assert_near(trace.device_time, 380e-6);
}

static void a_launched_node_has_the_time_of_its_kernels(void **state)
{
    static const char *const cuda[] = {
        RAW("Kernel", "gemm", 1100, 2000, PARENT("a&b")),
        RAW("Api", "launch", 5010, 1, PARENT("a&b")),
        RAW("Kernel", "pad", 5015, 100, PARENT("a&b")),
        RAW("Kernel", "gemm", 5115, 200, PARENT("a&b")),
        RAW("Kernel", "add", 5315, 80, PARENT("small")),
    };
    /* By a clock of its own, and with a kernel that only the first run has. */
    static const char *const webgpu[] = {
        RAW("Api", "a&b&Conv&Pack", 0, 5500, ""),   RAW("Api", "a&b&Conv&MatMul", 6000, 900, ""),
        RAW("Api", "small&Add&Add", 7000, 700, ""), RAW("Api", "a&b&Conv&MatMul", 8000, 300, ""),
        RAW("Api", "small&Add&Add", 8300, 80, ""),
    };
    hn_text first = {.arena = *state}, second = {.arena = *state};
    for (size_t i = 0; i < HN_COUNT(cuda); i++) {
        hn_text_add(&first, cuda[i]);
        hn_text_add(&second, webgpu[i]);
    }
    assert_kernels_count(*state, hn_text_string(&first));
    assert_kernels_count(*state, hn_text_string(&second));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_covers_what_differs_between_sessions),
        cmocka_unit_test(a_real_difference_is_found),
        cmocka_unit_test(one_load_or_a_few_runs_settle_little),
        cmocka_unit_test(the_interval_across_loads_is_students),
        ARENA_TEST(a_profile_gives_own_times_without_the_warm_up),
        ARENA_TEST(a_launched_node_has_the_time_of_its_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
