/* The engine's matching and its guards, under rules made for the purpose. Few of them are true. */
#include "format/format.h"
#include "ir/check.h"
#include "rewrite/driver.h"
#include "rewrite/syntax.h"
#include "support/unit.h"

#define UNARY "(float[N, 4] x) => (float[N, 4] y) "

typedef struct {
    hn_rule rule;
    const char *graph;
    /* The operators left, then after a colon the reason for a miss; or else the error. */
    const char *outcome;
} example;

static const char *rewrite(hn_arena *arena, hn_rule rule, const char *graph, hn_journal *journal)
{
    const char *source = hn_format(arena, "<ir_version: 9, opset_import: [\"\" : 17]> g %s", graph);
    hn_model *model;
    hone_error err;
    if (hn_model_parse_text(hn_bytes_of(source), &model, &err) != HONE_OK)
        fail_msg("%s", err.message);
    hn_misses misses = {0};
    hn_rewrite_plan plan = {.misses = &misses};
    hn_rule *named = HN_NEW(arena, hn_rule);
    *named = rule;
    named->name = "trial";
    HN_PUSH(arena, plan.rules, named);

    hn_text outcome = {.arena = arena};
    if (hn_rewrite(model, &plan, journal, &err) == HONE_OK &&
        hn_model_check(model, &err) == HONE_OK)
        HN_EACH_NODE_DEEP (node, model->graph)
            hn_text_printf(&outcome, "%s%s", outcome.size ? " " : "", node->op_type);
    else
        hn_text_printf(&outcome, "%s", err.message);
    if (misses.count)
        hn_text_printf(&outcome, ": %s", misses.items[0].reason);
    hn_model_free(model);
    return hn_text_string(&outcome);
}

static void expect_all(hn_arena *arena, const example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hn_journal journal = hn_journal_new(arena);
        const char *outcome = rewrite(arena, examples[i].rule, examples[i].graph, &journal);
        const char *wanted = examples[i].outcome;
        if (strchr(wanted, ':') ? !hn_starts_with(outcome, wanted) : !hn_streq(outcome, wanted))
            fail_msg("%s on %s gave \"%s\"", examples[i].rule.from, examples[i].graph, outcome);
    }
}

