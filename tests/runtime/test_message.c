#include "runtime/message.h"
#include "support/unit.h"

static void every_kind_of_blank_becomes_a_space(void **state)
{
    (void)state;
    hone_error clean;
    hn_message_clean("node 'a\fb\v\tc' failed\r\n", &clean);
    assert_string_equal(clean.message, "node 'a b c' failed");
}

static void on_windows_a_path_is_followed_by_a_name_and_no_signature(void **state)
{
    (void)state;
    static const char *const messages[] = {
        "N:\\s\\core/pool.h:89 ort::Pool::Pool a < b[c.size()] was false. Too wide (by 2).",
        "N:\\s\\core\\pool.cc:7 ort::Pool<class A,int>::Run::<lambda_1>::operator () Too wide (by "
        "2).",
    };
    for (size_t i = 0; i < HN_COUNT(messages); i++) {
        hone_error clean;
        hn_message_clean(messages[i], &clean);
        assert_string_equal(clean.message, "Too wide (by 2).");
    }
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
        cmocka_unit_test(on_windows_a_path_is_followed_by_a_name_and_no_signature),
        cmocka_unit_test(the_ir_limit_is_read_only_from_its_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
