/* cmocka, after the headers that it needs but does not include. */
#ifndef HONE_TESTS_UNIT_H
#define HONE_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"

static inline int open_arena(void **state)
{
    *state = hn_arena_new();
    return 0;
}

static inline int close_arena(void **state)
{
    hn_arena_free(*state);
    return 0;
}

/* A test whose *state is a fresh arena. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, open_arena, close_arena)

#endif
