/* Arithmetic on weights: computed in double, and rounded once. */
#ifndef HN_TENSOR_ARITH_H
#define HN_TENSOR_ARITH_H

#include "tensor/tensor.h"

/* HN_MIN and HN_MAX give a NaN if either operand is one. */
typedef enum hn_arith { HN_ADD, HN_SUB, HN_MUL, HN_DIV, HN_POW, HN_MIN, HN_MAX } hn_arith;

/* The operands broadcast, and may be of different types. NULL if the shapes do not broadcast. */
hn_tensor *hn_tensor_arith(hn_arena *arena, hn_arith op, const hn_tensor *a, const hn_tensor *b,
                           hn_dtype result);

/* `function` of each element. NULL leaves the elements as they are. */
hn_tensor *hn_tensor_map(hn_arena *arena, double (*function)(double), const hn_tensor *tensor,
                         hn_dtype result);

#endif
