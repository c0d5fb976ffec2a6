/* A model is served in batches and with padding, whatever form its samples had. */
#include <math.h>

#include "data/batch.h"
#include "os/system.h"
#include "quality/scoring.h"
#include "tensor/layout.h"

enum { MOST_SAMPLES = 16, BATCH_SIZE = 4, MORE_PADDING = 3 };

typedef struct batch_tester {
    hn_judge *judge;
    hn_arena *arena, *scratch;
    hn_runner *candidate;
    const hn_model_inputs *inputs;
    hn_picks picks;
    hn_record *samples; /* each as one run, without padding */
    bool were_padded;
    double deadline;
    hone_error *err;
} batch_tester;

/* Sizes may have been fixed in it. */
static bool takes(const batch_tester *t, const hn_record *inputs)
{
    const hn_graph *graph = t->candidate->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const hn_declaration *input = &graph->inputs.items[i];
        const hn_tensor *tensor = hn_record_tensor(inputs, input->value->name);
        if (tensor && input->type && !input->type->inner &&
            hn_type_contradicts(input->type, hn_type_of_tensor(t->scratch, tensor)))
            return false;
    }
    return true;
}

/* A mask that covers a cache as well cannot be padded along with the tokens. */
static int64_t length_of(const batch_tester *t, const hn_record *sample)
{
    const hn_decoder *decoder = hn_samples_decoder(t->judge->setup.samples);
    return decoder && hn_decoder_cache_length(decoder, sample) > 0
               ? 0
               : hn_unpadded_length(t->judge->mask, sample);
}

static hn_record padded(const batch_tester *t, const hn_record *sample, int64_t length)
{
    if (length_of(t, sample) == 0)
        return *sample;
    return hn_pad_to(t->scratch, t->inputs, t->judge->mask, sample, length);
}

static bool join(const batch_tester *t, const hn_record *samples, size_t count, int64_t more,
                 hn_record *out)
{
    hn_record parts[BATCH_SIZE] = {0};
    int64_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = length_of(t, &samples[i]) > longest ? length_of(t, &samples[i]) : longest;
    for (size_t i = 0; i < count; i++)
        parts[i] = padded(t, &samples[i], longest + more);
    *out = parts[0];
    return (count == 1 || hn_batch_join(t->scratch, t->inputs, parts, count, out)) && takes(t, out);
}

/* Whether an answer depends on its batch */

static double distance(hn_arena *arena, const hn_tensor *a, const hn_tensor *b, int axis, int row_a,
                       int row_b)
{
    const hn_tensor *x = hn_tensor_slice(arena, a, axis, row_a, 1);
    const hn_tensor *y = hn_tensor_slice(arena, b, axis, row_b, 1);
    double squares = 0;
    for (size_t i = 0; x && y && x->count == y->count && i < x->count; i++) {
        double difference = hn_tensor_double(x, i) - hn_tensor_double(y, i);
        squares += isfinite(difference) ? difference * difference : 0;
    }
    return x && y && x->count == y->count ? sqrt(squares) : NAN;
}

enum { BOTH_FIRST, MIXED, BOTH_SECOND, PAIRINGS };

/* How far the two samples' answers move between the runs, over how far they are apart. NaN if the
 * output has no row for each. */
static double movement(hn_arena *arena, const hn_record *runs, const char *name)
{
    const hn_tensor *t[PAIRINGS];
    int axis = 0;
    for (int i = 0; i < PAIRINGS; i++) {
        t[i] = hn_record_tensor(&runs[i], name);
        while (i == 0 && t[0] && axis < t[0]->rank && t[0]->dims[axis] != 2)
            axis++;
        if (!t[i] || !hn_dtype_is_real(t[i]->dtype) || axis >= t[i]->rank || t[i]->dims[axis] != 2)
            return NAN;
    }
    double moved = distance(arena, t[BOTH_FIRST], t[MIXED], axis, 0, 0) +
                   distance(arena, t[BOTH_SECOND], t[MIXED], axis, 1, 1);
    return moved / distance(arena, t[MIXED], t[MIXED], axis, 0, 1);
}