static void sums_and_products_match_however_they_are_spelled(void **state)
{
    const hn_rule half_square = {.from = "0.5 * x * x", .to = "Tanh(x)"};
    const example examples[] = {
        {half_square, UNARY "<float c = {0.5}> { a = Mul(c, x) y = Mul(x, a) }", "Tanh"},
        {half_square, UNARY "<float c = {2}> { a = Mul(x, x) y = Div(a, c) }", "Tanh"},
        {half_square, UNARY "<float c = {2}> { a = Pow(x, c) y = Div(a, c) }", "Tanh"},
        {half_square, UNARY "<float c = {0.5001}> { a = Mul(x, x) y = Mul(a, c) }", "Mul Mul:"},
        {half_square, UNARY "<float c = {2}> { a = Mul(x, x) y = Div(c, a) }", "Mul Div:"},
        {{.from = "Exp(x) - x", .to = "Tanh(x)"},
         UNARY "{ a = Exp(x) b = Neg(x) y = Add(b, a) }",
         "Tanh"},
        {{.from = "x * #c", .to = "Abs(x)"},
         "(int32[4] x) => (int32[4] y) <int32 c = {2}> { y = Div(x, c) }",
         "Div"},
        {{.from = "x * #c", .to = "Abs(x)"},
         "(float[4] x, float c) => (float[4] y) <float c = {2}> { y = Mul(x, c) }",
         "Mul"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void types_and_shapes_are_kept(void **state)
{
    const char *broadcasts =
        "(float[N] x, float[M] u) => (float[K] y) { a = Add(x, u) y = Exp(a) }";
    const example examples[] = {
        {{.from = "Exp(x)", .to = "Transpose(x)"},
         UNARY "{ y = Exp(x) }",
         "Exp: 'y' is float[N,4]"},
        {{.from = "Exp(x)", .to = "Cast<to = 7>(x)", .flags = HN_KEEPS_SHAPE},
         UNARY "{ y = Exp(x) }",
         "Exp: 'y' is float[N,4]"},
        {{.from = "Add(x, _)", .to = "x"}, broadcasts, "Add Exp: 'a' is"},
        {{.from = "Add(x, _)", .to = "x", .flags = HN_KEEPS_SHAPE}, broadcasts, "Exp"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void no_work_is_done_twice(void **state)
{
    const hn_rule fusion = {.from = "Sin(Exp(x))", .to = "Tanh(x)"};
    const char *shared = UNARY "{ a = Exp(x) b = Sin(a) y = Add(a, b) }";
    const example examples[] = {
        {fusion, shared, "Exp Sin Add: 'a' is also read by a Add"},
        {{.from = fusion.from, .to = fusion.to, .flags = HN_SHARES}, shared, "Exp Tanh Add"},
        {{.from = "Sin(a: Exp(x))", .to = "Cos(a)"}, shared, "Exp Cos Add"},
        {fusion, "(float[4] x) => (float[4] a, float[4] y) { a = Exp(x) y = Sin(a) }",
         "Exp Sin: 'a' is also an output"},
        {fusion,
         "(bool c, float[4] x) => (float[4] y) { a = Exp(x) y = If(c) <"
         "then_branch = t () => (float[4] p) { p = Sin(a) },"
         "else_branch = e () => (float[4] q) { q = Neg(x) }> }",
         "Exp If Sin Neg: its Exp lies outside"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void only_what_can_run_is_made(void **state)
{
    const example examples[] = {
        {{.from = "Exp(x)", .to = "Gelu(x)"}, UNARY "{ y = Exp(x) }", "Exp: Gelu needs opset 20"},
        {{.from = "Exp(x)", .to = "ms.Gelu(x)"}, UNARY "{ y = Exp(x) }", "Exp: the target has no"},
        {{.from = "Exp(x)", .to = "Not(x)"}, UNARY "{ y = Exp(x) }", "Exp: the new Not would be"},
        {{.from = "Sub(x, #c)", .to = "x * (c * c)"},
         UNARY "<float c = {1e30}> { y = Sub(x, c) }",
         "Sub: a computed constant is not finite"},
        {{.from = "Exp(x)", .to = "x"}, UNARY "{ y = Exp(x) }", "Identity"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void conditions_read_the_match(void **state)
{
    const char *graph = "(float[N, 4] x) => (float[1, 1] y) <float k = {2}, float same = {2}, "
                        "int64[2] axes = {-1, 0}> {"
                        "a = ReduceSum(x, axes) b = Clip(a, k, same) y = Elu<alpha = 0.5>(b) }";
    static const struct {
        const char *when;
        bool holds;
    } cases[] = {
        {"type(x) == 'float' && type(x) == type(root) && bits(x) == 32", true},
        {"type(x) == 'float16'", false},
        {"rank(x) == 2 && rank(x) * 2 - 1 >= 3 && rank(x) / 2 < 2", true},
        {"rank(x) > 2 || rank(x) <= 1", false},
        {"rank(x) == 2 || rank(x) == 0 && rank(x) == 1", true},
        {"(rank(x) == 2 || rank(x) == 0) && rank(x) == 1", false},
        {"dim(x, -1) == 4 && dim(x, 0) == dim(x, -2) && shape_from(x, 1) == [4]", true},
        {"shape(root) == [1, 1] && shape(root) != shape(x) && multiple_of(dim(x, 1), 2)", true},
        /* A symbolic size, an axis out of range and an omitted input are not known. */
        {"dim(x, 0) >= 0 || dim(x, 0) < 0 || dim(x, 2) == dim(x, 2)", false},
        {"known(product(shape(x))) || given(input(sum, 2)) || rank(input(sum, 2)) < 9", false},
        {"dim(x, 0) != 4 && !is_constant(x) && !known(number(x))", true},
        {"low == high && number(low) == 2 && min_abs(low) == max_abs(high)", true},
        {"root.alpha == 0.5 && sum.keepdims == 1 && sum.axes == [-1, 0]", true},
        {"min(sum.axes) == -1 && max(sum.axes) == 0 && item(sum.axes, 1) == 0", true},
        {"range(1, 4) == list(1, 2, 3) && column(3) == [-1, 1, 1]", true},
        {"sum is Reduce && root is Elu && !(x is Relu) && inputs(sum) == 2", true},
        {"opset() == 17 && version(sum) == 13 && can_make(Gelu|Erf)", true},
        {"can_make(Gelu) || can_make(ms.Gelu) || on_cpu()", false},
    };
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        hn_rule rule = {.name = "trial",
                        .from = "Elu(Clip(sum: ReduceSum(x, _), low, high))",
                        .when = cases[i].when,
                        .to = "Tanh(sum)"};
        hone_error err;
        if (hn_rule_check(*state, &rule, &err) != HONE_OK)
            fail_msg("%s", err.message);
        hn_journal journal = hn_journal_new(*state);
        const char *outcome = rewrite(*state, rule, graph, &journal);
        if (journal.changes.count != cases[i].holds)
            fail_msg("%s gave \"%s\"", cases[i].when, outcome);
    }
}

static void a_false_condition_is_explained(void **state)
{
    const char *from = "Sin(Exp(x))", *graph = UNARY "{ a = Exp(x) y = Sin(a) }";
    const example examples[] = {
        {{.from = from, .when = "is_real(x) && rank(x) == 3 && bits(x) == 8", .to = "x"},
         graph,
         "Exp Sin: it needs `rank(x) == 3`"},
        {{.from = from, .when = "is_integer(x) || refuse('it is ', type(x))", .to = "x"},
         graph,
         "Exp Sin: it is float"},
        {{.from = "Sin(x)", .when = "rank(x) == 3", .to = "x"}, graph, "Exp Sin"},
        {{.from = "Sin(x)", .when = "rank(x) == 3 || refuse('no')", .to = "x"},
         graph,
         "Exp Sin: no"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void a_replacement_may_choose_and_name_its_parts(void **state)
{
    const char *graph = UNARY "{ y = Exp(x) }";
    const example examples[] = {
        {{.from = "Exp(x)",
          .to = "if rank(x) == 1 then Sin(x) else if rank(x) == 2 then Cos(x) else x"},
         graph,
         "Cos"},
        {{.from = "Exp(x)", .to = "x = Sin(x); x * x"}, graph, "Sin Mul"},
        {{.from = "Exp(x)", .to = "x * dim(x, 0)"}, graph, "Exp: `dim(x, 0)` is not known"},
        /* These words are still free as names. */
        {{.from = "Exp(if)", .to = "then = Sin(if); then"}, graph, "Sin"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void faulty_rules_are_named(void **state)
{
    const example examples[] = {
        {{.from = "Exp(x", .to = "x"}, UNARY "{ y = Exp(x) }", "rule 'trial': expected ')'"},
        {{.from = "Exp(x)", .to = "x + z"},
         UNARY "{ y = Exp(x) }",
         "rule 'trial' is faulty: it com"},
        {{.from = "e: Exp(x)", .to = "Neg(e)"},
         UNARY "{ y = Exp(x) }",
         "rule 'trial' is faulty: its replacement reads"},
        {{.from = "Exp(x)", .when = "rank(x", .to = "x"},
         UNARY "{ y = Exp(x) }",
         "rule 'trial' is faulty: expected ')'"},
    };
    expect_all(*state, examples, HN_COUNT(examples));
}

static void endless_rewriting_is_stopped(void **state)
{
    hn_journal journal = hn_journal_new(*state);
    const hn_rule swap = {.from = "Sub(a, b)", .to = "b - a"};
    assert_string_equal(rewrite(*state, swap, UNARY "{ y = Sub(x, x) }", &journal),
                        "the rewriting does not come to an end; rule 'trial' keeps firing at 'y'");
}

static void the_journal_limits_changes(void **state)
{
    hn_journal journal = hn_journal_new(*state);
    journal.limit = 2;
    const char *chain = UNARY "{ a = Sin(x) b = Sin(a) y = Sin(b) }";
    assert_string_equal(
        rewrite(*state, (hn_rule){.from = "Sin(x)", .to = "Cos(x)"}, chain, &journal),
        "Cos Cos Sin");
    assert_int_equal(journal.changes.count, 2);
    assert_string_equal(journal.changes.items[1].value, "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(sums_and_products_match_however_they_are_spelled),
        ARENA_TEST(types_and_shapes_are_kept),
        ARENA_TEST(no_work_is_done_twice),
        ARENA_TEST(only_what_can_run_is_made),
        ARENA_TEST(conditions_read_the_match),
        ARENA_TEST(a_false_condition_is_explained),
        ARENA_TEST(a_replacement_may_choose_and_name_its_parts),
        ARENA_TEST(faulty_rules_are_named),
        ARENA_TEST(endless_rewriting_is_stopped),
        ARENA_TEST(the_journal_limits_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
