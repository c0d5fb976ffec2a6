/* What a dimension is made of. For the files that implement dim.h alone. */
#ifndef HN_IR_DIM_TERMS_H
#define HN_IR_DIM_TERMS_H

#include "ir/dim.h"

enum { MOST_FACTORS = 6 };

typedef enum {
    NAMED,
    UNKNOWN,
    FLOOR_DIV,
    MINIMUM,
    MAXIMUM,
    BROADCAST,
    SUM, /* these three are beyond a polynomial's limits, and count as unknowns */
    DIFFERENCE,
    PRODUCT
} symbol_kind;

typedef struct {
    int64_t low, high;
} range;

typedef struct symbol {
    symbol_kind kind;
    size_t id;
    const char *name;
    hn_dim a, b;
    range range;
    int64_t magnitude;
    int depth, scope;
    bool has_unknown;
} symbol;

typedef struct {
    int64_t coefficient;
    const symbol *factors[MOST_FACTORS]; /* by id, then NULLs */
} term;

typedef struct hn_polynomial {
    size_t id;
    int count, depth, scope;
    range range;
    int64_t magnitude;
    bool has_unknown;
    term terms[]; /* by factors; none is constant */
} polynomial;

hn_dim hn_dim_of_symbol(hn_dims *pool, const symbol *s);

/* The symbol that stands for an operation whose result lies in `r`. */
hn_dim hn_dim_operation(hn_dims *pool, symbol_kind kind, hn_dim a, hn_dim b, range r);

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t floor_quotient(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0);
}

static inline int term_count(hn_dim dim)
{
    return (dim.terms ? dim.terms->count : 0) + 1;
}

static inline term term_at(hn_dim dim, int index)
{
    bool last = !dim.terms || index == dim.terms->count;
    return last ? (term){.coefficient = dim.constant} : dim.terms->terms[index];
}

/* The symbol that `dim` consists of, or NULL. */
static inline const symbol *sole_symbol(hn_dim dim)
{
    if (!dim.terms || dim.constant != 0 || dim.terms->count != 1)
        return NULL;
    const term *t = &dim.terms->terms[0];
    return t->coefficient == 1 && !t->factors[1] ? t->factors[0] : NULL;
}

#endif
