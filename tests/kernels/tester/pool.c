#include "compute/pool.h"

#include "kernels/tester/tester.h"

static double pooled(const hk_pool_call *c, size_t pixel, size_t channel)
{
    const hk_axis *down = &c->sweep.down, *across = &c->sweep.across;
    size_t taps = down->taps * across->taps, count = 0;
    size_t picture = pixel / across->outputs / down->outputs;
    double largest = -INFINITY, sum = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        size_t y = hk_input_at(down, pixel / across->outputs % down->outputs, tap / across->taps);
        size_t x = hk_input_at(across, pixel % across->outputs, tap % across->taps);
        if (y >= down->inputs || x >= across->inputs)
            continue;
        float v = c->x[((picture * down->inputs + y) * across->inputs + x) * c->channels + channel];
        largest = fmax(largest, v);
        sum += v;
        count++;
    }
    return c->averages ? sum / (double)(c->counts_padding ? taps : count) : largest;
}

static void pools_are_right_at_every_edge(void **state)
{
    (void)state;
    for (size_t i = 0; i < 72; i++) {
        size_t pad = i % 2, stride = i / 2 % 2 + 1;
        hk_pool_call c = {
            {2, {2, 1, 1, pad, 3, 2 + pad}, {3, stride, 1, pad, 7, (4 + 2 * pad) / stride + 1}},
            i + 1,
            i % 3 > 0,
            .counts_padding = i % 3 > 1};
        size_t count = 2 * c.sweep.down.outputs * c.sweep.across.outputs * c.channels;
        c.x = new_floats((size_t)2 * 3 * 7 * c.channels, -2, 1);
        c.result = new_array(count * sizeof(float));
        hk_pool_run(variant, &c, &host);
        for (size_t k = 0; k < count; k++)
            assert_near(c.result[k], pooled(&c, k / c.channels, k % c.channels), 2e-6);
        free_arrays();
    }
}

int test_pools(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pools_are_right_at_every_edge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
