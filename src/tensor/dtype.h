/* ONNX's element types. */
#ifndef HN_TENSOR_DTYPE_H
#define HN_TENSOR_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are those of TensorProto.DataType. A model of a later ONNX version may hold more. */
typedef enum hn_dtype {
    HN_UNDEFINED = 0,
    HN_FLOAT = 1,
    HN_UINT8 = 2,
    HN_INT8 = 3,
    HN_UINT16 = 4,
    HN_INT16 = 5,
    HN_INT32 = 6,
    HN_INT64 = 7,
    HN_STRING = 8,
    HN_BOOL = 9,
    HN_FLOAT16 = 10,
    HN_DOUBLE = 11,
    HN_UINT32 = 12,
    HN_UINT64 = 13,
    HN_COMPLEX64 = 14,
    HN_COMPLEX128 = 15,
    HN_BFLOAT16 = 16,
    HN_FLOAT8E4M3FN = 17,
    HN_FLOAT8E4M3FNUZ = 18,
    HN_FLOAT8E5M2 = 19,
    HN_FLOAT8E5M2FNUZ = 20,
    HN_UINT4 = 21,
    HN_INT4 = 22,
    HN_FLOAT4E2M1 = 23,
    HN_FLOAT8E8M0 = 24,
    HN_UINT2 = 25,
    HN_INT2 = 26,
    HN_FLOAT6E2M3 = 27,
    HN_FLOAT6E3M2 = 28,
    HN_DTYPE_COUNT
} hn_dtype;

/* As in the text syntax: "float", "int64". A type that hone does not know is "undefined". */
const char *hn_dtype_name(hn_dtype dtype);

int hn_dtype_bits(hn_dtype dtype); /* 0 for strings and unknown types */

bool hn_dtype_is_float(hn_dtype dtype);   /* of any width */
bool hn_dtype_is_integer(hn_dtype dtype); /* not bool */
bool hn_dtype_is_signed(hn_dtype dtype);  /* a signed integer */

/* float, double, float16 or bfloat16: the types that hone does real arithmetic in. */
bool hn_dtype_is_real(hn_dtype dtype);

/* Real, bool, or an integer of whole bytes: the types whose elements can be stored one by one. */
bool hn_dtype_is_plain(hn_dtype dtype);

/* The gap between 1 and the next value of a real type, and its largest finite value. */
double hn_dtype_epsilon(hn_dtype dtype);
double hn_dtype_largest(hn_dtype dtype);

/* The first IR version that has the type. */
int hn_dtype_ir_version(hn_dtype dtype);

/* The value of a float type of 16 bits or fewer, from its bits. */
double hn_small_float_value(hn_dtype dtype, uint32_t bits);

/* Rounded to nearest, ties to even. */
uint16_t hn_float16_bits(double value);
uint16_t hn_bfloat16_bits(double value);

#endif
