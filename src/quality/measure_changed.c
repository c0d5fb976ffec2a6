/* The measure of decisions: the share of answers that change. */
#include <math.h>

#include "quality/measure.h"

/* Where nearly all elements are background, only the others are answers. */
static void count_labels(hn_sums *sums, const hn_value_stats *stats, const hn_measure_input *run)
{
    const double mostly = 0.8;
    double background = stats->commonest_share > mostly ? stats->commonest : NAN;
    for (size_t i = 0; i < run->before.rows * run->before.columns; i++) {
        double e = run->before.cells[i], a = run->after.cells[i];
        sums->answers += e != background || a != background;
        sums->changed += e != a && !(isnan(e) && isnan(a));
    }
}

/* One detection more among twenty is one answer, and not all. */
static void count_things(hn_sums *sums, const hn_measure_input *run)
{
    const double most = 1e12;
    for (size_t i = 0; i < run->before.rows * run->before.columns; i++) {
        double e = fmin(most, fabs(run->before.cells[i])),
               a = fmin(most, fabs(run->after.cells[i]));
        sums->answers += (uint64_t)fmax(e, a);
        sums->changed += (uint64_t)fabs(e - a);
    }
}

static hone_status add_changed(hn_sums *sums, const hn_measure_input *run)
{
    const hn_origin *origin = &run->check->judged->origin;
    uint64_t answers = sums->answers, changed = sums->changed;
    if (run->check->kind == HN_KIND_CLASSES) {
        hn_count_classes(sums, run);
    } else if (run->check->kind == HN_KIND_PROBABILITIES) {
        hn_count_positives(sums, run);
    } else if (origin->selector) {
        sums->answers += run->rows;
        sums->changed += run->rows_lost;
    } else if (origin->counts) {
        count_things(sums, run);
    } else {
        count_labels(sums, &run->check->judged->stats, run);
    }
    hn_sums_add(sums, (double)(sums->changed - changed), (double)(sums->answers - answers));
    return HONE_OK;
}

static void finish_changed(const hn_sums *sums, hn_reading *reading)
{
    bool backs_up = reading->check->backs_up;
    if (backs_up && sums->answers)
        reading->limit += 2 * sqrt(reading->limit / (double)sums->answers);
    hn_reading_set(reading, sums, hn_mean_loss(sums));
    if (backs_up)
        reading->margin = 1;
}

const hn_measure hn_measure_changed = {.name = "changed",
                                       .flag = "max-changed",
                                       .label = "share",
                                       .kind = HN_KIND_DECISION,
                                       .default_limit = 0.03,
                                       .add = add_changed,
                                       .finish = finish_changed,
                                       .describe = hn_changed_words};
