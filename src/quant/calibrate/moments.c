/* Each batch of rows is centred on its own mean, so that a large mean cannot drown the products.
 * One more row then makes up for the distance between that mean and the mean so far. */
#include "quant/calibrate/moments.h"

#include <math.h>

#include "os/parallel.h"
#include "quant/floats.h"
#include "quant/recipe.h"
#include "quant/tile.h"

/* Pending rows lie as [strips, BATCH + 1, STRIP], which is how tiles read them. */
enum { BATCH = 256, STRIP = HN_TILE_COLUMNS, STRIP_SIZE = (BATCH + 1) * STRIP };

size_t hn_moments_span(size_t count)
{
    size_t spans = (count + HN_LONGEST_SPAN - 1) / HN_LONGEST_SPAN;
    size_t blocks = (count + HN_LARGEST_BLOCK - 1) / HN_LARGEST_BLOCK;
    return (blocks + spans - 1) / spans * HN_LARGEST_BLOCK;
}

static size_t row_offset(size_t count, size_t channel)
{
    size_t span = hn_moments_span(count), place = channel % span;
    return channel / span * (span * (span + 1) / 2) + place * (place + 1) / 2;
}

size_t hn_moments_size(size_t count)
{
    return row_offset(count, count);
}

float *hn_moments_row(const hn_moments *moments, size_t channel)
{
    return moments->products + row_offset(moments->count, channel);
}

hn_moments *hn_moments_new(hn_arena *arena, size_t count, int axis)
{
    hn_moments fresh = {count, axis, .means = HN_ARRAY(arena, double, count),
                        .products = HN_ARRAY(arena, float, hn_moments_size(count))};
    return HN_COPY(arena, hn_moments, &fresh, 1);
}

static size_t strips_of(const hn_moments *m)
{
    return (m->count + STRIP - 1) / STRIP;
}

/* What the square of the distance between two means adds to the products. */
static double distance_weight(uint64_t rows, uint64_t other_rows)
{
    return (double)rows * (double)other_rows / (double)(rows + other_rows);
}

HN_KERNEL void centre_loop(hn_moments *m)
{
    size_t rows = m->pending_rows;
    double root = sqrt(distance_weight(m->rows, rows));
    for (size_t first = 0; first < m->count; first += STRIP) {
        float *strip = m->pending + first / STRIP * STRIP_SIZE, means[STRIP];
        double sums[STRIP] = {0};
        for (size_t k = 0; k < rows; k++)
            for (size_t j = 0; j < STRIP; j++)
                sums[j] += strip[k * STRIP + j] = hn_finite_or_zero(strip[k * STRIP + j]);
        for (size_t j = 0; j < STRIP; j++)
            means[j] = (float)(sums[j] / (double)rows);
        for (size_t k = 0; k < rows; k++)
            for (size_t j = 0; j < STRIP; j++)
                strip[k * STRIP + j] -= means[j];
        for (size_t j = 0; j < STRIP && first + j < m->count; j++) {
            double distance = sums[j] / (double)rows - m->means[first + j];
            strip[rows * STRIP + j] = (float)(distance * root);
            m->means[first + j] += distance * (double)rows / (double)(m->rows + rows);
        }
    }
}
HN_VECTORIZE(centre, centre_loop, (hn_moments * m), (m))

/* Adds to the rows of the channels in one strip. */
HN_KERNEL void multiply_loop(const hn_moments *m, size_t strip)
{
    size_t first = strip * STRIP, start = first - first % hn_moments_span(m->count);
    size_t count = m->count - first < STRIP ? m->count - first : STRIP;
    float *rows[STRIP], tile[HN_TILE_ROWS][STRIP];
    for (size_t i = 0; i < count; i++)
        rows[i] = hn_moments_row(m, first + i);
    for (size_t other = start; other <= first; other += STRIP) {
        for (size_t top = 0; top < count; top += HN_TILE_ROWS) {
            hn_multiply_tile((hn_strided){m->pending + strip * STRIP_SIZE + top, 1, STRIP},
                             m->pending + other / STRIP * STRIP_SIZE, STRIP, m->pending_rows + 1,
                             tile);
            for (size_t i = top; i < top + HN_TILE_ROWS && i < count; i++) {
                float *row = rows[i] + (other - start);
                for (size_t j = 0, end = other < first ? STRIP : i + 1; j < end; j++)
                    row[j] += tile[i - top][j];
            }
        }
    }
}
HN_VECTORIZE(multiply, multiply_loop, (const hn_moments *m, size_t strip), (m, strip))

/* The last strips of a span have the most work, so they start first. */
static void multiply_strip(void *moments, size_t index, int worker)
{
    (void)worker;
    multiply(moments, strips_of(moments) - 1 - index);
}

void hn_moments_flush(hn_moments *moments, int threads)
{
    enum { STRIPS_FOR_A_WORKER = 8 };
    if (moments->pending_rows == 0)
        return;
    centre(moments);
    size_t strips = strips_of(moments);
    int workers = hn_parallel_workers(strips / STRIPS_FOR_A_WORKER);
    hn_parallel_for(workers < threads ? workers : threads, strips, multiply_strip, moments);
    moments->rows += moments->pending_rows;
    moments->pending_rows = 0;
}

/* Its channels lie `stride` apart. */
static void add_row(hn_moments *moments, const float *from, size_t stride, int threads)
{
    float *row = moments->pending + moments->pending_rows * STRIP;
    for (size_t first = 0; first < moments->count; first += STRIP, row += STRIP_SIZE) {
        size_t count = moments->count - first < STRIP ? moments->count - first : STRIP;
        if (stride == 1)
            memcpy(row, from + first, count * sizeof(float));
        for (size_t i = 0; stride > 1 && i < count; i++)
            row[i] = from[(first + i) * stride];
    }
    if (++moments->pending_rows == BATCH)
        hn_moments_flush(moments, threads);
}

void hn_moments_add(hn_arena *scratch, hn_moments *moments, const hn_tensor *tensor, int threads)
{
    enum { ENOUGH_PIXELS = 256 }; /* since neighbours are alike */
    size_t count = moments->count, pixels = 1;
    int axis = moments->axis < 0 ? tensor->rank - 1 : moments->axis;
    if (axis < 0 || axis >= tensor->rank || (size_t)tensor->dims[axis] != count)
        return;
    if (!moments->pending)
        moments->pending = HN_ARRAY(scratch, float, strips_of(moments) * STRIP_SIZE);
    for (int i = axis + 1; i < tensor->rank; i++)
        pixels *= (size_t)tensor->dims[i];
    for (size_t at = 0; at < tensor->count; at += count * pixels)
        for (size_t pixel = 0; pixel < pixels; pixel += pixels / ENOUGH_PIXELS | 1)
            add_row(moments, (const float *)tensor->data + at + pixel, pixels, threads);
}

void hn_moments_merge(hn_moments *into, const hn_moments *other)
{
    if (other->rows == 0)
        return;
    double weight = distance_weight(into->rows, other->rows);
    size_t span = hn_moments_span(into->count);
    for (size_t i = 0; i < into->count; i++) {
        float *row = hn_moments_row(into, i);
        const float *more = hn_moments_row(other, i);
        double distance = (other->means[i] - into->means[i]) * weight;
        for (size_t start = i - i % span, j = start; j <= i; j++)
            row[j - start] +=
                more[j - start] + (float)(distance * (other->means[j] - into->means[j]));
    }
    into->rows += other->rows;
    for (size_t i = 0; i < into->count; i++)
        into->means[i] +=
            (other->means[i] - into->means[i]) * (double)other->rows / (double)into->rows;
}
