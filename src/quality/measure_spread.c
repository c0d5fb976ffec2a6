/* The measures of plain numbers: their error against how much the samples differ anyway. */
#include <math.h>
#include <stdlib.h>

#include "measure/timing.h"
#include "quality/measure.h"

static double squared_error(double e, double a)
{
    return isfinite(e - a) ? (e - a) * (e - a) : 0;
}

static const char *percent_words(hn_arena *arena, const char *what, double share, const char *of)
{
    if (share > 0 && share < 0.001)
        return hn_format(arena, "%s move by under 0.1%% of %s", what, of);
    if (share >= 2)
        return hn_format(arena, "%s move by %.3g times %s", what, share, of);
    return hn_format(arena, "%s move by %.*f%% of %s", what, share < 0.0995, 100 * share, of);
}

/* Embeddings */

/* A sentence's embedding is the mean over its tokens, where errors with one sign add up. */
static double pooled_error(const hn_measure_input *run, size_t first, size_t end)
{
    double squares = 0;
    for (size_t c = 0; c < run->before.columns; c++) {
        double sum = 0;
        for (size_t row = first; row < end; row++)
            sum += hn_row(&run->after, row)[c] - hn_row(&run->before, row)[c];
        squares += squared_error(sum / (double)(end - first), 0);
    }
    return squares;
}

static hone_status add_embedding(hn_sums *sums, const hn_measure_input *run)
{
    const hn_value_stats *stats = &run->check->judged->stats;
    const hn_row_matrix *e = &run->before;
    for (size_t example = 0, first = 0; example < e->examples; first = e->ends[example++]) {
        size_t end = e->ends[example];
        if (first == end)
            continue;
        double squares = 0;
        for (size_t i = first * e->columns; i < end * e->columns; i++)
            squares += squared_error(e->cells[i], run->after.cells[i]);
        double loss = squares / (double)(end - first) / stats->variance;
        if (stats->pooled_variance > 0)
            loss = fmax(loss, pooled_error(run, first, end) / stats->pooled_variance);
        hn_sums_add(sums, loss, 1);
    }
    return HONE_OK;
}

/* The worst hundredth of the samples may be off by three times the limit. */
static void finish_embedding(const hn_sums *sums, hn_reading *reading)
{
    const double tail_allowance = 3;
    size_t count = sums->samples.count;
    hn_arena *scratch = hn_arena_new();
    double *losses = HN_ARRAY(scratch, double, count + 1);
    for (size_t i = 0; i < count; i++)
        losses[i] = sums->samples.items[i].sum / fmax(1, sums->samples.items[i].weight);
    hn_sort_numbers(losses, count);
    double tail = sqrt(losses[count ? count - 1 - (count - 1) / 100 : 0]) / tail_allowance;
    hn_arena_free(scratch);
    hn_reading_set(reading, sums, fmax(sqrt(hn_mean_loss(sums)), tail));
}

static const char *embedding_words(hn_arena *arena, const hn_reading *reading)
{
    return percent_words(arena, "vectors", reading->value, "how much samples differ");
}

const hn_measure hn_measure_embedding = {.name = "embedding-error",
                                         .flag = "max-embedding-error",
                                         .label = "error",
                                         .kind = HN_KIND_EMBEDDING,
                                         .default_limit = 0.04,
                                         .is_smooth = true,
                                         .is_amplitude = true,
                                         .add = add_embedding,
                                         .finish = finish_embedding,
                                         .describe = embedding_words};

/* Quantities */

static hone_status add_quantity(hn_sums *sums, const hn_measure_input *run)
{
    const hn_value_stats *stats = &run->check->judged->stats;
    const hn_row_matrix *e = &run->before;
    hn_loss *columns = sums->state =
        sums->state ? sums->state : HN_ARRAY(sums->arena, hn_loss, stats->columns + 1);
    bool regular = e->columns == stats->columns;
    hn_loss all = {0};
    for (size_t row = 0; row < e->rows; row++) {
        for (size_t c = 0; c < e->columns; c++) {
            if (regular && run->check->columns && !run->check->columns[c])
                continue;
            double spread = hn_stats_column(stats, c, e->columns)->spread;
            double loss =
                squared_error(hn_row(e, row)[c], hn_row(&run->after, row)[c]) / (spread * spread);
            hn_loss *column = &columns[regular ? c : stats->columns];
            *column = (hn_loss){column->sum + loss, column->weight + 1};
            all = (hn_loss){all.sum + loss, all.weight + 1};
        }
    }
    hn_sums_add(sums, all.sum, all.weight);
    return HONE_OK;
}

