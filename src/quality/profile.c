#include "quality/profile.h"

#include <math.h>

#include "measure/timing.h"

enum { FEWEST_FOR_PLACES = 4, ROWS_LOOKED_AT = 16, MOST_VALUES = 64 };

/* Sums are taken from the first number, so that a large offset cannot swamp them. */
typedef struct moments {
    double count, origin, sum, squares;
} moments;

typedef struct column_sums {
    moments all, pooled;
    double least, most, zeros, middling;
    double place_squares; /* of the differences from the first run's */
} column_sums;

struct hn_profiler {
    hn_arena *arena;
    size_t runs, columns;
    column_sums *each, overall;
    bool irregular; /* the number of columns changes */
    bool several_rows, has_tokens, varies;

    /* While all runs have one shape, each place is held against the same place of other runs. */
    hn_grid first;
    double *place_sums;
    bool same_shape;

    double rows_seen, spread_sum, peak_sum, positives, farthest_from_ends;
    size_t first_top, rows_of_one, rows_of_logs;
    bool top_varies;

    double values[MOST_VALUES], counts[MOST_VALUES];
    size_t distinct;
};

hn_profiler *hn_profiler_new(hn_arena *arena)
{
    hn_profiler *p = HN_NEW(arena, hn_profiler);
    p->arena = arena;
    return p;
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

static void count_value(hn_profiler *p, double value)
{
    size_t i = 0;
    while (i < p->distinct && p->values[i] != value)
        i++;
    if (i == MOST_VALUES)
        return;
    p->distinct += i == p->distinct;
    p->values[i] = value;
    p->counts[i]++;
}

static void add_cells(hn_profiler *p, const hn_grid *m)
{
    for (size_t row = 0; row < m->rows; row++) {
        for (size_t c = 0; c < m->columns; c++) {
            double value = hn_row(m, row)[c];
            if (!isfinite(value))
                continue;
            add_cell(&p->overall, value);
            if (m->columns == p->columns)
                add_cell(&p->each[c], value);
            p->positives += value > 0;
            double from_ends = value < 0.5 ? fabs(value) : fabs(1 - value);
            p->farthest_from_ends =
                from_ends > p->farthest_from_ends ? from_ends : p->farthest_from_ends;
            if (p->distinct < MOST_VALUES || value == floor(value))
                count_value(p, value);
        }
    }
}

static void add_places(hn_profiler *p, const hn_grid *m)
{
    p->same_shape &= m->rows == p->first.rows && m->columns == p->first.columns;
    p->varies |= !p->same_shape;
    for (size_t i = 0; p->same_shape && i < m->rows * m->columns; i++) {
        double difference = m->cells[i] - p->first.cells[i];
        if (!isfinite(difference))
            continue;
        p->varies |= difference != 0;
        p->place_sums[i] += difference;
        p->each[i % m->columns].place_squares += difference * difference;
    }
}

static void add_mean_rows(hn_profiler *p, const hn_grid *m)
{
    for (size_t example = 0, first = 0; example < m->examples; first = m->ends[example++]) {
        for (size_t c = 0; c < m->columns && first < m->ends[example]; c++) {
            double sum = 0;
            for (size_t row = first; row < m->ends[example]; row++)
                sum += hn_row(m, row)[c];
            if (isfinite(sum))
                add_moment(&p->each[c].pooled, sum / (double)(m->ends[example] - first));
        }
    }
}

static void look_at_row(hn_profiler *p, const double *row, size_t columns)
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
    p->first_top = p->rows_seen > 0 ? p->first_top : top;
    p->top_varies |= top != p->first_top;
    p->rows_seen++;
    p->spread_sum += sqrt(variance_of(m));
    p->peak_sum += 1 / weight;
    p->rows_of_one += least == 0 && fabs(mean_of(m) * m.count - 1) < near;
    p->rows_of_logs += fabs(row[top] + log(weight)) < near;
}

