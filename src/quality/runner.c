#include "quality/runner.h"

#include <math.h>

#include "measure/lookup.h"
#include "ops/traits.h"

enum { STEPS_AFTER_PROMPT = 8, FEWEST_DRAWN = 15, MOST_DRAWN = 47, STATE_RUNS = 4 };

bool hn_draws_noise(const hn_model *model)
{
    for (size_t i = 0; i <= model->functions.count; i++)
        HN_EACH_NODE_DEEP (node, hn_model_body(model, i))
            if (hn_op_has(node->op, HN_TRAIT_RANDOM) &&
                (node->op != HN_OP_Dropout || hn_input(node, 2)))
                return true;
    return false;
}

hn_runner hn_runner_new(const hn_runtime *runtime, const hn_model *model,
                        hn_session_options options, hn_session *session)
{
    bool draws_noise = hn_draws_noise(model);
    return (hn_runner){runtime, model, options, draws_noise ? NULL : session,
                       .draws_noise = draws_noise};
}

void hn_runner_close(hn_runner *runner)
{
    hn_arena_free(runner->loaded);
    runner->loaded = NULL;
    runner->session = NULL;
}

bool hn_runner_gives(const hn_runner *runner, const char *output)
{
    const hn_graph *graph = runner->model->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (hn_streq(graph->outputs.items[i]->use.value->name, output))
            return true;
    }
    return false;
}

hone_status hn_runner_rewind(hn_runner *runner, hone_error *err)
{
    if (runner->session && !(runner->draws_noise && runner->has_run))
        return HONE_OK;
    hn_runner_close(runner);
    runner->has_run = false;
    runner->loaded = hn_arena_new();
    return hn_session_open(runner->loaded, runner->runtime, runner->model, runner->options,
                           &runner->session, err);
}

hone_status hn_step_run(hn_arena *arena, hn_runner *runner, hn_feedbacks feedback,
                        const hn_step *step, const hn_record *previous, hn_record *outputs,
                        hone_error *err)
{
    hn_record inputs = step->inputs;
    for (size_t i = 0; step->continues && i < feedback.count; i++) {
        const hn_tensor *state = hn_record_tensor(previous, feedback.items[i].output);
        if (!state)
            return hn_fail(err, HONE_ERROR_RUNTIME, "it has no output '%s' to feed back",
                           feedback.items[i].output);
        inputs = hn_record_with(arena, &inputs, feedback.items[i].input->name, state);
    }
    runner->has_run = true;
    return hn_session_run(runner->session, &inputs, arena, outputs, err);
}

typedef struct recorder {
    hn_arena *arena;
    hn_arena *latest; /* of `outputs` */
    hn_runner *original;
    hn_stepping stepping;
    hn_episode *episode;
    const int64_t *drawn;
    hn_record outputs;
    hone_error *err;
} recorder;

/* A cache is large, and each model goes on from its own. */
static hn_record kept_outputs(const recorder *r)
{
    hn_record kept = {0};
    for (size_t i = 0; i < r->outputs.count; i++) {
        const hn_entry *output = &r->outputs.items[i];
        if (r->episode->steps.count == 0 || !hn_feedback_find(r->stepping.feedback, output->name))
            HN_PUSH(r->arena, kept,
                    (hn_entry){hn_strdup(r->arena, output->name),
                               hn_datum_copy(r->arena, &output->datum)});
    }
    return kept;
}

static hone_status run_step(recorder *r, const hn_step *step)
{
    hn_arena *arena = hn_arena_new();
    hn_record previous = r->outputs;
    hone_status status =
        hn_step_run(arena, r->original, r->stepping.feedback, step, &previous, &r->outputs, r->err);
    hn_arena_free(r->latest);
    r->latest = arena;
    return status;
}

static hone_status take_step(recorder *r, hn_record inputs, bool continues)
{
    hn_step step = {inputs, .continues = continues};
    HN_TRY(run_step(r, &step));
    step.outputs = kept_outputs(r);
    HN_PUSH(r->arena, r->episode->steps, step);
    return HONE_OK;
}

