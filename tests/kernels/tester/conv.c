#include "compute/conv.h"

#include "kernels/tester/tester.h"

typedef struct example {
    hk_conv_settings is;
    hk_conv_constants constants;
    hk_conv_call call;
    double *weights; /* what the constants stand for */
} example;

static size_t pick(size_t least, size_t most)
{
    return least + (size_t)((draw() + 1) / 2 * (double)(most - least + 1));
}

static hk_axis axis_of(size_t inputs, size_t taps, size_t stride, size_t dilation, size_t before,
                       size_t after)
{
    hk_axis axis = {taps, stride, dilation, before, .inputs = inputs};
    size_t reach = hk_reach(&axis, 1);
    axis.inputs += before + inputs + after < reach ? reach - before - inputs - after : 0;
    axis.outputs = (before + axis.inputs + after - reach) / stride + 1;
    return axis;
}

static size_t depth_of(const hk_conv_settings *is)
{
    return is->taps * is->inputs / is->groups;
}

static size_t result_count(const example *e)
{
    const hk_sweep *s = &e->call.sweep;
    return s->batch * s->down.outputs * s->across.outputs * e->is.filters;
}

static size_t input_count(const example *e)
{
    const hk_sweep *s = &e->call.sweep;
    return s->batch * s->down.inputs * s->across.inputs * e->is.inputs;
}

/* With `are_alike`, every weight is as large as its type and its bounds allow. */
static example example_of(hk_conv_settings is, hk_sweep sweep, bool are_alike)
{
    is.rows = is.squeezes ? 1 : sweep.down.taps;
    is.taps = is.squeezes ? 1 : sweep.down.taps * sweep.across.taps;
    is.dilates = sweep.down.dilation * sweep.across.dilation > 1;
    static const size_t sizes[] = {[HK_IN_FLOATS] = 4, [HK_IN_WORDS] = 2, [HK_IN_BYTES] = 1};
    size_t depth = depth_of(&is), count = is.filters * depth;
    void *stored = new_array(count * sizes[is.arithmetic]);
    double largest = is.arithmetic == HK_IN_WORDS ? 32767 : 30, *weights = new_array(count * 8);
    const float *scales = new_floats(is.filters, 1 / largest, 0.5 / largest);
    for (size_t i = 0; i < count; i++) {
        double code = round(largest * (are_alike ? 1 : draw()));
        weights[i] = (float)(code * scales[i / depth]);
        if (is.arithmetic == HK_IN_FLOATS)
            ((float *)stored)[i] = (float)weights[i];
        else if (is.arithmetic == HK_IN_WORDS)
            ((int16_t *)stored)[i] = (int16_t)code;
        else
            ((int8_t *)stored)[i] = (int8_t)code;
    }
    example e = {is, {[HK_CONV_WEIGHTS] = stored}, {.sweep = sweep}, weights};
    e.constants[HK_CONV_SCALES] = is.arithmetic == HK_IN_FLOATS ? NULL : scales;
    e.call.x = new_floats(input_count(&e), 0.3, 1);
    e.call.result = new_array(result_count(&e) * sizeof(float));
    return e;
}

static double constant_or(const example *e, int input, size_t index, double otherwise)
{
    return e->constants[input] ? ((const float *)e->constants[input])[index] : otherwise;
}

static double input_at(const example *e, size_t picture, size_t y, size_t x, size_t channel)
{
    size_t height = e->call.sweep.down.inputs, width = e->call.sweep.across.inputs;
    if (y >= height || x >= width)
        return 0;
    size_t pixel = y * width + x, channels = e->is.inputs;
    size_t at =
        e->is.channels_first ? channel * height * width + pixel : pixel * channels + channel;
    return (double)e->call.x[picture * height * width * channels + at] *
           (e->call.gate ? e->call.gate[picture * channels + channel] : 1);
}

static double activated(const hk_conv_settings *is, double y)
{
    double share = fmin(fmax(is->alpha * y + is->beta, 0), 1);
    const double results[] = {[HK_NO_ACTIVATION] = y,
                              [HK_RELU] = fmax(y, 0),
                              [HK_GELU] = y * erfc(-y / sqrt(2)) / 2,
                              [HK_GELU_TANH] =
                                  y * (1 + tanh(0.7978845608 * y * (1 + 0.044715 * y * y))) / 2,
                              [HK_SWISH] = y / (1 + exp(-is->alpha * y)),
                              [HK_SIGMOID] = 1 / (1 + exp(-y)),
                              [HK_CLIP] = fmin(fmax(y, is->alpha), is->beta),
                              [HK_LEAKY_RELU] = y < 0 ? is->alpha * y : y,
                              [HK_HARD_SIGMOID] = share,
                              [HK_HARD_SWISH] = y * share};
    return results[is->activation];
}

