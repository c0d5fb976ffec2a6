/* Scaling a picture, first across and then down. Like the image libraries that models are trained
 * with, each step rounds to the picture's own depth. */
#include <math.h>

#include "data/image/picture.h"

/* The pixels of a line that make up one of the scaled line. */
typedef struct {
    size_t first, count;
    float *weights;
} blend;

/* Of a pixel at `distance` from the centre, where one of the scaled line is `span` wide. */
static double weight_at(hn_filter filter, double distance, double span)
{
    double x = distance / span;
    if (filter == HN_FILTER_AREA)
        return fmax(fmin(span / 2 + 0.5 - distance, 1), 0);
    if (filter == HN_FILTER_CUBIC) /* Catmull-Rom */
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
    return filter == HN_FILTER_NEAREST ? 1 : fmax(1 - x, 0);
}

static blend blend_for(hn_arena *arena, hn_filter filter, size_t size, size_t scaled_size,
                       size_t at)
{
    double ratio = (double)size / (double)scaled_size;
    double span = filter == HN_FILTER_AREA ? ratio : fmax(ratio, 1);
    double reach = filter == HN_FILTER_CUBIC  ? 2 * span
                   : filter == HN_FILTER_AREA ? span / 2 + 0.5
                                              : span;
    double centre = ((double)at + 0.5) * ratio, total = 0;
    blend b = {.first = (size_t)fmax(centre - reach + 0.5, 0)};
    b.count = (size_t)fmin(centre + reach + 0.5, (double)size) - b.first;
    if (filter == HN_FILTER_NEAREST)
        b = (blend){(size_t)centre, .count = 1};
    b.weights = HN_ARRAY(arena, float, b.count);
    for (size_t i = 0; i < b.count; i++) {
        b.weights[i] = (float)weight_at(filter, fabs((double)(b.first + i) + 0.5 - centre), span);
        total += b.weights[i];
    }
    for (size_t i = 0; i < b.count; i++)
        b.weights[i] = (float)(b.weights[i] / total);
    return b;
}

static const blend *blends_for(hn_arena *arena, hn_filter filter, size_t size, size_t scaled_size,
                               size_t first, size_t count)
{
    blend *blends = HN_ARRAY(arena, blend, count);
    for (size_t i = 0; i < count; i++)
        blends[i] = blend_for(arena, filter, size, scaled_size, first + i);
    return blends;
}

static float rounded(float level)
{
    return (float)(int32_t)(level + 0.5F);
}

/* The cubic filter overshoots at an edge. */
static float clamped(float level, float most)
{
    return level < 0 ? 0 : level > most ? most : rounded(level);
}

static float level_of(const hn_picture *picture, const uint8_t *pixel, int channel)
{
    const uint8_t *at = pixel + (ptrdiff_t)channel * picture->depth;
    return (float)(picture->depth == 1 ? at[0] : at[0] << 8 | at[1]);
}

/* Pixels `from` up to `to` of a row, at their places in `line`. */
static void read_line(const hn_picture *p, size_t y, size_t from, size_t to, size_t channels,
                      float *line)
{
    for (size_t x = from; x < to; x++) {
        const uint8_t *pixel = p->origin + ((ptrdiff_t)y * p->down + (ptrdiff_t)x * p->across);
        if (channels < (size_t)p->channels) { /* luma, by ITU-R BT.601 */
            line[x] = rounded(0.299F * level_of(p, pixel, 0) + 0.587F * level_of(p, pixel, 1) +
                              0.114F * level_of(p, pixel, 2));
            continue;
        }
        for (size_t c = 0; c < channels; c++)
            line[x * channels + c] = level_of(p, pixel, p->channels == 1 ? 0 : (int)c);
    }
}

static void scale_line(const float *line, const blend *blends, size_t width, size_t channels,
                       float most, float *out)
{
    for (const blend *b = blends; b < blends + width; b++) {
        for (size_t c = 0; c < channels; c++) {
            float sum = 0;
            for (size_t i = 0; i < b->count; i++)
                sum += b->weights[i] * line[(b->first + i) * channels + c];
            *out++ = clamped(sum, most);
        }
    }
}

const float *hn_picture_resample(hn_arena *arena, const hn_picture *picture, hn_window window,
                                 int channels)
{
    const blend *columns = blends_for(arena, window.filter, picture->width, window.scaled_width,
                                      window.left, window.width);
    const blend *rows = blends_for(arena, window.filter, picture->height, window.scaled_height,
                                   window.top, window.height);
    const blend *last_column = &columns[window.width - 1];
    float unit = picture->depth == 1 ? 1 : 257;
    size_t length = window.width * (size_t)channels;
    float *line = HN_ARRAY(arena, float, picture->width *(size_t)channels);
    float *scaled = HN_ARRAY(arena, float, length);
    float *out = HN_ARRAY(arena, float, window.height *length);

    /* Each row of the picture is scaled once, and added to the few results that it has a part in.
     */
    for (size_t y = rows[0].first, open = 0; open < window.height; y++) {
        read_line(picture, y, columns[0].first, last_column->first + last_column->count,
                  (size_t)channels, line);
        scale_line(line, columns, window.width, (size_t)channels, 255 * unit, scaled);
        for (size_t row = open; row < window.height && rows[row].first <= y; row++) {
            float weight = rows[row].weights[y - rows[row].first];
            for (size_t i = 0; i < length; i++)
                out[row * length + i] += weight * scaled[i];
        }
        while (open < window.height && rows[open].first + rows[open].count <= y + 1)
            open++;
    }
    for (size_t i = 0; i < window.height * length; i++)
        out[i] = clamped(out[i], 255 * unit) / unit;
    return out;
}
