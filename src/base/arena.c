#include "base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "os/pages.h"

#if defined(__has_feature)
#define CLANG_HAS(feature) __has_feature(feature)
#else
#define CLANG_HAS(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || CLANG_HAS(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define RED_ZONE 16
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)0)
#define RED_ZONE 0
#endif

enum { ALIGNMENT = 16, FIRST_CHUNK = 4096, LARGEST_CHUNK = 4 << 20 };

typedef struct block {
    struct block *next;
    void *memory;
    size_t size;
} block;

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *resource;
} deferred;

struct hn_arena {
    char *next;
    size_t left, chunk_size;
    block *chunks, *large;
    deferred *calls;
    atomic_size_t references; /* copies of a model may be freed on separate threads */
    hn_recovery *recovery;    /* owns the first reference until its public function returns */
    hn_arena *prev_listed, *next_listed;
};

static _Thread_local hn_recovery *innermost;

_Noreturn void hn_out_of_memory(void)
{
    if (!innermost)
        abort(); /* only code that bypasses the public API, such as a unit test, gets here */
    longjmp(innermost->landing, 1);
}

_Noreturn void hn_unwind_cancelled(void)
{
    if (innermost)
        innermost->cancelled = true;
    hn_out_of_memory();
}

static void list_arena(hn_arena *arena, hn_recovery *recovery)
{
    arena->recovery = recovery;
    arena->prev_listed = NULL;
    arena->next_listed = recovery->arenas;
    if (arena->next_listed)
        arena->next_listed->prev_listed = arena;
    recovery->arenas = arena;
}

static void unlist_arena(hn_arena *arena)
{
    if (!arena->recovery)
        return;
    if (arena->prev_listed)
        arena->prev_listed->next_listed = arena->next_listed;
    else
        arena->recovery->arenas = arena->next_listed;
    if (arena->next_listed)
        arena->next_listed->prev_listed = arena->prev_listed;
    arena->recovery = NULL;
}

hn_arena *hn_arena_new(void)
{
    hn_arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        hn_out_of_memory();
    arena->references = 1;
    arena->chunk_size = FIRST_CHUNK;
    if (innermost)
        list_arena(arena, innermost);
    return arena;
}

static void free_block(block *b)
{
    ASAN_UNPOISON_MEMORY_REGION(b->memory, b->size);
    hn_pages_free(b->memory, b->size);
    free(b);
}

static void free_blocks(block *b)
{
    for (block *next; b; b = next) {
        next = b->next;
        free_block(b);
    }
}

static void drop_reference(void *resource)
{
    hn_arena *arena = resource;
    if (--arena->references > 0)
        return;
    for (deferred *call = arena->calls, *next; call; call = next) {
        next = call->next;
        call->release(call->resource);
        free(call);
    }
    free_blocks(arena->chunks);
    free_blocks(arena->large);
    free(arena);
}

void hn_arena_free(hn_arena *arena)
{
    if (!arena)
        return;
    unlist_arena(arena);
    drop_reference(arena);
}

void hn_arena_retain(hn_arena *arena)
{
    arena->references++;
}

void hn_arena_hold(hn_arena *arena, hn_arena *other)
{
    hn_arena_retain(other);
    hn_arena_defer(arena, drop_reference, other);
}

void hn_arena_defer(hn_arena *arena, void (*release)(void *), void *resource)
{
    deferred *call = malloc(sizeof *call);
    if (!call) {
        release(resource);
        hn_out_of_memory();
    }
    *call = (deferred){arena->calls, release, resource};
    arena->calls = call;
}

static void *add_block(block **list, size_t size)
{
    block *b = malloc(sizeof *b);
    void *memory = b ? hn_pages_new(size) : NULL;
    if (!memory) {
        free(b);
        hn_out_of_memory();
    }
    *b = (block){*list, memory, size};
    *list = b;
    return memory;
}

void *hn_alloc(hn_arena *arena, size_t count, size_t size)
{
    if (size && count > PTRDIFF_MAX / 2 / size)
        hn_out_of_memory();
    size_t bytes = count * size;
    if (bytes >= HN_LARGE_SIZE)
        return add_block(&arena->large, bytes);

    size_t padded = (bytes + RED_ZONE + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (padded > arena->left || !arena->next) {
        while (arena->chunk_size < padded)
            arena->chunk_size *= 2;
        arena->next = add_block(&arena->chunks, arena->chunk_size);
        arena->left = arena->chunk_size;
        ASAN_POISON_MEMORY_REGION(arena->next, arena->left);
        if (arena->chunk_size < LARGEST_CHUNK)
            arena->chunk_size *= 2;
    }
    void *memory = arena->next;
    arena->next += padded;
    arena->left -= padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *hn_copy(hn_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = hn_alloc(arena, count, size);
    if (count && size)
        memcpy(copy, items, count * size);
    return copy;
}

void hn_arena_release(hn_arena *arena, const void *memory)
{
    for (block **link = &arena->large; *link; link = &(*link)->next) {
        block *b = *link;
        if (b->memory == memory) {
            *link = b->next;
            free_block(b);
            return;
        }
    }
}

void *hn_vec_room(hn_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    size_t more = count < 2 ? 4 : count * 2;
    void *moved = hn_alloc(arena, more, size);
    if (count)
        memcpy(moved, items, count * size);
    if (*capacity * size >= HN_LARGE_SIZE)
        hn_arena_release(arena, items);
    *capacity = more;
    return moved;
}

void hn_recovery_enter(hn_recovery *recovery)
{
    recovery->outer = innermost;
    recovery->arenas = NULL;
    recovery->cancelled = false;
    innermost = recovery;
}

hone_status hn_recovery_leave(hn_recovery *recovery, hone_status status)
{
    innermost = recovery->outer;
    while (recovery->arenas)
        unlist_arena(recovery->arenas);
    return status;
}

hone_status hn_recovery_unwind(hn_recovery *recovery, hone_error *err)
{
    innermost = recovery->outer;
    for (hn_arena *arena; (arena = recovery->arenas);) {
        recovery->arenas = arena->next_listed;
        hn_arena_free(arena);
    }
    return recovery->cancelled ? hn_fail(err, HONE_ERROR_CANCELLED, "cancelled")
                               : hn_fail(err, HONE_ERROR_MEMORY, "out of memory");
}
