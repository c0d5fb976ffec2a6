#include "quant/calibrate/histogram.h"

#include <math.h>

#include "base/arena.h"
#include "os/parallel.h"
#include "quant/floats.h"

enum { CHUNK = 1 << 18, BLOCK = 512 };

static size_t chunks_for(size_t count)
{
    return (count + CHUNK - 1) / CHUNK;
}

static size_t chunk_size(size_t count, size_t chunk)
{
    return count - chunk * CHUNK < CHUNK ? count - chunk * CHUNK : CHUNK;
}

static int workers_for(size_t count, int threads)
{
    size_t whole_chunks = count / CHUNK;
    if (threads < 2 || whole_chunks < 2)
        return 1;
    return whole_chunks < (size_t)threads ? (int)whole_chunks : threads;
}

/* Floats are compared as integers, which compilers vectorize without being allowed to ignore NaN.
 * This maps a float's bits to an integer of the same order, and back. */
HN_KERNEL int32_t flip(int32_t bits)
{
    return bits ^ (-(int32_t)(bits < 0) & INT32_MAX);
}

HN_KERNEL int32_t bits_of(float value)
{
    return (int32_t)hn_bits_of(value);
}

HN_KERNEL float float_of(int32_t bits)
{
    return hn_float_of((uint32_t)bits);
}

HN_KERNEL int32_t pick(bool condition, int32_t yes, int32_t no)
{
    return no ^ ((yes ^ no) & -(int32_t)condition);
}

HN_KERNEL void scan_loop(const float *values, size_t count, hn_extremes *out)
{
    const int32_t top = bits_of(INFINITY), bottom = flip(bits_of(-INFINITY));
    const int32_t mask_fill = flip(bits_of(HN_MASK_FILL));
    int32_t min = top, max = bottom, unmasked_min = top, not_finite = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits = bits_of(values[i]), key = flip(bits);
        bool finite = (bits & INT32_MAX) < top;
        int32_t low = pick(finite, key, top), high = pick(finite, key, bottom);
        int32_t unmasked = pick(key > mask_fill, low, top);
        min = low < min ? low : min;
        max = high > max ? high : max;
        unmasked_min = unmasked < unmasked_min ? unmasked : unmasked_min;
        not_finite += !finite;
    }
    /* Adding 0 turns -0 into 0, so that the order of merging cannot show. */
    *out = (hn_extremes){float_of(flip(min)) + 0.0F, float_of(flip(max)) + 0.0F,
                         float_of(flip(unmasked_min)) + 0.0F, count, (uint64_t)not_finite};
}

HN_VECTORIZE(scan, scan_loop, (const float *values, size_t count, hn_extremes *out),
             (values, count, out))

void hn_extremes_merge(hn_extremes *into, hn_extremes other)
{
    into->min = fminf(into->min, other.min);
    into->max = fmaxf(into->max, other.max);
    into->unmasked_min = fminf(into->unmasked_min, other.unmasked_min);
    into->elements += other.elements;
    into->not_finite += other.not_finite;
}

typedef struct {
    const float *values;
    size_t count;
    hn_extremes *results; /* of each chunk */
} scanning;

static void scan_chunk(void *context, size_t chunk, int worker)
{
    (void)worker;
    const scanning *s = context;
    scan(s->values + chunk * CHUNK, chunk_size(s->count, chunk), &s->results[chunk]);
}

hn_extremes hn_extremes_of(const float *values, size_t count, int threads)
{
    hn_arena *scratch = hn_arena_new();
    size_t chunks = chunks_for(count);
    scanning s = {values, count, HN_ARRAY(scratch, hn_extremes, chunks)};
    hn_parallel_for(workers_for(count, threads), chunks, scan_chunk, &s);
    hn_extremes all = HN_NO_EXTREMES;
    for (size_t i = 0; i < chunks; i++)
        hn_extremes_merge(&all, s.results[i]);
    hn_arena_free(scratch);
    return all;
}

/* A worker counts in one array. Zeros take several slots in turn, as a run of increments to one
 * slot would each wait for the last. */
enum {
    NEGATIVE_SLOTS = HN_BINS,
    ZERO_SLOTS = 2 * HN_BINS,
    ZERO_SLOT_COUNT = 8,
    IGNORED_SLOT = ZERO_SLOTS + ZERO_SLOT_COUNT,
    SLOTS = IGNORED_SLOT + 8
};

