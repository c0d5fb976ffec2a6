/* From sums to a reading: its share of the limit, and its margin. */
#include <math.h>

#include "quality/measure.h"

static hn_loss total_of(const hn_loss *samples, size_t count)
{
    hn_loss total = {0};
    for (size_t i = 0; i < count; i++) {
        total.sum += samples[i].sum;
        total.weight += samples[i].weight;
    }
    return total;
}

double hn_mean_loss(const hn_sums *sums)
{
    hn_loss total = total_of(sums->samples.items, sums->samples.count);
    return total.weight > 0 ? total.sum / total.weight : 0;
}

/* Student's t that 5% lie above. */
static double students_t(size_t freedom)
{
    static const double table[] = {6.31, 2.92, 2.35, 2.13, 2.02, 1.94, 1.89};
    return freedom <= HN_COUNT(table) ? table[freedom - 1] : 1.65 + 1.7 / (double)freedom;
}

double hn_loss_margin(const hn_loss *samples, size_t count)
{
    const double least = 1.05, of_one_sample = 4;
    hn_loss total = total_of(samples, count);
    if (count < 2)
        return of_one_sample;
    if (!(total.sum > 0 && total.weight > 0 && isfinite(total.sum)))
        return least;
    double mean = total.sum / total.weight, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(samples[i].sum - mean * samples[i].weight, 2);
    double error = sqrt(squares * (double)count / (double)(count - 1)) / total.sum;
    return fmax(least, 1 + students_t(count - 1) * error);
}

double hn_share_used(double used, double allowed)
{
    return used <= 0 ? 0 : used < allowed * HN_WORST_ERROR ? used / allowed : HN_WORST_ERROR;
}

void hn_reading_set(hn_reading *reading, const hn_sums *sums, double value)
{
    const double usual_error = 0.01;
    const hn_measure *measure = hn_measures[reading->check->measure];
    double usual = measure->default_limit, power = measure->is_amplitude ? 2 : 1;
    reading->value = value;
    reading->within = value <= reading->limit;
    reading->used = hn_share_used(pow(value, power), pow(reading->limit, power));
    reading->error = usual_error * hn_share_used(pow(value, power), pow(usual, power));
    reading->margin = hn_loss_margin(sums->samples.items, sums->samples.count);
    reading->answers = sums->answers;
    reading->changed = sums->changed;
}

const char *hn_changed_words(hn_arena *arena, const hn_reading *reading)
{
    const hn_check *check = reading->check;
    const char *noun = check->judged->origin.selector         ? "row"
                       : check->kind == HN_KIND_PROBABILITIES ? "positive"
                                                              : "answer";
    return hn_format(arena, "%llu of %llu %s%s change%s", (unsigned long long)reading->changed,
                     (unsigned long long)reading->answers, noun, reading->answers == 1 ? "" : "s",
                     reading->changed == 1 || reading->answers == 1 ? "s" : "");
}

const char *hn_reading_words(hn_arena *arena, const hn_reading *reading)
{
    const hn_measure *measure = hn_measures[reading->check->measure];
    if (reading->problem)
        return reading->problem;
    const char *said = measure->describe(arena, reading);
    if (!reading->check->enforced)
        return said;
    if (!measure->label)
        return hn_format(arena, "%s (limit %.10g)", said, reading->limit);
    return hn_format(arena, "%s (%s %.2g, limit %.3g)", said, measure->label, reading->value,
                     reading->limit);
}
