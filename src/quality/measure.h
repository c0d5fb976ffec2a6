/* The interface of all measures. To add one, define its hn_measure in a new file, add a row to the
 * table in budget.h, and add its flag to the table of options. */
#ifndef HN_QUALITY_MEASURE_H
#define HN_QUALITY_MEASURE_H

#include "measure/accuracy.h"
#include "measure/compare.h"
#include "quality/judge.h"

/* One run of both models. A user's measure gets it as a hone_pair. */
typedef struct hone_pair {
    hn_record inputs, expected, actual; /* the model's own outputs, as they came */
} hn_pair;

/* What a measure gets of one run. */
typedef struct hn_measure_input {
    const hn_judge *judge;
    const hn_check *check;
    hn_arena *scratch;
    hone_error *err;
    size_t sample;
    const hn_pair *pair;
    /* With the floats that feed them, and of a selection only the rows that both have. */
    const hn_record *expected, *actual;

    /* For a check of one value. The matrices have the same shape. */
    hn_row_matrix before, after;
    size_t rows, rows_lost; /* of a selection */
} hn_measure_input;

typedef struct hn_loss {
    double sum, weight;
} hn_loss;

/* What a measure has seen so far. */
typedef struct hn_sums {
    hn_arena *arena;
    HN_VEC(hn_loss) samples; /* the last is that of the current one */
    uint64_t answers, changed;
    void *state; /* the measure's own */
} hn_sums;

static inline void hn_sums_add(hn_sums *sums, double sum, double weight)
{
    hn_loss *current = &sums->samples.items[sums->samples.count - 1];
    current->sum += sum;
    current->weight += weight;
}

/* The outcome of a check. */
typedef struct hn_reading {
    const hn_check *check;
    double value, limit; /* as the measure's flag takes them */
    bool within;
    /* The share of the limit that is used, on a scale on which the errors of layers add up. */
    double used;
    double margin; /* by what factor further samples may use more */
    double unseen; /* of that, the share of the limit for a kind of sample that these may lack */
    double error;  /* on that scale too, with 0.01 as the default limit */
    uint64_t answers, changed; /* where the output has answers to count */
    const char *problem;       /* why it could not be measured, or NULL */
    hn_accuracy before, after; /* for HN_MEASURE_ACCURACY */
    hn_scores scores;          /* for HN_MEASURE_METRIC */
} hn_reading;

#define HN_WHOLE_MODEL HN_KIND_COUNT

typedef struct hn_measure {
    const char *name, *flag;
    const char *label; /* printed before its value; NULL if `describe` has the value */
    /* It judges every output of this kind. With HN_WHOLE_MODEL it runs only if its limit is stated,
     * and then replaces the default budget. */
    hn_kind kind;
    double default_limit;
    bool is_smooth;        /* a small error shows in it, so it can rank layers */
    bool is_amplitude;     /* it is its square that adds up over samples and layers */
    bool needs_one_number; /* for each example; it leaves out other outputs */
    bool needs_samples;    /* as they came, and not joined into batches or padded */
    size_t state_size;     /* of hn_sums.state, which starts zeroed; with 0 that starts as NULL */
    hone_status (*add)(hn_sums *sums, const hn_measure_input *run);
    /* Fills in the reading, which comes with the check's limit. It may be called again later. */
    void (*finish)(const hn_sums *sums, hn_reading *reading);
    const char *(*describe)(hn_arena *arena, const hn_reading *reading); /* in the user's terms */
} hn_measure;

#define HN_DECLARE_MEASURE(id, measure) extern const hn_measure measure;
HN_MEASURE_TABLE(HN_DECLARE_MEASURE)

extern const hn_measure *const hn_measures[HN_MEASURE_COUNT];

/* What measures share; see reading.c. */

#define HN_WORST_ERROR 1e6

double hn_mean_loss(const hn_sums *sums);

/* By what factor the mean loss of further samples may exceed that of these. */
double hn_loss_margin(const hn_loss *samples, size_t count);

/* `used` over `allowed`, but at most HN_WORST_ERROR, which NaN is too. */
double hn_share_used(double used, double allowed);

/* For a value that must not exceed the limit. */
void hn_reading_set(hn_reading *reading, const hn_sums *sums, double value);

/* "2 of 256 answers change" */
const char *hn_changed_words(hn_arena *arena, const hn_reading *reading);

/* Counts the rows whose largest element moves, or the rarer of the two sides of one half. */
void hn_count_classes(hn_sums *sums, const hn_measure_input *run);
void hn_count_positives(hn_sums *sums, const hn_measure_input *run);

/* "2 of 256 answers change (KL 0.0031, limit 0.01)" */
const char *hn_reading_words(hn_arena *arena, const hn_reading *reading);

#endif
