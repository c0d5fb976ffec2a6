#include "ir/dim.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/map.h"

enum { MOST_FACTORS = 6, MOST_TERMS = 8, DEEPEST = 6, MOST_CASES = 12 };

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

struct hn_dims {
    hn_arena *arena;
    hn_map names, variables, operations, polynomials;
    size_t next_id;
};

/* A polynomial being added up, its constant among the terms. */
typedef struct {
    term terms[MOST_TERMS + 1];
    int count;
    bool spoilt;
} sum;

static const range any_size = {0, HN_LARGEST_SIZE}, any_integer = {INT64_MIN, INT64_MAX};

hn_dims *hn_dims_new(hn_arena *arena)
{
    hn_dims *pool = HN_NEW(arena, hn_dims);
    pool->arena = pool->names.arena = pool->variables.arena = arena;
    pool->operations.arena = pool->polynomials.arena = arena;
    return pool;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static range range_add(range a, range b)
{
    range out;
    if (a.low == INT64_MIN || b.low == INT64_MIN || !hn_checked_add(a.low, b.low, &out.low))
        out.low = INT64_MIN;
    if (a.high == INT64_MAX || b.high == INT64_MAX || !hn_checked_add(a.high, b.high, &out.high))
        out.high = INT64_MAX;
    return out;
}

static int64_t bound_mul(int64_t a, int64_t b)
{
    int64_t product;
    bool unbounded = a == INT64_MIN || a == INT64_MAX || b == INT64_MIN || b == INT64_MAX;
    if (a == 0 || b == 0)
        return 0;
    if (!unbounded && hn_checked_mul(a, b, &product))
        return product;
    return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

static range range_mul(range a, range b)
{
    int64_t w = bound_mul(a.low, b.low), x = bound_mul(a.low, b.high);
    int64_t y = bound_mul(a.high, b.low), z = bound_mul(a.high, b.high);
    return (range){smaller(smaller(w, x), smaller(y, z)), larger(larger(w, x), larger(y, z))};
}

static range range_of(hn_dim dim)
{
    range constant = {dim.constant, dim.constant};
    return dim.terms ? range_add(dim.terms->range, constant) : constant;
}

int64_t hn_dim_lowest(hn_dim dim)
{
    return range_of(dim).low;
}

int64_t hn_dim_highest(hn_dim dim)
{
    return range_of(dim).high;
}

static int64_t absolute(int64_t value)
{
    return value == INT64_MIN ? INT64_MAX : larger(value, -value);
}

static int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t total;
    return hn_checked_add(a, b, &total) ? total : INT64_MAX;
}

int64_t hn_dim_magnitude(hn_dim dim)
{
    return saturating_add(dim.terms ? dim.terms->magnitude : 0, absolute(dim.constant));
}

int hn_dim_scope(hn_dim dim)
{
    return dim.terms ? dim.terms->scope : 0;
}

static int compare_factors(const term *a, const term *b)
{
    for (int i = 0; i < MOST_FACTORS; i++) {
        size_t left = a->factors[i] ? a->factors[i]->id : SIZE_MAX;
        size_t right = b->factors[i] ? b->factors[i]->id : SIZE_MAX;
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static void add_term(sum *s, term t)
{
    if (t.coefficient == 0)
        return;
    int at = 0;
    while (at < s->count && compare_factors(&s->terms[at], &t) < 0)
        at++;
    term *place = &s->terms[at];
    if (at < s->count && compare_factors(place, &t) == 0) {
        s->spoilt |= !hn_checked_add(place->coefficient, t.coefficient, &place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--s->count - at) * sizeof t);
    } else if (s->count <= MOST_TERMS) {
        memmove(place + 1, place, (size_t)(s->count++ - at) * sizeof t);
        *place = t;
    } else {
        s->spoilt = true;
    }
}

static int term_count(hn_dim dim)
{
    return (dim.terms ? dim.terms->count : 0) + 1;
}

static term term_at(hn_dim dim, int index)
{
    bool last = !dim.terms || index == dim.terms->count;
    return last ? (term){.coefficient = dim.constant} : dim.terms->terms[index];
}

static bool multiply_terms(term a, term b, term *out)
{
    *out = (term){0};
    int i = 0, j = 0;
    for (int k = 0;; k++) {
        const symbol *x = i < MOST_FACTORS ? a.factors[i] : NULL;
        const symbol *y = j < MOST_FACTORS ? b.factors[j] : NULL;
        if (!x && !y)
            return hn_checked_mul(a.coefficient, b.coefficient, &out->coefficient);
        if (k == MOST_FACTORS)
            return false;
        out->factors[k] = x && (!y || x->id <= y->id) ? a.factors[i++] : b.factors[j++];
    }
}

static void add_product(sum *s, hn_dim dim, term factor)
{
    for (int i = 0; i < term_count(dim); i++) {
        term t;
        if (multiply_terms(term_at(dim, i), factor, &t))
            add_term(s, t);
        else
            s->spoilt = true;
    }
}

static const polynomial *new_polynomial(hn_dims *pool, const term *terms, int count)
{
    polynomial *p = hn_alloc(pool->arena, 1, sizeof *p + (size_t)count * sizeof *terms);
    p->id = ++pool->next_id;
    p->count = count;
    for (int i = 0; i < count; i++) {
        p->terms[i] = terms[i];
        range r = {terms[i].coefficient, terms[i].coefficient};
        int64_t magnitude = absolute(terms[i].coefficient);
        for (int k = 0; k < MOST_FACTORS && terms[i].factors[k]; k++) {
            const symbol *factor = terms[i].factors[k];
            r = range_mul(r, factor->range);
            p->has_unknown |= factor->has_unknown;
            p->depth = (int)larger(p->depth, factor->depth);
            p->scope = (int)larger(p->scope, factor->scope);
            magnitude = bound_mul(magnitude, factor->magnitude);
        }
        p->magnitude = saturating_add(p->magnitude, magnitude);
        p->range = range_add(p->range, r);
    }
    return p;
}

static hn_dim intern(hn_dims *pool, const sum *s)
{
    int count = s->count;
    hn_dim dim = {0};
    if (count > 0 && !s->terms[count - 1].factors[0])
        dim.constant = s->terms[--count].coefficient;
    if (count == 0)
        return dim;
    hn_bytes key = {(const uint8_t *)s->terms, (size_t)count * sizeof(term)};
    void **slot = hn_map_slot(&pool->polynomials, key);
    if (!*slot)
        *slot = (void *)new_polynomial(pool, s->terms, count);
    dim.terms = *slot;
    return dim;
}

static hn_dim dim_of_symbol(hn_dims *pool, const symbol *s)
{
    return intern(pool, &(sum){.terms = {{1, {s}}}, .count = 1});
}

static symbol *new_symbol(hn_dims *pool, symbol_kind kind, range r)
{
    symbol *s = HN_NEW(pool->arena, symbol);
    *s = (symbol){.kind = kind, .id = ++pool->next_id, .range = r, .has_unknown = kind == UNKNOWN};
    s->magnitude = r.low >= 0 && r.high <= HN_LARGEST_SIZE ? 1 : INT32_MAX;
    return s;
}

hn_dim hn_dim_unknown(hn_dims *pool)
{
    return dim_of_symbol(pool, new_symbol(pool, UNKNOWN, any_size));
}

hn_dim hn_dim_variable(hn_dims *pool, const void *owner, int64_t slot, int scope, int64_t low,
                       int64_t high)
{
    int64_t key[] = {(int64_t)(intptr_t)owner, slot, scope, low, high};
    void **known = hn_map_slot(&pool->variables, HN_KEY(key));
    if (!*known) {
        symbol *s = new_symbol(pool, UNKNOWN, (range){low, high});
        s->scope = scope;
        *known = s;
    }
    return dim_of_symbol(pool, *known);
}

hn_dim hn_dim_named(hn_dims *pool, const char *name)
{
    void **slot = hn_map_slot(&pool->names, hn_bytes_of(name));
    if (!*slot) {
        symbol *s = new_symbol(pool, NAMED, any_size);
        s->name = hn_strdup(pool->arena, name);
        *slot = s;
    }
    return dim_of_symbol(pool, *slot);
}

/* The symbol that `dim` consists of, or NULL. */
static const symbol *sole_symbol(hn_dim dim)
{
    if (!dim.terms || dim.constant != 0 || dim.terms->count != 1)
        return NULL;
    const term *t = &dim.terms->terms[0];
    return t->coefficient == 1 && !t->factors[1] ? t->factors[0] : NULL;
}

static size_t id_of(hn_dim dim)
{
    return dim.terms ? dim.terms->id : 0;
}

static int64_t magnitude_of(symbol_kind kind, hn_dim a, hn_dim b, range r)
{
    int64_t x = hn_dim_magnitude(a), y = hn_dim_magnitude(b);
    if (kind >= SUM)
        return kind == PRODUCT ? bound_mul(x, y) : saturating_add(x, y);
    if (r.low >= 0 && r.high <= HN_LARGEST_SIZE)
        return 1;
    return kind == FLOOR_DIV ? x : larger(x, y);
}

static hn_dim operation(hn_dims *pool, symbol_kind kind, hn_dim a, hn_dim b, range r)
{
    if (r.low == r.high && r.low != INT64_MIN && r.high != INT64_MAX)
        return hn_dim_const(r.low);
    bool swap = id_of(a) < id_of(b) || (id_of(a) == id_of(b) && a.constant > b.constant);
    if (kind != FLOOR_DIV && kind != DIFFERENCE && swap)
        return operation(pool, kind, b, a, r);
    int64_t key[] = {kind, (int64_t)id_of(a), a.constant, (int64_t)id_of(b), b.constant};
    void **slot = hn_map_slot(&pool->operations, HN_KEY(key));
    if (!*slot) {
        int depth = 1 + (int)larger(a.terms ? a.terms->depth : 0, b.terms ? b.terms->depth : 0);
        symbol *s = new_symbol(pool, depth > DEEPEST || kind >= SUM ? UNKNOWN : kind, r);
        s->scope = (int)larger(hn_dim_scope(a), hn_dim_scope(b));
        s->magnitude = magnitude_of(kind, a, b, r);
        if (s->kind != UNKNOWN) {
            s->a = a;
            s->b = b;
            s->depth = depth;
            s->has_unknown = hn_dim_has_unknown(a) || hn_dim_has_unknown(b);
        }
        *slot = s;
    }
    return dim_of_symbol(pool, *slot);
}

static hn_dim add_scaled(hn_dims *pool, hn_dim a, hn_dim b, int64_t scale)
{
    int64_t shift, total;
    if (!b.terms && hn_checked_mul(b.constant, scale, &shift) &&
        hn_checked_add(a.constant, shift, &total))
        return (hn_dim){a.terms, total};
    sum s = {0};
    add_product(&s, a, (term){.coefficient = 1});
    add_product(&s, b, (term){.coefficient = scale});
    if (!s.spoilt)
        return intern(pool, &s);
    range scaled = range_mul(range_of(b), (range){scale, scale});
    return operation(pool, scale > 0 ? SUM : DIFFERENCE, a, b, range_add(range_of(a), scaled));
}

hn_dim hn_dim_add(hn_dims *pool, hn_dim a, hn_dim b)
{
    return add_scaled(pool, a, b, 1);
}

hn_dim hn_dim_sub(hn_dims *pool, hn_dim a, hn_dim b)
{
    return add_scaled(pool, a, b, -1);
}

hn_dim hn_dim_mul(hn_dims *pool, hn_dim a, hn_dim b)
{
    int64_t product;
    if (!a.terms && !b.terms && hn_checked_mul(a.constant, b.constant, &product))
        return hn_dim_const(product);
    sum s = {0};
    for (int i = 0; i < term_count(b); i++)
        add_product(&s, a, term_at(b, i));
    if (s.spoilt)
        return operation(pool, PRODUCT, a, b, range_mul(range_of(a), range_of(b)));
    return intern(pool, &s);
}

hn_dim hn_dim_product(hn_dims *pool, const hn_dim *dims, int count)
{
    hn_dim product = hn_dim_const(1);
    for (int i = 0; i < count; i++)
        product = hn_dim_mul(pool, product, dims[i]);
    return product;
}

static bool divide_terms(term a, term b, term *out)
{
    if (b.coefficient == 0 || a.coefficient == INT64_MIN || a.coefficient % b.coefficient != 0)
        return false;
    *out = (term){.coefficient = a.coefficient / b.coefficient};
    int used = 0, kept = 0;
    for (int i = 0; i < MOST_FACTORS && a.factors[i]; i++) {
        if (a.factors[i] == b.factors[used])
            used++;
        else
            out->factors[kept++] = a.factors[i];
    }
    return used == MOST_FACTORS || !b.factors[used];
}

/* Long division, by the first term of `b`, which leads in the order of the terms. */
bool hn_dim_divide(hn_dims *pool, hn_dim a, hn_dim b, hn_dim *quotient)
{
    sum rest = {0}, result = {0};
    add_product(&rest, a, (term){.coefficient = 1});
    for (int step = 0; rest.count > 0; step++) {
        term part;
        if (step > MOST_TERMS || !divide_terms(rest.terms[0], term_at(b, 0), &part))
            return false;
        add_term(&result, part);
        part.coefficient = -part.coefficient;
        add_product(&rest, b, part);
    }
    if (rest.spoilt || result.spoilt || hn_dim_is(b, 0))
        return false;
    *quotient = intern(pool, &result);
    return true;
}

static int64_t floor_quotient(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Whole multiples of the divisor move out of the rounding, so that (2n + 3) / 2 is n + 1. */
static hn_dim floor_div_by_constant(hn_dims *pool, hn_dim a, int64_t divisor)
{
    sum whole = {0}, rest = {0};
    int64_t common = divisor;
    for (int i = 0; i < term_count(a); i++) {
        term t = term_at(a, i), left = t;
        left.coefficient = (t.coefficient % divisor + divisor) % divisor;
        if (t.factors[0] && left.coefficient != 0) {
            common = common_divisor(common, left.coefficient);
            add_term(&rest, t);
            continue;
        }
        t.coefficient = floor_quotient(t.coefficient, divisor);
        add_term(&whole, t);
        add_term(&rest, left);
    }
    for (int i = 0; i < rest.count; i++)
        rest.terms[i].coefficient /= common;
    divisor /= common;
    hn_dim top = intern(pool, &rest);
    if (!top.terms)
        return intern(pool, &whole);

    /* floor((floor(x / m) + c) / n) is floor((x + c m) / (m n)): strided layers stay shallow. */
    const symbol *inner = sole_symbol((hn_dim){top.terms, 0});
    int64_t both;
    if (inner && inner->kind == FLOOR_DIV && !inner->b.terms && inner->b.constant > 0 &&
        hn_checked_mul(inner->b.constant, divisor, &both)) {
        top = hn_dim_add(pool, inner->a, hn_dim_const(top.constant * inner->b.constant));
        top = hn_dim_floor_div(pool, top, hn_dim_const(both));
    } else {
        range r = range_of(top);
        r.low = r.low == INT64_MIN ? r.low : floor_quotient(r.low, divisor);
        r.high = r.high == INT64_MAX ? r.high : floor_quotient(r.high, divisor);
        top = operation(pool, FLOOR_DIV, top, hn_dim_const(divisor), r);
    }
    return hn_dim_add(pool, intern(pool, &whole), top);
}

hn_dim hn_dim_floor_div(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (!a.terms && !b.terms && b.constant > 0)
        return hn_dim_const(floor_quotient(a.constant, b.constant));
    if (!b.terms && b.constant < 0 && b.constant > INT64_MIN)
        return hn_dim_floor_div(pool, hn_dim_times(pool, a, -1), hn_dim_const(-b.constant));
    hn_dim quotient;
    if (hn_dim_divide(pool, a, b, &quotient))
        return quotient;
    if (!b.terms && b.constant > 0 && b.constant < INT64_MAX / 2)
        return floor_div_by_constant(pool, a, b.constant);
    bool sizes = hn_dim_lowest(a) >= 0 && hn_dim_lowest(b) >= 0;
    return operation(pool, FLOOR_DIV, a, b, sizes ? (range){0, hn_dim_highest(a)} : any_integer);
}

hn_dim hn_dim_ceil_div(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (b.terms || b.constant < 0)
        return hn_dim_times(pool, hn_dim_floor_div(pool, hn_dim_times(pool, a, -1), b), -1);
    return hn_dim_plus(pool, hn_dim_floor_div(pool, hn_dim_plus(pool, a, -1), b), 1);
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
    for (int i = term_count(dim) - 2; i >= 0 && *cases > 0; i--) {
        term t = term_at(dim, i);
        const symbol *s = t.factors[0];
        bool divides = s->kind == FLOOR_DIV && !s->b.terms && s->b.constant > 0;
        if (t.factors[1] ||
            !(divides || s->kind == MINIMUM || s->kind == MAXIMUM || s->kind == BROADCAST))
            continue;
        --*cases;
        hn_dim part = hn_dim_times(pool, dim_of_symbol(pool, s), t.coefficient);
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
    range x = range_of(a), y = range_of(b);
    int64_t (*pick)(int64_t, int64_t) = lower ? smaller : larger;
    return operation(pool, kind, a, b, (range){pick(x.low, y.low), pick(x.high, y.high)});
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
    range x = range_of(a), y = range_of(b);
    range r = {larger(0, smaller(x.low, y.low)), larger(x.high, y.high)};
    return operation(pool, BROADCAST, a, b, r);
}

const char *hn_dim_name(hn_dim dim)
{
    const symbol *s = sole_symbol(dim);
    return s ? s->name : NULL;
}

bool hn_dim_has_unknown(hn_dim dim)
{
    return dim.terms && dim.terms->has_unknown;
}

static bool evaluate_symbol(const symbol *s, hn_size_fn *size_of, void *user, int64_t *out)
{
    if (s->kind == NAMED)
        return size_of(user, s->name, out);
    int64_t a, b;
    if (s->kind == UNKNOWN || !hn_dim_evaluate(s->a, size_of, user, &a) ||
        !hn_dim_evaluate(s->b, size_of, user, &b) || (s->kind == FLOOR_DIV && b <= 0))
        return false;
    if (s->kind == FLOOR_DIV)
        *out = floor_quotient(a, b);
    else if (s->kind == BROADCAST)
        *out = a == 1 ? b : a;
    else
        *out = s->kind == MINIMUM ? smaller(a, b) : larger(a, b);
    return true;
}

bool hn_dim_evaluate(hn_dim dim, hn_size_fn *size_of, void *user, int64_t *out)
{
    *out = 0;
    for (int i = 0; i < term_count(dim); i++) {
        term t = term_at(dim, i);
        int64_t product = t.coefficient, factor;
        for (int k = 0; k < MOST_FACTORS && t.factors[k]; k++)
            if (!evaluate_symbol(t.factors[k], size_of, user, &factor) ||
                !hn_checked_mul(product, factor, &product))
                return false;
        if (!hn_checked_add(*out, product, out))
            return false;
    }
    return true;
}

static void print_symbol(hn_text *text, const symbol *s)
{
    static const char *const functions[] = {
        [FLOOR_DIV] = "div", [MINIMUM] = "min", [MAXIMUM] = "max", [BROADCAST] = "broadcast"};
    if (s->kind == NAMED) {
        hn_text_add(text, s->name);
        return;
    }
    hn_text_printf(text, "%s(", functions[s->kind]);
    hn_dim_print(text, s->a);
    hn_text_add(text, ", ");
    hn_dim_print(text, s->b);
    hn_text_add(text, ")");
}

void hn_dim_print(hn_text *text, hn_dim dim)
{
    if (hn_dim_has_unknown(dim)) {
        hn_text_add(text, "?");
        return;
    }
    for (int i = 0; i < term_count(dim); i++) {
        term t = term_at(dim, i);
        if (i > 0 && t.coefficient == 0)
            continue;
        hn_text_add(text, t.coefficient < 0 ? "-" : i > 0 ? "+" : "");
        for (int k = 0; k < MOST_FACTORS && t.factors[k]; k++) {
            hn_text_add(text, k > 0 ? "*" : "");
            print_symbol(text, t.factors[k]);
        }
        uint64_t size = t.coefficient < 0 ? -(uint64_t)t.coefficient : (uint64_t)t.coefficient;
        if (size != 1 || !t.factors[0])
            hn_text_printf(text, "%s%" PRIu64, t.factors[0] ? "*" : "", size);
    }
}
