#include "measure/accuracy.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/map.h"
#include "tensor/walk.h"

/* PyTorch's mark for a token or pixel that has no answer. */
enum { NO_ANSWER = -100, TOP = 5 };

/* One sample being judged. */
typedef struct {
    const hn_labels *labels;
    size_t sample, count;
    const hn_entry *predictions; /* an output that holds a class for each label, or NULL */
    const hn_entry *scores;      /* one that scores every class for each label, or NULL */
    size_t classes, stride;      /* of scores in a tensor */
} judged_sample;

/* The scores of all classes for one label. */
typedef struct {
    const hn_tensor *tensor, *keys; /* without keys, the classes count from 0 */
    size_t first, stride, count;
} class_scores;

static double score_at(class_scores scores, size_t place)
{
    return hn_tensor_double(scores.tensor, scores.first + place * scores.stride);
}

static bool holds_predictions(const hn_datum *datum, size_t count)
{
    const hn_tensor *t = datum->kind == HN_TYPE_TENSOR ? datum->tensor : NULL;
    return t && t->count == count &&
           (t->dtype == HN_STRING || (hn_dtype_is_plain(t->dtype) && !hn_dtype_is_real(t->dtype)));
}

/* In a tensor the classes are on the last axis that has room for them, as in [batch, tokens,
 * classes], [batch, classes, 1, 1] and [batch, classes, height, width]. */
static bool holds_scores(const hn_datum *datum, judged_sample *s)
{
    if (datum->kind == HN_TYPE_SEQUENCE)
        return datum->count == s->count && datum->items[0].kind == HN_TYPE_MAP &&
               hn_dtype_is_plain(datum->items[0].tensor->dtype);
    const hn_tensor *t = datum->kind == HN_TYPE_TENSOR ? datum->tensor : NULL;
    for (int axis = t && hn_dtype_is_plain(t->dtype) ? t->rank - 1 : -1; axis >= 0; axis--) {
        size_t classes = (size_t)t->dims[axis];
        if (classes > 1 && t->count / classes == s->count) {
            s->classes = classes;
            s->stride = hn_dims_count(t->dims, axis + 1, t->rank);
            return true;
        }
    }
    return false;
}

static bool is_named_like_scores(const hn_entry *output)
{
    static const char *const words[] = {"logit", "prob", "score", "softmax"};
    for (size_t i = 0; i < HN_COUNT(words); i++)
        if (hn_contains_nocase(output->name, words[i]))
            return true;
    return false;
}

static void choose_outputs(judged_sample *s, const hn_record *outputs)
{
    for (size_t i = 0; i < outputs->count; i++) {
        const hn_entry *output = &outputs->items[i];
        if (!s->predictions && holds_predictions(&output->datum, s->count))
            s->predictions = output;
        bool better =
            !s->scores || (is_named_like_scores(output) && !is_named_like_scores(s->scores));
        if (better && holds_scores(&output->datum, s))
            s->scores = output;
    }
}

static class_scores scores_for(const judged_sample *s, size_t index)
{
    const hn_datum *datum = &s->scores->datum;
    if (datum->kind == HN_TYPE_SEQUENCE) {
        const hn_datum *map = &datum->items[index];
        return (class_scores){map->tensor, map->keys, 0, 1, map->tensor->count};
    }
    size_t first = index / s->stride * s->stride * s->classes + index % s->stride;
    return (class_scores){datum->tensor, NULL, first, s->stride, s->classes};
}

static bool is_label(const hn_tensor *classes, size_t index, hn_label label)
{
    if (classes->dtype != HN_STRING)
        return hn_tensor_int(classes, index) == label.number;
    char number[24];
    (void)snprintf(number, sizeof number, "%" PRId64, label.number);
    return hn_bytes_equal(classes->strings[index], hn_bytes_of(label.text ? label.text : number));
}