typedef struct {
    const float *values;
    size_t count;
    float positive_scale, negative_scale; /* powers of two, so that products are exact */
    uint64_t *slots;                      /* SLOTS for each worker */
} counting;

HN_KERNEL void find_slots(const float *values, int count, const counting *c, int32_t *restrict out)
{
    const int32_t positive_scale = bits_of(c->positive_scale), top = bits_of(INFINITY);
    const int32_t negative_scale = bits_of(c->negative_scale), fill = bits_of(-HN_MASK_FILL);
    for (int i = 0; i < count; i++) {
        int32_t bits = bits_of(values[i]), magnitude = bits & INT32_MAX;
        bool negative = bits < 0, counted = magnitude < pick(negative, fill, top);
        float scale = float_of(pick(negative, negative_scale, positive_scale));
        int32_t bin = (int32_t)(float_of(pick(counted, magnitude, 0)) * scale);
        int32_t slot = pick(counted, bin + pick(negative, NEGATIVE_SLOTS, 0), IGNORED_SLOT);
        out[i] = pick(magnitude == 0, ZERO_SLOTS + (i & (ZERO_SLOT_COUNT - 1)), slot);
    }
}

HN_KERNEL void tally_loop(const float *values, size_t count, const counting *c, uint64_t *slots)
{
    int32_t found[BLOCK];
    for (size_t at = 0; at < count; at += BLOCK) {
        int size = count - at < BLOCK ? (int)(count - at) : BLOCK;
        find_slots(values + at, size, c, found);
        for (int i = 0; i < size; i++)
            slots[found[i]]++;
    }
}

HN_VECTORIZE(tally, tally_loop,
             (const float *values, size_t count, const counting *c, uint64_t *slots),
             (values, count, c, slots))

static void tally_chunk(void *context, size_t chunk, int worker)
{
    const counting *c = context;
    tally(c->values + chunk * CHUNK, chunk_size(c->count, chunk), c,
          c->slots + (size_t)worker * SLOTS);
}

/* Where a bin ends up once the exponent has grown by `growth`. */
static size_t joined(size_t bin, int growth)
{
    return growth < 16 ? bin >> growth : 0;
}

static void widen(hn_bins *bins, int exponent)
{
    if (exponent <= bins->exponent)
        return;
    for (size_t i = 1; i < HN_BINS; i++) {
        bins->counts[joined(i, exponent - bins->exponent)] += bins->counts[i];
        bins->counts[i] = 0;
    }
    bins->exponent = exponent;
}

/* Returns what a magnitude is multiplied by to give its bin. */
static float make_room(hn_bins *bins, float magnitude)
{
    if (magnitude > 0)
        widen(bins, ilogbf(magnitude) + 1 - ilogbf(HN_BINS));
    return ldexpf(1, -bins->exponent);
}

void hn_histogram_add(hn_histogram *histogram, const float *values, size_t count,
                      hn_extremes extremes, int threads)
{
    hn_arena *scratch = hn_arena_new();
    int workers = workers_for(count, threads);
    counting c = {values, count, make_room(&histogram->positive, extremes.max),
                  make_room(&histogram->negative, -extremes.unmasked_min),
                  HN_ARRAY(scratch, uint64_t, (size_t)workers * SLOTS)};
    hn_parallel_for(workers, chunks_for(count), tally_chunk, &c);
    for (int worker = 0; worker < workers; worker++) {
        const uint64_t *slots = c.slots + (size_t)worker * SLOTS;
        for (size_t i = 0; i < HN_BINS; i++) {
            histogram->positive.counts[i] += slots[i];
            histogram->negative.counts[i] += slots[NEGATIVE_SLOTS + i];
        }
        for (size_t i = 0; i < ZERO_SLOT_COUNT; i++)
            histogram->zeros += slots[ZERO_SLOTS + i];
    }
    hn_arena_free(scratch);
}

void hn_bins_merge(hn_bins *into, const hn_bins *other)
{
    widen(into, other->exponent);
    for (size_t i = 0; i < HN_BINS; i++)
        into->counts[joined(i, into->exponent - other->exponent)] += other->counts[i];
}

size_t hn_bins_used(const hn_bins *bins)
{
    size_t used = HN_BINS;
    while (used > 0 && bins->counts[used - 1] == 0)
        used--;
    return used;
}
