#include "runtime/message.h"
#include "support/unit.h"

static void every_kind_of_blank_becomes_a_space(void **state)
{
    (void)state;
    hone_error clean;
    hn_message_clean("node 'a\fb\v\tc' failed\r\n", &clean);
    assert_string_equal(clean.message, "node 'a b c' failed");
}

static void the_ir_limit_is_read_only_from_its_refusal(void **state)
{
    (void)state;
    hone_error too_new = {"Unsupported model IR version: 14, max supported IR version: 13"};
    assert_int_equal(hn_message_ir_limit(&too_new), 13);
    assert_int_equal(hn_message_ir_limit(&(hone_error){"Unsupported opset version: 99"}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_blank_becomes_a_space),
        cmocka_unit_test(the_ir_limit_is_read_only_from_its_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
