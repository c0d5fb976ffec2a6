#include "data/image/picture.h"

#include <stdio.h> /* before jpeglib.h, which needs it */

#include <jpeglib.h>

#include <jerror.h> /* after it */
#include <png.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include "format/recognize.h"

enum { MOST_MEGAPIXELS = 128, MOST_SCANS = 200, EXIF_MARKER = JPEG_APP0 + 1 };

hone_status hn_picture_check_size(size_t width, size_t height, hone_error *err)
{
    if ((uint64_t)width * height <= (uint64_t)MOST_MEGAPIXELS * 1000000)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "it is %zu by %zu pixels, and hone decodes at most %d million; scale it down",
                   width, height, MOST_MEGAPIXELS);
}

/* `step` is the size of a pixel. */
static uint8_t *allocate(hn_arena *arena, hn_picture *picture, size_t step)
{
    uint8_t *pixels = hn_alloc(arena, picture->width * picture->height, step);
    picture->origin = pixels;
    picture->across = (ptrdiff_t)step;
    picture->down = (ptrdiff_t)(picture->width * step);
    return pixels;
}

/* 0 if the field does not lie within the data. */
static size_t exif_field(hn_bytes exif, size_t at, size_t size)
{
    size_t value = 0;
    for (size_t i = 0; i < size && at <= exif.size && size <= exif.size - at; i++)
        value = value << 8 | exif.data[exif.data[0] == 'I' ? at + size - 1 - i : at + i];
    return value;
}

static size_t orientation_of(hn_bytes exif)
{
    enum { ORIENTATION_TAG = 0x112, ENTRY_SIZE = 12 };
    size_t directory = exif_field(exif, 4, 4), entries = exif_field(exif, directory, 2);
    for (size_t i = 0, at = directory + 2; i < entries; i++, at += ENTRY_SIZE)
        if (exif_field(exif, at, 2) == ORIENTATION_TAG)
            return exif_field(exif, at + 8, 2);
    return 1;
}

static void stand_upright(hn_picture *p, hn_bytes exif)
{
    size_t orientation = orientation_of(exif);
    if (orientation < 2 || orientation > 8)
        return;
    if (orientation >= 5)
        *p =
            (hn_picture){p->height, p->width, p->channels, p->depth, p->origin, p->down, p->across};
    size_t mirroring = (orientation - 1) % 4; /* none, left to right, both, top to bottom */
    if (mirroring == 1 || mirroring == 2) {
        p->origin += (ptrdiff_t)(p->width - 1) * p->across;
        p->across = -p->across;
    }
    if (mirroring >= 2) {
        p->origin += (ptrdiff_t)(p->height - 1) * p->down;
        p->down = -p->down;
    }
}

/* libjpeg and libpng report a failure by a call that must not return. */
typedef struct {
    struct jpeg_decompress_struct info; /* first, so that a callback's pointer is to the whole */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf landing;
    char message[JMSG_LENGTH_MAX];
} jpeg_reader;

static void abandon_jpeg(j_common_ptr info)
{
    jpeg_reader *reader = (jpeg_reader *)info;
    info->err->format_message(info, reader->message);
    longjmp(reader->landing, 1);
}

/* libjpeg only warns of lost data, and paints the rest gray. Its other warnings are harmless. */
static void weigh_jpeg_warning(j_common_ptr info, int level)
{
    int code = info->err->msg_code;
    bool lost_scans = code == JWRN_JPEG_EOF && ((jpeg_reader *)info)->info.progressive_mode;
    if (level < 0 && (lost_scans || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE))
        abandon_jpeg(info);
}

/* Each scan costs a pass over the picture, however few bytes it has. */
static void count_jpeg_scans(j_common_ptr info)
{
    jpeg_reader *reader = (jpeg_reader *)info;
    if (reader->info.input_scan_number <= MOST_SCANS)
        return;
    (void)snprintf(reader->message, sizeof reader->message, "over %d scans", MOST_SCANS);
    longjmp(reader->landing, 1);
}

static void release_jpeg(void *reader)
{
    jpeg_destroy_decompress(reader);
}

