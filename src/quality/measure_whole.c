/* The measures that a user states for the whole model: a cosine, labels, or a function. */
#include <math.h>

#include "quality/measure.h"

/* The cosine */

/* Like 1 - cosine, it grows with the square of the error. It is 1 - C at the edge of limit C. */
static double cosine_error(const hn_difference *output)
{
    double stretch = output->norm_ratio - 1;
    return output->mismatch ? HN_WORST_ERROR
                            : fmin(HN_WORST_ERROR, fmax(1 - output->cosine, stretch * stretch / 2));
}

static double worst_error(const hn_comparison *comparison)
{
    double worst = 0;
    for (size_t i = 0; i < comparison->output_count; i++)
        worst = fmax(worst, cosine_error(&comparison->outputs[i]));
    return worst;
}

static hone_status add_cosine(hn_sums *sums, const hn_measure_input *run)
{
    sums->state = sums->state ? sums->state : hn_tally_new(sums->arena, run->judge->precision);
    hn_tally *alone = hn_tally_new(run->scratch, run->judge->precision);
    hn_tally_add(sums->state, run->expected, run->actual);
    hn_tally_add(alone, run->expected, run->actual);
    hn_comparison comparison = hn_tally_result(alone);
    hn_sums_add(sums, worst_error(&comparison), 1);
    return HONE_OK;
}

/* The cosines of single samples may vary wildly and say little of the pooled one, so the margin has
 * a ceiling. */
static void finish_cosine(const hn_sums *sums, hn_reading *reading)
{
    const double most_margin = 1.5;
    hn_comparison comparison =
        sums->state ? hn_tally_result(sums->state) : (hn_comparison){.min_cosine = 1};
    reading->value = comparison.min_cosine;
    reading->within = hn_comparison_meets(&comparison, reading->limit);
    reading->used = hn_share_used(worst_error(&comparison), 1 - reading->limit);
    reading->margin = fmin(most_margin, hn_loss_margin(sums->samples.items, sums->samples.count));
    for (size_t i = 0; i < comparison.output_count; i++)
        reading->error += cosine_error(&comparison.outputs[i]);
}

static const char *cosine_words(hn_arena *arena, const hn_reading *reading)
{
    bool stretched = !reading->within && reading->value >= reading->limit;
    double digits = reading->limit > 0.9999 ? 1e9 : 1e5;
    return hn_format(arena, "cosine %.10g%s", floor(reading->value * digits) / digits,
                     stretched ? ", but another norm" : "");
}

const hn_measure hn_measure_cosine = {.name = "cosine",
                                      .flag = "min-cosine",
                                      .kind = HN_WHOLE_MODEL,
                                      .default_limit = 0.99,
                                      .is_smooth = true,
                                      .add = add_cosine,
                                      .finish = finish_cosine,
                                      .describe = cosine_words};

/* Accuracy */

typedef struct accuracies {
    hn_accuracy before, after;
} accuracies;

static hone_status add_accuracy(hn_sums *sums, const hn_measure_input *run)
{
    accuracies *both = sums->state;
    const hn_labels *labels = run->judge->setup.labels;
    uint64_t before = both->before.top1, after = both->after.top1;
    HN_TRY(hn_accuracy_add(&both->before, labels, run->sample, &run->pair->expected, run->err));
    HN_TRY(hn_accuracy_add(&both->after, labels, run->sample, &run->pair->actual, run->err));
    before = both->before.top1 - before;
    after = both->after.top1 - after;
    sums->changed += before > after ? before - after : after - before;
    return HONE_OK;
}

/* A drop may be 0 or less, so its standard error is added, and is no factor. */
static void set_with_error(hn_reading *reading, double value, double standard_error)
{
    const double rounding = 1e-9;
    reading->value = value;
    reading->within = !(value > reading->limit + rounding) && !isnan(value);
    double with_margin = hn_share_used(value + standard_error, reading->limit);
    reading->used = fmax(hn_share_used(value, reading->limit), with_margin / HN_WORST_ERROR);
    reading->margin = reading->used > 0 ? with_margin / reading->used : 1;
}

static void finish_accuracy(const hn_sums *sums, hn_reading *reading)
{
    accuracies both = *(const accuracies *)sums->state;
    double labels = fmax(1, (double)both.before.labels);
    set_with_error(reading, 100 * ((double)both.before.top1 - (double)both.after.top1) / labels,
                   100 * sqrt((double)sums->changed) / labels);
    reading->before = both.before;
    reading->after = both.after;
}

