#include "quality/scoring.h"

#include <math.h>

#include "quality/rows.h"

hone_status hn_scoring_start(hn_judge *judge, hn_arena *arena, hn_runner *candidate,
                             bool of_samples, hn_scoring *out, hone_error *err)
{
    *out = (hn_scoring){judge, arena, candidate, of_samples,
                        .tally = hn_tally_new(arena, judge->precision)};
    out->sums = HN_ARRAY(arena, hn_sums, judge->checks.count);
    out->problems = HN_ARRAY(arena, const char *, judge->checks.count);
    for (size_t i = 0; i < judge->checks.count; i++) {
        size_t size = hn_measures[judge->checks.items[i].measure]->state_size;
        out->sums[i] = (hn_sums){arena, .state = size ? hn_alloc(arena, 1, size) : NULL};
    }
    HN_TRY(hn_runner_rewind(&judge->original, err));
    return hn_runner_rewind(candidate, err);
}

static bool applies(const hn_scoring *s, const hn_check *check)
{
    return s->of_samples || !hn_measures[check->measure]->needs_samples;
}

/* The model's own outputs in their order, as far as the record has them. */
static hn_record own_outputs(const hn_judge *judge, hn_arena *arena, const hn_record *record,
                             const hn_record *like)
{
    hn_record own = {0};
    for (size_t i = 0; i < judge->output_count; i++) {
        const char *name = judge->outputs[i].own.name;
        const hn_datum *datum = hn_record_find(record, name);
        if (datum && hn_record_find(like, name))
            HN_PUSH(arena, own, (hn_entry){name, *datum});
    }
    return own;
}

/* A cosine says nothing of a selection's lost rows, or of an output that is constant. */
static hn_record with_feeders(const hn_judge *judge, hn_arena *arena, const hn_record *outputs,
                              const hn_record *expected, const hn_record *actual)
{
    hn_record all = *outputs;
    for (const hn_output_role *o = judge->outputs; o < judge->outputs + judge->output_count; o++) {
        for (size_t i = 0; i < o->feeders.count; i++) {
            const char *name = o->feeders.items[i]->name;
            bool counts =
                (o->own.origin.selector && !o->own.origin.decided) || !o->own.stats.informative;
            if (counts && hn_record_find(actual, name))
                all = hn_record_with(arena, &all, name, hn_record_tensor(expected, name));
        }
    }
    return all;
}

static bool same_gaps(const hn_row_matrix *a, const hn_row_matrix *b)
{
    for (size_t i = 0; i < a->rows * a->columns; i++) {
        if (isfinite(a->cells[i]) != isfinite(b->cells[i]))
            return false;
    }
    return true;
}

/* Gives why the two cannot be held against each other, or NULL. */
static const char *read_judged(const hn_scoring *s, const hn_check *check,
                               const hn_record *expected, const hn_record *actual,
                               hn_measure_input *run)
{
    const hn_judged_value *judged = check->judged;
    const char *name = judged->feeder.value->name;
    const hn_tensor *e = hn_numbers_in(run->scratch, hn_record_find(expected, judged->name));
    const hn_tensor *a = hn_numbers_in(run->scratch, hn_record_find(actual, judged->name));
    run->before = run->after = (hn_row_matrix){0};
    if (!e)
        return NULL;
    if (!a)
        return hn_format(s->arena, "%s has no value '%s'", s->judge->setup.candidate_name, name);
    if (!hn_tensor_same_shape(e, a))
        return hn_format(s->arena, "'%s' has another shape", name);
    hn_judged_value rows = {.column_axis = 1};
    const hn_judged_value *as = judged->origin.selector ? &rows : judged;
    run->before = hn_judge_matrix(s->judge, run->scratch, as, e, &run->pair->inputs);
    run->after = hn_judge_matrix(s->judge, run->scratch, as, a, &run->pair->inputs);
    if (!same_gaps(&run->before, &run->after))
        return hn_format(s->arena, "'%s' has a NaN or infinity on one side only", name);
    return NULL;
}

static hone_status add_run(hn_scoring *s, hn_arena *scratch, size_t sample, const hn_step *step,
                           hn_record actual, hone_error *err)
{
    const hn_judge *judge = s->judge;
    hn_record expected = step->outputs;
    hn_pair pair = {step->inputs, own_outputs(judge, scratch, &expected, &expected),
                    own_outputs(judge, scratch, &actual, &expected)};
    hn_row_count *rows = HN_ARRAY(scratch, hn_row_count, judge->output_count);
    hn_match_rows(scratch, judge->outputs, judge->output_count, &expected, &actual, rows);
    hn_record outputs = own_outputs(judge, scratch, &expected, &expected);
    hn_tally_add(s->tally, &outputs, &actual);
    outputs = with_feeders(judge, scratch, &outputs, &expected, &actual);
    hn_measure_input run = {judge, .scratch = scratch, err, sample, &pair, &outputs, &actual};
    const char *problem = NULL;
    for (size_t i = 0; i < judge->checks.count; i++) {
        const hn_check *check = run.check = &judge->checks.items[i];
        if (check->judged && (i == 0 || check->judged != check[-1].judged)) {
            problem = read_judged(s, check, &expected, &actual, &run);
            run.rows = rows[check->output - judge->outputs].rows;
            run.rows_lost = rows[check->output - judge->outputs].lost;
        }
        if (problem && !s->problems[i])
            s->problems[i] = problem;
        if (!problem && applies(s, check))
            HN_TRY(hn_measures[check->measure]->add(&s->sums[i], &run));
    }
    return HONE_OK;
}

