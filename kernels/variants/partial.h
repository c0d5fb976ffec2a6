/* Parts of vectors, for an instruction set without fast masks. It needs `load` and `store`. */
#ifndef HK_VARIANTS_PARTIAL_H
#define HK_VARIANTS_PARTIAL_H

HK_INLINE floats load_some(const float *from, size_t count)
{
    float lanes[WIDTH] = {0};
    for (size_t i = 0; i < WIDTH; i++)
        lanes[i] = i < count ? from[i] : 0;
    return load(lanes);
}

HK_INLINE void store_some(float *to, floats x, size_t count)
{
    float lanes[WIDTH];
    store(lanes, x);
    for (size_t i = 0; i < WIDTH; i++)
        if (i < count)
            to[i] = lanes[i];
}

#endif
