/* What a computation borrows from its caller: threads and memory. */
#ifndef HK_COMPUTE_HOST_H
#define HK_COMPUTE_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef void hk_task(void *job, size_t index);

typedef struct hk_host {
    void *user;
    /* Returns once the task has run for each index below `count`. */
    void (*in_parallel)(void *user, hk_task *task, size_t count, void *job);
    /* Lasts until the computation returns, which asks once. NULL if there is none. */
    void *(*scratch)(void *user, size_t bytes);
} hk_host;

enum { HK_CACHE_LINE = 64 };

static inline size_t hk_pieces(size_t size, size_t piece)
{
    return (size + piece - 1) / piece;
}

static inline size_t hk_round_up(size_t size, size_t multiple)
{
    return hk_pieces(size, multiple) * multiple;
}

static inline size_t hk_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline uint8_t *hk_aligned(void *memory)
{
    return (uint8_t *)memory + (-(uintptr_t)memory & (HK_CACHE_LINE - 1));
}

/* The next piece of a larger allocation. */
static inline void *hk_take(uint8_t **memory, size_t bytes)
{
    *memory += bytes;
    return *memory - bytes;
}

/* From a model's constant, which may lie at any alignment. Does nothing if that is NULL. */
static inline void hk_copy_floats(float *to, const void *from, size_t first, size_t count)
{
    if (from)
        memcpy(to, (const uint8_t *)from + first * sizeof(float), count * sizeof(float));
}

/* Waking threads takes about as long as this many multiplications. */
enum { HK_WORTH_THREADS = 1 << 17 };

static inline void hk_run_tasks(const hk_host *host, hk_task *task, size_t count, void *job,
                                double multiplications)
{
    if (count > 1 && multiplications >= HK_WORTH_THREADS) {
        host->in_parallel(host->user, task, count, job);
        return;
    }
    for (size_t i = 0; i < count; i++)
        task(job, i);
}

#endif
