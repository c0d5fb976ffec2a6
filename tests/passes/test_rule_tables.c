#include "passes/optimizer.h"
#include "rewrite/syntax.h"
#include "support/unit.h"

static void every_built_in_rule_is_well_formed(void **state)
{
    hn_rules rules = hn_all_rules(*state);
    size_t conditions = 0;
    for (size_t i = 0; i < rules.count; i++) {
        const hn_rule *rule = rules.items[i];
        hone_error err;
        /* One without a pattern is the driver's own work. */
        if (rule->from && hn_rule_check(*state, rule, &err) != HONE_OK)
            fail_msg("rule '%s': %s", rule->name, err.message);
        conditions += rule->when != NULL;
    }
    assert_true(conditions > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(every_built_in_rule_is_well_formed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
