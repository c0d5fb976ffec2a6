#include "quality/value_stats.h"

#include <math.h>

#include "measure/timing.h"

enum { FEWEST_FOR_PLACES = 4, ROWS_LOOKED_AT = 16, MOST_VALUES = 64 };

/* Sums are relative to the first number, so that a large offset costs no digits. */
typedef struct moments {
    double count, origin, sum, squares;
} moments;

typedef struct column_sums {
    moments all, pooled;
    double least, most, zeros, middling;
    double place_squares; /* of the differences from the first run's */
} column_sums;

struct hn_stats_collector {
    hn_arena *arena;
    size_t runs, columns;
    column_sums *each, overall;
    bool irregular; /* the number of columns changes */
    bool several_rows, has_tokens, varies;

    /* While all runs have one shape, each place is held against the same place of other runs. */
    hn_row_matrix first;
    double *place_sums;
    bool same_shape;

    double rows_seen, spread_sum, peak_sum, positives, farthest_from_ends;
    size_t first_top, rows_of_one, rows_of_logs;
    bool top_varies;

    double values[MOST_VALUES], counts[MOST_VALUES];
    size_t distinct;
};

hn_stats_collector *hn_stats_collector_new(hn_arena *arena)
{
    hn_stats_collector *sums = HN_NEW(arena, hn_stats_collector);
    sums->arena = arena;
    return sums;
}

static void add_moment(moments *m, double value)
{
    m->origin = m->count > 0 ? m->origin : value;
    m->count++;
    m->sum += value - m->origin;
    m->squares += (value - m->origin) * (value - m->origin);
}

static double mean_of(moments m)
{
    return m.count > 0 ? m.origin + m.sum / m.count : 0;
}

static double variance_of(moments m)
{
    return m.count > 1 ? fmax(0, m.squares - m.sum * m.sum / m.count) / (m.count - 1) : 0;
}

static void add_cell(column_sums *c, double value)
{
    c->least = c->all.count == 0 || value < c->least ? value : c->least;
    c->most = c->all.count == 0 || value > c->most ? value : c->most;
    c->zeros += value == 0;
    c->middling += value > 0.05 && value < 0.95;
    add_moment(&c->all, value);
}

static void count_value(hn_stats_collector *sums, double value)
{
    size_t i = 0;
    while (i < sums->distinct && sums->values[i] != value)
        i++;
    if (i == MOST_VALUES)
        return;
    sums->distinct += i == sums->distinct;
    sums->values[i] = value;
    sums->counts[i]++;
}

static void add_cells(hn_stats_collector *sums, const hn_row_matrix *m)
{
    for (size_t row = 0; row < m->rows; row++) {
        for (size_t c = 0; c < m->columns; c++) {
            double value = hn_row(m, row)[c];
            if (!isfinite(value))
                continue;
            add_cell(&sums->overall, value);
            if (m->columns == sums->columns)
                add_cell(&sums->each[c], value);
            sums->positives += value > 0;
            double from_ends = value < 0.5 ? fabs(value) : fabs(1 - value);
            sums->farthest_from_ends =
                from_ends > sums->farthest_from_ends ? from_ends : sums->farthest_from_ends;
            if (sums->distinct < MOST_VALUES || value == floor(value))
                count_value(sums, value);
        }
    }
}

static void add_places(hn_stats_collector *sums, const hn_row_matrix *m)
{
    sums->same_shape &= m->rows == sums->first.rows && m->columns == sums->first.columns;
    sums->varies |= !sums->same_shape;
    for (size_t i = 0; sums->same_shape && i < m->rows * m->columns; i++) {
        double difference = m->cells[i] - sums->first.cells[i];
        if (!isfinite(difference))
            continue;
        sums->varies |= difference != 0;
        sums->place_sums[i] += difference;
        sums->each[i % m->columns].place_squares += difference * difference;
    }
}

static void add_mean_rows(hn_stats_collector *sums, const hn_row_matrix *m)
{
    for (size_t example = 0, first = 0; example < m->examples; first = m->ends[example++]) {
        for (size_t c = 0; c < m->columns && first < m->ends[example]; c++) {
            double sum = 0;
            for (size_t row = first; row < m->ends[example]; row++)
                sum += hn_row(m, row)[c];
            if (isfinite(sum))
                add_moment(&sums->each[c].pooled, sum / (double)(m->ends[example] - first));
        }
    }
}

static void look_at_row(hn_stats_collector *sums, const double *row, size_t columns)
{
    const double near = 0.01; /* a quantized Softmax is no nearer */
    moments m = {0};
    size_t top = 0;
    double least = 0, weight = 0;
    for (size_t c = 0; c < columns; c++) {
        if (isfinite(row[c]))
            add_moment(&m, row[c]);
        top = row[c] > row[top] ? c : top;
        least = row[c] < least ? row[c] : least;
    }
    for (size_t c = 0; c < columns; c++)
        weight += exp(row[c] - row[top]);
    if (!isfinite(weight))
        return;
    sums->first_top = sums->rows_seen > 0 ? sums->first_top : top;
    sums->top_varies |= top != sums->first_top;
    sums->rows_seen++;
    sums->spread_sum += sqrt(variance_of(m));
    sums->peak_sum += 1 / weight;
    sums->rows_of_one += least == 0 && fabs(mean_of(m) * m.count - 1) < near;
    sums->rows_of_logs += fabs(row[top] + log(weight)) < near;
}

