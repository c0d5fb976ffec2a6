#include "quality/judge.h"

#include <math.h>

#include "format/format.h"
#include "measure/compare.h"
#include "measure/layers.h"
#include "os/system.h"
#include "quality/label_check.h"
#include "quality/texts.h"

#define FEEDER_PREFIX "hone:feeder:"

enum { FEWEST_FOR_STATS = 32, MOST_FOR_STATS = 256, EPISODES_FOR_STATS = 8, SETTLED_SAMPLES = 4 };

/* A search judges many candidates, so the original's answers are kept as far as this allows. */
static const size_t room_for_answers = (size_t)512 << 20;

/* The original's answers */

static void keep_episode(hn_judge *judge, hn_bytes key, hn_arena *arena, hn_episode *episode)
{
    size_t size = hn_episode_size(episode);
    if (size > judge->room || judge->original.draws_noise)
        return;
    judge->room -= size;
    hn_arena_hold(judge->arena, arena);
    *hn_map_slot(&judge->episodes, key) = episode;
}

hone_status hn_judge_episode(hn_judge *judge, size_t sample, hn_arena *arena,
                             const hn_episode **out, hone_error *err)
{
    *out = hn_map_get(&judge->episodes, HN_KEY(sample));
    if (*out)
        return HONE_OK;
    hn_episode *fresh = HN_NEW(arena, hn_episode);
    *out = fresh;
    hone_status status =
        hn_episode_record(arena, &judge->original, judge->stepping, judge->setup.samples, sample,
                          hn_map_get(&judge->texts, HN_KEY(sample)), fresh, err);
    if (status == HONE_ERROR_RUNTIME)
        return hn_fail(err, status, "%s fails on sample %zu: %s", judge->setup.original_name,
                       sample + 1, hn_message(err));
    HN_TRY(status);
    keep_episode(judge, HN_KEY(sample), arena, fresh);
    return HONE_OK;
}

hone_status hn_judge_grade(const hn_judge *judge, size_t sample, const hn_record *outputs,
                           int64_t *grade, hone_error *err)
{
    const int64_t *known = hn_map_get(judge->grades, HN_KEY(sample));
    if (known) {
        *grade = *known;
        return HONE_OK;
    }
    HN_TRY(hn_grade(judge->setup.graded, sample, outputs, grade, err));
    *hn_map_slot(judge->grades, HN_KEY(sample)) = HN_COPY(judge->arena, int64_t, grade, 1);
    return HONE_OK;
}

void hn_judge_look_ahead(hn_judge *judge, hn_picks picks, size_t next)
{
    enum { AT_A_TIME = 16 };
    if (!judge->stepping.decoder || next % AT_A_TIME || judge->setup.deadline > 0)
        return;
    hn_arena *scratch = hn_arena_new();
    hn_picks unknown = {0};
    for (size_t i = next; i < picks.count && i < next + AT_A_TIME; i++)
        if (!hn_map_get(&judge->texts, HN_KEY(picks.items[i])) &&
            !hn_map_get(&judge->episodes, HN_KEY(picks.items[i])))
            HN_PUSH(scratch, unknown, picks.items[i]);
    hn_draw_texts(&judge->original, judge->stepping, judge->setup.samples, unknown, &judge->texts);
    hn_arena_free(scratch);
}

const hn_episode *hn_judge_run(hn_judge *judge, const char *name, const hn_record *inputs,
                               hn_arena *arena)
{
    const hn_episode *known = hn_map_get(&judge->episodes, hn_bytes_of(name));
    if (known)
        return known;
    hn_step step = {0};
    for (size_t i = 0; i < inputs->count; i++)
        HN_PUSH(arena, step.inputs,
                (hn_entry){hn_strdup(arena, inputs->items[i].name),
                           hn_datum_copy(arena, &inputs->items[i].datum)});
    if (hn_step_run(arena, &judge->original, (hn_feedbacks){0}, &step, NULL, &step.outputs, NULL) !=
        HONE_OK)
        return NULL;
    hn_episode *fresh = HN_NEW(arena, hn_episode);
    HN_PUSH(arena, fresh->steps, step);
    keep_episode(judge, hn_bytes_of(name), arena, fresh);
    return fresh;
}

