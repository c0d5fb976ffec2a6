#include "rewrite/syntax.h"
#include "support/unit.h"

static const hn_term *parse(void **state, const char *text)
{
    const hn_term *term;
    hone_error err;
    if (hn_term_parse(*state, text, &term, &err) != HONE_OK)
        fail_msg("%s", err.message);
    return term;
}

static void products_bind_tighter_than_sums(void **state)
{
    const hn_term *sum = parse(state, "a - 0.25 * b / c + -3");
    assert_int_equal(sum->kind, HN_TERM_SUM);
    assert_int_equal(sum->operand_count, 3);
    assert_int_equal(sum->inverted, 1U << 1);
    assert_true(sum->operands[2]->number == -3);
    const hn_term *product = sum->operands[1];
    assert_int_equal(product->kind, HN_TERM_PRODUCT);
    assert_int_equal(product->inverted, 1U << 2);
    assert_true(product->operands[0]->number == 0.25);
    assert_int_equal(hn_term_size(sum), 4);
}

static void names_carry_their_conditions(void **state)
{
    const hn_term *call = parse(state, "Conv(_, #w, #bias or 0.5, extra?, ...)");
    assert_true(call->open_ended);
    assert_int_equal(call->operand_count, 4);
    assert_null(call->operands[0]->name);
    assert_true(call->operands[1]->constant && !call->operands[1]->optional);
    assert_true(call->operands[2]->has_default && call->operands[2]->number == 0.5);
    assert_true(call->operands[3]->optional && !call->operands[3]->constant);
}

static void calls_take_labels_and_attributes(void **state)
{
    const hn_term *call = parse(state, "t: Transpose<like old, perm = [0, -1], mode = 'a b'>(x)");
    assert_string_equal(call->name, "t");
    assert_string_equal(call->like, "old");
    assert_int_equal(call->attrs.count, 2);
    assert_int_equal(call->attrs.items[0].value->ints.items[1], -1);
    assert_string_equal(call->attrs.items[1].value->string, "a b");
}

static void a_pattern_knows_where_it_may_start(void **state)
{
    const hn_term *choice = parse(state, "Reduce|ms.Gelu(x) | x * 2");
    assert_true(hn_term_may_start_at(choice, HN_OP_ReduceMax));
    assert_true(hn_term_may_start_at(choice, HN_OP_MS_Gelu));
    assert_true(hn_term_may_start_at(choice, HN_OP_Div));
    assert_false(hn_term_may_start_at(choice, HN_OP_Gelu));
    assert_false(hn_term_may_start_at(choice, HN_OP_Add));
    assert_false(hn_term_may_start_at(parse(state, "Any(...)"), HN_OP_UNKNOWN));
}

static void errors_name_the_cause_and_the_column(void **state)
{
    static const char *const cases[][2] = {
        {"", "expected a name at column 1"},
        {"Relu(x", "expected ')' at column 7"},
        {"Relu(x) y", "expected the end at column 9"},
        {"Rlu(x)", "no operator 'Rlu'"},
        {"Relu(..., x)", "expected ')'"},
        {"x +", "expected a name at column 4"},
        {"a: b", "a name cannot be labelled"},
        {"Gelu<approximate = 'tanh>(x)", "expected '''"},
        {"Squeeze(x, [0.5])", "expected an integer"},
        {"Conv(x, w, b or c)", "expected a number"},
        {"a * b * c * d * e * f * g", "too many operands"},
        {"((((((((((((((((((((((((((((((((((x))))))))))))))))))))))))))))))))))", "too deep"},
    };
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        const hn_term *term;
        hone_error err;
        assert_int_equal(hn_term_parse(*state, cases[i][0], &term, &err), HONE_ERROR_ARGUMENT);
        assert_null(term);
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s", err.message);
    }
}

static void expect_mistake(hn_arena *arena, hn_rule rule, const char *message)
{
    hone_error err;
    if (hn_rule_check(arena, &rule, &err) != HONE_ERROR_ARGUMENT)
        fail_msg("nothing was found in place of \"%s\"", message);
    if (!strstr(err.message, message))
        fail_msg("%s", err.message);
}