void hn_stats_add(hn_stats_collector *sums, const hn_row_matrix *m)
{
    if (m->rows == 0 || m->columns == 0) {
        sums->varies |= sums->runs > 0;
        return;
    }
    if (sums->runs++ == 0) {
        sums->columns = m->columns;
        sums->each = HN_ARRAY(sums->arena, column_sums, m->columns);
        sums->first = *m;
        sums->first.cells = HN_COPY(sums->arena, double, m->cells, (m->rows * m->columns));
        sums->place_sums = HN_ARRAY(sums->arena, double, (m->rows * m->columns));
        sums->same_shape = true;
    }
    sums->irregular |= m->columns != sums->columns;
    sums->several_rows |= m->rows > m->examples;
    sums->has_tokens |= m->has_tokens;
    add_cells(sums, m);
    add_places(sums, m);
    if (m->has_tokens && m->columns == sums->columns)
        add_mean_rows(sums, m);
    size_t looked_at = m->rows < ROWS_LOOKED_AT ? m->rows : ROWS_LOOKED_AT;
    for (size_t i = 0; i < looked_at && m->columns > 1; i++)
        look_at_row(sums, hn_row(m, i * m->rows / looked_at), m->columns);
}

/* What every sample has in the same place, such as a box's anchor, is no part of the spread. */
static double column_variance(const hn_stats_collector *sums, size_t column)
{
    const column_sums *c = &sums->each[column];
    if (!sums->same_shape || sums->has_tokens || sums->runs < FEWEST_FOR_PLACES)
        return variance_of(c->all);
    double squares = c->place_squares, runs = (double)sums->runs;
    for (size_t row = 0; row < sums->first.rows; row++) {
        double sum = sums->place_sums[row * sums->columns + column];
        squares -= sum * sum / runs;
    }
    return fmax(0, squares) / (runs - 1) / (double)sums->first.rows;
}

static hn_column describe_column(const column_sums *c, double variance)
{
    const double rounding = 1e-4, noise = 1e-5, most_middling = 1.0 / 3;
    double mean = mean_of(c->all), size = sqrt(mean * mean + variance_of(c->all));
    bool in_unit = c->least >= 0 && c->most <= 1;
    return (hn_column){sqrt(variance) > size * noise ? fmax(sqrt(variance), size * rounding) : 0,
                       size, in_unit, in_unit && c->middling <= most_middling * c->all.count};
}

/* A column that hardly ever moves has no spread of its own to speak of. */
static void fill_in_spreads(hn_arena *arena, const hn_stats_collector *sums, hn_value_stats *out,
                            hn_column *each)
{
    const double share_of_constant = 0.02;
    double *spreads = HN_ARRAY(arena, double, sums->columns);
    size_t count = 0;
    for (size_t c = 0; c < sums->columns; c++) {
        if (each[c].spread > 0)
            spreads[count++] = each[c].spread;
    }
    if (out->overall.spread == 0)
        out->overall.spread = out->overall.size > 0 ? out->overall.size * share_of_constant : 1;
    double usual = count ? hn_statistics_of(spreads, count).p50 : out->overall.spread;
    for (size_t c = 0; c < sums->columns; c++) {
        if (each[c].spread == 0 && count && each[c].size > 0)
            each[c].spread = each[c].size * share_of_constant;
        else if (each[c].spread == 0 || (sums->columns >= HN_WIDE_OUTPUT &&
                                         sums->each[c].zeros * 2 > sums->each[c].all.count))
            each[c].spread = fmax(each[c].spread, usual);
        out->variance += each[c].spread * each[c].spread;
        out->pooled_variance += variance_of(sums->each[c].pooled);
    }
}

hn_value_stats hn_stats_result(hn_arena *arena, const hn_stats_collector *sums, bool squashed)
{
    const double quiet = 1e-3;
    hn_column *each = HN_ARRAY(arena, hn_column, sums->columns);
    for (size_t c = 0; c < sums->columns; c++)
        each[c] = describe_column(&sums->each[c], column_variance(sums, c));
    double cells = sums->overall.all.count, rows = fmax(1, sums->rows_seen);
    hn_value_stats out = {
        .columns = sums->columns,
        .each = each,
        .overall = describe_column(&sums->overall, variance_of(sums->overall.all)),
        .one_row = !sums->several_rows,
        .one_number = sums->columns == 1 && !sums->several_rows,
        .sums_to_one = sums->rows_seen > 0 && (double)sums->rows_of_one == sums->rows_seen,
        .is_log = sums->rows_seen > 0 && (double)sums->rows_of_logs == sums->rows_seen,
        .row_spread = sums->spread_sum / rows,
        .peak = sums->peak_sum / rows,
        .top_varies = sums->top_varies || sums->rows_seen < FEWEST_FOR_PLACES,
        .positives = sums->positives / fmax(1, cells),
    };
    fill_in_spreads(arena, sums, &out, each);
    if (sums->irregular || !sums->columns) {
        out.variance = out.overall.spread * out.overall.spread * fmax(1, (double)sums->columns);
        out.columns = 0;
    }
    for (size_t i = 0; i < sums->distinct; i++) {
        if (sums->counts[i] / cells > out.commonest_share) {
            out.commonest = sums->values[i];
            out.commonest_share = sums->counts[i] / cells;
        }
    }
    bool moves = sums->runs > 1 ? sums->varies : sums->distinct > 1 || cells == 1;
    out.informative = cells > 0 && moves && !(squashed && sums->farthest_from_ends < quiet);
    return out;
}
