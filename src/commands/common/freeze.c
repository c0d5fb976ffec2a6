#include "commands/common/freeze.h"

#include "ir/clone.h"
#include "views/parts.h"

/* Adds to `fed` the names of the inputs that any sample gives. */
static hone_status find_fed(hn_arena *scratch, const hn_bench *given, const hn_model *model,
                            hn_map *fed, hone_error *err)
{
    hn_bench *bench = hn_bench_copy(scratch, given);
    bench->logger.write = NULL; /* the command opens them again, and warns then */
    hn_samples *samples;
    HN_TRY(hn_bench_open_samples(bench, model, HN_FOR_COMPARING, 0, &samples, err));
    const hn_dataset *data = hn_samples_dataset(samples);
    bool all_alike = data->images || data->arrays;
    hone_status status = HONE_OK;
    for (size_t i = 0; i < (all_alike ? 1 : data->count) && status == HONE_OK; i++) {
        hn_cancel_point(&bench->logger);
        hn_arena *one = hn_arena_new();
        hn_record inputs = {0};
        status = hn_samples_get(samples, i, one, &inputs, err);
        for (size_t k = 0; k < inputs.count; k++)
            *hn_map_slot(fed, hn_bytes_of(inputs.items[k].name)) = fed;
        hn_arena_free(one);
    }
    return status;
}

static hone_status choose(hn_arena *scratch, const hn_bench *bench, const hn_model *model,
                          hn_freezing *out, hone_error *err)
{
    hn_defaults all = hn_list_defaults(scratch, model);
    hn_map fed = {.arena = scratch};
    if (all.count && bench->inputs.data)
        HN_TRY(find_fed(scratch, bench, model, &fed, err));
    hn_model_inputs inputs = hn_model_inputs_of(scratch, model, NULL);
    hn_feedbacks states = hn_feedbacks_of(scratch, model, &inputs, bench->states);
    for (size_t i = 0; i < all.count; i++) {
        hn_default input = all.items[i];
        if (hn_map_get(&fed, hn_bytes_of(input.name)))
            input.reason = "the samples feed it";
        else if (hn_sizes_shape(&bench->inputs.sizes, input.name))
            input.reason = "--shape names it";
        else if (!input.of_layer && hn_feedback_find(states, input.name))
            input.reason = "it is a state that an output feeds";
        if (input.reason)
            HN_PUSH(bench->arena, out->kept, input);
        else
            HN_PUSH(bench->arena, out->names, input.name);
        out->helps |= input.of_layer && !input.reason;
    }
    return HONE_OK;
}

hone_status hn_plan_freezing(const hn_bench *bench, const hn_model *model, bool asked,
                             hn_freezing *out, hone_error *err)
{
    *out = (hn_freezing){.asked = asked};
    if (!asked && !hn_lists_weights(model))
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    hone_status status = choose(scratch, bench, model, out, asked ? err : NULL);
    hn_arena_free(scratch);
    return asked ? status : HONE_OK;
}

const hn_model *hn_frozen_model(hn_arena *arena, const hn_model *model, const hn_freezing *plan)
{
    if (!hn_freezes(plan))
        return model;
    hn_model *copy = hn_model_clone_in(arena, model);
    hn_freeze_defaults(copy, plan->names);
    return copy;
}

void hn_put_freezing(json_t *result, const hn_freezing *plan)
{
    if (!plan->asked) {
        if (plan->helps)
            hn_put_int(result, "weights_as_inputs", (int64_t)plan->names.count);
        return;
    }
    hn_put_strings(result, "frozen_inputs", plan->names);
    json_t *list = hn_put_array(result, "kept_inputs");
    for (size_t i = 0; i < plan->kept.count; i++) {
        json_t *entry = hn_put_object(list, NULL);
        hn_put_string(entry, "name", plan->kept.items[i].name);
        hn_put_string(entry, "reason", plan->kept.items[i].reason);
    }
}

static void print_outcome(hn_text *out, const json_t *result)
{
    enum { MOST_NAMES = 8 };
    const json_t *kept = hn_get(result, "kept_inputs");
    size_t frozen = json_array_size(hn_get(result, "frozen_inputs")), count = json_array_size(kept);
    if (frozen)
        hn_print_field(out, "Frozen", NULL, "%zu %s", frozen,
                       frozen == 1 ? "input is a constant now" : "inputs are constants now");
    else
        hn_print_field(out, "Frozen", NULL, "nothing");
    for (size_t i = 0; i < count && i < MOST_NAMES; i++)
        hn_print_field(out, "", json_array_get(kept, i), "'{name}' stays an input: {reason}");
    if (count > MOST_NAMES)
        hn_print_field(out, "", NULL, "and %zu more, which --json lists", count - MOST_NAMES);
}

const char *hn_show_freezing_hint(const hn_text *out, const json_t *result)
{
    if (!hn_get(result, "weights_as_inputs"))
        return NULL;
    const char *command = hn_get_string(result, "command");
    bool has_flag = hn_option_named("freeze-weights")->stages & hn_stage_named(command);
    return hn_show(out, result,
                   "the model lists {weights_as_inputs:#weight} as inputs, which prevents folding "
                   "and quantizing; %s",
                   has_flag ? "add --freeze-weights" : "run `hone optimize --freeze-weights`");
}

void hn_view_freezing(hn_text *out, const json_t *result)
{
    const char *hint = hn_show_freezing_hint(out, result);
    if (hint)
        hn_print_field(out, "Hint", NULL, "%s", hint);
    else if (hn_get(result, "frozen_inputs"))
        print_outcome(out, result);
}

hone_status hn_suggest_freezing(const hn_freezing *plan, hone_status status, hone_error *err)
{
    if (status != HONE_ERROR_RUNTIME || plan->asked || !plan->helps)
        return status;
    /* The advice comes first, so that a long reason cannot push it out. */
    return hn_fail(err, status,
                   "the model lists its weights as inputs, so --freeze-weights may help: %s",
                   hn_message(err));
}