hn_row_matrix hn_judge_matrix(const hn_judge *judge, hn_arena *arena, const hn_judged_value *judged,
                              const hn_tensor *tensor, const hn_record *inputs)
{
    if (!tensor)
        return (hn_row_matrix){0};
    const hn_tensor *mask = hn_mask_tensor(judge->mask, inputs);
    return judged->picks_token && tensor->rank == 2
               ? hn_token_matrix(arena, tensor, judge->mask, mask)
               : hn_row_matrix_of(arena, tensor, judged->column_axis, judge->mask, mask);
}

/* The floats that feed an output */

/* By its name, or else by its place among those that go into the same decisions. */
static const hn_value *counterpart(const hn_judge *judge, const hn_dataflow *flow,
                                   const hn_output_role *output, const hn_judged_value *feeder)
{
    const hn_value *named = hn_map_get(&flow->values, hn_bytes_of(feeder->feeder.value->name));
    if (named)
        return hn_value_as_read(named);
    const hn_value *theirs = hn_map_get(&flow->values, hn_bytes_of(output->own.name));
    if (!theirs)
        return NULL;
    hn_feeders ours = hn_deciding_floats(judge->flow, output->own.feeder.value);
    hn_feeders others = hn_deciding_floats(flow, theirs);
    for (size_t i = 0; i < ours.count && ours.count == others.count; i++) {
        const hn_feeder *a = &ours.items[i], *b = &others.items[i];
        if (a->value == feeder->feeder.value && a->reader == b->reader && a->input == b->input &&
            !hn_type_contradicts(hn_tensor_type(judge->arena, HN_UNDEFINED, a->value->type->shape),
                                 b->value->type) &&
            hn_origin_of(flow, b->value).squashed == feeder->origin.squashed)
            return b->value;
    }
    return NULL;
}

static void show_value(hn_model *model, const hn_value *value, const char *name)
{
    hn_node *cast = hn_node_new(model->graph, NULL, HN_OP_Cast, 1, 1);
    hn_attr_set_int(cast, "to", HN_FLOAT);
    hn_node_set_input(cast, 0, (hn_value *)value);
    hn_node_set_output(cast, 0, hn_value_new(model->graph, name));
    hn_graph_add_output(model->graph, cast->outputs[0],
                        hn_tensor_type(model->arena, HN_FLOAT, (hn_shape){0}));
}

const hn_model *hn_judge_expose(const hn_judge *judge, hn_arena *arena, const hn_model *model)
{
    const hn_dataflow *flow = NULL;
    hn_strings shown = {0};
    for (const hn_output_role *o = judge->outputs; o < judge->outputs + judge->output_count; o++) {
        for (size_t i = 0; i < o->feeders.count; i++) {
            const hn_judged_value *feeder = o->feeders.items[i];
            if (!hn_starts_with(feeder->name, FEEDER_PREFIX) || hn_strings_has(shown, feeder->name))
                continue;
            flow = flow ? flow : hn_dataflow_new(arena, model);
            const hn_value *value = counterpart(judge, flow, o, feeder);
            if (value && hn_graph_opset(model->graph, HN_DOMAIN_ONNX)) {
                show_value(flow->model, value, feeder->name);
                HN_PUSH(arena, shown, feeder->name);
            }
        }
    }
    return shown.count ? flow->model : model;
}

static void add_feeders(const hn_judge *judge, hn_output_role *output, hn_feeders feeders)
{
    for (size_t i = 0; i < feeders.count; i++) {
        const hn_value *value = feeders.items[i].value;
        hn_op reader = feeders.items[i].reader;
        hn_judged_value judged = {value->output_count
                                      ? value->name
                                      : hn_format(judge->arena, FEEDER_PREFIX "%s", value->name),
                                  feeders.items[i], hn_origin_of(judge->flow, value),
                                  .is_ranked = reader == HN_OP_ArgMax};
        judged.origin.selector = NULL;
        HN_PUSH(judge->arena, output->feeders, HN_COPY(judge->arena, hn_judged_value, &judged, 1));
    }
}

