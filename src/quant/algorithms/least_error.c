/* The range with the least squared error, from rounding inside it and clipping beyond it. A large
 * element is often what a layer was looking for, so an error counts more the larger its element is.
 * That also keeps the rare peaks of a value that is mostly background. */
#include <math.h>

#include "quant/algorithms/ranges.h"

/* Each end is tried at this many even steps from 0 to the extreme. */
enum { ENDS = 64 };

typedef struct side {
    double extreme;            /* a magnitude */
    double weight;             /* of all its elements */
    double clipping[ENDS + 1]; /* the error from ending at each step */
} side;

static double middle_of(const hn_bins *bins, size_t bin)
{
    return ldexp((double)bin + 0.5, bins->exponent);
}

/* Of the elements that are not 0. */
static double root_mean_square(const hn_histogram *histogram)
{
    const hn_bins *sides[] = {&histogram->negative, &histogram->positive};
    double count = 0, squares = 0;
    for (size_t k = 0; k < HN_COUNT(sides); k++) {
        for (size_t i = 0; i < HN_BINS; i++) {
            double x = middle_of(sides[k], i);
            count += (double)sides[k]->counts[i];
            squares += (double)sides[k]->counts[i] * x * x;
        }
    }
    return count > 0 ? sqrt(squares / count) : 1;
}

static side side_of(const hn_bins *bins, double extreme, double typical)
{
    side s = {extreme, 0, {0}};
    for (size_t i = 0; i < HN_BINS; i++) {
        if (bins->counts[i] == 0)
            continue;
        double x = middle_of(bins, i), weight = (double)bins->counts[i] * (1 + x / typical);
        s.weight += weight;
        for (int end = 0; end < ENDS && end * extreme / ENDS < x; end++) {
            double excess = x - end * extreme / ENDS;
            s.clipping[end] += weight * excess * excess;
        }
    }
    return s;
}

/* Clipping x at -c changes Relu(x + addend) only where the addend is above c, and by at most its
 * excess. The two are not independent: x is often lowest just where it cancels a large addend. */
static void allow_for_relu(side *low, const hn_observed *x, const hn_observed *addend,
                           double typical)
{
    double repeats = fmax((double)x->extremes.elements / (double)addend->extremes.elements, 1);
    side excess = side_of(&addend->histogram->positive, low->extreme, typical);
    for (int end = 0; end < ENDS; end++)
        low->clipping[end] = fmin(low->clipping[end], excess.clipping[end] * repeats);
    /* Nor does rounding a negative x matter, unless the addend is larger. */
    low->weight = fmin(low->weight, excess.weight * repeats);
}

hn_range hn_least_error_range(const hn_observed *observed, hn_range seen, const hn_observed *addend,
                              const hn_quant_recipe *recipe)
{
    const hn_histogram *histogram = observed->histogram;
    double typical = root_mean_square(histogram);
    side low = side_of(&histogram->negative, -seen.low, typical);
    side high = side_of(&histogram->positive, seen.high, typical);
    if (addend && addend->histogram)
        allow_for_relu(&low, observed, addend, typical);
    double steps = ldexp(1, hn_dtype_bits(recipe->activation_type)) - 1, least = INFINITY;
    hn_range best = seen;
    for (int i = ENDS; i > 0; i--) {
        for (int k = ENDS; k > 0; k--) {
            double below = i * low.extreme / ENDS, above = k * high.extreme / ENDS;
            double step = (recipe->symmetric ? 2 * fmax(below, above) : below + above) / steps;
            double error =
                (low.weight + high.weight) * step * step / 12 + low.clipping[i] + high.clipping[k];
            if (error < least) {
                least = error;
                best = (hn_range){(float)-below, (float)above};
            }
        }
    }
    return best;
}