/* SIZE_MAX if the class has no score. */
static size_t place_of(class_scores scores, hn_label label)
{
    if (!scores.keys)
        return label.number >= 0 && (uint64_t)label.number < scores.count ? (size_t)label.number
                                                                          : SIZE_MAX;
    for (size_t i = 0; i < scores.count; i++)
        if (is_label(scores.keys, i, label))
            return i;
    return SIZE_MAX;
}

/* How many classes come before the one at `place`. Of equals the first wins, as in an argmax. */
static size_t rank_of(class_scores scores, size_t place)
{
    double own = place == SIZE_MAX ? NAN : score_at(scores, place);
    if (isnan(own))
        return SIZE_MAX;
    size_t rank = 0;
    for (size_t i = 0; i < scores.count; i++) {
        double score = score_at(scores, i);
        rank += !(score <= own) || (score == own && i < place);
    }
    return rank;
}

/* Scores beside the predictions rank the same classes only if they agree with them. */
static bool can_rank(const judged_sample *s, size_t index)
{
    if (!s->scores)
        return false;
    class_scores scores = scores_for(s, index);
    if (!s->predictions || scores.keys)
        return true;
    const hn_tensor *predictions = s->predictions->datum.tensor;
    return predictions->dtype != HN_STRING &&
           rank_of(scores,
                   place_of(scores, (hn_label){.number = hn_tensor_int(predictions, index)})) == 0;
}

static hone_status check_classes(const judged_sample *s, hone_error *err)
{
    class_scores scores = s->scores ? scores_for(s, 0) : (class_scores){0};
    const hn_tensor *answers = s->predictions ? s->predictions->datum.tensor : scores.keys;
    size_t classes = scores.count, named = hn_labels_classes(s->labels);
    bool by_name = answers && answers->dtype == HN_STRING;
    if (by_name || !named || !classes || named == classes)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "the labels are %zu different names, such as '%s', and the model has %zu "
                   "numbered classes; give numbers, or for folders list all the classes in order "
                   "with --labels",
                   named, hn_labels_get(s->labels, s->sample, 0).text, classes);
}

static size_t slot_of(const hn_tensor *classes, size_t index)
{
    if (classes && classes->dtype == HN_STRING)
        return hn_hash(classes->strings[index].data, classes->strings[index].size, 0) %
               HN_CLASS_SLOTS;
    return (classes ? (size_t)hn_tensor_int(classes, index) : index) % HN_CLASS_SLOTS;
}

static void count_classes(hn_accuracy *accuracy, const judged_sample *s, size_t index,
                          hn_label label)
{
    const hn_tensor *classes = s->predictions ? s->predictions->datum.tensor : NULL;
    size_t answer = s->predictions ? index : 0;
    class_scores scores = s->scores ? scores_for(s, index) : (class_scores){0};
    for (size_t i = 1; !s->predictions && i < scores.count; i++) {
        if (score_at(scores, i) > score_at(scores, answer))
            answer = i;
    }
    classes = classes ? classes : scores.keys;
    bool by_name = classes && classes->dtype == HN_STRING && label.text;
    accuracy->labelled[by_name ? hn_hash(label.text, strlen(label.text), 0) % HN_CLASS_SLOTS
                               : (size_t)label.number % HN_CLASS_SLOTS]++;
    accuracy->answered[slot_of(classes, answer)]++;
    accuracy->classes = scores.count;
}

