/* Symbolic dimensions, held against plain arithmetic at many sizes. */
#include <stdlib.h>

#include "ir/dim.h"
#include "support/unit.h"

enum { SYMBOLS = 3, SAMPLES = 24, POOLED = 12, ROUNDS = 400, STEPS = 40 };

/* An expression with its true values. It is undefined where it divides by 0 or cannot broadcast. */
typedef struct {
    hn_dim dim;
    int64_t at[SAMPLES];
    bool undefined[SAMPLES];
} sampled;

typedef enum { ADD, SUB, MUL, FLOOR, CEIL, MIN, MAX, BROADCAST, OPERATIONS } operation;

static int64_t draw(uint64_t *state, int64_t below)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*state >> 33) % below;
}

static int64_t floor_of(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool compute(operation op, int64_t a, int64_t b, int64_t *out)
{
    bool stretches = a >= 0 && b >= 0 && (a == b || a == 1 || b == 1);
    if (((op == FLOOR || op == CEIL) && b == 0) || (op == BROADCAST && !stretches))
        return false;
    int64_t divisor = b ? b : 1;
    int64_t results[] = {
        a + b,         a - b,         a * b,         floor_of(a, divisor), -floor_of(-a, divisor),
        a < b ? a : b, a > b ? a : b, a == 1 ? b : a};
    *out = results[op];
    return llabs(*out) < 1000000;
}

static int64_t read_sum(const char **text, const int64_t *sizes);

static int64_t read_factor(const char **text, const int64_t *sizes)
{
    if (**text >= '0' && **text <= '9')
        return strtoll(*text, (char **)text, 10);
    if (**text >= 'x')
        return sizes[*(*text)++ - 'x'];
    operation op = **text == 'd'       ? FLOOR
                   : **text == 'b'     ? BROADCAST
                   : (*text)[1] == 'i' ? MIN
                                       : MAX;
    *text = strchr(*text, '(') + 1;
    int64_t a = read_sum(text, sizes), result = 0;
    *text += strlen(", ");
    compute(op, a, read_sum(text, sizes), &result);
    *text += strlen(")");
    return result;
}

/* Evaluates what hn_dim_print() wrote, which is the one view of a dimension's whole structure. */
static int64_t read_sum(const char **text, const int64_t *sizes)
{
    int64_t total = 0;
    while (**text && **text != ',' && **text != ')') {
        int64_t product = **text == '-' ? -1 : 1;
        *text += **text == '-' || **text == '+';
        product *= read_factor(text, sizes);
        while (**text == '*') {
            ++*text;
            product *= read_factor(text, sizes);
        }
        total += product;
    }
    return total;
}

static const char *printed(hn_arena *arena, hn_dim dim)
{
    hn_text text = {.arena = arena};
    hn_dim_print(&text, dim);
    return hn_text_string(&text);
}

static void check_value(hn_arena *arena, const sampled *s, int64_t sizes[][SYMBOLS])
{
    const char *whole = printed(arena, s->dim);
    for (int k = 0; k < SAMPLES; k++) {
        if (s->undefined[k])
            continue;
        const char *text = whole;
        if (s->at[k] < hn_dim_lowest(s->dim) || s->at[k] > hn_dim_highest(s->dim) ||
            (!hn_dim_has_unknown(s->dim) && read_sum(&text, sizes[k]) != s->at[k]))
            fail_msg("%s is not %lld", whole, (long long)s->at[k]);
    }
}

/* Returns how many of the answers were yes or no. */
static int check_relations(hn_dims *pool, const sampled *a, const sampled *b)
{
    hn_truth at_most = hn_dim_at_most(pool, a->dim, b->dim);
    hn_truth equal = hn_dim_equal(pool, a->dim, b->dim);
    hn_dim quotient;
    bool divides = hn_dim_divide(pool, a->dim, b->dim, &quotient);
    for (int k = 0; k < SAMPLES; k++) {
        if (a->undefined[k] || b->undefined[k])
            continue;
        assert_int_not_equal(at_most, a->at[k] <= b->at[k] ? HN_NO : HN_YES);
        assert_int_not_equal(equal, a->at[k] == b->at[k] ? HN_NO : HN_YES);
        assert_true(!divides || b->at[k] == 0 || a->at[k] % b->at[k] == 0);
    }
    return (at_most != HN_MAYBE) + (equal != HN_MAYBE);
}

static sampled apply(hn_dims *pool, operation op, const sampled *a, const sampled *b)
{
    static hn_dim (*const functions[])(hn_dims *, hn_dim, hn_dim) = {
        hn_dim_add,      hn_dim_sub, hn_dim_mul, hn_dim_floor_div,
        hn_dim_ceil_div, hn_dim_min, hn_dim_max, hn_dim_broadcast};
    sampled result = {.dim = functions[op](pool, a->dim, b->dim)};
    assert_true(hn_dim_same(result.dim, functions[op](pool, a->dim, b->dim)));
    for (int k = 0; k < SAMPLES; k++)
        result.undefined[k] =
            a->undefined[k] || b->undefined[k] || !compute(op, a->at[k], b->at[k], &result.at[k]);
    return result;
}

static int play_round(uint64_t *state)
{
    hn_arena *arena = hn_arena_new();
    hn_dims *pool = hn_dims_new(arena);
    int64_t sizes[SAMPLES][SYMBOLS];
    sampled known[POOLED] = {0};
    for (int i = 0; i < POOLED; i++) {
        char name[] = {(char)('x' + i % SYMBOLS), '\0'};
        bool symbolic = i < 2 * SYMBOLS;
        known[i].dim = symbolic ? hn_dim_named(pool, name) : hn_dim_const(draw(state, 12) - 3);
        for (int k = 0; k < SAMPLES; k++) {
            if (i < SYMBOLS)
                sizes[k][i] = draw(state, k < SAMPLES / 2 ? 4 : 40);
            known[i].at[k] = symbolic ? sizes[k][i % SYMBOLS] : known[i].dim.constant;
        }
    }
    int decided = 0;
    for (int step = 0; step < STEPS; step++) {
        const sampled *a = &known[draw(state, POOLED - 3)], *b = &known[draw(state, POOLED)];
        sampled result = apply(pool, (operation)draw(state, OPERATIONS), a, b);
        check_value(arena, &result, sizes);
        decided += check_relations(pool, &result, a) + check_relations(pool, b, &result);
        known[SYMBOLS + draw(state, POOLED - 3 - SYMBOLS)] = result;
    }
    hn_arena_free(arena);
    return decided;
}

static void random_expressions_keep_their_values(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    int decided = 0;
    for (int round = 0; round < ROUNDS; round++)
        decided += play_round(&state);
    assert_true(decided > ROUNDS * STEPS);
}

static void equal_expressions_are_the_same(void **unused)
{
    (void)unused;
    hn_arena *arena = hn_arena_new();
    hn_dims *pool = hn_dims_new(arena);
    hn_dim x = hn_dim_named(pool, "x"), y = hn_dim_named(pool, "y"), two = hn_dim_const(2), part;
    hn_dim sum = hn_dim_add(pool, x, y), half = hn_dim_floor_div(pool, x, two);
    assert_true(hn_dim_divide(pool, hn_dim_mul(pool, sum, hn_dim_times(pool, x, 12)), sum, &part));
    assert_string_equal(printed(arena, part), "x*12");
    assert_false(hn_dim_divide(pool, sum, x, &part));
    assert_string_equal(printed(arena, hn_dim_floor_div(pool, half, two)), "div(x, 4)");
    assert_int_equal(hn_dim_at_most(pool, hn_dim_times(pool, half, 2), x), HN_YES);
    assert_int_equal(hn_dim_at_most(pool, hn_dim_min(pool, x, y), sum), HN_YES);
    assert_int_equal(hn_dim_equal(pool, x, hn_dim_const(-1)), HN_NO);
    assert_int_equal(hn_dim_equal(pool, x, y), HN_MAYBE);
    assert_true(hn_dim_same(hn_dim_broadcast(pool, hn_dim_min(pool, x, two), x), x));
    hn_arena_free(arena);
}

static void overflow_gives_a_stable_unknown(void **unused)
{
    (void)unused;
    hn_arena *arena = hn_arena_new();
    hn_dims *pool = hn_dims_new(arena);
    hn_dim inner = hn_dim_variable(pool, pool, 0, 2, 0, HN_LARGEST_SIZE);
    hn_dim huge = hn_dim_times(pool, inner, INT64_MAX), beyond = hn_dim_times(pool, huge, 2);
    assert_true(hn_dim_same(beyond, hn_dim_times(pool, huge, 2)));
    assert_int_equal(hn_dim_scope(beyond), 2);
    assert_true(hn_dim_magnitude(beyond) == INT64_MAX);
    assert_true(hn_dim_has_unknown(hn_dim_plus(pool, hn_dim_const(INT64_MAX), 1)));
    assert_true(
        hn_dim_has_unknown(hn_dim_floor_div(pool, hn_dim_const(INT64_MIN), hn_dim_const(-1))));
    hn_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_expressions_keep_their_values),
        cmocka_unit_test(equal_expressions_are_the_same),
        cmocka_unit_test(overflow_gives_a_stable_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
