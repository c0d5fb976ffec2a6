/* JPEG, PNG, BMP and WebP files as pixels. */
#ifndef HN_DATA_IMAGE_PICTURE_H
#define HN_DATA_IMAGE_PICTURE_H

#include "base/text.h"

typedef struct hn_picture {
    size_t width, height;
    int channels; /* 1 for gray, or 3 for red, green and blue */
    int depth;    /* bytes for each, the high one first */
    /* Pixel (x, y) lies at origin + x * across + y * down, so turning a picture moves nothing. */
    const uint8_t *origin;
    ptrdiff_t across, down;
} hn_picture;

#define HN_PICTURE_FORMATS "JPEG, PNG, BMP or WebP"
#define HN_PICTURE_EXTENSIONS ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp"

/* Whether it begins as one of them. */
bool hn_is_picture(hn_bytes file);

/* Tells them by their content. The picture stands as its EXIF data says, and has lost any alpha
 * channel. Messages do not name the file. */
hone_status hn_picture_decode(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err);

/* Parts of that. stb_image is compiled in a file of its own. */
hone_status hn_picture_check_size(size_t width, size_t height, hone_error *err);
hone_status hn_bmp_decode(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err);

/* Seeded colours that blend into each other, with some grain. */
hn_picture hn_picture_generate(hn_arena *arena, size_t width, size_t height, uint64_t seed);

/* Each but the nearest widens as the picture shrinks, so that nothing aliases. */
typedef enum hn_filter {
    HN_FILTER_LINEAR,
    HN_FILTER_NEAREST,
    HN_FILTER_CUBIC,
    HN_FILTER_AREA
} hn_filter;

typedef struct hn_window {
    size_t scaled_width, scaled_height; /* of the whole picture */
    size_t left, top, width, height;    /* of the part of that which is wanted */
    hn_filter filter;
} hn_window;

/* Gives [height, width, channels] from 0 to 255, having turned gray into colour or colour into
 * gray. */
const float *hn_picture_resample(hn_arena *arena, const hn_picture *picture, hn_window window,
                                 int channels);

#endif