/* The inks are stored inverted, as Photoshop began it. */
static void inks_to_light(uint8_t *pixels, size_t count)
{
    for (uint8_t *pixel = pixels; pixel < pixels + 4 * count; pixel += 4)
        for (int i = 0; i < 3; i++)
            pixel[i] = (uint8_t)((pixel[i] * pixel[3] + 127) / 255);
}

static hn_bytes jpeg_exif(const struct jpeg_decompress_struct *info)
{
    static const char lead[] = "Exif\0";
    for (jpeg_saved_marker_ptr marker = info->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof lead && memcmp(marker->data, lead, sizeof lead) == 0)
            return (hn_bytes){marker->data + sizeof lead, marker->data_length - sizeof lead};
    return (hn_bytes){0};
}

static hone_status read_jpeg(hn_arena *arena, jpeg_reader *reader, hn_bytes file, hn_picture *out,
                             hone_error *err)
{
    struct jpeg_decompress_struct *info = &reader->info;
    jpeg_create_decompress(info);
    info->progress = &reader->progress;
    jpeg_mem_src(info, file.data, (unsigned long)file.size);
    jpeg_save_markers(info, EXIF_MARKER, 0xffff);
    jpeg_read_header(info, TRUE);
    HN_TRY(hn_picture_check_size(info->image_width, info->image_height, err));
    jpeg_start_decompress(info);
    *out = (hn_picture){.width = info->output_width,
                        .height = info->output_height,
                        .channels = info->output_components < 3 ? 1 : 3,
                        .depth = 1};
    uint8_t *pixels = allocate(arena, out, (size_t)info->output_components);
    while (info->output_scanline < info->output_height)
        jpeg_read_scanlines(info, &(JSAMPROW){pixels + info->output_scanline * out->down}, 1);
    if (info->out_color_space == JCS_CMYK)
        inks_to_light(pixels, out->width * out->height);
    stand_upright(out, jpeg_exif(info));
    return HONE_OK;
}

static hone_status decode_jpeg(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err)
{
    jpeg_reader *reader = HN_NEW(arena, jpeg_reader);
    reader->info.err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = abandon_jpeg;
    reader->errors.emit_message = weigh_jpeg_warning;
    reader->progress.progress_monitor = count_jpeg_scans;
    hn_arena_defer(arena, release_jpeg, reader);
    if (setjmp(reader->landing))
        return hn_fail(err, HONE_ERROR_DATA, "the JPEG data cannot be read: %s", reader->message);
    return read_jpeg(arena, reader, file, out, err);
}

typedef struct {
    png_structp png;
    png_infop info;
    hn_bytes rest;
    hone_error problem;
} png_reader;

static void abandon_png(png_structp png, png_const_charp message)
{
    png_reader *reader = png_get_error_ptr(png);
    hn_explain(&reader->problem, "%s", message);
    png_longjmp(png, 1);
}

static void ignore_png_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static void feed_png(png_structp png, png_bytep buffer, size_t size)
{
    hn_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "the file is cut short");
    memcpy(buffer, rest->data, size);
    *rest = (hn_bytes){rest->data + size, rest->size - size};
}

static void release_png(void *resource)
{
    png_reader *reader = resource;
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
}

static hone_status read_png(hn_arena *arena, png_reader *reader, hn_picture *out, hone_error *err)
{
    png_structp png = reader->png;
    png_infop info = reader->info;
    png_set_read_fn(png, &reader->rest, feed_png);
    png_read_info(png, info);
    *out = (hn_picture){.width = png_get_image_width(png, info),
                        .height = png_get_image_height(png, info)};
    HN_TRY(hn_picture_check_size(out->width, out->height, err));
    png_set_expand(png);
    png_set_strip_alpha(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    out->channels = png_get_channels(png, info);
    out->depth = png_get_bit_depth(png, info) / 8;
    uint8_t *pixels = allocate(arena, out, (size_t)out->channels * (size_t)out->depth);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < out->height; y++)
            png_read_row(png, pixels + (ptrdiff_t)y * out->down, NULL);
    png_read_end(png, info);
    png_bytep exif;
    png_uint_32 size;
    if (png_get_eXIf_1(png, info, &size, &exif))
        stand_upright(out, (hn_bytes){exif, size});
    return HONE_OK;
}