static double wanted(const example *e, size_t index)
{
    const hk_axis *down = &e->call.sweep.down, *across = &e->call.sweep.across;
    size_t filter = index % e->is.filters, pixel = index / e->is.filters;
    size_t own = e->is.inputs / e->is.groups, first = filter / (e->is.filters / e->is.groups) * own;
    size_t taps = down->taps * across->taps;
    double y = constant_or(e, HK_CONV_BIAS, filter, 0);
    for (size_t tap = 0; tap < taps; tap++) {
        size_t row = hk_input_at(down, pixel / across->outputs % down->outputs, tap / across->taps);
        size_t column = hk_input_at(across, pixel % across->outputs, tap % across->taps);
        for (size_t i = 0, k = e->is.squeezes ? 0 : tap * own; i < own; i++, k++)
            y += input_at(e, pixel / across->outputs / down->outputs, row, column, first + i) *
                 e->weights[filter * depth_of(&e->is) + k] * constant_or(e, HK_CONV_GAINS, k, 1) /
                 (e->is.squeezes ? (double)taps : 1);
    }
    double residual = e->call.residual ? e->call.residual[index] : 0;
    y = activated(&e->is, y + (e->is.residual_first ? residual : 0));
    return y * constant_or(e, HK_CONV_RESULT_SCALE, filter, 1) +
           constant_or(e, HK_CONV_RESULT_SHIFT, filter, 0) + (e->is.residual_first ? 0 : residual);
}

static void run(const example *e)
{
    hk_conv layer;
    assert_null(hk_conv_pack(&layer, variant, e->is, e->constants));
    assert_true(hk_conv_run(&layer, &e->call, &host));
    hk_conv_free(&layer);
}

/* Beside sums whose size is about the root of their count of terms. */
static double tolerance_of(const hk_conv_settings *is)
{
    static const double errors[][2] = {
        [HK_IN_FLOATS] = {1e-5, 4e-5}, [HK_IN_WORDS] = {2e-3, 8e-3}, [HK_IN_BYTES] = {0.05, 0.1}};
    return errors[is->arithmetic][is->winograd] * sqrt((double)depth_of(is));
}

/* The last picture must also come out the same, bit for bit, when it is alone. */
static void check(example e)
{
    run(&e);
    for (size_t i = 0; i < result_count(&e); i++)
        assert_near(e.call.result[i], wanted(&e, i), tolerance_of(&e.is));
    size_t skipped = e.call.sweep.batch - 1;
    e.call.sweep.batch = 1;
    const float *together = e.call.result + skipped * result_count(&e);
    e.call.x += skipped * input_count(&e);
    e.call.residual = e.call.residual ? e.call.residual + skipped * result_count(&e) : NULL;
    e.call.gate = e.call.gate ? e.call.gate + skipped * e.is.inputs : NULL;
    e.call.result = new_array(result_count(&e) * sizeof(float));
    run(&e);
    assert_memory_equal(e.call.result, together, result_count(&e) * sizeof(float));
    free_arrays();
}

static hk_conv_settings settings_of(size_t index, size_t inputs, size_t filters, size_t groups)
{
    return (hk_conv_settings){groups > 1 ? index % 2 : index % 3,
                              inputs * groups,
                              filters * groups,
                              groups,
                              .run = pick(0, 1) ? HK_SHORT_RUN : HK_LONG_RUN,
                              .zero_point = pick(0, 1) ? 128 : 100,
                              .residual_first = pick(0, 1),
                              .activation = (hk_activation)(index % (HK_HARD_SWISH + 1)),
                              .alpha = 0.25F,
                              .beta = 0.625F};
}

static example with_ending(example e)
{
    size_t filters = e.is.filters;
    e.constants[HK_CONV_BIAS] = pick(0, 2) ? new_floats(filters, 0, 1) : NULL;
    e.call.residual = pick(0, 1) ? new_floats(result_count(&e), 0, 1) : NULL;
    if (pick(0, 2) == 0) {
        e.constants[HK_CONV_RESULT_SCALE] = new_floats(filters, 0, 1);
        e.constants[HK_CONV_RESULT_SHIFT] = new_floats(filters, 0, 1);
    }
    if (e.is.arithmetic == HK_IN_BYTES && !e.is.winograd && pick(0, 1))
        e.constants[HK_CONV_GAINS] = new_floats(depth_of(&e.is), 0.8, 0.2);
    return e;
}

