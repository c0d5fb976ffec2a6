#include <stdlib.h>

#include "base/checked.h"
#include "base/map.h"
#include "base/unicode.h"
#include "support/unit.h"

typedef struct event {
    hn_text *record;
    const char *name;
} event;

static void note(void *resource)
{
    const event *e = resource;
    hn_text_add(e->record, e->name);
}

static hn_arena *arena_that_notes(hn_text *record, const char *name)
{
    hn_arena *arena = hn_arena_new();
    hn_arena_defer(arena, note, HN_COPY(arena, event, (&(event){record, name}), 1));
    return arena;
}

static void deferred_calls_run_newest_first_once_nothing_holds_the_arena(void **state)
{
    hn_text record = {.arena = *state};
    hn_arena *held = arena_that_notes(&record, "held ");
    hn_arena *holder = arena_that_notes(&record, "holder");
    hn_arena_hold(holder, held);
    hn_arena_free(held);
    assert_string_equal(hn_text_string(&record), "");
    hn_arena_free(holder);
    assert_string_equal(hn_text_string(&record), "held holder");
}

static hone_status make_handle(hn_text *record, hn_arena **out)
{
    HN_ENTER(NULL);
    *out = arena_that_notes(record, "handle ");
    return HN_LEAVE(HONE_OK);
}

static hone_status run_out_of_memory(hn_text *record, hn_arena **handle, hone_error *err)
{
    HN_ENTER(err);
    hn_arena *first = arena_that_notes(record, "first ");
    hn_arena_free(arena_that_notes(record, "early "));
    hn_arena_hold(first, arena_that_notes(record, "held "));
    make_handle(record, handle);
    hn_alloc(arena_that_notes(record, "last "), SIZE_MAX / 2, 8);
    return HN_LEAVE(HONE_OK);
}

static void running_out_of_memory_frees_what_the_call_made_and_nothing_else(void **state)
{
    hn_text record = {.arena = *state};
    hn_arena *handle;
    hone_error err;
    assert_int_equal(run_out_of_memory(&record, &handle, &err), HONE_ERROR_MEMORY);
    assert_string_equal(err.message, "out of memory");
    assert_string_equal(hn_text_string(&record), "early last held first ");
    hn_arena_free(handle);
    assert_string_equal(hn_text_string(&record), "early last held first handle ");
}

static void vectors_and_maps_keep_their_items_as_they_grow(void **state)
{
    enum { COUNT = 50000 };
    HN_VEC(size_t) squares = {0};
    hn_map map = {.arena = *state};
    for (size_t i = 0; i < COUNT; i++)
        HN_PUSH(*state, squares, i * i);
    for (size_t i = 0; i < COUNT; i++)
        *hn_map_slot(&map, HN_KEY(i)) = &squares.items[i];
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(*(size_t *)hn_map_get(&map, HN_KEY(i)), i * i);
    assert_null(hn_map_get(&map, hn_bytes_of("absent")));
}

static void text_can_append_itself(void **state)
{
    hn_text text = {.arena = *state};
    hn_text_add(&text, "ab");
    for (int i = 0; i < 18; i++)
        hn_text_append(&text, text.data, text.size);
    assert_int_equal(strlen(hn_text_string(&text)), 2 << 18);
    assert_string_equal(text.data + text.size - 4, "abab");
}

static void a_long_message_is_cut_between_characters(void **state)
{
    hn_text text = {.arena = *state};
    for (int i = 0; i < 1000; i++)
        hn_text_add(&text, "é");
    hone_error err;
    hn_explain(&err, "x%s", text.data);
    assert_int_equal(hn_utf8_valid_size(hn_bytes_of(err.message)), strlen(err.message));
    assert_true(hn_ends_with_nocase(err.message, "é..."));
}

static void overlong_and_broken_utf8_is_not_valid(void **state)
{
    (void)state;
    const char *const broken[] = {"a\xC0\x80", "a\xED\xA0\x80", "a\xF4\x90\x80\x80", "a\xE2\x82",
                                  "a\x80"};
    for (size_t i = 0; i < HN_COUNT(broken); i++)
        assert_int_equal(hn_utf8_valid_size(hn_bytes_of(broken[i])), 1);
    assert_int_equal(hn_utf8_valid_size(hn_bytes_of("aé€😀")), 10);
}

static void the_nearest_word_must_be_near(void **state)
{
    (void)state;
    const char *const words[] = {"optimize", "quantize", "inspect"};
    assert_string_equal(hn_nearest("optimise", words, 3), "optimize");
    assert_string_equal(hn_nearest("QUANT1ZE", words, 3), "quantize");
    assert_string_equal(hn_nearest("insp", words, 3), "inspect");
    assert_null(hn_nearest("build", words, 3));
}

static void checked_arithmetic_reports_overflow(void **state)
{
    (void)state;
    int64_t out;
    assert_false(hn_checked_add(INT64_MAX, 1, &out));
    assert_false(hn_checked_add(INT64_MIN, -1, &out));
    assert_false(hn_checked_mul(INT64_MIN, -1, &out));
    assert_true(hn_checked_add(INT64_MIN, INT64_MAX, &out) && out == -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(deferred_calls_run_newest_first_once_nothing_holds_the_arena),
        ARENA_TEST(running_out_of_memory_frees_what_the_call_made_and_nothing_else),
        ARENA_TEST(vectors_and_maps_keep_their_items_as_they_grow),
        ARENA_TEST(text_can_append_itself),
        ARENA_TEST(a_long_message_is_cut_between_characters),
        ARENA_TEST(overlong_and_broken_utf8_is_not_valid),
        ARENA_TEST(the_nearest_word_must_be_near),
        ARENA_TEST(checked_arithmetic_reports_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
