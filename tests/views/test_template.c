#include "base/json.h"
#include "support/unit.h"
#include "views/layout.h"

static const json_t *parse(hn_arena *arena, const char *text)
{
    return hn_json_load(arena, hn_bytes_of(text), 0, NULL);
}

static void members_are_shown_in_their_units(void **state)
{
    hn_text out = {.arena = *state};
    const json_t *record =
        parse(*state, "{\"n\": 9007199254740993, \"one\": 1, \"ms\": {\"p50\": 1.254},"
                      " \"names\": [\"a\", \"\", \"b\"]}");
    assert_string_equal(hn_show(&out, record, "{one} {names} {n:count} {one:#node}"),
                        "1 a, , b 9,007,199,254,740,993 1 node");
    assert_string_equal(hn_show(&out, record, "{ms.p50:ms} {ms.p50:.1f}%% %d", 7),
                        "1.25 ms 1.3% 7");
    assert_string_equal(hn_show(&out, NULL, "[{name}] {ms.p50:ms} {n:count} {n:bytes}"),
                        "[] - - -");
}

static void words_depend_on_what_a_record_has(void **state)
{
    hn_text out = {.arena = *state};
    const json_t *record =
        parse(*state, "{\"a\": false, \"b\": 0, \"c\": \"\", \"d\": [], \"e\": null,"
                      " \"real\": 0.0, \"name\": \"x\"}");
    assert_string_equal(hn_show(&out, record, "{a?A}{b?B}{c?C}{d?D}{e?E}{f?F}{real?R}"), "R");
    assert_string_equal(hn_show(&out, record, "{name|none} {c|none} {c|{name}}"), "x none x");
    assert_string_equal(hn_show(&out, record, "{name?{a?yes|no}: {name}|never}"), "no: x");
}

static void a_name_is_never_read_as_a_template(void **state)
{
    hn_text out = {.arena = *state};
    const json_t *record = parse(*state, "{\"name\": \"%s%n{name}|\"}");
    assert_string_equal(hn_show(&out, record, "{name} %s", "{name}"), "%s%n{name}| {name}");
    hn_table table = hn_table_new(&out, "Name|#Other|Empty");
    hn_table_row(&table, record, "{name}|%s", "{|%s");
    hn_table_print(&table);
    assert_string_equal(hn_text_string(&out), "  Name         Other  Empty\n"
                                              "  %s%n{name}|   {|%s\n");
}

static void groups_keep_the_order_of_their_first_records(void **state)
{
    hn_text out = {.arena = *state};
    const json_t *nodes =
        parse(*state, "[{\"op\": \"Mul\"}, {\"op\": \"Add\"}, {\"op\": \"Mul\"}, {}]");
    HN_EACH_MEMBER (op, group, hn_group_by(&out, nodes, "{op|none}"))
        hn_join(&out, ", ", NULL, "%zu %s", json_array_size(group), op);
    assert_string_equal(hn_text_string(&out), "2 Mul, 1 Add, 1 none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(members_are_shown_in_their_units),
        ARENA_TEST(words_depend_on_what_a_record_has),
        ARENA_TEST(a_name_is_never_read_as_a_template),
        ARENA_TEST(groups_keep_the_order_of_their_first_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