hone_status hn_scoring_add(hn_scoring *scoring, size_t sample, const hn_episode *episode,
                           hone_error *err)
{
    const hn_judge *judge = scoring->judge;
    scoring->samples++;
    for (size_t i = 0; i < judge->checks.count; i++)
        HN_PUSH(scoring->arena, scoring->sums[i].samples, (hn_loss){0});
    hn_arena *latest = NULL;
    hn_record outputs = {0};
    hone_status status = HONE_OK;
    for (size_t i = 0; i < episode->steps.count && status == HONE_OK; i++) {
        const hn_step *step = &episode->steps.items[i];
        if (step->continues && scoring->prompts_only)
            continue;
        hn_arena *own = hn_arena_new();
        hn_record previous = outputs;
        hn_step fed = *step;
        for (size_t k = 0; k < scoring->more_inputs.count; k++) {
            const hn_entry *more = &scoring->more_inputs.items[k];
            fed.inputs = hn_record_with(own, &fed.inputs, more->name, more->datum.tensor);
        }
        status = hn_step_run(own, scoring->candidate, judge->stepping.feedback, &fed, &previous,
                             &outputs, err);
        hn_arena_free(latest);
        latest = own;
        if (status == HONE_OK)
            status = add_run(scoring, own, sample, step, outputs, err);
    }
    hn_arena_free(latest);
    return status;
}

hone_status hn_scoring_add_sample(hn_scoring *scoring, size_t sample, hone_error *err)
{
    hn_arena *own = hn_arena_new();
    const hn_episode *episode;
    hone_status status = hn_judge_episode(scoring->judge, sample, own, &episode, err);
    if (status == HONE_OK &&
        (status = hn_scoring_add(scoring, sample, episode, err)) == HONE_ERROR_RUNTIME)
        hn_explain(err, "%s fails on sample %zu: %s", scoring->judge->setup.candidate_name,
                   sample + 1, hn_message(err));
    hn_arena_free(own);
    return status;
}

/* A model that lacks the floats before a decision is held to the decision itself. */
static void do_without_feeders(const hn_scoring *s, hn_check *checks, bool *unmeasured)
{
    for (size_t i = 0; i < s->judge->checks.count; i++) {
        const hn_output_role *output = checks[i].output;
        if (!s->problems[i] || checks[i].judged == &output->own ||
            hn_runner_gives(s->candidate, checks[i].judged->name) || !output->own.stats.informative)
            continue;
        unmeasured[i] = true;
        for (size_t k = 0; k < i; k++) {
            if (checks[k].output != output || checks[k].measure != HN_MEASURE_CHANGED ||
                checks[k].stated || !checks[i].enforced)
                continue;
            checks[k].limit = hn_measure_changed.default_limit;
            checks[k].enforced = true;
            checks[k].backs_up = false;
        }
    }
}

/* The layers that matter to a stated measure come first, and the default ones break its ties. */
static double ranking_error(const hn_verdict *verdict)
{
    const double tie_breaker = 1e-3;
    double enforced = 0, others = 0, counted = 0;
    bool any_enforced = false, any_smooth = false;
    for (const hn_reading *r = verdict->readings; r < verdict->readings + verdict->reading_count;
         r++) {
        bool smooth = hn_measures[r->check->measure]->is_smooth;
        *(!smooth ? &counted : r->check->enforced ? &enforced : &others) += r->error;
        any_enforced |= smooth && r->check->enforced;
        any_smooth |= smooth;
    }
    return any_enforced ? enforced + tie_breaker * others : any_smooth ? others : counted;
}

static void sum_up(hn_arena *arena, hn_verdict *verdict)
{
    verdict->within = true;
    for (const hn_reading *r = verdict->readings; r < verdict->readings + verdict->reading_count;
         r++) {
        if (!r->check->enforced)
            continue;
        verdict->within &= r->within;
        verdict->with_margin = fmax(verdict->with_margin, r->used * r->margin);
        if (!verdict->worst || r->used > verdict->used)
            verdict->worst = r;
        verdict->used = fmax(verdict->used, r->used);
    }
    verdict->error = ranking_error(verdict);
    for (size_t i = 0; i < verdict->comparison.output_count && !verdict->objection; i++) {
        const hn_difference *output = &verdict->comparison.outputs[i];
        if (!output->mismatch)
            continue;
        verdict->objection = hn_format(arena, "in '%s', %s", output->name, output->mismatch);
        verdict->within = false;
        verdict->used = verdict->with_margin = verdict->error = HN_WORST_ERROR;
    }
}

hn_verdict hn_scoring_verdict(const hn_scoring *scoring)
{
    hn_checks all = scoring->judge->checks;
    hn_check *checks = HN_COPY(scoring->arena, hn_check, all.items, all.count);
    hn_reading *readings = HN_ARRAY(scoring->arena, hn_reading, all.count);
    bool *unmeasured = HN_ARRAY(scoring->arena, bool, all.count);
    do_without_feeders(scoring, checks, unmeasured);
    hn_verdict verdict = {scoring->samples, hn_tally_result(scoring->tally), .readings = readings};
    for (size_t i = 0; i < all.count; i++) {
        if (unmeasured[i] || !applies(scoring, &checks[i]))
            continue;
        hn_reading reading = {&checks[i], .limit = checks[i].limit, .margin = 1};
        hn_measures[checks[i].measure]->finish(&scoring->sums[i], &reading);
        if (scoring->problems[i])
            reading = (hn_reading){&checks[i],
                                   NAN,
                                   reading.limit,
                                   .used = HN_WORST_ERROR,
                                   .margin = 1,
                                   .error = HN_WORST_ERROR,
                                   .problem = scoring->problems[i]};
        readings[verdict.reading_count++] = reading;
    }
    sum_up(scoring->arena, &verdict);
    return verdict;
}