static hone_status read_tokens(recorder *r, hn_record sample)
{
    const hn_decoder *decoder = r->stepping.decoder;
    int64_t count = hn_decoder_token_count(decoder, &sample);
    int64_t end = count - (count / 2 < STEPS_AFTER_PROMPT ? count / 2 : STEPS_AFTER_PROMPT);
    HN_TRY(take_step(r, hn_decoder_window(r->arena, decoder, &sample, 0, end), false));
    for (; end < count; end++)
        HN_TRY(take_step(r, hn_decoder_window(r->arena, decoder, &sample, end, end + 1), true));
    return HONE_OK;
}

int64_t hn_tokens_to_draw(const hn_decoder *decoder, const hn_record *sample)
{
    double cached = (double)hn_decoder_cache_length(decoder, sample);
    return (int64_t)fmax(FEWEST_DRAWN, fmin(MOST_DRAWN, cached));
}

uint64_t hn_seed_of_token(size_t sample, int64_t place)
{
    return sample * MOST_DRAWN + (uint64_t)place;
}

/* A sample's cache is the original's, so steps on it show only a part of another model's error. A
 * text as long as that cache shows all. A sample may end at the model's last position, so the
 * drawing stops where the original does. */
static hone_status write_tokens(recorder *r, hn_record text, size_t index)
{
    const hn_decoder *decoder = r->stepping.decoder;
    int64_t count = hn_tokens_to_draw(decoder, &text);
    HN_TRY(take_step(r, text, false));
    for (int64_t i = 0; i < count; i++) {
        const int64_t *tokens = r->drawn ? &r->drawn[i]
                                         : hn_decoder_draw(r->latest, decoder, &text, &r->outputs,
                                                           hn_seed_of_token(index, i));
        hn_record longer = hn_decoder_append(r->arena, decoder, &text, tokens);
        int64_t end = hn_decoder_token_count(decoder, &longer);
        hn_step step = {hn_decoder_window(r->arena, decoder, &longer, end - 1, end),
                        .continues = true};
        bool is_judged = !decoder->reads_prompts || i == 0;
        if ((is_judged || !r->drawn) &&
            (is_judged ? take_step(r, step.inputs, true) : run_step(r, &step)) != HONE_OK)
            break;
        text = longer;
    }
    hn_record prompt = hn_decoder_prompt(r->arena, decoder, &text);
    if (decoder->reads_prompts && read_tokens(r, prompt) == HONE_OK)
        r->episode->whole = prompt;
    return HONE_OK;
}

static hone_status record_steps(recorder *r, hn_record sample, size_t index)
{
    const hn_decoder *decoder = r->stepping.decoder;
    if (!decoder) {
        for (int i = 0; i < STATE_RUNS; i++)
            HN_TRY(take_step(r, sample, i > 0));
        return HONE_OK;
    }
    sample = r->episode->whole = hn_decoder_trim(r->arena, decoder, &sample);
    bool is_text = hn_decoder_cache_length(decoder, &sample) == 0 &&
                   hn_decoder_token_count(decoder, &sample) > 1;
    return is_text ? read_tokens(r, sample) : write_tokens(r, sample, index);
}

hone_status hn_episode_record(hn_arena *arena, hn_runner *original, hn_stepping stepping,
                              hn_samples *samples, size_t index, const int64_t *drawn,
                              hn_episode *out, hone_error *err)
{
    *out = (hn_episode){0};
    hn_step only = {0};
    if (stepping.feedback.count == 0) {
        original->has_run = true;
        HN_TRY(hn_samples_run(samples, index, original->session, arena, &only.inputs, &only.outputs,
                              err));
        HN_PUSH(arena, out->steps, only);
        out->whole = only.inputs;
        return HONE_OK;
    }
    HN_TRY(hn_samples_get(samples, index, arena, &out->whole, err));
    recorder r = {arena, NULL, original, stepping, out, drawn, .err = err};
    hone_status status = record_steps(&r, out->whole, index);
    hn_arena_free(r.latest);
    return status;
}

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

size_t hn_episode_size(const hn_episode *episode)
{
    size_t size = record_size(&episode->steps.items->inputs) + HN_LARGE_SIZE;
    for (size_t i = 0; i < episode->steps.count; i++)
        size += record_size(&episode->steps.items[i].outputs);
    return size;
}
