#include "measure/error_sums.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 1024 };

static size_t block_at(size_t first, size_t end)
{
    return end - first < BLOCK ? end - first : BLOCK;
}

/* The size of a tensor's ordinary values. A mask's filler, such as -10000 or the lowest float,
 * stands far apart from those and would hide every error among them. */
static double scale_of(const hn_tensor *tensor, double *magnitude)
{
    const double filler_from = 8192, far_apart = 256, scale_of_zeros = 0.01;
    double block[BLOCK], ordinary = 0, least_large = INFINITY, most_large = 0;
    for (size_t first = 0; first < tensor->count; first += BLOCK) {
        size_t count = block_at(first, tensor->count);
        hn_tensor_read_doubles(tensor, first, count, block);
        for (size_t i = 0; i < count; i++) {
            double size = fabs(block[i]);
            if (size <= ordinary)
                continue;
            if (size < filler_from) {
                ordinary = size;
            } else if (size <= DBL_MAX) {
                least_large = size < least_large ? size : least_large;
                most_large = size > most_large ? size : most_large;
            }
        }
    }
    *magnitude = fmax(*magnitude, fmax(ordinary, most_large));
    double scale = least_large > ordinary * far_apart ? ordinary : most_large;
    return scale > 0 ? scale : scale_of_zeros;
}

/* One row so far. Sums are relative to its first pair, so that a large mean costs no digits. */
typedef struct {
    size_t count;
    double origin_e, origin_a, sum_e, sum_a;
    hn_dot_products products;
    double top_e, top_a;
    size_t top_e_at, top_a_at;
} row;

/* Counts the pairs with a NaN or an infinity, and squeezes them out. Returns how many remain. */
static size_t keep_finite(hn_error_sums *sums, double *e, double *a, size_t count)
{
    size_t kept = 0;
    while (kept < count && fabs(e[kept]) + fabs(a[kept]) <= DBL_MAX)
        kept++;
    for (size_t i = kept; i < count; i++) {
        if (isfinite(e[i]) && isfinite(a[i])) {
            e[kept] = e[i];
            a[kept++] = a[i];
        } else if (e[i] == a[i] || (isnan(e[i]) && isnan(a[i]))) {
            sums->equal++;
        } else {
            sums->unmatched++;
        }
    }
    return kept;
}

static void add_errors(hn_error_sums *sums, const double *e, const double *a, size_t count,
                       double scale, double tolerance)
{
    hn_error_sums p = *sums; /* a local copy stays in registers */
    for (size_t i = 0; i < count; i++) {
        double error = fabs(a[i] - e[i]), allowed = tolerance * (scale + fabs(e[i]));
        p.equal += error <= 0;
        p.error_sum += error;
        p.error_squares += error * error;
        p.plain.ee += e[i] * e[i];
        p.plain.ea += e[i] * a[i];
        p.plain.aa += a[i] * a[i];
        p.max_error = error > p.max_error ? error : p.max_error;
        if (error > p.excess * allowed)
            p.excess = error / allowed;
    }
    *sums = p;
}

static void extend_row(row *so_far, const double *e, const double *a, size_t count)
{
    row r = *so_far;
    if (r.count == 0 && count > 0)
        r = (row){.origin_e = e[0], .origin_a = a[0], .top_e = e[0], .top_a = a[0]};
    for (size_t i = 0; i < count; i++, r.count++) {
        double x = e[i] - r.origin_e, y = a[i] - r.origin_a;
        r.sum_e += x;
        r.sum_a += y;
        r.products.ee += x * x;
        r.products.ea += x * y;
        r.products.aa += y * y;
        if (e[i] > r.top_e) {
            r.top_e = e[i];
            r.top_e_at = r.count;
        }
        if (a[i] > r.top_a) {
            r.top_a = a[i];
            r.top_a_at = r.count;
        }
    }
    *so_far = r;
}

static void close_row(hn_error_sums *sums, const row *r)
{
    if (r->count == 0)
        return;
    double count = (double)r->count;
    sums->rows++;
    sums->agreeing_rows += r->top_e_at == r->top_a_at;
    sums->centered.ee += r->products.ee - r->sum_e * r->sum_e / count;
    sums->centered.ea += r->products.ea - r->sum_e * r->sum_a / count;
    sums->centered.aa += r->products.aa - r->sum_a * r->sum_a / count;
}

static void add_floats(hn_error_sums *sums, const hn_tensor *expected, const hn_tensor *actual,
                       double tolerance)
{
    double scale = fmax(sums->least_scale, scale_of(expected, &sums->magnitude)), e[BLOCK],
           a[BLOCK];
    bool has_rows = expected->rank > 0 && expected->dims[expected->rank - 1] > 1;
    size_t length = has_rows ? (size_t)expected->dims[expected->rank - 1] : expected->count;
    for (size_t start = 0; start < expected->count; start += length) {
        row r = {0};
        for (size_t first = start; first < start + length; first += BLOCK) {
            size_t count = block_at(first, start + length);
            hn_tensor_read_doubles(expected, first, count, e);
            hn_tensor_read_doubles(actual, first, count, a);
            count = keep_finite(sums, e, a, count);
            add_errors(sums, e, a, count, scale, tolerance);
            if (has_rows)
                extend_row(&r, e, a, count);
        }
        close_row(sums, &r);
    }
}

static void add_integers(hn_error_sums *sums, const hn_tensor *expected, const hn_tensor *actual)
{
    for (size_t i = 0; i < expected->count; i++) {
        double e = hn_tensor_double(expected, i);
        sums->magnitude = fmax(sums->magnitude, fabs(e));
        if (hn_tensor_int(expected, i) == hn_tensor_int(actual, i)) {
            sums->equal++;
            continue;
        }
        double error = fmax(fabs(hn_tensor_double(actual, i) - e), 1); /* doubles end at 2^53 */
        sums->error_sum += error;
        sums->max_error = fmax(sums->max_error, error);
    }
}

/* Strings and complex numbers. */
static hn_bytes element_bytes(const hn_tensor *tensor, size_t index)
{
    size_t width = tensor->size / tensor->count;
    return tensor->dtype == HN_STRING ? tensor->strings[index]
                                      : (hn_bytes){tensor->data + index * width, width};
}

void hn_error_sums_add(hn_error_sums *sums, const hn_tensor *expected, const hn_tensor *actual,
                       double tolerance)
{
    sums->elements += expected->count;
    if (hn_dtype_is_float(expected->dtype)) {
        add_floats(sums, expected, actual, tolerance);
    } else if (hn_dtype_is_integer(expected->dtype) || expected->dtype == HN_BOOL) {
        add_integers(sums, expected, actual);
    } else {
        for (size_t i = 0; i < expected->count; i++)
            sums->equal += hn_bytes_equal(element_bytes(expected, i), element_bytes(actual, i));
    }
}
