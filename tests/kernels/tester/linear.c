#include "compute/linear.h"

#include <stdlib.h>

#include "kernels/tester/tester.h"

typedef struct layer_case {
    hk_linear_settings is;
    size_t tokens, width;
    bool smooths, has_residual;
    void *constants[HK_LINEAR_INPUTS];
    float *x;
} layer_case;

static const float *floats_of(const layer_case *c, int input)
{
    return c->constants[input];
}

static void fill_case(layer_case *c)
{
    const hk_linear_settings *is = &c->is;
    size_t inputs = is->inputs, blocks = hk_pieces(inputs, HK_BLOCK);
    c->width = is->widths[0] + is->widths[1] + is->widths[2];
    size_t bytes = c->width * (is->nibbles ? blocks * HK_BLOCK / 2 : inputs);
    int8_t *codes = c->constants[HK_CODES] = new_array(bytes);
    for (size_t i = 0; i < bytes; i++)
        codes[i] = (int8_t)lrint(draw() * (is->nibbles ? 127 : 30));
    c->constants[HK_SCALES] = new_floats(c->width * (is->nibbles ? blocks : 1), 0.02, 0.01);
    uint8_t *zeros = c->constants[HK_ZERO_POINTS] = new_array(c->width * ((blocks + 1) / 2));
    for (size_t i = 0; i < c->width * ((blocks + 1) / 2); i++)
        zeros[i] = (uint8_t)lrint(127.5 + 127.4 * draw());
    c->constants[HK_BIAS] = new_floats(c->width, 0, 1);
    c->constants[HK_NORM_SCALE] = new_floats(inputs, 1, 0.5);
    c->constants[HK_NORM_SHIFT] = new_floats(inputs, 0, 0.5);
    c->constants[HK_GAINS] = c->smooths ? new_floats(inputs, 1, 0.5) : NULL;
    c->constants[HK_OFFSETS] = c->smooths ? new_floats(inputs, 0, 0.5) : NULL;
    c->constants[HK_FLOAT_WEIGHTS] = new_floats(is->float_count * c->width, 0, 1);
    c->x = new_floats(c->tokens * inputs, is->norm ? 3 : 0, 2);
}

static void check_prepared(const layer_case *c, const float *x, const float *normalized,
                           const float *prepared)
{
    size_t inputs = c->is.inputs;
    double mean = 0, square = c->is.epsilon;
    for (size_t k = 0; c->is.norm == HK_LAYER_NORM && k < inputs; k++)
        mean += x[k] / (double)inputs;
    for (size_t k = 0; k < inputs; k++)
        square += (x[k] - mean) * (x[k] - mean) / (double)inputs;
    for (size_t k = 0; k < inputs; k++) {
        double want = x[k];
        if (c->is.norm) {
            want = (want - mean) / sqrt(square) * floats_of(c, HK_NORM_SCALE)[k] +
                   floats_of(c, HK_NORM_SHIFT)[k];
            assert_near(normalized[k], want, 2e-5);
        }
        if (c->smooths)
            want = want * floats_of(c, HK_GAINS)[k] + floats_of(c, HK_OFFSETS)[k];
        assert_near(prepared[k], want, 3e-5);
    }
}

/* Each of these two checks a token's codes, and gives what they stand for. Which way a tie is
 * rounded is the variant's own choice. */

static void check_byte_codes(const hk_linear *layer, const float *x, uint8_t *codes,
                             double *rounded)
{
    const hk_linear_settings *is = &layer->is;
    double step = variant->quantize_token(layer, x, codes), want = HK_LEAST_STEP, square = 0;
    for (size_t k = 0; k < is->inputs; k++) {
        square = (k % is->run ? square : 0) + (double)x[k] * x[k];
        want = fmax(want, sqrt(square) / HK_TOKEN_NORM);
        want = fmax(want, x[k] / (x[k] > 0 ? 255.0 - is->zero_point : -is->zero_point));
        size_t at = k / layer->group * layer->group * variant->rows + hk_woven_place(k, is->run);
        int code = variant->signed_codes ? (int8_t)codes[at] - INT8_MIN : codes[at];
        rounded[k] = (code - is->zero_point) * step;
        assert_near(rounded[k], x[k], 0.5001 * step);
    }
    assert_near(step, want, 1e-6 * want);
}

static void check_block_codes(const hk_linear *layer, const float *x, uint8_t *codes,
                              double *rounded)
{
    variant->quantize_blocks(layer, x, codes);
    for (size_t top = 0; top < layer->is.inputs; top += HK_BLOCK) {
        const hk_token_block *block = (hk_token_block *)codes + top / HK_BLOCK * variant->rows;
        double want = HK_LEAST_STEP;
        for (size_t k = top; k < hk_least(top + HK_BLOCK, layer->is.inputs); k++) {
            want = fmax(want, fabsf(x[k]) / 127.0);
            rounded[k] = block->codes[k - top] * (double)block->step;
            assert_near(rounded[k], x[k], 0.5001 * block->step);
        }
        assert_near(block->step, want, 1e-6 * want);
    }
}

