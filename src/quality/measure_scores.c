/* The measures of probabilities: how far the predicted distribution moves, in nats. */
#include <math.h>

#include "quality/measure.h"
#include "tensor/vector.h"

/* Added to probabilities, which the runtime's Sigmoid and a quantized Softmax round to 0. */
static const double least_probability = 1e-5;

static size_t top_of(const double *row, size_t columns)
{
    size_t top = 0;
    double largest = row[0]; /* so that no step waits for a load that the one before chose */
    for (size_t c = 1; c < columns; c++) {
        if (row[c] > largest) {
            largest = row[c];
            top = c;
        }
    }
    return top;
}

void hn_count_classes(hn_sums *sums, const hn_measure_input *run)
{
    size_t columns = run->before.columns;
    for (size_t row = 0; row < run->before.rows; row++) {
        const double *e = hn_row(&run->before, row), *a = hn_row(&run->after, row);
        sums->answers++;
        sums->changed +=
            columns == 1 ? (*e > 0) != (*a > 0) : top_of(e, columns) != top_of(a, columns);
    }
}

static double divergence(double p, double q)
{
    p = fmax(p, 0) + least_probability;
    q = fmax(q, 0) + least_probability;
    return p * log(p / q) - p + q;
}

static double sigmoid(double logit)
{
    return 1 / (1 + exp(-logit));
}

/* For x <= 0, as exact as expf(), but in arithmetic that becomes vector code. */
HN_KERNEL float exp_below_zero(float x)
{
    const float lowest = -87, rounder = 0x1.8p23F, log2_e = 1.44269504F;
    float shifted = x * log2_e + rounder, twos = shifted - rounder;
    float r = x - twos * 0.693359375F + twos * 2.12194440e-4F; /* less twos * log(2) */
    float tail = 1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040));
    float value = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * tail))));
    uint32_t bits, exponent;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&exponent, &shifted, sizeof exponent);
    bits = (bits + (exponent << 23)) & -(uint32_t)(x >= lowest);
    bits |= -(uint32_t)(isnan(x) != 0); /* NaN stays */
    memcpy(&value, &bits, sizeof value);
    return value;
}

HN_KERNEL void weigh_loop(const double *restrict logits, size_t count, double top,
                          float *restrict weights)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = exp_below_zero((float)(logits[i] - top));
}
HN_VECTORIZE(weigh, weigh_loop, (const double *logits, size_t count, double top, float *weights),
             (logits, count, top, weights))

static double kl_of_logits(const double *e, const double *a, size_t columns)
{
    enum { BLOCK = 4096 };
    if (columns == 1)
        return divergence(sigmoid(*e), sigmoid(*a)) + divergence(sigmoid(-*e), sigmoid(-*a));
    double top_e = e[top_of(e, columns)], top_a = a[top_of(a, columns)];
    double weight_e = 0, weight_a = 0, sum = 0;
    for (size_t first = 0; first < columns; first += BLOCK) {
        float p[BLOCK], q[BLOCK];
        size_t count = columns - first < BLOCK ? columns - first : BLOCK;
        weigh(e + first, count, top_e, p);
        weigh(a + first, count, top_a, q);
        for (size_t c = 0; c < count; c++) {
            weight_e += p[c];
            weight_a += q[c];
            sum += p[c] > 0 ? p[c] * (e[first + c] - top_e - (a[first + c] - top_a)) : 0;
        }
    }
    return sum / weight_e - log(weight_e / weight_a);
}

static double kl_of_probabilities(const double *e, const double *a, size_t columns)
{
    double sum = 0;
    for (size_t c = 0; c < columns; c++)
        sum += divergence(e[c], a[c]);
    return sum;
}

/* Beyond this many, as in a vocabulary, nearly every class is rare. */
enum { MOST_CLASSES_APART = 256 };

typedef struct class_sums {
    double loss, mass, wins;
} class_sums;

typedef struct kl_sums {
    class_sums classes[MOST_CLASSES_APART];
    double if_close, rows; /* the summed loss, if the two best classes had been tied */
} kl_sums;

static void softmax(const double *row, size_t columns, bool normalized, double *out)
{
    double top = row[top_of(row, columns)], sum = 0;
    for (size_t c = 0; c < columns; c++)
        sum += out[c] = normalized ? row[c] : expf((float)(row[c] - top));
    for (size_t c = 0; c < columns && !normalized; c++)
        out[c] /= sum;
}

static void add_classes(kl_sums *own, const double *e, const double *a, size_t columns,
                        bool normalized)
{
    double p[MOST_CLASSES_APART], q[MOST_CLASSES_APART];
    softmax(e, columns, normalized, p);
    softmax(a, columns, normalized, q);
    for (size_t c = 0; c < columns; c++) {
        own->classes[c].loss += p[c] == q[c] ? 0 : divergence(p[c], q[c]);
        own->classes[c].mass += p[c];
    }
    own->classes[top_of(e, columns)].wins++;
    own->classes[top_of(a, columns)].wins++;
}

/* By how much the gap between the two best classes changes. */
static void add_close_case(kl_sums *own, const double *e, const double *a, size_t columns,
                           bool normalized)
{
    size_t top = top_of(e, columns), second = top == 0;
    double next_best = e[second];
    for (size_t c = 0; c < columns; c++) {
        if (e[c] > next_best && c != top) {
            next_best = e[c];
            second = c;
        }
    }
    double moved = normalized ? log(a[top] / a[second]) - log(e[top] / e[second])
                              : a[top] - a[second] - (e[top] - e[second]);
    if (isfinite(moved)) {
        own->if_close += kl_of_logits((double[]){0}, &moved, 1);
        own->rows++;
    }
}

