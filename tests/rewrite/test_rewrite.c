/* The engine's matching and its guards, under rules made for the purpose. Few of them are true. */
#include "format/format.h"
#include "ir/check.h"
#include "rewrite/driver.h"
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
        ARENA_TEST(faulty_rules_are_named),
        ARENA_TEST(endless_rewriting_is_stopped),
        ARENA_TEST(the_journal_limits_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