static double weight_at(const layer_case *c, size_t filter, size_t k)
{
    if (!c->is.nibbles)
        return ((const int8_t *)c->constants[HK_CODES])[filter * c->is.inputs + k] *
               (double)floats_of(c, HK_SCALES)[filter];
    const uint8_t *codes = c->constants[HK_CODES], *zeros = c->constants[HK_ZERO_POINTS];
    size_t blocks = hk_pieces(c->is.inputs, HK_BLOCK), block = k / HK_BLOCK;
    int code = codes[(filter * blocks * HK_BLOCK + k) / 2] >> k % 2 * 4 & 15;
    int zero = zeros[filter * ((blocks + 1) / 2) + block / 2] >> block % 2 * 4 & 15;
    return (code - zero) * (double)floats_of(c, HK_SCALES)[filter * blocks + block];
}

/* *size grows by the magnitudes of its terms. */
static double product_of(const layer_case *c, size_t filter, const float *prepared,
                         const double *rounded, double *size)
{
    double sum = floats_of(c, HK_BIAS)[filter];
    for (size_t k = 0; k < c->is.inputs; k++) {
        sum += rounded[k] * weight_at(c, filter, k);
        *size += fabs(rounded[k] * weight_at(c, filter, k));
    }
    for (size_t i = 0; i < c->is.float_count; i++)
        sum += (double)prepared[c->is.float_inputs[i]] *
               floats_of(c, HK_FLOAT_WEIGHTS)[i * c->width + filter];
    return sum;
}

static double activated(const hk_linear_settings *is, double x)
{
    switch (is->activation) {
    case HK_RELU:
        return fmax(x, 0);
    case HK_GELU:
        return x / 2 * erfc(-x / sqrt(2));
    case HK_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case HK_SWISH:
        return x / (1 + exp(-is->alpha * x));
    default:
        return x;
    }
}

static void check_results(const layer_case *c, const hk_linear_call *call, size_t token,
                          const float *prepared, const double *rounded)
{
    const hk_linear_settings *is = &c->is;
    for (size_t part = 0, filter = 0; part < is->parts - is->gated; part++) {
        for (size_t i = 0; i < is->widths[part]; i++, filter++) {
            size_t at = token * is->widths[part] + i;
            double size = 5, want = activated(is, product_of(c, filter, prepared, rounded, &size));
            if (is->gated) {
                want *= product_of(c, is->widths[0] + i, prepared, rounded, &size);
                size *= size;
            }
            want += call->residual ? call->residual[at] : 0;
            assert_near(call->results[part][at], want, 1e-6 * size);
        }
    }
}

static const char *pack(const layer_case *c, const hk_variant *with, hk_linear *layer)
{
    return hk_linear_pack(layer, with, c->is, (const void *const *)c->constants);
}

static hk_linear_call run_layer(const layer_case *c, const hk_linear *layer)
{
    hk_linear_call call = {c->tokens, .x = c->x};
    for (size_t i = 0; i < c->is.parts; i++)
        call.results[i] = new_array(c->tokens * c->is.widths[i] * sizeof(float));
    call.residual = c->has_residual ? new_floats(c->tokens * c->width, 0, 1) : NULL;
    call.normalized = c->is.norm ? new_array(c->tokens * c->is.inputs * sizeof(float)) : NULL;
    assert_true(hk_linear_run(layer, &call, &host));
    return call;
}

static void check_filled_layer(const layer_case *c)
{
    hk_linear layer;
    assert_null(pack(c, variant, &layer));
    hk_linear_call call = run_layer(c, &layer);
    size_t inputs = c->is.inputs;
    float *prepared = new_array(layer.depth * sizeof(float));
    double *rounded = new_array(inputs * sizeof(double));
    uint8_t *codes = new_array(layer.groups * variant->rows * layer.token_bytes);
    for (size_t i = 0; i < c->tokens; i++) {
        variant->prepare_token(&layer, c->x + i * inputs, NULL, prepared);
        check_prepared(c, c->x + i * inputs, c->is.norm ? call.normalized + i * inputs : NULL,
                       prepared);
        (c->is.nibbles ? check_block_codes : check_byte_codes)(&layer, prepared, codes, rounded);
        check_results(c, &call, i, prepared, rounded);
    }
    hk_linear_free(&layer);
    free_arrays();
}

static void check_layer(layer_case c)
{
    fill_case(&c);
    check_filled_layer(&c);
}

enum { KINDS = 3 }; /* short runs, long runs, and nibbles */