void hn_profiler_add(hn_profiler *p, const hn_grid *m)
{
    if (m->rows == 0 || m->columns == 0) {
        p->varies |= p->runs > 0;
        return;
    }
    if (p->runs++ == 0) {
        p->columns = m->columns;
        p->each = HN_ARRAY(p->arena, column_sums, m->columns);
        p->first = *m;
        p->first.cells = HN_COPY(p->arena, double, m->cells, (m->rows * m->columns));
        p->place_sums = HN_ARRAY(p->arena, double, (m->rows * m->columns));
        p->same_shape = true;
    }
    p->irregular |= m->columns != p->columns;
    p->several_rows |= m->rows > m->examples;
    p->has_tokens |= m->has_tokens;
    add_cells(p, m);
    add_places(p, m);
    if (m->has_tokens && m->columns == p->columns)
        add_mean_rows(p, m);
    size_t looked_at = m->rows < ROWS_LOOKED_AT ? m->rows : ROWS_LOOKED_AT;
    for (size_t i = 0; i < looked_at && m->columns > 1; i++)
        look_at_row(p, hn_row(m, i * m->rows / looked_at), m->columns);
}

/* What every sample has in the same place, such as a box's anchor, is no part of the spread. */
static double column_variance(const hn_profiler *p, size_t column)
{
    const column_sums *c = &p->each[column];
    if (!p->same_shape || p->has_tokens || p->runs < FEWEST_FOR_PLACES)
        return variance_of(c->all);
    double squares = c->place_squares, runs = (double)p->runs;
    for (size_t row = 0; row < p->first.rows; row++) {
        double sum = p->place_sums[row * p->columns + column];
        squares -= sum * sum / runs;
    }
    return fmax(0, squares) / (runs - 1) / (double)p->first.rows;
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
static void settle_spreads(hn_arena *arena, const hn_profiler *p, hn_profile *out, hn_column *each)
{
    const double share_of_constant = 0.02;
    double *spreads = HN_ARRAY(arena, double, p->columns);
    size_t count = 0;
    for (size_t c = 0; c < p->columns; c++) {
        if (each[c].spread > 0)
            spreads[count++] = each[c].spread;
    }
    if (out->overall.spread == 0)
        out->overall.spread = out->overall.size > 0 ? out->overall.size * share_of_constant : 1;
    double usual = count ? hn_statistics_of(spreads, count).p50 : out->overall.spread;
    for (size_t c = 0; c < p->columns; c++) {
        if (each[c].spread == 0 && count && each[c].size > 0)
            each[c].spread = each[c].size * share_of_constant;
        else if (each[c].spread == 0 ||
                 (p->columns >= HN_WIDE_OUTPUT && p->each[c].zeros * 2 > p->each[c].all.count))
            each[c].spread = fmax(each[c].spread, usual);
        out->variance += each[c].spread * each[c].spread;
        out->pooled_variance += variance_of(p->each[c].pooled);
    }
}

hn_profile hn_profiler_result(hn_arena *arena, const hn_profiler *p, bool squashed)
{
    const double quiet = 1e-3;
    hn_column *each = HN_ARRAY(arena, hn_column, p->columns);
    for (size_t c = 0; c < p->columns; c++)
        each[c] = describe_column(&p->each[c], column_variance(p, c));
    double cells = p->overall.all.count, rows = fmax(1, p->rows_seen);
    hn_profile out = {
        .columns = p->columns,
        .each = each,
        .overall = describe_column(&p->overall, variance_of(p->overall.all)),
        .one_row = !p->several_rows,
        .one_number = p->columns == 1 && !p->several_rows,
        .sums_to_one = p->rows_seen > 0 && (double)p->rows_of_one == p->rows_seen,
        .is_log = p->rows_seen > 0 && (double)p->rows_of_logs == p->rows_seen,
        .row_spread = p->spread_sum / rows,
        .peak = p->peak_sum / rows,
        .top_varies = p->top_varies || p->rows_seen < FEWEST_FOR_PLACES,
        .positives = p->positives / fmax(1, cells),
    };
    settle_spreads(arena, p, &out, each);
    if (p->irregular || !p->columns) {
        out.variance = out.overall.spread * out.overall.spread * fmax(1, (double)p->columns);
        out.columns = 0;
    }
    for (size_t i = 0; i < p->distinct; i++) {
        if (p->counts[i] / cells > out.commonest_share) {
            out.commonest = p->values[i];
            out.commonest_share = p->counts[i] / cells;
        }
    }
    bool moves = p->runs > 1 ? p->varies : p->distinct > 1 || cells == 1;
    out.informative = cells > 0 && moves && !(squashed && p->farthest_from_ends < quiet);
    return out;
}
