#include "build/make.h"

#include "commands/optimize/optimize.h"
#include "commands/quantize/quantize.h"
#include "os/system.h"
#include "quant/scope.h"

static hone_status optimize_once(hn_arena *arena, const hn_model *model, const hn_options *options,
                                 const hn_model **out, json_t **details, hone_error *err)
{
    hn_model *optimized;
    *details = hn_document_new(arena);
    HN_TRY(hn_optimize(model, options, &optimized, *details, err));
    hn_arena_hold(arena, optimized->arena);
    hn_model_free(optimized);
    *out = optimized;
    return HONE_OK;
}

static hn_options unverified_and_quiet(hn_options options)
{
    options.no_verify = true;
    options.logger.write = NULL;
    return options;
}

/* Sparing a node changes the graph around it, so only those are spared that would else be lost. */
static hone_status choose_spared(hn_arena *arena, const hn_model *original, hn_options *options,
                                 hone_error *err)
{
    hn_strings excluded = options->exclude_nodes;
    options->exclude_nodes = (hn_strings){0};
    if (excluded.count == 0)
        return HONE_OK;
    hn_arena *scratch = hn_arena_new();
    hn_options quick = unverified_and_quiet(*options);
    const hn_model *plain;
    json_t *details;
    hone_status status = optimize_once(scratch, original, &quick, &plain, &details, err);
    for (size_t i = 0; status == HONE_OK && i < excluded.count; i++) {
        if (hn_quant_missing_name(plain, (hn_strings){&excluded.items[i], 1, 1}))
            HN_PUSH(arena, options->exclude_nodes, excluded.items[i]);
    }
    hn_arena_free(scratch);
    return status;
}

static void add_rules(json_t *total, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        json_t *rule = json_array_get(more, i), *known = NULL;
        for (size_t k = 0; !known && k < json_array_size(total); k++) {
            json_t *other = json_array_get(total, k);
            if (hn_streq(hn_get_string(other, "rule"), hn_get_string(rule, "rule")))
                known = other;
        }
        if (known)
            hn_put_int(known, "count", hn_get_int(known, "count") + hn_get_int(rule, "count"));
        else
            hn_put_shared(total, NULL, rule);
    }
}

static bool fired(const json_t *details)
{
    return json_array_size(hn_get(details, "rules")) > 0;
}

/* Most models are settled by the first round, so a later one is verified only if it fires. */
static hone_status optimize_further(hn_arena *arena, const hn_options *options, hn_made *made,
                                    bool *changed, hone_error *err)
{
    hn_options quick = unverified_and_quiet(*options);
    const hn_model *model;
    json_t *details;
    HN_TRY(optimize_once(arena, made->optimized, &quick, &model, &details, err));
    *changed = false;
    if (!options->no_verify && hn_time_is_up(options->deadline))
        return HONE_OK;
    if (fired(details) && !options->no_verify)
        HN_TRY(optimize_once(arena, made->optimized, options, &model, &details, err));
    *changed = fired(details);
    if (*changed) {
        made->optimized = model;
        add_rules(hn_get(made->optimization, "rules"), hn_get(details, "rules"));
    }
    return HONE_OK;
}

hone_status hn_make_optimized(hn_arena *arena, const hn_model *original, const hn_testbed *bed,
                              const hn_options *recipe, hn_made *made, hone_error *err)
{
    *made = (hn_made){0};
    if (recipe->no_optimize)
        return HONE_OK;
    hn_options options = *recipe;
    options.provider = recipe->provider ? recipe->provider : HN_CPU_PROVIDER;
    options.no_verify |= bed->problem != NULL;
    options.deadline = bed->schedule.verify;
    options.samples = 0; /* the user's count is for the comparison that follows */
    HN_TRY(choose_spared(arena, original, &options, err));
    json_t *details;
    HN_TRY(optimize_once(arena, original, &options, &made->optimized, &details, err));
    json_t *record = made->optimization = hn_document_new(arena);
    json_t *verification = hn_get(details, "verification");
    hn_put_shared(record, "rules", hn_get(details, "rules"));
    hn_put_shared(record, "banned", hn_get(verification, "banned"));
    hn_put_shared(record, "held_back", hn_get(verification, "held_back"));
    hn_put_string(record, "verification", hn_get_string(verification, "status"));
    made->verified = !options.no_verify;
    made->banned = json_array_size(hn_get(verification, "banned")) > 0;
    made->unfinished = hn_get_bool(verification, "unfinished");
    hn_put_bool(record, "unfinished", made->unfinished);
    options.sizes = (hn_sizes){0}; /* they are fixed now, and their names gone */
    int rounds = 1;
    for (bool changed = fired(details) && !made->unfinished;
         changed && rounds < hn_optim_iterations(&recipe->build); rounds += changed)
        HN_TRY(optimize_further(arena, &options, made, &changed, err));
    hn_put_int(record, "rounds", rounds);
    HN_EACH_JSON (rule, hn_get(record, "rules")) {
        hn_capability capability = hn_capability_find(hn_get_string(rule, "capability"));
        if (capability != HN_CAP_COUNT)
            made->fired[capability] = true;
    }
    return HONE_OK;
}

hone_status hn_make_quantized(hn_arena *arena, const hn_model *original, hn_testbed *bed,
                              const hn_options *recipe, hn_made *made, hone_error *err)
{
    made->quantized = NULL;
    made->quantization = NULL;
    made->layers = (hn_strings){0};
    if (!hn_recipe_quantizes(recipe))
        return HONE_OK;
    hn_quantize_job job = {arena, original, recipe, recipe->precision, .searches = false};
    HN_TRY(hn_quantize_plan(&job, err));
    hn_model *model;
    made->quantization = hn_document_new(arena);
    HN_TRY(hn_quantize_clean(&job, hn_made_model(made, original), bed, &model, made->quantization,
                             err));
    made->quantized = model;
    made->layers = job.layers;
    return HONE_OK;
}
