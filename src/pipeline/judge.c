#include "pipeline/judge.h"

#include <math.h>

/* Unless the user says how many samples. */
enum { MOST_TO_JUDGE = 64, MOST_TO_FIT = 1024, GENERATED_TO_FIT = 16 };

/* A search judges many candidates, so the original's outputs are kept as far as this allows. */
static const size_t room_for_answers = (size_t)512 << 20;

hn_picks hn_picks_thin(hn_arena *arena, hn_picks picks, size_t most)
{
    if (picks.count <= most)
        return picks;
    hn_picks fewer = {0};
    for (uint64_t i = 0; i < most; i++)
        HN_PUSH(arena, fewer, picks.items[i * picks.count / most]);
    return fewer;
}

/* One of every four, and each time another, since files and generated inputs often have a period.
 */
static bool is_held_out(size_t index, size_t count)
{
    if (count < 4)
        return index + 1 == count;
    return index / 4 < count / 4 && index % 4 == 3 - index / 4 % 4;
}

static void share_samples(hn_judge *judge, hn_sample_use use)
{
    hn_arena *arena = judge->bench.arena;
    const hn_options *options = judge->bench.options;
    hn_picks all = {0};
    for (size_t i = 0; i < hn_samples_count(judge->samples); i++)
        HN_PUSH(arena, all, i);
    /* A point of accuracy takes hundreds of samples to see. */
    if (!options->samples && options->max_accuracy_drop < 0)
        all = hn_picks_thin(arena, all, use == HN_JUDGE_ONLY ? MOST_TO_JUDGE : MOST_TO_FIT);
    for (size_t i = 0; i < all.count; i++) {
        bool judges = use == HN_FIT_AND_JUDGE ? is_held_out(i, all.count) : use == HN_JUDGE_ONLY;
        HN_PUSH(arena, *(judges ? &judge->judging : &judge->fitting), all.items[i]);
    }
    if (use == HN_FIT_AND_JUDGE && all.count == 1)
        judge->fitting = judge->judging;
    if (!options->samples)
        judge->fitting = hn_picks_thin(arena, judge->fitting, MOST_TO_FIT);
}

static hone_status open_labels(hn_judge *judge, hone_error *err)
{
    const hn_options *options = judge->bench.options;
    if (!options->labels && options->max_accuracy_drop < 0)
        return HONE_OK;
    if (!options->input_data)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "accuracy is measured on labelled samples; give them with --input-data");
    return hn_labels_open(judge->bench.arena, judge->samples, options->labels, &options->logger,
                          &judge->labels, err);
}

static hone_status run_original(hn_arena *arena, const hn_model *model, const hn_options *options,
                                hn_sample_use use, hn_judge *judge, hone_error *err)
{
    hn_record inputs = {0}, outputs = {0};
    HN_TRY(hn_bench_open(arena, options, &judge->bench, err));
    size_t generated = use == HN_JUDGE_ONLY ? HN_GENERATED_TO_COMPARE : GENERATED_TO_FIT;
    HN_TRY(hn_bench_samples(&judge->bench, model, generated, &judge->samples, err));
    share_samples(judge, use);
    if (use == HN_FIT_ONLY)
        return HONE_OK;
    HN_TRY(open_labels(judge, err));
    HN_TRY(hn_bench_load(&judge->bench, model, &judge->original, err));
    return hn_samples_run(judge->samples, 0, judge->original, arena, &inputs, &outputs, err);
}

static bool can_do_without(const hn_options *options, hone_status status)
{
    if (hn_has_budget(options) || options->input_data || options->labels)
        return false;
    if (status == HONE_ERROR_NO_RUNTIME)
        return !options->ort_lib;
    return status == HONE_ERROR_RUNTIME || status == HONE_ERROR_DATA;
}