static hk_axis any_axis(size_t most_inputs, size_t most_taps)
{
    return axis_of(pick(1, most_inputs), pick(1, most_taps), pick(1, 3), pick(0, 3) ? 1 : 2,
                   pick(0, 2), pick(0, 2));
}

static void patches_are_right_for_any_window(void **state)
{
    (void)state;
    for (size_t i = 0; i < 90; i++) {
        size_t groups = i % 4 == 3 ? pick(2, 6) : 1;
        hk_conv_settings is = settings_of(i, pick(1, 40 / groups), pick(1, 40 / groups), groups);
        check(with_ending(
            example_of(is, (hk_sweep){pick(1, 2), any_axis(5, 3), any_axis(9, 3)}, false)));
    }
}

static void pixels_are_right_with_a_gate_or_squeezed(void **state)
{
    (void)state;
    for (size_t i = 0; i < 60; i++) {
        hk_conv_settings is =
            settings_of(i, i % 2 ? 8 * pick(1, 8) : pick(1, 140), pick(1, 5) * 8 - i % 4 / 3, 1);
        is.squeezes = i % 5 == 0;
        size_t height = pick(1, 3), width = pick(1, 9), stride = i % 5 == 1 ? 2 : 1;
        hk_sweep sweep = {pick(1, 3), axis_of(height, is.squeezes ? height : 1, stride, 1, 0, 0),
                          axis_of(width, is.squeezes ? width : 1, stride, 1, 0, 0)};
        example e = with_ending(example_of(is, sweep, false));
        e.call.gate =
            stride == 1 && pick(0, 1) ? new_floats(sweep.batch * is.inputs, 0.5, 0.5) : NULL;
        check(e);
    }
}

static void few_channels_are_right_in_both_layouts(void **state)
{
    (void)state;
    for (size_t i = 0; i < 24; i++) {
        hk_conv_settings is = settings_of(i, i % 3 + 1, pick(1, i < 8 ? 3 : 20), 1);
        is.arithmetic = i % 2 ? HK_IN_WORDS : HK_IN_FLOATS;
        is.channels_first = i / 2 % 2;
        /* The first have several areas to a row, and the next several to a picture. */
        size_t height = i < 4   ? 2
                        : i < 8 ? 25
                                : pick(1, 6),
               width = i < 4   ? 530
                       : i < 8 ? 25
                               : pick(1, 9);
        size_t stride = i < 8 ? 1 : pick(1, 3);
        hk_sweep sweep = {2, axis_of(height, pick(1, 3), stride, 1, pick(0, 3), pick(0, 3)),
                          axis_of(width, pick(2, 4), stride, 1, pick(0, 4), pick(0, 4))};
        check(with_ending(example_of(is, sweep, false)));
    }
}

static void squares_are_right_at_every_edge(void **state)
{
    (void)state;
    for (size_t i = 0; i < 30; i++) {
        size_t groups = i % 5 == 4 ? 3 : 1, large = i < 3 ? 17 : 0; /* for several blocks */
        hk_conv_settings is = settings_of(i, pick(1, large ? 4 : 36 / groups),
                                          pick(1, large ? 3 : 36 / groups), groups);
        is.winograd = true;
        hk_sweep sweep = {2, axis_of(large + pick(1, 5), 3, 1, 1, pick(0, 2), pick(0, 2)),
                          axis_of(large + pick(1, 8), 3, 1, 1, pick(0, 2), pick(0, 2))};
        check(with_ending(example_of(is, sweep, false)));
    }
}

static void depthwise_is_right_for_any_window(void **state)
{
    (void)state;
    for (size_t i = 0; i < 48; i++) {
        hk_conv_settings is = settings_of(i, 1, 1, pick(2, 36));
        is.arithmetic = HK_IN_FLOATS;
        size_t taps = 3 + i % 3 * 2, stride = i / 3 % 2 + 1;
        hk_axis across = i < 36 ? axis_of(stride * (i / 6 % 2 ? 7 : pick(1, 17)), taps, stride, 1,
                                          taps / 2, taps / 2)
                                : any_axis(20, 4);
        check(with_ending(example_of(is, (hk_sweep){pick(1, 2), any_axis(4, 3), across}, false)));
    }
}