/* A NaN on one side only is a mismatch, which fails whatever the measures say. */
static hone_status add_kl(hn_sums *sums, const hn_measure_input *run)
{
    bool normalized = run->check->judged->stats.sums_to_one;
    size_t columns = run->before.columns;
    kl_sums *own = sums->state;
    for (size_t row = 0; row < run->before.rows; row++) {
        const double *e = hn_row(&run->before, row), *a = hn_row(&run->after, row);
        double loss = (normalized ? kl_of_probabilities : kl_of_logits)(e, a, columns);
        if (isnan(loss))
            continue;
        hn_sums_add(sums, fmax(0, loss), 1);
        if (columns > 1)
            add_close_case(own, e, a, columns, normalized);
        if (columns > 1 && columns <= MOST_CLASSES_APART)
            add_classes(own, e, a, columns, normalized);
    }
    hn_count_classes(sums, run);
    return HONE_OK;
}

/* A mean over all classes would hide a rare one. So each class that is ever the answer has its own
 * loss over its own weight, which may be a few times the limit. */
static double worst_class(const kl_sums *own, double answers, size_t columns)
{
    const double of_rare = 2, of_common = 4, least_mass = 16;
    double worst = 0;
    for (size_t c = 0; c < MOST_CLASSES_APART; c++) {
        const class_sums *one = &own->classes[c];
        double allowance = one->mass * 4 * (double)columns < answers ? of_rare : of_common;
        if (one->wins > 0)
            worst = fmax(worst, one->loss / fmax(one->mass, least_mass) / allowance);
    }
    return worst;
}

/* Most of the divergence comes from the few answers that are in doubt, and a handful of answers may
 * hold none of those. So the margin adds some. */
static void finish_kl(const hn_sums *sums, hn_reading *reading)
{
    const double unseen_answers = 4, unseen_close_cases = 3, least = 1e-15;
    const kl_sums *own = sums->state;
    double answers = fmax(1, (double)sums->answers);
    double unseen = own->rows > 0 ? unseen_close_cases * own->if_close / own->rows / answers : 0;
    double value =
        fmax(hn_mean_loss(sums), worst_class(own, answers, reading->check->judged->stats.columns));
    value = unseen > least ? fmax(value, least) : value;
    hn_reading_set(reading, sums, value);
    reading->margin = fmax(reading->margin, 1 + unseen_answers / answers);
    reading->unseen = hn_share_used(unseen, reading->limit);
    if (value > 0)
        reading->margin = fmax(reading->margin, 1 + unseen / value);
}

const hn_measure hn_measure_kl = {.name = "kl",
                                  .flag = "max-kl",
                                  .label = "KL",
                                  .kind = HN_KIND_CLASSES,
                                  .default_limit = 0.01,
                                  .is_smooth = true,
                                  .state_size = sizeof(kl_sums),
                                  .add = add_kl,
                                  .finish = finish_kl,
                                  .describe = hn_changed_words};

static bool holds_logits(const hn_check *check)
{
    return !check->columns && !check->judged->stats.overall.in_unit;
}

static bool covers(const hn_check *check, const hn_row_matrix *m, size_t cell)
{
    return !check->columns || m->columns != check->judged->stats.columns ||
           check->columns[cell % m->columns];
}

void hn_count_positives(hn_sums *sums, const hn_measure_input *run)
{
    double edge = holds_logits(run->check) ? 0 : 0.5;
    for (size_t i = 0; i < run->before.rows * run->before.columns; i++) {
        bool before = run->before.cells[i] > edge, after = run->after.cells[i] > edge;
        if (covers(run->check, &run->before, i)) {
            sums->answers += before || after;
            sums->changed += before != after;
        }
    }
}

typedef struct masses {
    double positive, negative, cells;
} masses;

static hone_status add_binary_kl(hn_sums *sums, const hn_measure_input *run)
{
    masses *mass = sums->state;
    bool logits = holds_logits(run->check);
    for (size_t i = 0; i < run->before.rows * run->before.columns; i++) {
        double p = run->before.cells[i], q = run->after.cells[i];
        if (!covers(run->check, &run->before, i) || isnan(p) || isnan(q))
            continue;
        p = logits ? sigmoid(p) : fmin(1, fmax(0, p));
        q = logits ? sigmoid(q) : q;
        hn_sums_add(sums, p == q ? 0 : divergence(p, q) + divergence(1 - p, 1 - q), 1);
        mass->positive += p;
        mass->negative += 1 - p;
        mass->cells++;
    }
    hn_count_positives(sums, run);
    return HONE_OK;
}

/* It is the mean if the two outcomes are equally likely. Otherwise the sum is divided by only as
 * many elements as would make them so. A large background then hides no error. */
static void finish_binary_kl(const hn_sums *sums, hn_reading *reading)
{
    const masses *mass = sums->state;
    double counted = fmax(1, 2 * fmin(mass->positive, mass->negative));
    hn_reading_set(reading, sums, hn_mean_loss(sums) * mass->cells / counted);
}

const hn_measure hn_measure_binary_kl = {.name = "binary-kl",
                                         .flag = "max-binary-kl",
                                         .label = "binary KL",
                                         .kind = HN_KIND_PROBABILITIES,
                                         .default_limit = 0.01,
                                         .is_smooth = true,
                                         .state_size = sizeof(masses),
                                         .add = add_binary_kl,
                                         .finish = finish_binary_kl,
                                         .describe = hn_changed_words};
