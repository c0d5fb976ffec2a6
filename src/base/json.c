#include "base/json.h"

#include <errno.h>

static void release(void *value)
{
    json_decref(value);
}

json_t *hn_json_own(hn_arena *arena, json_t *value)
{
    if (!value)
        hn_out_of_memory();
    hn_arena_defer(arena, release, value);
    return value;
}

/* jansson gives most failed allocations no error of their own, or calls them bad syntax. */
json_t *hn_json_load(hn_arena *arena, hn_bytes text, size_t flags, json_error_t *problem)
{
    errno = 0;
    json_t *value = json_loadb((const char *)text.data, text.size, flags, problem);
    return value || errno == ENOMEM ? hn_json_own(arena, value) : NULL;
}
