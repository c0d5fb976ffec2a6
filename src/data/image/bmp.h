/* BMP files, through stb_image. */
#ifndef HN_DATA_IMAGE_BMP_H
#define HN_DATA_IMAGE_BMP_H

#include "base/text.h"

/* Refuses a file that is too short for that size, or of a kind that is not read. */
hone_status hn_bmp_measure(hn_bytes file, size_t *width, size_t *height, hone_error *err);

/* Red, green and blue of a file that has been measured, from the top row down. */
hone_status hn_bmp_decode(hn_arena *arena, hn_bytes file, const uint8_t **pixels, hone_error *err);

#endif