hone_status hn_judge_open(hn_arena *arena, const hn_model *original, const hn_options *options,
                          hn_sample_use use, hn_judge *out, hone_error *err)
{
    *out = (hn_judge){.precision = hn_model_precision(original),
                      .candidates = HN_SESSION_DEPLOYED,
                      .answers = {.arena = arena},
                      .room = hn_has_budget(options) ? room_for_answers : 0};
    out->candidates.threads = (int)options->threads;
    HN_TRY(hn_sizes_check(&options->sizes, original, err));
    hone_error problem;
    out->status = run_original(arena, original, options, use, out, &problem);
    if (out->status == HONE_OK)
        return HONE_OK;
    out->problem = hn_strdup(arena, problem.message);
    return can_do_without(options, out->status) ? HONE_OK
                                                : hn_fail(err, out->status, "%s", out->problem);
}

void hn_judge_keep_answers(hn_judge *judge)
{
    judge->room = room_for_answers;
}

hone_status hn_judge_baseline(hn_judge *judge, const hn_model *original, hn_session **out,
                              hone_error *err)
{
    hn_session_options how = judge->candidates;
    how.any_placement = true; /* a provider for integers may take nothing of a float model */
    if (!judge->baseline && !how.provider.name)
        judge->baseline = judge->original;
    if (!judge->baseline)
        HN_TRY(hn_session_open(judge->bench.arena, judge->bench.runtime, original, how,
                               &judge->baseline, err));
    *out = judge->baseline;
    return HONE_OK;
}

typedef struct answer {
    hn_record inputs, outputs;
} answer;

static size_t datum_size(const hn_datum *datum)
{
    size_t size = datum->tensor ? datum->tensor->size : 0;
    for (size_t i = 0; !datum->tensor && i < datum->count; i++)
        size += datum_size(&datum->items[i]);
    return size;
}

static size_t record_size(const hn_record *record)
{
    size_t size = 0;
    for (size_t i = 0; i < record->count; i++)
        size += sizeof(hn_entry) + datum_size(&record->items[i].datum);
    return size;
}

/* *out lasts at least as long as `arena`. */
static hone_status ask_original(hn_judge *judge, size_t index, hn_arena *arena, const answer **out,
                                hone_error *err)
{
    *out = hn_map_get(&judge->answers, HN_KEY(index));
    if (*out)
        return HONE_OK;
    answer *fresh = HN_NEW(arena, answer);
    *out = fresh;
    HN_TRY(hn_samples_run(judge->samples, index, judge->original, arena, &fresh->inputs,
                          &fresh->outputs, err));
    size_t size = record_size(&fresh->inputs) + record_size(&fresh->outputs) + HN_LARGE_SIZE;
    if (size <= judge->room) {
        judge->room -= size;
        hn_arena_hold(judge->bench.arena, arena);
        *hn_map_slot(&judge->answers, HN_KEY(index)) = fresh;
    }
    return HONE_OK;
}

static hone_status count_hits(const hn_labels *labels, size_t index, const hn_record *expected,
                              const hn_record *actual, hn_score *score, hone_error *err)
{
    uint64_t before = score->before.top1, after = score->after.top1;
    HN_TRY(hn_accuracy_add(&score->before, labels, index, expected, err));
    HN_TRY(hn_accuracy_add(&score->after, labels, index, actual, err));
    before = score->before.top1 - before;
    after = score->after.top1 - after;
    score->changed += before > after ? before - after : after - before;
    return HONE_OK;
}

double hn_harm_of(const hn_difference *output)
{
    const double ruin = 1e6;
    double stretch = output->norm_ratio - 1;
    return output->mismatch ? ruin : fmin(ruin, fmax(1 - output->cosine, stretch * stretch / 2));
}

double hn_worst_harm(const hn_comparison *comparison)
{
    double worst = 0;
    for (size_t i = 0; i < comparison->output_count; i++)
        worst = fmax(worst, hn_harm_of(&comparison->outputs[i]));
    return worst;
}

static double harm_between(const hn_judge *judge, hn_arena *scratch, const hn_record *expected,
                           const hn_record *actual)
{
    hn_tally *tally = hn_tally_new(scratch, judge->precision);
    hn_tally_add(tally, expected, actual);
    hn_comparison comparison = hn_tally_result(tally);
    return hn_worst_harm(&comparison);
}

