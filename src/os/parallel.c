#include "os/parallel.h"

#include <stdatomic.h>

#include "base/number.h"
#include "os/system.h"
#include "os/thread.h"

enum { MOST_WORKERS = 32 };

typedef struct loop {
    hn_loop_body *body;
    void *context;
    size_t count;
    atomic_size_t next;
} loop;

typedef struct worker {
    loop *loop;
    int number;
    hn_thread *thread;
} worker;

int hn_parallel_workers(size_t count)
{
    if (count <= 1)
        return 1;
    int64_t workers = hn_leading_int(hn_environment("HONE_THREADS"));
    if (workers < 1)
        workers = hn_usable_cores();
    if (workers > MOST_WORKERS)
        workers = MOST_WORKERS;
    return count < (size_t)workers ? (int)count : (int)workers;
}

static void work(hn_thread *thread, void *argument)
{
    (void)thread;
    const worker *self = argument;
    loop *l = self->loop;
    for (size_t i = atomic_fetch_add(&l->next, 1); i < l->count; i = atomic_fetch_add(&l->next, 1))
        l->body(l->context, i, self->number);
}

void hn_parallel_for(int workers, size_t count, hn_loop_body *body, void *context)
{
    loop shared = {.body = body, .context = context, .count = count};
    worker team[MOST_WORKERS] = {{.loop = &shared}};
    int started = 1;
    for (; started < workers && started < MOST_WORKERS && (size_t)started < count; started++) {
        team[started] = (worker){.loop = &shared, .number = started};
        if (hn_thread_start(work, &team[started], &team[started].thread, NULL) != HONE_OK)
            break;
    }
    work(NULL, &team[0]);
    for (int i = 1; i < started; i++)
        hn_thread_join(team[i].thread);
}
