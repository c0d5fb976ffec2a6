/* Proving how two dimensions compare, and the operations that rest on that. */
#include "ir/dim_terms.h"

enum { MOST_CASES = 12 };

static range bounds(hn_dim dim)
{
    return (range){hn_dim_lowest(dim), hn_dim_highest(dim)};
}

/* Whether `dim` is an operation of that kind with `operand` among its operands, at any depth. */
static bool made_from(hn_dim dim, symbol_kind kind, hn_dim operand)
{
    const symbol *s = sole_symbol(dim);
    return s && s->kind == kind &&
           (hn_dim_same(s->a, operand) || hn_dim_same(s->b, operand) ||
            made_from(s->a, kind, operand) || made_from(s->b, kind, operand));
}

static bool is_never_negative(hn_dims *pool, hn_dim dim, int *cases);

/* Tries to prove rest + weight * s >= 0 by putting the operands of `s` in its place. */
static bool holds_by_cases(hn_dims *pool, hn_dim rest, int64_t weight, const symbol *s, int *cases)
{
    hn_dim first = hn_dim_times(pool, s->a, weight);
    if (s->kind == FLOOR_DIV) {
        /* a - (b - 1) <= b * floor(a / b) <= a, and an integer above -1 is not negative. */
        int64_t slack = s->b.constant - 1;
        first = hn_dim_times(pool, hn_dim_plus(pool, s->a, weight > 0 ? -slack : 0), weight);
        hn_dim scaled = hn_dim_add(pool, hn_dim_mul(pool, rest, s->b), first);
        return is_never_negative(pool, hn_dim_plus(pool, scaled, slack), cases);
    }
    bool either_will_do = s->kind == (weight > 0 ? MAXIMUM : MINIMUM);
    if (is_never_negative(pool, hn_dim_add(pool, rest, first), cases) == either_will_do)
        return either_will_do;
    return is_never_negative(pool, hn_dim_add(pool, rest, hn_dim_times(pool, s->b, weight)), cases);
}

/* `cases` is how many more operations may be taken apart. The newest goes first, as it may hold
 * the others. */
static bool is_never_negative(hn_dims *pool, hn_dim dim, int *cases)
{
    if (hn_dim_lowest(dim) >= 0)
        return true;
    for (int i = dim.terms ? dim.terms->count - 1 : -1; i >= 0 && *cases > 0; i--) {
        term t = dim.terms->terms[i];
        const symbol *s = t.factors[0];
        bool divides = s->kind == FLOOR_DIV && !s->b.terms && s->b.constant > 0;
        if (t.factors[1] ||
            !(divides || s->kind == MINIMUM || s->kind == MAXIMUM || s->kind == BROADCAST))
            continue;
        --*cases;
        hn_dim part = hn_dim_times(pool, hn_dim_of_symbol(pool, s), t.coefficient);
        return holds_by_cases(pool, hn_dim_sub(pool, dim, part), t.coefficient, s, cases);
    }
    return false;
}

/* Whether a + margin <= b. */
static bool is_below(hn_dims *pool, hn_dim a, hn_dim b, int margin)
{
    int cases = MOST_CASES;
    return is_never_negative(pool, hn_dim_plus(pool, hn_dim_sub(pool, b, a), -margin), &cases);
}

hn_truth hn_dim_at_most(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (a.terms == b.terms)
        return a.constant <= b.constant ? HN_YES : HN_NO;
    if (hn_dim_highest(a) <= hn_dim_lowest(b) || made_from(a, MINIMUM, b) ||
        made_from(b, MAXIMUM, a) || is_below(pool, a, b, 0))
        return HN_YES;
    return is_below(pool, b, a, 1) ? HN_NO : HN_MAYBE;
}

hn_truth hn_dim_equal(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (a.terms == b.terms)
        return a.constant == b.constant ? HN_YES : HN_NO;
    return is_below(pool, a, b, 1) || is_below(pool, b, a, 1) ? HN_NO : HN_MAYBE;
}

static hn_dim extreme(hn_dims *pool, symbol_kind kind, hn_dim a, hn_dim b)
{
    bool lower = kind == MINIMUM;
    if (hn_dim_at_most(pool, a, b) == HN_YES)
        return lower ? a : b;
    if (hn_dim_at_most(pool, b, a) == HN_YES)
        return lower ? b : a;
    range x = bounds(a), y = bounds(b);
    int64_t (*pick)(int64_t, int64_t) = lower ? smaller : larger;
    return hn_dim_operation(pool, kind, a, b, (range){pick(x.low, y.low), pick(x.high, y.high)});
}

hn_dim hn_dim_min(hn_dims *pool, hn_dim a, hn_dim b)
{
    return extreme(pool, MINIMUM, a, b);
}

hn_dim hn_dim_max(hn_dims *pool, hn_dim a, hn_dim b)
{
    return extreme(pool, MAXIMUM, a, b);
}

/* Whether broadcasting `a` with `b` can only give `a`. */
static bool absorbs(hn_dim a, hn_dim b)
{
    if (hn_dim_same(a, b) || hn_dim_is(b, 1) || made_from(a, BROADCAST, b))
        return true;
    /* A table sliced to the sequence: min(a, 512) stretches only if it is 1, and then so is a. */
    const symbol *s = sole_symbol(b);
    return s && s->kind == MINIMUM && hn_dim_same(s->a, a) && hn_dim_lowest(s->b) >= 1;
}

hn_dim hn_dim_broadcast(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (absorbs(a, b) || (!a.terms && a.constant != 1))
        return a;
    if (absorbs(b, a) || !b.terms)
        return b;
    if (hn_dim_lowest(a) > 1 || hn_dim_lowest(b) > 1)
        return hn_dim_lowest(a) > 1 ? a : b;
    range x = bounds(a), y = bounds(b);
    range r = {larger(0, smaller(x.low, y.low)), larger(x.high, y.high)};
    return hn_dim_operation(pool, BROADCAST, a, b, r);
}
