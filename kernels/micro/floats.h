/* Functions of vectors of floats. Each passes NaN on. */
#ifndef HK_MICRO_FLOATS_H
#define HK_MICRO_FLOATS_H

/* Of a row of `size`, from `at` on. What lies past its end counts as 0. */
HK_INLINE floats load_within(const float *row, size_t at, size_t size)
{
    if (at + WIDTH <= size)
        return load(row + at);
    return at < size ? load_some(row + at, size - at) : splat(0);
}

HK_INLINE void store_within(float *row, size_t at, size_t size, floats x)
{
    if (at + WIDTH <= size)
        store(row + at, x);
    else if (at < size)
        store_some(row + at, x, size - at);
}

/* The coefficient of the highest power comes first. */
HK_INLINE floats polynomial(floats x, const float *coefficients, size_t count)
{
    floats y = splat(coefficients[0]);
    HK_UNROLL
    for (size_t i = 1; i < count; i++)
        y = multiply_add(y, x, splat(coefficients[i]));
    return y;
}

/* For x up to 88, within 3e-6 of itself. Below -88 it is exactly 0. */
HK_INLINE floats exponential(floats x)
{
    static const float power_of_two[] = {0.00958271245F, 0.0559063325F, 0.240241004F, 0.693124206F,
                                         1};
    /* Adding it rounds to an integer, and leaves that as a float's exponent in the lowest bits. */
    const floats rounder = splat(0x1.8p23F + 127), log2_e = splat(1.44269504F);
    x = larger(splat(-88), x);
    floats rounded = multiply_add(x, log2_e, rounder);
    floats fraction = multiply_add(x, log2_e, subtract(rounder, rounded));
    return multiply(polynomial(fraction, power_of_two, 5), as_exponents(rounded));
}

/* Both forms of GELU are max(x, 0) - t * tail(t), with t = |x|. These polynomials give the eighth
 * root of the tail, fitted for the least largest error of the result, which is 1.5e-6. */
static const float erf_tail[] = {-0.000191023298F, 0.00194056648F, -0.00111201247F,
                                 -0.0317144617F,   -0.0914968929F, 0.917005155F};
static const float tanh_tail[] = {3.62579575e-05F, -0.000461523199F, 0.00242351532F,
                                  -0.00135355427F, -0.0316178264F,   -0.0915051113F,
                                  0.917005165F};

/* Of up to MOST_VECTORS, in place. */
enum { MOST_VECTORS = 4 };

HK_INLINE void gelu(floats *x, size_t count, const float *tail, size_t terms)
{
    floats t[MOST_VECTORS], root[MOST_VECTORS];
    HK_UNROLL
    for (size_t i = 0; i < count; i++) {
        t[i] = smaller(splat(5.5F), magnitude(x[i]));
        root[i] = splat(tail[0]);
    }
    HK_UNROLL
    for (size_t k = 1; k < terms + 2; k++) {
        HK_UNROLL
        for (size_t i = 0; i < count; i++) {
            root[i] = k < terms ? multiply_add(root[i], t[i], splat(tail[k]))
                                : multiply(root[i], root[i]);
            KEEP_IN_REGISTER(root[i]);
        }
    }
    HK_UNROLL
    for (size_t i = 0; i < count; i++)
        x[i] = subtract(larger(splat(0), x[i]), multiply(multiply(root[i], t[i]), root[i]));
}

HK_INLINE floats one_plus_exponential(floats x, float factor)
{
    return add(splat(1), exponential(smaller(splat(80), multiply(x, splat(factor)))));
}

HK_INLINE floats swish(floats x, float alpha)
{
    return divide(x, one_plus_exponential(x, -alpha));
}

#endif
