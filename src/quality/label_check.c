#include "quality/label_check.h"

#include "measure/accuracy.h"

enum { FEWEST = 32 };

typedef struct tally {
    hn_accuracy accuracy;
    hn_grades grades;
    hn_scores scores;
} tally;

static hone_status add_sample(hn_judge *judge, hn_arena *arena, size_t sample, tally *t,
                              hone_error *err)
{
    hn_arena *own = hn_arena_new();
    const hn_episode *episode;
    int64_t grade = 0;
    hone_status status = hn_judge_episode(judge, sample, own, &episode, err);
    if (status == HONE_OK && judge->setup.graded)
        status = hn_judge_grade(judge, sample, &episode->steps.items->outputs, &grade, err);
    else if (status == HONE_OK)
        status = hn_accuracy_add(&t->accuracy, judge->setup.labels, sample,
                                 &episode->steps.items->outputs, err);
    hn_arena_free(own);
    HN_PUSH(arena, t->grades, grade);
    return status;
}

/* A weak model takes many samples to tell from chance, and a good one few. */
static hone_status add_enough(hn_judge *judge, hn_arena *arena, tally *t, hone_error *err)
{
    const hn_prepared_samples *graded = judge->setup.graded;
    hn_picks all = hn_picks_all(arena, hn_samples_count(judge->setup.samples));
    hn_picks picks = hn_picks_scatter(arena, all);
    for (size_t taken = 1; taken <= picks.count; taken++) {
        HN_TRY(add_sample(judge, arena, picks.items[taken - 1], t, err));
        if (graded && (taken % FEWEST == 0 || taken == picks.count))
            HN_TRY(hn_score_grades(graded, t->grades, (hn_grades){0}, &t->scores, err));
        if (graded ? t->scores.model.beats_chance
                   : taken >= FEWEST && hn_accuracy_beats_chance(&t->accuracy, true))
            break;
    }
    return HONE_OK;
}

hone_status hn_check_labels(hn_judge *judge, hone_error *err)
{
    if (!judge->setup.labels && !judge->setup.graded)
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    tally t = {0};
    hone_status status = add_enough(judge, scratch, &t, err);
    hn_arena_free(scratch);
    HN_TRY(status);
    const char *whose = judge->setup.original_name;
    return judge->setup.graded ? hn_check_score(t.scores.metric, t.scores.model, whose, err)
                               : hn_accuracy_check_labels(&t.accuracy, whose, err);
}
