/* Symbolic integers, for dimensions and for the shape arithmetic that computes them.
 *
 * A dimension is a polynomial over symbols, interned so that equal ones have equal bits. What a
 * polynomial cannot express (a minimum, a rounded quotient) becomes a symbol of its own, the same
 * for the same operands. Symbolic sizes are taken to lie in [0, 2^31). */
#ifndef HN_IR_DIM_H
#define HN_IR_DIM_H

#include "base/text.h"

typedef struct hn_dims hn_dims; /* the pool that interns them */

typedef struct hn_dim {
    const struct hn_polynomial *terms; /* NULL for a constant */
    int64_t constant;                  /* added to the terms */
} hn_dim;

typedef enum { HN_NO, HN_YES, HN_MAYBE } hn_truth;

hn_dims *hn_dims_new(hn_arena *arena);

static inline hn_dim hn_dim_const(int64_t value)
{
    return (hn_dim){NULL, value};
}

hn_dim hn_dim_named(hn_dims *pool, const char *name);
hn_dim hn_dim_unknown(hn_dims *pool); /* a size equal to no other */

#define HN_LARGEST_SIZE INT32_MAX

/* An unknown in [low, high] that is the same whenever the arguments are. `owner` and `slot` say
 * what it stands for. `scope` is how deep in subgraphs and calls that lives. */
hn_dim hn_dim_variable(hn_dims *pool, const void *owner, int64_t slot, int scope, int64_t low,
                       int64_t high);

/* The deepest scope among the symbols that it depends on. */
int hn_dim_scope(hn_dim dim);

static inline bool hn_dim_is_const(hn_dim dim)
{
    return !dim.terms;
}

static inline bool hn_dim_is(hn_dim dim, int64_t value)
{
    return !dim.terms && dim.constant == value;
}

/* Some exporters write -1 for a size that may vary. */
static inline bool hn_dim_is_fixed(hn_dim dim)
{
    return hn_dim_is_const(dim) && dim.constant >= 0;
}

/* Provably equal. */
static inline bool hn_dim_same(hn_dim a, hn_dim b)
{
    return a.terms == b.terms && a.constant == b.constant;
}

hn_truth hn_dim_equal(hn_dims *pool, hn_dim a, hn_dim b);
hn_truth hn_dim_at_most(hn_dims *pool, hn_dim a, hn_dim b);

/* Bounds that always hold; INT64_MIN or INT64_MAX where there is none. */
int64_t hn_dim_lowest(hn_dim dim);
int64_t hn_dim_highest(hn_dim dim);

/* A bound on the absolute value while every size is 1. It tells `batch*12`, which fits wherever
 * sizes do, from `batch*2^40` and from arbitrary integers. */
int64_t hn_dim_magnitude(hn_dim dim);

/* A result that overflows or grows too complex is an unknown, the same for the same operands. */
hn_dim hn_dim_add(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_sub(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_mul(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_product(hn_dims *pool, const hn_dim *dims, int count);
hn_dim hn_dim_floor_div(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_ceil_div(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_min(hn_dims *pool, hn_dim a, hn_dim b);
hn_dim hn_dim_max(hn_dims *pool, hn_dim a, hn_dim b);

static inline hn_dim hn_dim_plus(hn_dims *pool, hn_dim a, int64_t b)
{
    return hn_dim_add(pool, a, hn_dim_const(b));
}

static inline hn_dim hn_dim_times(hn_dims *pool, hn_dim a, int64_t b)
{
    return hn_dim_mul(pool, a, hn_dim_const(b));
}

/* False unless `b` provably divides `a`, wherever it is not 0. */
bool hn_dim_divide(hn_dims *pool, hn_dim a, hn_dim b, hn_dim *quotient);

/* The size that two axes broadcast to, given that they do. Either symbol may turn out to be 1. */
hn_dim hn_dim_broadcast(hn_dims *pool, hn_dim a, hn_dim b);

/* The name of a dimension that is one named symbol, or NULL. */
const char *hn_dim_name(hn_dim dim);

/* Whether it depends on a symbol without a name. */
bool hn_dim_has_unknown(hn_dim dim);

/* The value of a dimension, given those of its named symbols. False if `size_of` is, if it has an
 * unknown, or if the arithmetic is undefined. */
typedef bool hn_size_fn(void *user, const char *name, int64_t *size);
bool hn_dim_evaluate(hn_dim dim, hn_size_fn *size_of, void *user, int64_t *out);

/* "batch*12", "min(sequence, 512)"; "?" if it has an unknown. */
void hn_dim_print(hn_text *text, hn_dim dim);
const char *hn_dim_string(hn_arena *arena, hn_dim dim);

#endif
