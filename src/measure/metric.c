#include "measure/metric.h"

#include <math.h>

hone_status hn_grade(const hn_prepared_samples *prepared, size_t sample, const hn_record *outputs,
                     int64_t *grade, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_record floats = {0};
    for (size_t i = 0; i < prepared->outputs.count; i++) {
        const char *name = prepared->outputs.items[i];
        const hn_tensor *tensor = hn_record_tensor(outputs, name);
        if (tensor && tensor->dtype != HN_FLOAT && hn_dtype_is_real(tensor->dtype))
            tensor = hn_tensor_convert(scratch, tensor, HN_FLOAT);
        if (tensor && tensor->dtype == HN_FLOAT)
            HN_PUSH(scratch, floats, (hn_entry){name, hn_datum_of(tensor)});
    }
    json_t *question = hn_question(scratch, "grade");
    hn_put_int(question, "index", (int64_t)sample);
    hn_answer answer;
    hone_status status = hn_ask(prepared->helper, scratch, question, &floats, &answer, err);
    *grade = hn_get_int(answer.fields, "grade");
    hn_arena_free(scratch);
    return status;
}

static hn_score score_in(const json_t *figures)
{
    return (hn_score){hn_get_real(figures, "value"),        (uint64_t)hn_get_int(figures, "labels"),
                      hn_get_bool(figures, "beats_chance"), hn_get_int(figures, "correct"),
                      hn_get_real(figures, "top1"),         hn_get_real(figures, "top5")};
}

hn_scores hn_scores_in(const hn_prepared_samples *prepared, const json_t *answer)
{
    return (hn_scores){prepared->metric, score_in(hn_get(answer, "model")),
                       score_in(hn_get(answer, "reference")), hn_get_real(answer, "drop"),
                       hn_get_real(answer, "error")};
}

static void put_grades(json_t *question, const char *key, hn_grades grades)
{
    json_t *list = hn_put_array(question, key);
    for (size_t i = 0; i < grades.count; i++)
        hn_put_int(list, NULL, grades.items[i]);
}

hone_status hn_score_grades(const hn_prepared_samples *prepared, hn_grades model,
                            hn_grades reference, hn_scores *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    json_t *question = hn_question(scratch, "score");
    put_grades(question, "model", model);
    put_grades(question, "reference", reference);
    hn_answer answer;
    hone_status status = hn_ask(prepared->helper, scratch, question, NULL, &answer, err);
    *out = hn_scores_in(prepared, answer.fields);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_check_score(hn_metric metric, hn_score score, const char *whose, hone_error *err)
{
    if (score.beats_chance)
        return HONE_OK;
    if (isnan(score.value))
        return hn_fail(err, HONE_ERROR_DATA,
                       "the labels give no %s; there must be more of them, and they must differ",
                       metric.title);
    return hn_fail(err, HONE_ERROR_DATA,
                   "%s does no better than chance on these labels (%s %.2f), so no drop could "
                   "show; check that they are for this model, and in the samples' order",
                   whose, metric.title, score.value);
}

hone_status hn_check_scores(const hn_scores *scores, bool has_reference, bool has_limit,
                            hone_error *err)
{
    hn_score score = has_reference ? scores->reference : scores->model;
    return has_limit || isnan(score.value)
               ? hn_check_score(scores->metric, score, "the reference", err)
               : HONE_OK;
}

const char *hn_scores_words(hn_arena *arena, const hn_scores *scores)
{
    return hn_format(arena, "%s goes from %.2f to %.2f on %llu labels", scores->metric.title,
                     scores->reference.value, scores->model.value,
                     (unsigned long long)scores->model.labels);
}