static layer_case plain_layer(size_t kind, size_t tokens, size_t inputs, size_t width)
{
    return (layer_case){{inputs,
                         1,
                         {width},
                         kind == 2,
                         kind ? HK_LONG_RUN : HK_SHORT_RUN,
                         128,
                         .epsilon = 1e-5F,
                         .alpha = 1.7F},
                        .tokens = tokens};
}

static void layers_are_right_at_every_remainder(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (size_t tokens = 0; tokens <= 2 * variant->rows + 1; tokens++)
            check_layer(plain_layer(kind, tokens, 70, variant->columns + 1));
        for (size_t width = 1; width <= 2 * variant->columns + 1; width++) {
            layer_case c = plain_layer(kind, 2, 40, width);
            c.has_residual = true;
            check_layer(c);
        }
        for (size_t inputs = 1; inputs <= 4 * HK_LONG_RUN + 1; inputs++) {
            layer_case c = plain_layer(kind, 2, inputs, 3);
            c.is.norm = inputs > 4 ? (hk_norm)(inputs % 3) : HK_NO_NORM;
            check_layer(c);
        }
    }
}

static void layers_are_right_across_bands_and_tasks(void **state)
{
    (void)state;
    check_layer(plain_layer(0, 450, 1000, 2));
    check_layer(plain_layer(1, 2, 33, 130 * variant->columns + 1));
}

static void what_is_fused_is_right(void **state)
{
    (void)state;
    for (size_t i = 0; i < 120; i++) {
        layer_case c = plain_layer(i % KINDS, 1 + i % 7, 45, 1 + i % 37);
        c.is.activation = (hk_activation)(i % 5);
        c.is.norm = (hk_norm)(i / 3 % 3);
        c.is.zero_point = i / 7 % 2 ? 64 : 128;
        c.smooths = i / 9 % 2;
        c.is.float_count = i / 5 % 3 * 8;
        for (size_t k = 0; k < c.is.float_count; k++)
            c.is.float_inputs[k] = 44 - 2 * k;
        c.has_residual = i % 4 == 0;
        c.is.gated = i % 4 == 1;
        if (c.is.gated || (i % 4 == 2 && !c.is.activation)) {
            c.is.parts = c.is.gated ? 2 : 3;
            c.is.widths[1] = c.is.gated ? c.is.widths[0] : 33;
            c.is.widths[2] = c.is.gated ? 0 : 5;
        }
        check_layer(c);
    }
}

static void activations_are_right_far_from_zero(void **state)
{
    (void)state;
    for (hk_activation activation = HK_RELU; activation <= HK_SWISH; activation++) {
        layer_case c = plain_layer(0, 1, 1, 801);
        c.is.activation = activation;
        fill_case(&c);
        float *bias = c.constants[HK_BIAS];
        for (size_t i = 0; i < c.width; i++)
            bias[i] = (float)sinh(((double)i - 400) / 60);
        bias[0] = -1e30F;
        c.x[0] = 0;
        hk_linear layer;
        assert_null(pack(&c, variant, &layer));
        const float *y = run_layer(&c, &layer).results[0];
        for (size_t i = 1; i < c.width; i++)
            assert_near(y[i], activated(&c.is, bias[i]), 2e-6 * (1 + fabsf(bias[i])));
        assert_near(y[0], 0, 1e-4);
        hk_linear_free(&layer);
        free_arrays();
    }
}

/* Raises the codes of a run, each in turn, for as long as they stay within their bounds. */
static void fill_to_the_bounds(int8_t *codes, size_t run, size_t used, int sign, bool alternates)
{
    memset(codes, 0, run);
    for (int square = 0, stuck = 0, k = 0; stuck < (int)used; k = (k + 1) % (int)used) {
        int step = alternates && k % 2 ? -sign : sign, next = codes[k] + step;
        int more = next * next - codes[k] * codes[k];
        bool fits = square + more <= HK_WEIGHT_NORM * HK_WEIGHT_NORM && next >= INT8_MIN &&
                    next <= INT8_MAX && abs(next + codes[k ^ 1]) <= HK_LARGEST_PAIR;
        stuck = fits ? 0 : stuck + 1;
        square += fits ? more : 0;
        codes[k] = (int8_t)(fits ? next : codes[k]);
    }
}

/* Each token points just where one filter does, which is where Cauchy-Schwarz has no slack. */
static void check_worst_sums(size_t kind, int zero_point, size_t inputs, size_t count)
{
    layer_case c = plain_layer(kind, count, inputs, count);
    c.is.zero_point = zero_point;
    fill_case(&c);
    int8_t *codes = c.constants[HK_CODES];
    size_t run = c.is.run;
    for (size_t i = 0; i < count; i++) {
        int8_t *filter = codes + i * inputs;
        fill_to_the_bounds(filter, run, run - i / 4 % run, i % 2 ? -1 : 1, i / 2 % 2);
        for (size_t k = 0; k < inputs; k++)
            c.x[i * inputs + k] = filter[k] = filter[k % run];
    }
    check_filled_layer(&c);
}