static const char *accuracy_words(hn_arena *arena, const hn_reading *reading)
{
    return hn_format(arena, "top-1 accuracy goes from %.2f%% to %.2f%% on %llu labels",
                     hn_accuracy_top1(&reading->before), hn_accuracy_top1(&reading->after),
                     (unsigned long long)reading->before.labels);
}

const hn_measure hn_measure_accuracy = {.name = "accuracy-drop",
                                        .flag = "max-accuracy-drop",
                                        .label = "drop",
                                        .kind = HN_WHOLE_MODEL,
                                        .needs_samples = true,
                                        .state_size = sizeof(accuracies),
                                        .add = add_accuracy,
                                        .finish = finish_accuracy,
                                        .describe = accuracy_words};

/* A task's own metric. Its limit is stated as that of accuracy. */

typedef struct gradings {
    const hn_prepared_samples *prepared;
    hn_grades before, after;
} gradings;

static hone_status add_metric(hn_sums *sums, const hn_measure_input *run)
{
    gradings *both = sums->state;
    both->prepared = run->judge->setup.graded;
    int64_t before, after;
    HN_TRY(hn_judge_grade(run->judge, run->sample, &run->pair->expected, &before, run->err));
    HN_TRY(hn_grade(both->prepared, run->sample, &run->pair->actual, &after, run->err));
    HN_PUSH(sums->arena, both->before, before);
    HN_PUSH(sums->arena, both->after, after);
    return HONE_OK;
}

static void finish_metric(const hn_sums *sums, hn_reading *reading)
{
    const gradings *both = sums->state;
    hone_error why = {"no sample was graded"};
    if (!both->prepared || hn_score_grades(both->prepared, both->after, both->before,
                                           &reading->scores, &why) != HONE_OK)
        reading->problem = hn_strdup(sums->arena, why.message);
    set_with_error(reading, reading->problem ? NAN : reading->scores.drop, reading->scores.error);
}

static const char *metric_words(hn_arena *arena, const hn_reading *reading)
{
    return hn_scores_words(arena, &reading->scores);
}

const hn_measure hn_measure_metric = {.name = "metric-drop",
                                      .flag = "max-accuracy-drop",
                                      .label = "drop",
                                      .kind = HN_WHOLE_MODEL,
                                      .needs_samples = true,
                                      .state_size = sizeof(gradings),
                                      .add = add_metric,
                                      .finish = finish_metric,
                                      .describe = metric_words};

/* The user's function */

/* The public functions read a map only from a copy. */
static void open_maps(hn_arena *arena, hn_record *record)
{
    record->items = HN_COPY(arena, hn_entry, record->items, record->count);
    for (size_t i = 0; i < record->count; i++) {
        hn_datum *datum = &record->items[i].datum;
        *datum = datum->kind == HN_TYPE_TENSOR ? *datum : hn_datum_copy(arena, datum);
    }
}

static hone_status add_custom(hn_sums *sums, const hn_measure_input *run)
{
    const hn_budget *budget = run->judge->setup.budget;
    hn_pair pair = *run->pair;
    open_maps(run->scratch, &pair.inputs);
    open_maps(run->scratch, &pair.expected);
    open_maps(run->scratch, &pair.actual);
    hn_sums_add(sums, budget->custom(budget->custom_user, run->sample, &pair), 1);
    return HONE_OK;
}

static void finish_custom(const hn_sums *sums, hn_reading *reading)
{
    const double usual_error = 0.01;
    double mean = hn_mean_loss(sums), squares = 0, count = (double)sums->samples.count;
    for (size_t i = 0; i < sums->samples.count; i++)
        squares +=
            pow(sums->samples.items[i].sum / fmax(1, sums->samples.items[i].weight) - mean, 2);
    set_with_error(reading, mean, count > 1 ? sqrt(squares / (count - 1) / count) : 0);
    reading->error = usual_error * hn_share_used(mean, reading->limit > 0 ? reading->limit : 1);
}

static const char *custom_words(hn_arena *arena, const hn_reading *reading)
{
    return hn_format(arena, "your measure gives %.3g", reading->value);
}

const hn_measure hn_measure_custom = {.name = "custom",
                                      .flag = "measure",
                                      .kind = HN_WHOLE_MODEL,
                                      .is_smooth = true,
                                      .needs_samples = true,
                                      .add = add_custom,
                                      .finish = finish_custom,
                                      .describe = custom_words};
