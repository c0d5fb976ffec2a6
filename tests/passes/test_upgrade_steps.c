#include "passes/upgrade_steps.h"
#include "support/unit.h"

/* When this fails, read what changed in the operator and add it to src/passes/upgrade_steps.c. */
static void the_table_has_exactly_the_steps_of_the_schemas(void **state)
{
    hn_text wrong = {.arena = *state};
    for (hn_op op = HN_OP_UNKNOWN + 1; op < HN_OP_COUNT; op++) {
        if (!hn_streq(hn_op_domain(op), HN_DOMAIN_ONNX))
            continue;
        for (int opset = 2; opset <= hn_domain_newest_opset(HN_DOMAIN_ONNX); opset++) {
            const hn_schema *before = hn_schema_find(op, opset - 1);
            bool is_step = before && hn_schema_find(op, opset) != before;
            if (is_step != (hn_adapter_find(op, opset) != NULL))
                hn_text_printf(&wrong, "%s-%d ", hn_op_name(op), opset);
        }
    }
    assert_string_equal(hn_text_string(&wrong), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(the_table_has_exactly_the_steps_of_the_schemas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