static bool ranges_whole_tensors(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_starts_with(node->op_type, "DynamicQuantize"))
            return true;
    return false;
}

static bool run_pairings(const batch_tester *t, hn_session *session, const hn_record *mixed,
                         hn_record *runs)
{
    for (int i = 0; i < PAIRINGS; i++) {
        hn_record inputs =
            i == MIXED ? *mixed : hn_batch_repeat(t->scratch, t->inputs, mixed, i == BOTH_SECOND);
        if (hn_session_run(session, &inputs, t->scratch, &runs[i], NULL) != HONE_OK)
            return false;
    }
    return true;
}

/* Each of two samples runs beside itself and beside the other. The shapes stay the same, so the
 * kernels do too, and only the other sample can change an answer. Where that cannot be tried, the
 * operators in the graph decide. */
static bool depends_on_batch(const batch_tester *t)
{
    const double rounding = 1e-3;
    hn_judge *judge = t->judge;
    const hn_record two[] = {t->samples[0], t->samples[t->picks.count / 2]};
    hn_record mixed, before[PAIRINGS], after[PAIRINGS];
    if (!join(t, two, 2, 0, &mixed))
        return false;
    bool suspect =
        ranges_whole_tensors(t->candidate->model) && !ranges_whole_tensors(judge->setup.original);
    if (judge->original.draws_noise)
        return suspect;
    if (!run_pairings(t, t->candidate->session, &mixed, after))
        return false;
    /* The original can only excuse an answer that moves. */
    bool moves = suspect;
    for (size_t i = 0; i < after[MIXED].count; i++)
        moves |= movement(t->scratch, after, after[MIXED].items[i].name) > rounding;
    if (!moves || !run_pairings(t, judge->original.session, &mixed, before))
        return false;
    bool measured = false;
    for (size_t i = 0; i < before[MIXED].count; i++) {
        const char *name = before[MIXED].items[i].name;
        if (!(movement(t->scratch, before, name) <= rounding))
            continue;
        double moved = movement(t->scratch, after, name);
        if (moved > rounding)
            return true;
        measured |= !isnan(moved);
    }
    return suspect && !measured;
}

/* The budget */

/* Of the `size` samples from `first` on. Inputs that the original refuses are skipped, since no
 * user can have them. */
static hone_status add_batch(const batch_tester *t, hn_scoring *scoring, size_t first, size_t size,
                             int64_t more, bool *added)
{
    hn_record members[BATCH_SIZE], inputs;
    for (size_t i = 0; i < size; i++)
        members[i] = t->samples[(first + i) % t->picks.count];
    *added = false;
    if (!join(t, members, size, more, &inputs))
        return HONE_OK;
    hn_arena *own = hn_arena_new();
    const char *name =
        hn_format(own, "batch of %zu from %zu, padded by %d", size, first, (int)more);
    const hn_episode *episode = hn_judge_run(t->judge, name, &inputs, own);
    *added = episode != NULL;
    hone_status status = episode ? hn_scoring_add(scoring, 0, episode, t->err) : HONE_OK;
    hn_arena_free(own);
    hn_cancel_point(t->judge->setup.logger);
    return status;
}

/* In batches of `size`, with `more` padding if the models take that. */
static hone_status score(const batch_tester *t, size_t size, int64_t more, hn_verdict *out)
{
    hn_scoring scoring;
    HN_TRY(hn_scoring_start(t->judge, t->arena, t->candidate, false, &scoring, t->err));
    for (size_t first = 0; first < t->picks.count; first += size) {
        bool added;
        HN_TRY(add_batch(t, &scoring, first, size, more, &added));
        if (!added && more)
            HN_TRY(add_batch(t, &scoring, first, size, 0, &added));
        if (!added || hn_time_is_up(t->deadline))
            break;
    }
    *out = hn_scoring_verdict(&scoring);
    return HONE_OK;
}

/* A few samples say little of a mean, so it must be clearly over the limit, and clearly worse than
 * the same samples as they came. */
