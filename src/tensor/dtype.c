#include "tensor/dtype.h"

#include <float.h>
#include <math.h>

typedef enum { OTHER, REAL, SMALL_FLOAT, SIGNED, UNSIGNED } family;

/* What a float format does with its highest codes. */
typedef enum { IEEE, NAN_AT_TOP, NAN_AT_MINUS_ZERO, ALL_FINITE } specials;

typedef struct {
    const char *name;
    int bits;
    family family;
    int ir_version;
    int mantissa_bits, bias;
    specials specials;
} facts;

static const facts table[HN_DTYPE_COUNT] = {
    [HN_UNDEFINED] = {.name = "undefined"},
    [HN_FLOAT] = {"float", 32, REAL, 1, 23, 127, IEEE},
    [HN_UINT8] = {"uint8", 8, UNSIGNED, .ir_version = 1},
    [HN_INT8] = {"int8", 8, SIGNED, .ir_version = 1},
    [HN_UINT16] = {"uint16", 16, UNSIGNED, .ir_version = 1},
    [HN_INT16] = {"int16", 16, SIGNED, .ir_version = 1},
    [HN_INT32] = {"int32", 32, SIGNED, .ir_version = 1},
    [HN_INT64] = {"int64", 64, SIGNED, .ir_version = 1},
    [HN_STRING] = {"string", 0, OTHER, .ir_version = 1},
    [HN_BOOL] = {"bool", 8, OTHER, .ir_version = 1},
    [HN_FLOAT16] = {"float16", 16, REAL, 1, 10, 15, IEEE},
    [HN_DOUBLE] = {"double", 64, REAL, 1, 52, 1023, IEEE},
    [HN_UINT32] = {"uint32", 32, UNSIGNED, .ir_version = 1},
    [HN_UINT64] = {"uint64", 64, UNSIGNED, .ir_version = 1},
    [HN_COMPLEX64] = {"complex64", 64, OTHER, .ir_version = 1},
    [HN_COMPLEX128] = {"complex128", 128, OTHER, .ir_version = 1},
    [HN_BFLOAT16] = {"bfloat16", 16, REAL, 4, 7, 127, IEEE},
    [HN_FLOAT8E4M3FN] = {"float8e4m3fn", 8, SMALL_FLOAT, 9, 3, 7, NAN_AT_TOP},
    [HN_FLOAT8E4M3FNUZ] = {"float8e4m3fnuz", 8, SMALL_FLOAT, 9, 3, 8, NAN_AT_MINUS_ZERO},
    [HN_FLOAT8E5M2] = {"float8e5m2", 8, SMALL_FLOAT, 9, 2, 15, IEEE},
    [HN_FLOAT8E5M2FNUZ] = {"float8e5m2fnuz", 8, SMALL_FLOAT, 9, 2, 16, NAN_AT_MINUS_ZERO},
    [HN_UINT4] = {"uint4", 4, UNSIGNED, .ir_version = 10},
    [HN_INT4] = {"int4", 4, SIGNED, .ir_version = 10},
    [HN_FLOAT4E2M1] = {"float4e2m1", 4, SMALL_FLOAT, 11, 1, 1, ALL_FINITE},
    [HN_FLOAT8E8M0] = {"float8e8m0", 8, SMALL_FLOAT, 12, 0, 127, NAN_AT_TOP},
    [HN_UINT2] = {"uint2", 2, UNSIGNED, .ir_version = 13},
    [HN_INT2] = {"int2", 2, SIGNED, .ir_version = 13},
    [HN_FLOAT6E2M3] = {"float6e2m3", 6, SMALL_FLOAT, 14, 3, 1, ALL_FINITE},
    [HN_FLOAT6E3M2] = {"float6e3m2", 6, SMALL_FLOAT, 14, 2, 3, ALL_FINITE},
};

static const facts *facts_of(hn_dtype dtype)
{
    return &table[(unsigned)dtype < HN_DTYPE_COUNT ? dtype : HN_UNDEFINED];
}

const char *hn_dtype_name(hn_dtype dtype)
{
    return facts_of(dtype)->name;
}

int hn_dtype_bits(hn_dtype dtype)
{
    return facts_of(dtype)->bits;
}

bool hn_dtype_is_float(hn_dtype dtype)
{
    return hn_dtype_is_real(dtype) || facts_of(dtype)->family == SMALL_FLOAT;
}

bool hn_dtype_is_integer(hn_dtype dtype)
{
    return hn_dtype_is_signed(dtype) || facts_of(dtype)->family == UNSIGNED;
}

bool hn_dtype_is_signed(hn_dtype dtype)
{
    return facts_of(dtype)->family == SIGNED;
}

bool hn_dtype_is_real(hn_dtype dtype)
{
    return facts_of(dtype)->family == REAL;
}

bool hn_dtype_is_plain(hn_dtype dtype)
{
    return dtype == HN_BOOL || hn_dtype_is_real(dtype) ||
           (hn_dtype_is_integer(dtype) && hn_dtype_bits(dtype) >= 8);
}

double hn_dtype_epsilon(hn_dtype dtype)
{
    return ldexp(1, -facts_of(dtype)->mantissa_bits);
}

double hn_dtype_largest(hn_dtype dtype)
{
    return ldexp(2 - hn_dtype_epsilon(dtype), facts_of(dtype)->bias);
}

int hn_dtype_ir_version(hn_dtype dtype)
{
    return facts_of(dtype)->ir_version;
}

double hn_small_float_value(hn_dtype dtype, uint32_t bits)
{
    const facts *f = facts_of(dtype);
    if (dtype == HN_FLOAT8E8M0) /* a bare exponent: no sign and no zero */
        return bits == 0xFF ? NAN : ldexp(1, (int)bits - f->bias);

    uint32_t sign = 1U << (f->bits - 1), unit = 1U << f->mantissa_bits;
    uint32_t magnitude = bits & (sign - 1), mantissa = magnitude & (unit - 1);
    int exponent = (int)(magnitude >> f->mantissa_bits);
    double value = exponent ? ldexp(unit + mantissa, exponent - f->bias - f->mantissa_bits)
                            : ldexp(mantissa, 1 - f->bias - f->mantissa_bits);
    if (f->specials == IEEE && magnitude >= sign - unit)
        value = mantissa ? NAN : INFINITY;
    if ((f->specials == NAN_AT_TOP && magnitude == sign - 1) ||
        (f->specials == NAN_AT_MINUS_ZERO && bits == sign))
        value = NAN;
    return bits & sign ? -value : value;
}

static uint16_t round_to_16_bits(double value, const facts *f)
{
    int64_t unit = (int64_t)1 << f->mantissa_bits, infinity = 0x8000 - unit, code = infinity;
    double magnitude = fabs(value);
    if (isnan(value)) {
        code = infinity | unit / 2;
    } else if (magnitude <= DBL_MAX) {
        int exponent = magnitude > 0 ? ilogb(magnitude) : -f->bias;
        if (exponent < 1 - f->bias)
            exponent = 1 - f->bias;
        /* A mantissa that rounds up to twice the unit carries into the exponent by itself. */
        int64_t steps = (int64_t)nearbyint(ldexp(magnitude, f->mantissa_bits - exponent));
        code = (exponent + f->bias - 1) * unit + steps;
        if (code > infinity)
            code = infinity;
    }
    return (uint16_t)(signbit(value) ? code | 0x8000 : code);
}

uint16_t hn_float16_bits(double value)
{
    return round_to_16_bits(value, &table[HN_FLOAT16]);
}

uint16_t hn_bfloat16_bits(double value)
{
    return round_to_16_bits(value, &table[HN_BFLOAT16]);
}
