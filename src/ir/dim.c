/* Interning dimensions, and their arithmetic. */
#include "base/checked.h"
#include "base/map.h"
#include "ir/dim_terms.h"

enum { MOST_TERMS = 8, DEEPEST = 6 };

struct hn_dims {
    hn_arena *arena;
    hn_map names, variables, operations, polynomials;
    size_t next_id;
};

/* A polynomial being added up, its constant among the terms. */
typedef struct {
    term terms[MOST_TERMS + 1];
    int count;
    bool overflowed;
} sum;

static const range any_size = {0, HN_LARGEST_SIZE}, any_integer = {INT64_MIN, INT64_MAX};

hn_dims *hn_dims_new(hn_arena *arena)
{
    hn_dims *pool = HN_NEW(arena, hn_dims);
    pool->arena = pool->names.arena = pool->variables.arena = arena;
    pool->operations.arena = pool->polynomials.arena = arena;
    return pool;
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
        s->overflowed |= !hn_checked_add(place->coefficient, t.coefficient, &place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--s->count - at) * sizeof t);
    } else if (s->count <= MOST_TERMS) {
        memmove(place + 1, place, (size_t)(s->count++ - at) * sizeof t);
        *place = t;
    } else {
        s->overflowed = true;
    }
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
            s->overflowed = true;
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

hn_dim hn_dim_of_symbol(hn_dims *pool, const symbol *s)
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
    return hn_dim_of_symbol(pool, new_symbol(pool, UNKNOWN, any_size));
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
    return hn_dim_of_symbol(pool, *known);
}

hn_dim hn_dim_named(hn_dims *pool, const char *name)
{
    void **slot = hn_map_slot(&pool->names, hn_bytes_of(name));
    if (!*slot) {
        symbol *s = new_symbol(pool, NAMED, any_size);
        s->name = hn_strdup(pool->arena, name);
        *slot = s;
    }
    return hn_dim_of_symbol(pool, *slot);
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

hn_dim hn_dim_operation(hn_dims *pool, symbol_kind kind, hn_dim a, hn_dim b, range r)
{
    if (r.low == r.high && r.low != INT64_MIN && r.high != INT64_MAX)
        return hn_dim_const(r.low);
    bool swap = id_of(a) < id_of(b) || (id_of(a) == id_of(b) && a.constant > b.constant);
    if (kind != FLOOR_DIV && kind != DIFFERENCE && swap)
        return hn_dim_operation(pool, kind, b, a, r);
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
    return hn_dim_of_symbol(pool, *slot);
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
    if (!s.overflowed)
        return intern(pool, &s);
    range scaled = range_mul(range_of(b), (range){scale, scale});
    return hn_dim_operation(pool, scale > 0 ? SUM : DIFFERENCE, a, b,
                            range_add(range_of(a), scaled));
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
    if (s.overflowed)
        return hn_dim_operation(pool, PRODUCT, a, b, range_mul(range_of(a), range_of(b)));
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
    if (rest.overflowed || result.overflowed || hn_dim_is(b, 0))
        return false;
    *quotient = intern(pool, &result);
    return true;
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
        top = hn_dim_operation(pool, FLOOR_DIV, top, hn_dim_const(divisor), r);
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
    return hn_dim_operation(pool, FLOOR_DIV, a, b,
                            sizes ? (range){0, hn_dim_highest(a)} : any_integer);
}

hn_dim hn_dim_ceil_div(hn_dims *pool, hn_dim a, hn_dim b)
{
    if (b.terms || b.constant < 0)
        return hn_dim_times(pool, hn_dim_floor_div(pool, hn_dim_times(pool, a, -1), b), -1);
    return hn_dim_plus(pool, hn_dim_floor_div(pool, hn_dim_plus(pool, a, -1), b), 1);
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