/* Looking at the outputs */

typedef struct observed {
    hn_judged_value *judged;
    hn_stats_collector *collector;
    bool has_axis;
} observed;

typedef HN_VEC(observed) observed_values;

/* Returns how many values it saw. */
static size_t observe_step(const hn_judge *judge, observed_values all, const hn_step *step)
{
    size_t values = 0;
    for (observed *w = all.items; w < all.items + all.count; w++) {
        hn_arena *scratch = hn_arena_new();
        hn_judged_value *judged = w->judged;
        const hn_tensor *tensor =
            hn_numbers_in(scratch, hn_record_find(&step->outputs, judged->name));
        if (tensor && tensor->count && !w->has_axis) {
            judged->column_axis =
                hn_column_axis(&judged->origin, tensor, hn_mask_tensor(judge->mask, &step->inputs));
            w->has_axis = true;
        }
        hn_row_matrix matrix = tensor && judged->origin.selector
                                   ? hn_selection_matrix(scratch, tensor, &judged->origin)
                                   : hn_judge_matrix(judge, scratch, judged, tensor, &step->inputs);
        hn_stats_add(w->collector, &matrix);
        values += matrix.rows * matrix.columns;
        hn_arena_free(scratch);
    }
    return values;
}

/* The same samples for every command, so that all come to the same kinds and spreads. */
static hn_picks picks_for_stats(const hn_judge *judge, hn_arena *arena)
{
    const double bytes_to_read = 1e9;
    double affordable = bytes_to_read / (double)hn_model_encoded_size(judge->setup.original);
    size_t most = judge->stepping.decoder
                      ? EPISODES_FOR_STATS
                      : (size_t)fmin(MOST_FOR_STATS, fmax(FEWEST_FOR_STATS, affordable));
    hn_picks all = hn_picks_all(arena, hn_samples_count(judge->setup.samples));
    return hn_picks_scatter(arena, hn_picks_thin(arena, all, most));
}

static hone_status observe_samples(hn_judge *judge, hn_arena *scratch, observed_values all,
                                   hone_error *err)
{
    hn_picks picks = picks_for_stats(judge, scratch);
    HN_TRY(hn_runner_rewind(&judge->original, err));
    double running = 0;
    size_t runs = 0, values = 0;
    for (size_t i = 0; i < picks.count; i++) {
        hn_judge_look_ahead(judge, picks, i);
        hn_arena *own = hn_arena_new();
        const hn_episode *episode;
        double start = hn_wall_time();
        hone_status status = hn_judge_episode(judge, picks.items[i], own, &episode, err);
        running += hn_wall_time() - start;
        runs += status == HONE_OK ? episode->steps.count : 1;
        for (size_t k = 0; status == HONE_OK && k < episode->steps.count; k++)
            values += observe_step(judge, all, &episode->steps.items[k]);
        hn_arena_free(own);
        HN_TRY(status);
        judge->observed_samples = i + 1;
        judge->values_per_sample = values / (i + 1);
        judge->seconds_per_sample = running / (double)(i + 1);
        judge->seconds_per_run = running / (double)runs;
        picks.count = i > 0 && hn_time_is_up(judge->setup.deadline) ? i + 1 : picks.count;
        hn_progress(judge->setup.logger, "running the original", i + 1, picks.count);
    }
    return HONE_OK;
}

static hone_status collect_stats(hn_judge *judge, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    observed_values all = {0};
    for (hn_output_role *o = judge->outputs; o < judge->outputs + judge->output_count; o++) {
        for (size_t i = 0; i <= o->feeders.count && o->kind != HN_KIND_STATE; i++)
            HN_PUSH(scratch, all,
                    (observed){i ? o->feeders.items[i - 1] : &o->own,
                               .collector = hn_stats_collector_new(scratch)});
    }
    hone_status status = observe_samples(judge, scratch, all, err);
    for (const observed *w = all.items; w < all.items + all.count && status == HONE_OK; w++)
        w->judged->stats = hn_stats_result(judge->arena, w->collector, w->judged->origin.squashed);
    hn_arena_free(scratch);
    return status;
}