static void the_worst_sums_do_not_overflow(void **state)
{
    (void)state;
    static const int zero_points[] = {1, 64, 128, 254};
    for (size_t kind = 0; kind < 2; kind++) {
        for (size_t i = 0; i < 4; i++) {
            check_worst_sums(kind, zero_points[i], 64, (size_t)64 << kind);
            check_worst_sums(kind, zero_points[i], 64, 1);
        }
        check_worst_sums(kind, 254, HK_MOST_INPUTS, 2);
    }
    for (int i = 0; i < 4; i++) {
        layer_case c = plain_layer(2, 2, 64, 3);
        fill_case(&c);
        memset(c.constants[HK_CODES], i % 2 ? 0xFF : 0, (size_t)3 * 32);
        memset(c.constants[HK_ZERO_POINTS], i / 2 ? 0xFF : 0, 3);
        for (size_t k = 0; k < 128; k++)
            c.x[k] = k < 64 ? 1 : -1;
        check_filled_layer(&c);
    }
}

static void weights_beyond_the_bounds_are_refused(void **state)
{
    (void)state;
    static const struct {
        int8_t codes[4];
        const char *problem;
    } cases[] = {{{65, 64}, "neighbouring"},
                 {{0, 0, -1, -128}, "neighbouring"},
                 {{120, -120, 11}, "norm"},
                 {{120, -120, 10}, NULL},
                 {{0, 64, 65}, NULL}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        layer_case c = plain_layer(0, 1, 20, 2);
        fill_case(&c);
        memcpy((int8_t *)c.constants[HK_CODES] + 36, cases[i].codes, 4);
        hk_linear layer;
        const char *problem = pack(&c, variant, &layer);
        assert_true(cases[i].problem ? problem && strstr(problem, cases[i].problem) : !problem);
        hk_linear_free(&layer);
        free_arrays();
    }
}

static void odd_tokens_spoil_only_themselves(void **state)
{
    (void)state;
    static const float odd[] = {NAN, INFINITY, -INFINITY};
    for (size_t kind = 0; kind < KINDS; kind++) {
        layer_case c = plain_layer(kind, 6, 70, 5);
        fill_case(&c);
        for (size_t i = 0; i < 3; i++)
            c.x[i * 70 + 31 * i] = odd[i];
        for (size_t k = 0; k < 70; k++) {
            c.x[(size_t)3 * 70 + k] = 0;
            c.x[(size_t)4 * 70 + k] *= 1e-25F;
        }
        hk_linear layer;
        assert_null(pack(&c, variant, &layer));
        const float *y = run_layer(&c, &layer).results[0];
        for (size_t i = 0; i < 25; i++)
            assert_near(y[i], i < 15 ? NAN : floats_of(&c, HK_BIAS)[i % 5], 0);
        c.x += (size_t)5 * 70;
        c.tokens = 1;
        assert_memory_equal(run_layer(&c, &layer).results[0], y + 25, 5 * sizeof(float));
        hk_linear_free(&layer);
        free_arrays();
    }
}

/* With whole numbers, and a step and scales of 1, a result is the sum itself. */
static void sums_equal_the_portable_ones(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < 2; kind++) {
        layer_case c = plain_layer(kind, 2 * variant->rows + 1, 200, 2 * variant->columns + 3);
        fill_case(&c);
        for (size_t i = 0; i < c.tokens * 200; i++)
            c.x[i] = i % 200 ? roundf(12 * c.x[i]) : 127;
        c.constants[HK_SCALES] = new_floats(c.width, 1, 0);
        c.constants[HK_BIAS] = NULL;
        hk_linear layers[2];
        assert_null(pack(&c, variant, &layers[0]));
        assert_null(pack(&c, &hk_portable, &layers[1]));
        assert_memory_equal(run_layer(&c, &layers[0]).results[0],
                            run_layer(&c, &layers[1]).results[0],
                            c.tokens * c.width * sizeof(float));
        hk_linear_free(&layers[0]);
        hk_linear_free(&layers[1]);
        free_arrays();
    }
}

int test_linear_layers(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(layers_are_right_at_every_remainder),
                                       cmocka_unit_test(layers_are_right_across_bands_and_tasks),
                                       cmocka_unit_test(what_is_fused_is_right),
                                       cmocka_unit_test(activations_are_right_far_from_zero),
                                       cmocka_unit_test(the_worst_sums_do_not_overflow),
                                       cmocka_unit_test(weights_beyond_the_bounds_are_refused),
                                       cmocka_unit_test(odd_tokens_spoil_only_themselves),
                                       cmocka_unit_test(sums_equal_the_portable_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