static hone_status try_form(const batch_tester *t, size_t size, int64_t more, const char *where,
                            bool *tried, hn_verdict *verdict)
{
    const double most_doubt = 3;
    hn_verdict found;
    hone_status status = score(t, size, more, &found);
    if (status != HONE_OK && status != HONE_ERROR_RUNTIME)
        return status;
    *tried |= status != HONE_OK || found.samples > 0;
    const char *problem = status == HONE_OK ? NULL : hn_message(t->err);
    if (status == HONE_OK && !found.within &&
        found.used > fmin(most_doubt, found.with_margin / found.used)) {
        hn_scoring alone;
        HN_TRY(hn_scoring_start(t->judge, t->arena, t->candidate, true, &alone, t->err));
        for (size_t i = 0; i < t->picks.count; i++)
            HN_TRY(hn_scoring_add_sample(&alone, t->picks.items[i], t->err));
        if (found.used > 2 * hn_scoring_verdict(&alone).used)
            problem = hn_verdict_words(t->arena, &found);
    }
    if (problem && verdict->within) {
        verdict->within = false;
        verdict->objection = hn_format(t->arena, "%s, %s", where, problem);
    }
    return HONE_OK;
}

static hone_status read_samples(batch_tester *t)
{
    hn_judge *judge = t->judge;
    t->samples = HN_ARRAY(t->scratch, hn_record, t->picks.count);
    for (size_t i = 0; i < t->picks.count; i++) {
        hn_record whole;
        if (judge->stepping.decoder) {
            hn_arena *own = hn_arena_new();
            const hn_episode *episode;
            hone_status status = hn_judge_episode(judge, t->picks.items[i], own, &episode, t->err);
            hn_arena_hold(t->scratch, own);
            hn_arena_free(own);
            HN_TRY(status);
            whole = episode->whole;
        } else {
            HN_TRY(hn_samples_get(judge->setup.samples, t->picks.items[i], t->scratch, &whole,
                                  t->err));
        }
        int64_t length = length_of(t, &whole);
        t->were_padded |= length && length < hn_mask_tensor(judge->mask, &whole)->dims[1];
        t->samples[i] = padded(t, &whole, length);
    }
    return HONE_OK;
}

static hone_status try_all(batch_tester *t, hn_verdict *verdict)
{
    hn_batch_findings *found = &verdict->batches;
    HN_TRY(read_samples(t));
    found->depends = depends_on_batch(t);
    if (found->depends && !hn_budget_is_stated(t->judge->setup.budget)) {
        verdict->objection =
            hn_format(t->arena, "%s, %s each answer depends on the others in its batch",
                      hn_verdict_words(t->arena, verdict), verdict->within ? "but" : "and");
        verdict->within = false;
    }
    if (!verdict->within)
        return HONE_OK;
    bool pads = length_of(t, t->samples) > 0;
    /* Then only a batch's shape can go wrong, and one batch shows that as well as several. */
    if (!pads && !found->depends && t->picks.count > BATCH_SIZE)
        t->picks.count = BATCH_SIZE;
    HN_TRY(
        try_form(t, BATCH_SIZE, pads ? MORE_PADDING : 0, "in a batch", &found->batched, verdict));
    found->padded = pads && found->batched;
    if (t->were_padded)
        HN_TRY(try_form(t, 1, 0, "without padding", &found->padded, verdict));
    else if (pads && !found->batched)
        HN_TRY(try_form(t, 1, MORE_PADDING, "with padding", &found->padded, verdict));
    return HONE_OK;
}

hone_status hn_try_batches(hn_judge *judge, hn_arena *arena, hn_runner *candidate,
                           hn_verdict_request request, hn_verdict *verdict, hone_error *err)
{
    hone_error why;
    batch_tester t = {judge,      arena, hn_arena_new(), candidate, .deadline = request.deadline,
                      .err = &why};
    size_t most = judge->stepping.decoder ? MOST_SAMPLES / 2 : MOST_SAMPLES;
    t.inputs = hn_samples_inputs(judge->setup.samples);
    t.picks = hn_picks_thin(t.scratch,
                            hn_picks_all(t.scratch, hn_samples_count(judge->setup.samples)), most);
    hone_status status = try_all(&t, verdict);
    hn_arena_free(t.scratch);
    return status == HONE_OK ? status : hn_fail(err, status, "%s", why.message);
}
