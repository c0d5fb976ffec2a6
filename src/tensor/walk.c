#include "tensor/walk.h"

#include <assert.h>

void hn_walk_start(hn_walk *walk, int64_t first)
{
    walk->at = first;
    walk->rank = 1;
    walk->axes[0] = (hn_walk_axis){.size = 1, .step = 1};
}

void hn_walk_add_axis(hn_walk *walk, int64_t size, int64_t step)
{
    if (size <= 1) /* an empty view is never walked */
        return;
    hn_walk_axis *last = &walk->axes[walk->rank - 1];
    if (last->size == 1 || last->step == size * step) {
        *last = (hn_walk_axis){.size = last->size * size, .step = step};
        return;
    }
    assert(walk->rank < (int)HN_COUNT(walk->axes));
    walk->axes[walk->rank++] = (hn_walk_axis){.size = size, .step = step};
}

void hn_walk_broadcast(hn_walk *walk, int source_rank, const int64_t *source, int rank,
                       const int64_t *dims)
{
    int64_t step = (int64_t)hn_dims_count(source, 0, source_rank);
    hn_walk_start(walk, 0);
    for (int axis = 0; axis < rank; axis++) {
        int own = axis - (rank - source_rank);
        bool moves = own >= 0 && source[own] > 1;
        if (moves)
            step /= source[own];
        hn_walk_add_axis(walk, dims[axis], moves ? step : 0);
    }
}

hn_run hn_walk_run(hn_walk *walk, size_t most)
{
    const hn_walk_axis *row = &walk->axes[walk->rank - 1];
    size_t left = (size_t)(row->size - row->index);
    hn_run run = {(size_t)walk->at, left < most ? left : most, row->step};

    int64_t advance = (int64_t)run.count;
    for (int i = walk->rank - 1; i >= 0; i--, advance = 1) {
        hn_walk_axis *axis = &walk->axes[i];
        axis->index += advance;
        walk->at += advance * axis->step;
        if (axis->index < axis->size)
            break;
        axis->index = 0;
        walk->at -= axis->size * axis->step;
    }
    return run;
}

size_t hn_dims_count(const int64_t *dims, int from, int to)
{
    size_t count = 1;
    for (int axis = from; axis < to; axis++)
        count *= (size_t)dims[axis];
    return count;
}