static void mistakes_in_a_condition_are_found(void **state)
{
    static const char *const cases[][2] = {
        {"rnak(x) == 2", "expected the end at column 5"},
        {"rank(y) == 2", "the pattern has no name 'y'"},
        {"rank(x) = 2", "expected the end"},
        {"rank(x)", "`rank(x)` is not a condition"},
        {"!rank(x) == 2", "`rank(x)` is not a condition"},
        {"given(x) && w", "`w` is not a condition"},
        {"dim(x) == 2", "too few arguments"},
        {"rank(x, 1) == 2", "expected ')'"},
        {"x > 0", "`x` is not a number"},
        {"0 < rank(x) < 3", "`rank(x) < 3` is not a number"},
        {"rank(group) == 0", "`group` is not a value"},
        {"shape(x) == 2", "`2` is not a list"},
        {"type(x) == 'flaot'", "`'flaot'` is not a type"},
        {"conv.gruop == 1", "`conv.gruop` is no attribute"},
        {"root.group == 1", "`root.group` is no attribute"},
        {"conv.auto_pad == 1", "`1` is not a string"},
        {"root is Conv", "an operator that the pattern does not match there"},
        {"can_make(Reduce)", "names a family"},
        {"can_make(Gleu)", "no operator 'Gleu'"},
        {"rank(Relu(x)) == 2", "`Relu(x)` cannot be part of a condition"},
        {"given(x) | given(w)", "cannot be part of a condition"},
    };
    for (size_t i = 0; i < HN_COUNT(cases); i++)
        expect_mistake(*state,
                       (hn_rule){.from = "Relu(conv: Conv<group = group>(x, #w))",
                                 .when = cases[i][0],
                                 .to = "x"},
                       cases[i][1]);
}

static void mistakes_in_a_pattern_or_a_replacement_are_found(void **state)
{
    static const char *const cases[][3] = {
        {"x", "Relu(x)", "`x` matches no node; a pattern needs an operator"},
        {"Reshape(x, [1])", "x", "`[1]` can only be an attribute in a pattern"},
        {"Elu<alpha = (a + b)>(x)", "x", "is no name, number, list or string"},
        {"Relu(rank(x))", "x", "`rank(x)` cannot be part of a pattern"},
        {"Relu(x)", "Relu(y)", "the pattern has no name 'y'"},
        {"Relu(x)", "root", "the pattern has no name 'root'"},
        {"Relu(x)", "Relu<like y>(x)", "the pattern has no name 'y'"},
        {"Relu(x)", "Relu|Abs(x)", "does not say which operator to make"},
        {"Relu(x)", "Abs(x) | x", "cannot be made"},
        {"Relu(x)", "given(x)", "`given(x)` cannot be made"},
        {"Relu(x)", "if x then x else x", "`x` is not a condition"},
        {"Relu(x)", "if given(x) then x else y", "the pattern has no name 'y'"},
        {"Relu(x)", "y = y; y", "the pattern has no name 'y'"},
        {"Relu(x)", NULL, "either a replacement or a builder"},
    };
    for (size_t i = 0; i < HN_COUNT(cases); i++)
        expect_mistake(*state, (hn_rule){.from = cases[i][0], .to = cases[i][1]}, cases[i][2]);
}

static void long_chains_do_not_overflow_the_stack(void **state)
{
    static const char *const links[] = {"x && ", "x == ", "x = x; ", "if x then x else ", "!"};
    for (size_t i = 0; i < HN_COUNT(links); i++) {
        hn_text chain = {.arena = *state};
        for (int k = 0; k < 100000; k++)
            hn_text_add(&chain, links[i]);
        expect_mistake(*state, (hn_rule){.from = "Relu(x)", .to = hn_text_string(&chain)},
                       "too deep");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(products_bind_tighter_than_sums),
        ARENA_TEST(names_carry_their_conditions),
        ARENA_TEST(calls_take_labels_and_attributes),
        ARENA_TEST(a_pattern_knows_where_it_may_start),
        ARENA_TEST(errors_name_the_cause_and_the_column),
        ARENA_TEST(mistakes_in_a_condition_are_found),
        ARENA_TEST(mistakes_in_a_pattern_or_a_replacement_are_found),
        ARENA_TEST(long_chains_do_not_overflow_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
