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

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(products_bind_tighter_than_sums),
        ARENA_TEST(names_carry_their_conditions),
        ARENA_TEST(calls_take_labels_and_attributes),
        ARENA_TEST(a_pattern_knows_where_it_may_start),
        ARENA_TEST(errors_name_the_cause_and_the_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
