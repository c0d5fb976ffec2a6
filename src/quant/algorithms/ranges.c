/* Entropy and percentile look for one magnitude, in the histogram of all that is not 0. Zero is
 * exact in any range, so however many there are, they have no say. */
#include "quant/algorithms/ranges.h"

#include <math.h>

enum { CANDIDATE_STEP = 8 };

/* Beside values this large, a large negative one is no mask. */
static const float largest_score = 1e6F;

/* Spikes, as a plain background leaves them, draw the divergence towards ranges that cut off real
 * signal. So clipping may cost at most this many times the squared error of rounding unclipped. */
static const double clipping_allowance = 8;

/* Sums over the bins before each index, which make a candidate cost one term for each level. */
typedef struct {
    size_t used;
    double mass[HN_BINS + 1], filled[HN_BINS + 1], entropy[HN_BINS + 1];
} prefixes;

static double weighted_log(double weight, double value)
{
    return weight > 0 ? weight * log(value) : 0;
}

static void sum_up(const hn_bins *bins, prefixes *p)
{
    p->used = hn_bins_used(bins);
    for (size_t i = 0; i < p->used; i++) {
        double count = (double)bins->counts[i];
        p->mass[i + 1] = p->mass[i] + count;
        p->filled[i + 1] = p->filled[i] + (count > 0);
        p->entropy[i + 1] = p->entropy[i] + weighted_log(count, count);
    }
}

/* In bins, as if each were evenly filled. */
static double percentile_edge(const prefixes *p, double percentile)
{
    double wanted = p->mass[p->used] * percentile / 100;
    size_t bin = 0;
    while (bin + 1 < p->used && p->mass[bin + 1] < wanted)
        bin++;
    double inside = p->mass[bin + 1] - p->mass[bin];
    return (double)bin + (inside > 0 ? (wanted - p->mass[bin]) / inside : 1);
}

/* The Kullback-Leibler divergence, times the count, between the first `kept` bins with all that
 * lies beyond piled on the last, and the same bins with each level's share spread evenly over those
 * of its bins that are filled. */
static double divergence(const prefixes *p, size_t kept, size_t levels)
{
    double total = p->mass[p->used], inside = p->mass[kept], beyond = total - inside;
    double last = inside - p->mass[kept - 1];
    double sum = p->entropy[kept - 1] + weighted_log(last + beyond, last + beyond);
    for (size_t level = 0; level < levels; level++) {
        size_t from = level * kept / levels, to = (level + 1) * kept / levels;
        double mass = p->mass[to] - p->mass[from], filled = p->filled[to] - p->filled[from];
        if (to < kept)
            sum -= weighted_log(mass, mass / fmax(filled, 1));
        else /* half an element stands in for none, which would make the divergence infinite */
            sum -= weighted_log(mass + beyond, fmax(mass, 0.5) / (filled + (last == 0)));
    }
    return sum + total * log(fmax(inside, 0.5) / total);
}

/* The fewest bins that clipping may keep. */
static size_t fewest_bins(const prefixes *p, double allowed_error)
{
    double distance = 0, error = 0;
    size_t kept = p->used;
    for (; kept > 1; kept--) { /* one bin less moves all that is beyond one further away */
        double beyond = p->mass[p->used] - p->mass[kept];
        error += 2 * distance + beyond;
        distance += beyond;
        if (error > allowed_error)
            break;
    }
    return kept;
}

/* `shorter` is the extent in bins of the side of zero that reaches less far. */
static double entropy_edge(const prefixes *p, double steps, double shorter)
{
    double step = ((double)p->used + shorter) / steps;
    size_t fewest = fewest_bins(p, clipping_allowance * p->mass[p->used] * step * step / 12);
    size_t best = p->used;
    double least = INFINITY;
    for (size_t cut = 0; cut + fewest <= p->used; cut += CANDIDATE_STEP) {
        size_t kept = p->used - cut;
        double width = (double)kept, levels = steps * width / (width + fmin(shorter, width));
        double candidate = divergence(p, kept, (size_t)fmin(levels, width));
        if (candidate < least) {
            least = candidate;
            best = kept;
        }
    }
    return (double)best;
}

static double clipping_magnitude(const hn_histogram *histogram, hn_range seen,
                                 const hn_quant_recipe *recipe)
{
    hn_arena *scratch = hn_arena_new();
    hn_bins *magnitudes = HN_COPY(scratch, hn_bins, &histogram->positive, 1);
    hn_bins_merge(magnitudes, &histogram->negative);
    prefixes *p = HN_NEW(scratch, prefixes);
    sum_up(magnitudes, p);
    double width = ldexp(1, magnitudes->exponent), edge = INFINITY;
    if (p->used > 0 && recipe->method == HN_RANGE_PERCENTILE) {
        edge = percentile_edge(p, recipe->percentile);
    } else if (p->used > 0) {
        double shorter = recipe->symmetric ? (double)p->used : fminf(-seen.low, seen.high) / width;
        edge = entropy_edge(p, ldexp(1, hn_dtype_bits(recipe->activation_type)) - 1, shorter);
    }
    hn_arena_free(scratch);
    return edge * width;
}

hn_range hn_range_of(const hn_observed *observed, const hn_observed *addend,
                     const hn_quant_recipe *recipe)
{
    hn_extremes e = observed->extremes;
    float low = e.max < largest_score ? e.unmasked_min : e.min;
    hn_range seen = {fminf(low, 0), fmaxf(e.max, 0)};
    if (recipe->method == HN_RANGE_MINMAX || !observed->histogram || low < e.unmasked_min)
        return seen;
    if (recipe->method == HN_RANGE_MSE)
        return hn_least_error_range(observed, seen, addend, recipe);
    double limit = clipping_magnitude(observed->histogram, seen, recipe);
    return (hn_range){(float)fmax(seen.low, -limit), (float)fmin(seen.high, limit)};
}

hn_range hn_stated_range_of(const hn_observed *observed, const hn_quant_recipe *recipe)
{
    hn_quant_recipe stated = *recipe;
    if (stated.method == HN_RANGE_MSE)
        stated.method = HN_RANGE_MINMAX;
    return hn_range_of(observed, NULL, &stated);
}