static hone_status load_original(hn_judge *judge, hone_error *err)
{
    const hn_judge_setup *setup = &judge->setup;
    const hn_model *shown = hn_judge_expose(judge, judge->arena, setup->original);
    if (judge->original.model == shown)
        return HONE_OK;
    hn_runner_close(&judge->original);
    judge->original = hn_runner_new(setup->runtime, shown, setup->session, NULL);
    judge->episodes = (hn_map){.arena = judge->arena};
    hone_status status = hn_runner_rewind(&judge->original, err);
    return status == HONE_OK
               ? status
               : hn_fail(err, status, "%s: %s", setup->original_name, hn_message(err));
}

static bool is_uninformative(const hn_output_role *output)
{
    bool tells = output->own.stats.informative || !output->own.origin.computed ||
                 output->kind == HN_KIND_STATE;
    for (size_t i = 0; i < output->feeders.count; i++)
        tells |= output->feeders.items[i]->stats.informative;
    return !tells;
}

/* An output that is constant, empty or NaN is judged by the nearest float before it that is not. */
static hone_status add_earlier_feeders(hn_judge *judge, hone_error *err)
{
    size_t *deciding = HN_ARRAY(judge->arena, size_t, judge->output_count);
    bool any = false;
    for (size_t i = 0; i < judge->output_count; i++) {
        hn_output_role *output = &judge->outputs[i];
        deciding[i] = output->feeders.count;
        if (is_uninformative(output))
            add_feeders(judge, output, hn_earlier_floats(judge->flow, output->own.feeder.value));
        any |= output->feeders.count > deciding[i];
    }
    if (any) {
        HN_TRY(load_original(judge, err));
        HN_TRY(collect_stats(judge, err));
    }
    for (size_t i = 0; i < judge->output_count; i++) {
        hn_output_role *output = &judge->outputs[i];
        size_t kept = 0, all = output->feeders.count;
        for (size_t k = 0; k < all && !(k > deciding[i] && kept); k++) {
            if (output->feeders.items[k]->stats.informative)
                output->feeders.items[kept++] = output->feeders.items[k];
        }
        output->feeders.count = kept;
        output->unproven = is_uninformative(output);
    }
    return HONE_OK;
}

const hn_output_role *hn_judge_unproven(const hn_judge *judge)
{
    for (size_t i = 0; i < judge->output_count; i++) {
        if (judge->outputs[i].unproven)
            return &judge->outputs[i];
    }
    return NULL;
}

/* Opening */

static hone_status check_stated_kinds(const hn_judge *judge, hone_error *err)
{
    const hn_budget *budget = judge->setup.budget;
    hn_strings names = {0};
    for (size_t i = 0; i < judge->output_count; i++)
        HN_PUSH(judge->arena, names, judge->outputs[i].own.name);
    for (size_t i = 0; i < budget->kinds.count; i++) {
        const char *name = budget->kinds.items[i].output;
        const char *nearest = hn_nearest(name, names.items, names.count);
        if (!hn_strings_has(names, name))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--output-kind: the model has no output '%s'; %s", name,
                           nearest ? hn_format(judge->arena, "did you mean '%s'?", nearest)
                                   : "'hone inspect' lists them");
        if (hn_budget_kind(budget, name) == HN_KIND_STATE &&
            !hn_feedback_find(hn_samples_feedback(judge->setup.samples), name))
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--output-kind: '%s' cannot be a state, which needs an input of its "
                           "type to go back into, and another output to be judged by",
                           name);
    }
    return HONE_OK;
}