static hone_status judge_label(hn_accuracy *accuracy, const judged_sample *s, size_t index,
                               hone_error *err)
{
    hn_label label = hn_labels_get(s->labels, s->sample, index);
    if (label.number == NO_ANSWER)
        return HONE_OK;
    size_t rank = SIZE_MAX;
    if (can_rank(s, index)) {
        class_scores scores = scores_for(s, index);
        size_t place = place_of(scores, label);
        if (place == SIZE_MAX && !s->predictions && !scores.keys)
            return hn_fail(err, HONE_ERROR_DATA,
                           "sample %zu has the label %" PRId64
                           ", and output '%s' scores the classes 0 to %zu",
                           s->sample + 1, label.number, s->scores->name, scores.count - 1);
        rank = rank_of(scores, place);
    } else {
        accuracy->unranked = true;
    }
    bool right = s->predictions ? is_label(s->predictions->datum.tensor, index, label) : rank == 0;
    count_classes(accuracy, s, index, label);
    accuracy->labels++;
    accuracy->top1 += right;
    accuracy->top5 += right || rank < TOP;
    return HONE_OK;
}

static hone_status explain_no_output(const judged_sample *s, const hn_record *outputs,
                                     hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_explain(err,
               "no output has a class, or a score for each class, for the %zu label%s of a sample",
               s->count, s->count == 1 ? "" : "s");
    if (outputs->count)
        hn_explain(err, "%s; '%s' is %s", hn_message(err), outputs->items[0].name,
                   hn_datum_describe(scratch, &outputs->items[0].datum));
    hn_arena_free(scratch);
    return HONE_ERROR_DATA;
}

hone_status hn_accuracy_add(hn_accuracy *accuracy, const hn_labels *labels, size_t sample,
                            const hn_record *outputs, hone_error *err)
{
    judged_sample s = {.labels = labels, .sample = sample, .count = hn_labels_per_sample(labels)};
    choose_outputs(&s, outputs);
    const hn_entry *judged = s.predictions ? s.predictions : s.scores;
    if (!judged)
        return explain_no_output(&s, outputs, err);
    HN_TRY(check_classes(&s, err));
    (void)snprintf(accuracy->output, sizeof accuracy->output, "%s", judged->name);
    for (size_t i = 0; i < s.count; i++)
        HN_TRY(judge_label(accuracy, &s, i, err));
    return HONE_OK;
}

/* With labels of a single class, shuffling the answers would change nothing. */
static double chance_of(const hn_accuracy *accuracy)
{
    double chance = 0, labels = (double)accuracy->labels;
    for (size_t i = 0; i < HN_CLASS_SLOTS; i++) {
        if (accuracy->labelled[i] == accuracy->labels)
            return 1 / fmax(2, (double)accuracy->classes);
        chance += accuracy->labelled[i] / labels * (accuracy->answered[i] / labels);
    }
    return chance;
}

bool hn_accuracy_beats_chance(const hn_accuracy *accuracy, bool surely)
{
    const double standard_errors = 3;
    double chance = chance_of(accuracy), labels = (double)accuracy->labels;
    double above_chance = (double)accuracy->top1 - chance * labels;
    return above_chance > standard_errors * sqrt(labels * chance * (1 - chance)) + 1 ||
           (!surely && above_chance > 0 && above_chance >= (1 - chance) * labels / 2);
}

hone_status hn_accuracy_check_labels(const hn_accuracy *accuracy, const char *model,
                                     hone_error *err)
{
    if (accuracy->labels == 0)
        return hn_fail(err, HONE_ERROR_DATA, "every label is -100, which stands for none");
    if (hn_accuracy_beats_chance(accuracy, false))
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_DATA,
                   "the labels do not fit: %s gets %.1f%% of %" PRIu64
                   " right, and chance would get "
                   "%.1f%%; check their order, their numbering and how the inputs are prepared, or "
                   "judge without labels",
                   model, hn_accuracy_top1(accuracy), accuracy->labels, 100 * chance_of(accuracy));
}

double hn_accuracy_top1(const hn_accuracy *accuracy)
{
    return accuracy->labels ? 100 * (double)accuracy->top1 / (double)accuracy->labels : NAN;
}

double hn_accuracy_top5(const hn_accuracy *accuracy)
{
    bool known = accuracy->labels && !accuracy->unranked;
    return known ? 100 * (double)accuracy->top5 / (double)accuracy->labels : NAN;
}
