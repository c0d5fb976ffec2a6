#include "compute/pool.h"

enum { MOST_TASKS = 32 };

typedef struct job {
    const hk_variant *variant;
    const hk_pool_call *call;
    size_t rows, rows_a_task;
} job;

static void pool_rows(void *context, size_t task)
{
    const job *j = context;
    size_t first = task * j->rows_a_task;
    for (size_t row = first; row < hk_least(first + j->rows_a_task, j->rows); row++)
        j->variant->pool_row(j->call, row);
}

void hk_pool_run(const hk_variant *variant, const hk_pool_call *call, const hk_host *host)
{
    const hk_axis *down = &call->sweep.down, *across = &call->sweep.across;
    job j = {variant, call, .rows = call->sweep.batch * down->outputs};
    if (j.rows == 0)
        return;
    j.rows_a_task = hk_pieces(j.rows, MOST_TASKS);
    double elements = (double)(j.rows * across->outputs) * (double)call->channels;
    hk_run_tasks(host, pool_rows, hk_pieces(j.rows, j.rows_a_task), &j,
                 elements * (double)(down->taps * across->taps));
}
