#include "compute/blocks.h"

#include <stdatomic.h>

/* The host does not say how many threads it has. A worker that finds nothing left touches no
 * memory. */
enum { MOST_WORKERS = 32, MOST_MEMORY = 64 << 20 };

/* Helping costs a preparation, which one last part is not worth. */
enum { FEWEST_PARTS_TO_HELP = 2 };

typedef struct shared {
    hk_blocks blocks;
    uint8_t *memory;
    atomic_size_t next_block, next_worker;
    atomic_size_t *next_parts; /* by block */
} shared;

static void work_on(shared *s, size_t block, uint8_t **memory)
{
    const hk_blocks *b = &s->blocks;
    if (!*memory)
        *memory = s->memory + atomic_fetch_add(&s->next_worker, 1) * b->memory;
    if (b->prepare)
        b->prepare(b->job, block, *memory);
    for (size_t part; (part = atomic_fetch_add(&s->next_parts[block], 1)) < b->parts;)
        b->work(b->job, block, part, *memory);
}

static void run_worker(void *context, size_t index)
{
    (void)index;
    shared *s = context;
    const hk_blocks *b = &s->blocks;
    uint8_t *memory = NULL;
    for (size_t block; (block = atomic_fetch_add(&s->next_block, 1)) < b->count;)
        work_on(s, block, &memory);
    for (size_t block = b->count; b->parts > 1 && block-- > 0;)
        if (atomic_load(&s->next_parts[block]) + FEWEST_PARTS_TO_HELP <= b->parts)
            work_on(s, block, &memory);
}

bool hk_run_blocks(const hk_host *host, hk_blocks blocks)
{
    blocks.memory = hk_round_up(blocks.memory + 1, HK_CACHE_LINE);
    size_t workers = hk_least(MOST_WORKERS, MOST_MEMORY / blocks.memory + 2);
    workers = hk_least(workers, blocks.count * blocks.parts);
    size_t memory = workers * blocks.memory;
    void *all =
        host->scratch(host->user, HK_CACHE_LINE + memory + blocks.count * sizeof(atomic_size_t));
    if (!all)
        return false;
    shared s = {blocks, hk_aligned(all), .next_parts = (void *)(hk_aligned(all) + memory)};
    for (size_t i = 0; i < blocks.count; i++)
        atomic_init(&s.next_parts[i], 0);
    hk_run_tasks(host, run_worker, workers, &s, blocks.multiplications);
    return true;
}