static hone_status decode_png(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err)
{
    png_reader *reader = HN_NEW(arena, png_reader);
    reader->rest = file;
    reader->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, abandon_png, ignore_png_warning);
    reader->info = png_create_info_struct(reader->png);
    hn_arena_defer(arena, release_png, reader);
    if (!reader->info)
        hn_out_of_memory();
    if (setjmp(png_jmpbuf(reader->png)))
        return hn_fail(err, HONE_ERROR_DATA, "the PNG data cannot be read: %s",
                       reader->problem.message);
    return read_png(arena, reader, out, err);
}

static void turn_webp(hn_bytes file, hn_picture *picture)
{
    static const char lead[] = "Exif\0"; /* which only some writers keep */
    WebPDemuxer *parts = WebPDemux(&(WebPData){file.data, file.size});
    WebPChunkIterator exif;
    if (parts && WebPDemuxGetChunk(parts, "EXIF", 1, &exif)) {
        hn_bytes data = {exif.chunk.bytes, exif.chunk.size};
        if (data.size > sizeof lead && memcmp(data.data, lead, sizeof lead) == 0)
            data = (hn_bytes){data.data + sizeof lead, data.size - sizeof lead};
        stand_upright(picture, data);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(parts);
}

static hone_status decode_webp(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err)
{
    WebPDecoderConfig config;
    VP8StatusCode status = WebPInitDecoderConfig(&config)
                               ? WebPGetFeatures(file.data, file.size, &config.input)
                               : VP8_STATUS_INVALID_PARAM;
    if (status == VP8_STATUS_OK && config.input.has_animation)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is an animated WebP; save its frames as PNG files");
    if (status == VP8_STATUS_OK) {
        *out = (hn_picture){.width = (size_t)config.input.width,
                            .height = (size_t)config.input.height,
                            .channels = 3,
                            .depth = 1};
        HN_TRY(hn_picture_check_size(out->width, out->height, err));
        config.output.colorspace = MODE_RGB;
        config.output.is_external_memory = 1;
        config.output.u.RGBA.rgba = allocate(arena, out, 3);
        config.output.u.RGBA.stride = (int)out->down;
        config.output.u.RGBA.size = out->height * (size_t)out->down;
        status = WebPDecode(file.data, file.size, &config);
    }
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        hn_out_of_memory();
    if (status != VP8_STATUS_OK)
        return hn_fail(err, HONE_ERROR_DATA, "the WebP data cannot be read: the file is %s",
                       status == VP8_STATUS_NOT_ENOUGH_DATA ? "cut short" : "damaged");
    turn_webp(file, out);
    return HONE_OK;
}

typedef hone_status decoder(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err);

static bool has_at(hn_bytes file, size_t at, const char *magic, size_t size)
{
    return file.size >= at + size && memcmp(file.data + at, magic, size) == 0;
}

static decoder *decoder_for(hn_bytes file)
{
    if (has_at(file, 0, "\xff\xd8", 2))
        return decode_jpeg;
    if (has_at(file, 0, "\x89PNG", 4))
        return decode_png;
    if (has_at(file, 0, "RIFF", 4) && has_at(file, 8, "WEBP", 4))
        return decode_webp;
    /* A table may begin with "BMI", but has no small number for the size of a header. */
    return has_at(file, 0, "BM", 2) && has_at(file, 15, "\0\0\0", 3) ? hn_bmp_decode : NULL;
}

bool hn_is_picture(hn_bytes file)
{
    return decoder_for(file) != NULL;
}

hone_status hn_picture_decode(hn_arena *arena, hn_bytes file, hn_picture *out, hone_error *err)
{
    decoder *decode = decoder_for(file);
    if (decode)
        return decode(arena, file, out, err);
    const char *foreign = hn_name_foreign_data(file);
    return hn_fail(err, HONE_ERROR_DATA, "despite its name %s",
                   foreign ? foreign
                           : "it is not " HN_PICTURE_FORMATS "; convert it to one of them");
}
