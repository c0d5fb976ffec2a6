/* Memory that is freed all at once, along with the resources tied to it.
 *
 * Allocation never returns NULL. When memory runs out it jumps to the innermost HN_ENTER, which
 * frees every arena made since and fails with HONE_ERROR_MEMORY. So whatever needs releasing
 * (a mapping, a session, a temporary file) is tied to an arena with hn_arena_defer(). */
#ifndef HN_BASE_ARENA_H
#define HN_BASE_ARENA_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct hn_arena hn_arena;

hn_arena *hn_arena_new(void);

/* Drops one reference. The last runs the deferred calls, newest first. Accepts NULL. */
void hn_arena_free(hn_arena *arena);

/* Takes one more reference. */
void hn_arena_retain(hn_arena *arena);

/* Keeps `other` alive for as long as `arena`. */
void hn_arena_hold(hn_arena *arena, hn_arena *other);

/* Calls `release(resource)` when the arena is freed, or at once if memory has run out. */
void hn_arena_defer(hn_arena *arena, void (*release)(void *), void *resource);

/* Zeroed, and aligned for any scalar. */
void *hn_alloc(hn_arena *arena, size_t count, size_t size);
void *hn_copy(hn_arena *arena, const void *items, size_t count, size_t size);

#define HN_NEW(arena, type) ((type *)hn_alloc((arena), 1, sizeof(type)))
#define HN_ARRAY(arena, type, count) ((type *)hn_alloc((arena), (size_t)(count), sizeof(type)))
#define HN_COPY(arena, type, items, count) \
    ((type *)hn_copy((arena), (items), (size_t)(count), sizeof(type)))

/* Allocations of this size or more get pages of their own, and can be given back early. */
#define HN_LARGE_SIZE ((size_t)128 << 10)

/* Gives back a large allocation of this arena. Any other pointer is ignored. */
void hn_arena_release(hn_arena *arena, const void *memory);

/* A growing array. Pushing may move the items. A zeroed one is empty. */
#define HN_VEC(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* `item` must not itself push onto `vec`, or read from it. */
#define HN_PUSH(arena, vec, ...)                                                               \
    ((vec).items =                                                                             \
         hn_vec_room((arena), (vec).items, (vec).count, &(vec).capacity, sizeof *(vec).items), \
     (void)((vec).items[(vec).count] = (__VA_ARGS__)), (void)(vec).count++)

/* Keeps, in their order, the items for which `condition` holds. It sees each one's index as `i`. */
#define HN_KEEP_IF(vec, i, condition)                 \
    do {                                              \
        size_t kept = 0;                              \
        for (size_t i = 0; (i) < (vec).count; (i)++)  \
            if (condition)                            \
                (vec).items[kept++] = (vec).items[i]; \
        (vec).count = kept;                           \
    } while (0)

void *hn_vec_room(hn_arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/* Where to jump when memory runs out. Every public function starts with HN_ENTER and
 * leaves through HN_LEAVE; arenas still alive then belong to the handles that it returns. */
typedef struct hn_recovery {
    jmp_buf landing;
    struct hn_recovery *outer;
    hn_arena *volatile arenas;
    volatile bool cancelled;
} hn_recovery;

#define HN_ENTER(err)             \
    hn_recovery recovery;         \
    hn_recovery_enter(&recovery); \
    if (setjmp(recovery.landing)) \
    return hn_recovery_unwind(&recovery, (err))

#define HN_LEAVE(status) hn_recovery_leave(&recovery, (status))

void hn_recovery_enter(hn_recovery *recovery);
hone_status hn_recovery_leave(hn_recovery *recovery, hone_status status);
hone_status hn_recovery_unwind(hn_recovery *recovery, hone_error *err);

/* For when a library's own allocation has failed. */
_Noreturn void hn_out_of_memory(void);

/* Unwinds in the same way, to fail with HONE_ERROR_CANCELLED. */
_Noreturn void hn_unwind_cancelled(void);

#endif