static void large_weights_go_panel_by_panel(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        hk_sweep sweep = {1, axis_of(1, 1, 1, 1, 0, 0), axis_of(13, 3, 1, 1, 1, 1)};
        check(with_ending(example_of(settings_of(i, (size_t)110 << i, 130, 1), sweep, false)));
    }
}

/* Sums are largest where a token lies along its filter. For squares, the signs of each row of the
 * transform make one point as large as it can be. */
static void the_worst_inputs_do_not_overflow(void **state)
{
    (void)state;
    static const float patterns[][HK_SQUARE] = {{1, 1, 1, 1, 1, 1},
                                                {1, 0, -2.5F, 0, 1, 0},
                                                {0, -1.414F, -2, 0.707F, 1, 0},
                                                {0, -0.707F, -0.5F, 1.414F, 1, 0}};
    for (size_t i = 0; i < 32; i++) {
        size_t form = i % 8; /* words and bytes, in patches and squares, of many and few channels */
        hk_conv_settings is = settings_of(1 + form % 2, form < 4 ? 64 : 2, 1, 1);
        is.winograd = form / 2 % 2;
        is.activation = HK_NO_ACTIVATION;
        hk_axis axis = axis_of(HK_SQUARE, 3, 1, 1, 0, 0);
        example e = example_of(is, (hk_sweep){1, axis, axis}, true);
        for (size_t k = 0; k < input_count(&e); k++)
            ((float *)e.call.x)[k] = -1e9F * patterns[i / 8][k / is.inputs / HK_SQUARE] *
                                     patterns[i / 8][k / is.inputs % HK_SQUARE];
        run(&e);
        for (size_t k = 0; k < result_count(&e); k++)
            assert_near(e.call.result[k], wanted(&e, k),
                        (form % 2 ? 0.2 : 0.02) * 1e9 * (double)depth_of(&e.is));
        free_arrays();
    }
}

static void what_is_not_finite_spoils_only_its_own_picture(void **state)
{
    (void)state;
    for (size_t i = 0; i < 24; i++) {
        hk_conv_settings is = settings_of(i % 3, i / 3 % 2 ? 20 : 3, 2, 1);
        is.winograd = i / 6 % 2;
        is.activation = i % 2 ? HK_HARD_SWISH : HK_RELU;
        hk_axis axis = axis_of(3, 3, 1, 1, 0, 0);
        example e = example_of(is, (hk_sweep){3, axis, axis}, false);
        float *x = (float *)e.call.x;
        size_t picture = input_count(&e) / 3;
        x[picture / 2] = i < 12 || is.arithmetic == HK_IN_FLOATS ? NAN : -INFINITY;
        memset(x + picture, 0, picture * sizeof(float));
        run(&e);
        for (size_t k = 0; k < result_count(&e); k++)
            assert_near(e.call.result[k], k < 2 ? NAN : wanted(&e, k),
                        k < 4 ? 0 : tolerance_of(&e.is));
        free_arrays();
    }
}

/* All inputs are at their means, so nothing of the second rounding is left. */
static void means_make_up_for_rounding_the_points(void **state)
{
    (void)state;
    hk_conv_settings is = settings_of(HK_IN_BYTES, 64, 20, 1);
    is.winograd = true;
    is.activation = HK_NO_ACTIVATION;
    hk_axis axis = axis_of(4, 3, 1, 1, 0, 0);
    example e = example_of(is, (hk_sweep){1, axis, axis}, false);
    float *x = (float *)e.call.x;
    for (size_t k = 0; k < input_count(&e); k++)
        x[k] = k % HK_SHORT_RUN == 0 && k % (2 * is.run) < HK_SHORT_RUN ? 5 : 0;
    e.constants[HK_CONV_MEANS] = x;
    run(&e);
    for (size_t k = 0; k < result_count(&e); k++)
        assert_near(e.call.result[k], wanted(&e, k), 1e-4);
    free_arrays();
}

int test_convolutions(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patches_are_right_for_any_window),
        cmocka_unit_test(pixels_are_right_with_a_gate_or_squeezed),
        cmocka_unit_test(few_channels_are_right_in_both_layouts),
        cmocka_unit_test(squares_are_right_at_every_edge),
        cmocka_unit_test(depthwise_is_right_for_any_window),
        cmocka_unit_test(large_weights_go_panel_by_panel),
        cmocka_unit_test(the_worst_inputs_do_not_overflow),
        cmocka_unit_test(what_is_not_finite_spoils_only_its_own_picture),
        cmocka_unit_test(means_make_up_for_rounding_the_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
