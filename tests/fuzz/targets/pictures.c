/* A JPEG, PNG, BMP or WebP file, for the sake of its EXIF data and of the sizes that it claims. */
#include "../fuzz.h"
#include "data/image/picture.h"

const bool fuzz_reads_words = false;

void fuzz(hn_arena *arena, hn_bytes input)
{
    enum { FEW_PIXELS = 1 << 16 };
    hn_picture picture;
    if (hn_picture_decode(arena, input, &picture, NULL) == HONE_OK &&
        picture.width * picture.height < FEW_PIXELS)
        (void)hn_picture_resample(arena, &picture, (hn_window){5, 4, 1, 0, 3, 4, HN_FILTER_LINEAR},
                                  3);
}