static hone_status score_sample(hn_judge *judge, hn_arena *arena, size_t index,
                                hn_session *candidate, hn_tally *tally, hn_score *score,
                                hone_error *err)
{
    hn_arena *theirs = hn_arena_new(), *ours = hn_arena_new();
    const answer *expected;
    hn_record outputs;
    const char *culprit = "the original";
    hone_status status = ask_original(judge, index, theirs, &expected, err);
    if (status == HONE_OK) {
        culprit = "the new model";
        status = hn_session_run(candidate, &expected->inputs, ours, &outputs, err);
    }
    if (status == HONE_OK)
        hn_tally_add(tally, &expected->outputs, &outputs);
    if (status == HONE_OK && judge->by_sample)
        HN_PUSH(arena, score->harms, harm_between(judge, ours, &expected->outputs, &outputs));
    if (status == HONE_OK && judge->labels)
        status = count_hits(judge->labels, index, &expected->outputs, &outputs, score, err);
    hn_arena_free(ours);
    hn_arena_free(theirs);
    if (status != HONE_ERROR_RUNTIME)
        return status;
    return hn_fail(err, status, "%s fails on sample %zu: %s", culprit, index + 1, hn_message(err));
}

static hone_status score(hn_judge *judge, hn_arena *arena, hn_session *candidate, hn_picks picks,
                         const hn_logger *progress, hn_score *out, hone_error *err)
{
    *out = (hn_score){0};
    hn_tally *tally = hn_tally_new(arena, judge->precision);
    for (size_t i = 0; i < picks.count; i++) {
        HN_TRY(score_sample(judge, arena, picks.items[i], candidate, tally, out, err));
        hn_progress(progress, "comparing", i + 1, picks.count);
    }
    out->comparison = hn_tally_result(tally);
    return HONE_OK;
}

hone_status hn_judge_score(hn_judge *judge, hn_arena *arena, hn_session *candidate, hn_picks picks,
                           hn_score *out, hone_error *err)
{
    return score(judge, arena, candidate, picks, NULL, out, err);
}

static bool keeps_accuracy(const hn_score *score, const hn_options *options)
{
    const double rounding = 1e-9;
    double drop = hn_accuracy_top1(&score->before) - hn_accuracy_top1(&score->after);
    return drop <= options->max_accuracy_drop + rounding;
}

bool hn_score_meets(const hn_score *score, const hn_options *options)
{
    if (options->max_accuracy_drop < 0)
        return hn_comparison_meets(&score->comparison, hn_budget(options));
    /* With a cosine of -1 that still refuses other shapes, and new NaNs. */
    double min_cosine = options->min_cosine > 0 ? options->min_cosine : -1;
    return hn_comparison_meets(&score->comparison, min_cosine) && keeps_accuracy(score, options);
}

static void put_accuracy(json_t *object, const hn_score *score, const hn_options *options)
{
    hn_put_int(object, "labels", (int64_t)score->before.labels);
    hn_put_real(object, "before", hn_accuracy_top1(&score->before));
    hn_put_real(object, "after", hn_accuracy_top1(&score->after));
    if (options->max_accuracy_drop >= 0) {
        hn_put_real(object, "budget", options->max_accuracy_drop);
        hn_put_bool(object, "within_budget", keeps_accuracy(score, options));
    }
}

void hn_put_score(json_t *record, const hn_judge *judge, const hn_score *score)
{
    const hn_options *options = judge->bench.options;
    hn_put_comparison(record, &score->comparison, options);
    hn_put_bool(record, "held_out", judge->fitting.count && !hn_judge_is_biased(judge));
    if (judge->labels)
        put_accuracy(hn_put_object(record, "accuracy"), score, options);
}

hone_status hn_judge_compare(hn_judge *judge, const hn_model *candidate, hn_session **session,
                             json_t *result, bool *within_budget, hone_error *err)
{
    const hn_bench *bench = &judge->bench;
    hn_score found;
    HN_TRY(
        hn_session_open(bench->arena, bench->runtime, candidate, judge->candidates, session, err));
    HN_TRY(
        score(judge, bench->arena, *session, judge->judging, &bench->options->logger, &found, err));
    hn_put_score(hn_put_object(result, "comparison"), judge, &found);
    *within_budget = hn_score_meets(&found, bench->options);
    return HONE_OK;
}