/* The worst column counts. Among many, some stand out by chance, and are allowed to. */
static void finish_quantity(const hn_sums *sums, hn_reading *reading)
{
    const double allowance_of_many = 3;
    size_t count = reading->check->judged->stats.columns;
    const hn_loss *columns = sums->state;
    double worst = 0;
    for (size_t c = 0; columns && c <= count; c++)
        worst = fmax(worst, columns[c].sum / fmax(1, columns[c].weight));
    worst = sqrt(worst) / (count >= HN_WIDE_OUTPUT ? allowance_of_many : 1);
    hn_reading_set(reading, sums, fmax(worst, sqrt(hn_mean_loss(sums))));
}

static const char *quantity_words(hn_arena *arena, const hn_reading *reading)
{
    return percent_words(arena, "values", reading->value, "their spread");
}

const hn_measure hn_measure_quantity = {.name = "quantity-error",
                                        .flag = "max-quantity-error",
                                        .label = "error",
                                        .kind = HN_KIND_QUANTITY,
                                        .default_limit = 0.05,
                                        .is_smooth = true,
                                        .is_amplitude = true,
                                        .add = add_quantity,
                                        .finish = finish_quantity,
                                        .describe = quantity_words};

/* The order of scores, which a spread hides where most of them lie close together */

typedef struct score {
    double value[2], rank[2]; /* the original's and the candidate's */
    double key;
    size_t sample;
} score;

typedef HN_VEC(score) scores;

static hone_status add_rank(hn_sums *sums, const hn_measure_input *run)
{
    const double rounding = 1e-3;
    scores *all = sums->state;
    for (size_t i = 0; i < run->before.rows * run->before.columns; i++) {
        double e = run->before.cells[i], a = run->after.cells[i];
        bool same = fabs(a - e) <= rounding * run->check->judged->stats.overall.spread;
        if (isfinite(e - a))
            HN_PUSH(sums->arena, *all,
                    (score){{e, same ? e : a}, .sample = sums->samples.count - 1});
    }
    return HONE_OK;
}

static int by_key(const void *a, const void *b)
{
    double x = ((const score *)a)->key, y = ((const score *)b)->key;
    return (x > y) - (x < y);
}

/* From 0 to 1. Equals share the middle of their places. */
static void rank_side(scores all, int side)
{
    for (size_t i = 0; i < all.count; i++)
        all.items[i].key = all.items[i].value[side];
    qsort(all.items, all.count, sizeof *all.items, by_key);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.items[end].key == all.items[first].key)
            end++;
        for (size_t i = first; i < end; i++)
            all.items[i].rank[side] = (double)(first + end) / 2 / (double)all.count;
    }
}

/* One less Spearman's correlation. Among a few scores a single swap is more than any limit, and the
 * spread judges those. */
static void finish_rank(const hn_sums *sums, hn_reading *reading)
{
    enum { FEWEST_SCORES = 16 };
    scores all = *(const scores *)sums->state;
    hn_arena *scratch = hn_arena_new();
    hn_sums ranked = {.samples = {HN_ARRAY(scratch, hn_loss, sums->samples.count),
                                  sums->samples.count, sums->samples.count}};
    if (all.count >= FEWEST_SCORES || (reading->check->stated && all.count)) {
        rank_side(all, 0);
        rank_side(all, 1);
        for (const score *s = all.items; s < all.items + all.count; s++) {
            ranked.samples.items[s->sample].sum += 6 * pow(s->rank[0] - s->rank[1], 2);
            ranked.samples.items[s->sample].weight++;
        }
    }
    hn_reading_set(reading, &ranked, hn_mean_loss(&ranked));
    hn_arena_free(scratch);
}

static const char *rank_words(hn_arena *arena, const hn_reading *reading)
{
    return hn_format(arena, "the order of the samples keeps a correlation of %.4f",
                     1 - reading->value);
}

const hn_measure hn_measure_rank = {.name = "rank-error",
                                    .flag = "max-rank-error",
                                    .label = "error",
                                    .kind = HN_KIND_QUANTITY,
                                    .default_limit = 0.01,
                                    .needs_one_number = true,
                                    .state_size = sizeof(scores),
                                    .add = add_rank,
                                    .finish = finish_rank,
                                    .describe = rank_words};
