/* Finding a pixel, or a square, in a batch of pictures. */
#ifndef HK_MICRO_SPOTS_H
#define HK_MICRO_SPOTS_H

#include "compute/conv.h"

typedef struct spot {
    size_t picture, y, x;
} spot;

HK_INLINE spot spot_at(size_t index, size_t height, size_t width)
{
    return (spot){index / width / height, index / width % height, index % width};
}

HK_INLINE void step_on(spot *at, size_t height, size_t width)
{
    if (++at->x < width)
        return;
    at->x = 0;
    at->y = at->y + 1 < height ? at->y + 1 : 0;
    at->picture += at->y == 0;
}

/* The block's first channel of that pixel of the input. */
HK_INLINE const float *pixel_at(const hk_block *block, size_t picture, size_t y, size_t x)
{
    const hk_sweep *sweep = &block->call->sweep;
    size_t pixel = (picture * sweep->down.inputs + y) * sweep->across.inputs + x;
    return block->call->x + pixel * block->layer->is.inputs + block->group * block->layer->inputs;
}

#endif
