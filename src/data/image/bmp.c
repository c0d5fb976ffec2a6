/* BMP files, through stb_image. */
#include <limits.h>

#include "data/image/picture.h"

/* The library is this one header, and only its BMP reader is compiled. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb_image.h>

/* Where the headers keep them. */
enum { PIXELS_AT = 10, HEADER_SIZE = 14, WIDTH = 18, HEIGHT = 22, BITS = 28, PACKING = 30 };
enum { WINDOWS_HEADER = 40, RLE8 = 1, RLE4 = 2 };

static hone_status unreadable(const char *why, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_DATA, "the BMP data cannot be read: %s; convert it to PNG", why);
}

static uint32_t field(hn_bytes file, size_t at)
{
    const uint8_t *b = file.data + at;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

/* stb_image trusts the header: it paints black what a file lacks, and misreads OS/2's palettes. */
static hone_status measure(hn_bytes file, size_t *width, size_t *height, hone_error *err)
{
    if (file.size >= WIDTH && field(file, HEADER_SIZE) < WINDOWS_HEADER)
        return unreadable("it has the header of OS/2", err);
    if (file.size < HEADER_SIZE + WINDOWS_HEADER)
        return unreadable("the file is cut short", err);
    if (field(file, PACKING) == RLE8 || field(file, PACKING) == RLE4)
        return unreadable("it is compressed with RLE", err);
    uint32_t rows = field(file, HEIGHT), bits = field(file, BITS) & 0xffff;
    *width = field(file, WIDTH);
    *height = rows > INT32_MAX ? 0 - rows : rows; /* negative if the top row comes first */
    uint64_t start = field(file, PIXELS_AT), stride = ((uint64_t)*width * bits + 31) / 32 * 4;
    if (stride == 0 || *height == 0 || file.size > INT_MAX ||
        start < HEADER_SIZE + (uint64_t)field(file, HEADER_SIZE))
        return unreadable("its header is damaged", err);
    if (start > file.size || (file.size - start) / stride < *height)
        return unreadable("the file is cut short", err);
    return hn_picture_check_size(*width, *height, err);
}

hone_status hn_bmp_decode(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err)
{
    *out = (hn_picture){.channels = 3, .depth = 1, .across = 3};
    HN_TRY(measure(file, &out->width, &out->height, err));
    out->down = (ptrdiff_t)out->width * out->across;
    int width, height, channels;
    stbi_uc *decoded =
        stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, STBI_rgb);
    if (!decoded && hn_streq(stbi_failure_reason(), "Out of memory"))
        hn_out_of_memory();
    if (!decoded)
        return unreadable(stbi_failure_reason(), err);
    hn_arena_defer(arena, stbi_image_free, decoded);
    out->origin = decoded;
    return HONE_OK;
}