static void list_outputs(hn_judge *judge)
{
    const hn_graph *graph = judge->flow->model->graph;
    const hn_model_inputs *inputs = hn_samples_inputs(judge->setup.samples);
    const hn_decoder *decoder = hn_samples_decoder(judge->setup.samples);
    judge->mask = decoder ? decoder->mask : (hn_mask){0};
    for (size_t i = 0; i < inputs->count && !judge->mask.input && !decoder; i++)
        judge->mask = hn_mask_of(&inputs->items[i], graph->inputs.items[i].value);
    judge->output_count = graph->outputs.count;
    judge->outputs = HN_ARRAY(judge->arena, hn_output_role, judge->output_count);
    for (size_t i = 0; i < judge->output_count; i++) {
        const hn_value *value = graph->outputs.items[i]->use.value;
        hn_output_role *output = &judge->outputs[i];
        output->own = (hn_judged_value){
            value->name, {.value = value}, .origin = hn_origin_of(judge->flow, value)};
        output->own.is_ranked = decoder && output->own.origin.linear;
        output->kind = hn_budget_kind(judge->setup.budget, value->name);
        output->own.picks_token = hn_budget_stated(judge->setup.budget, value->name).picks_token;
        output->stated = output->kind != HN_KIND_COUNT;
        if (output->stated && output->kind != HN_KIND_DECISION)
            output->own.origin.selector = NULL;
        if (output->stated ? output->kind == HN_KIND_DECISION : hn_is_decision(&output->own.origin))
            add_feeders(judge, output, hn_deciding_floats(judge->flow, value));
    }
}

/* What only looks like a state, and cannot be fed back, is judged as any other output. Labels go
 * with a whole sample, and not with its steps. */
static hone_status choose_stepping(hn_judge *judge, hone_error *err)
{
    hn_samples *samples = judge->setup.samples;
    hn_stepping stepping = {hn_samples_feedback(samples), hn_samples_decoder(samples)};
    if (stepping.feedback.count == 0)
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    hn_episode episode;
    hone_error why = {"no step ran"};
    size_t count = hn_samples_generated(samples).count ? hn_samples_count(samples) : 0;
    for (size_t i = 0; i < count && i < SETTLED_SAMPLES; i++) /* finds sizes that the model takes */
        (void)hn_episode_record(scratch, &judge->original, (hn_stepping){0}, samples, i, NULL,
                                &episode, NULL);
    bool steps = hn_episode_record(scratch, &judge->original, stepping, samples, 0, NULL, &episode,
                                   &why) == HONE_OK &&
                 episode.steps.count > 1 && episode.steps.items[1].continues;
    hn_arena_free(scratch);
    for (hn_output_role *o = judge->outputs; o < judge->outputs + judge->output_count; o++) {
        if (!steps && o->kind == HN_KIND_STATE)
            return hn_fail(err, HONE_ERROR_ARGUMENT, "--output-kind: '%s' cannot be fed back: %s",
                           o->own.name, why.message);
        if (steps && !o->stated && hn_feedback_find(stepping.feedback, o->own.name))
            o->kind = HN_KIND_STATE;
    }
    judge->stepping =
        steps && !judge->setup.labels && !judge->setup.graded ? stepping : (hn_stepping){0};
    return HONE_OK;
}

hone_status hn_judge_open(hn_arena *arena, hn_judge_setup setup, hn_judge *out, hone_error *err)
{
    *out = (hn_judge){arena,
                      setup,
                      hn_model_precision(setup.original),
                      .flow = hn_dataflow_new(arena, setup.original),
                      .room = room_for_answers,
                      .texts.arena = arena};
    out->grades = HN_COPY(arena, hn_map, &(hn_map){.arena = arena}, 1);
    list_outputs(out);
    HN_TRY(check_stated_kinds(out, err));
    HN_TRY(load_original(out, err));
    HN_TRY(choose_stepping(out, err));
    HN_TRY(collect_stats(out, err));
    HN_TRY(add_earlier_feeders(out, err));
    HN_TRY(hn_check_labels(out, err));
    hn_measure_id by_labels = setup.graded   ? HN_MEASURE_METRIC
                              : setup.labels ? HN_MEASURE_ACCURACY
                                             : HN_MEASURE_COUNT;
    return hn_choose_checks(arena, out->outputs, out->output_count, setup.budget, by_labels,
                            &out->checks, err);
}

void hn_judge_close(hn_judge *judge)
{
    hn_runner_close(&judge->original);
}
