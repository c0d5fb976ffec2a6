/* Statistics of one of the original's values over the samples. */
#ifndef HN_QUALITY_VALUE_STATS_H
#define HN_QUALITY_VALUE_STATS_H

#include "quality/matrix.h"

/* From this many columns on, they are taken to be features or classes of one kind. */
enum { HN_WIDE_OUTPUT = 32 };

typedef struct hn_column {
    double spread;  /* its standard deviation; never 0 */
    double size;    /* its root mean square */
    bool in_unit;   /* it stays between 0 and 1, */
    bool saturated; /* and mostly near one of them */
} hn_column;

typedef struct hn_value_stats {
    size_t columns;
    const hn_column *each;
    hn_column overall; /* stands in where the number of columns is another */
    bool informative;  /* it is not constant, empty or NaN throughout */

    double variance;          /* of a row, summed over its columns; never 0 */
    double pooled_variance;   /* the same of an example's mean row; 0 unless those are of tokens */
    bool one_row, one_number; /* for each example */

    bool sums_to_one, is_log; /* of probabilities, along the rows */
    double row_spread;        /* the mean standard deviation within a row */
    double peak;              /* the mean of the largest probability, were the rows logits */
    bool top_varies;          /* the largest element of a row changes its column */
    double positives;         /* the share of the elements above 0 */

    double commonest, commonest_share;
} hn_value_stats;

typedef struct hn_stats_collector hn_stats_collector;

hn_stats_collector *hn_stats_collector_new(hn_arena *arena);
void hn_stats_add(hn_stats_collector *sums, const hn_row_matrix *m);

/* `squashed` values that all lie very near 0 or 1 are not informative either. */
hn_value_stats hn_stats_result(hn_arena *arena, const hn_stats_collector *sums, bool squashed);

static inline const hn_column *hn_stats_column(const hn_value_stats *stats, size_t column,
                                               size_t columns)
{
    return columns == stats->columns ? &stats->each[column] : &stats->overall;
}

#endif
