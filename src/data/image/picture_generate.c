#include "base/map.h"
#include "data/image/picture.h"

enum { CELLS = 4, GRAIN = 32 };

static double corner(uint64_t seed, size_t x, size_t y, int channel)
{
    const uint64_t place[] = {x, y, (uint64_t)channel};
    return (double)(hn_hash(place, sizeof place, seed) % (256 - GRAIN));
}

hn_picture hn_picture_generate(hn_arena *arena, size_t width, size_t height, uint64_t seed)
{
    uint8_t *pixels = HN_ARRAY(arena, uint8_t, width * height * 3);
    for (size_t i = 0; i < width * height; i++) {
        size_t x = i % width * CELLS, y = i / width * CELLS, left = x / width, top = y / height;
        double across = (double)(x % width) / (double)width;
        double down = (double)(y % height) / (double)height;
        uint64_t grain = hn_hash(&i, sizeof i, seed);
        for (int c = 0; c < 3; c++, grain /= GRAIN) {
            double level = (double)(grain % GRAIN);
            for (size_t k = 0; k < 4; k++)
                level += corner(seed, left + k % 2, top + k / 2, c) *
                         (k % 2 ? across : 1 - across) * (k / 2 ? down : 1 - down);
            pixels[i * 3 + (size_t)c] = (uint8_t)level;
        }
    }
    return (hn_picture){width, height, 3, 1, pixels, 3, (ptrdiff_t)(width * 3)};
}
