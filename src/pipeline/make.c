#include "pipeline/make.h"

#include "pipeline/optimize.h"
#include "pipeline/quantize.h"
#include "quant/scope.h"

/* Unless the user says how many samples. A search calibrates and judges many times over. */
enum { MOST_TO_FIT = 128, MOST_TO_JUDGE = 64 };

hone_status hn_make_open_judge(hn_arena *arena, const hn_model *original, const hn_options *options,
                               bool on_target, hn_judge *out, hone_error *err)
{
    hn_options *on_cpu = HN_COPY(arena, hn_options, options, 1);
    bool for_cpu = hn_is_cpu_provider(options->provider);
    on_cpu->provider = HN_CPU_PROVIDER;
    if (!for_cpu) {
        on_cpu->device = NULL;
        on_cpu->ep_options = (hn_strings){0};
    }
    bool stays_float = options->no_quant || options->precision == HN_PRECISION_FP32;
    HN_TRY(hn_judge_open(arena, original, on_cpu, stays_float ? HN_JUDGE_ONLY : HN_FIT_AND_JUDGE,
                         out, err));
    hn_judge_keep_answers(out);
    if (!options->samples && !hn_judge_is_biased(out)) {
        out->fitting = hn_picks_thin(arena, out->fitting, MOST_TO_FIT);
        if (options->max_accuracy_drop < 0)
            out->judging = hn_picks_thin(arena, out->judging, MOST_TO_JUDGE);
    }
    out->off_target = !for_cpu && !on_target;
    if (!for_cpu && on_target)
        out->candidates = hn_bench_session(&(hn_bench){arena, options, out->bench.runtime});
    /* Another provider's QDQ is run as it is written, so that the faults of the CPU's integer
     * kernels do not count against it. */
    if (out->off_target)
        out->candidates.optimize = false;
    return HONE_OK;
}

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
    if (fired(details) && !options->no_verify)
        HN_TRY(optimize_once(arena, made->optimized, options, &model, &details, err));
    *changed = fired(details);
    if (*changed) {
        made->optimized = model;
        add_rules(hn_get(made->optimization, "rules"), hn_get(details, "rules"));
    }
    return HONE_OK;
}

hone_status hn_make_optimized(hn_arena *arena, const hn_model *original, const hn_judge *judge,
                              const hn_options *recipe, hn_made *made, hone_error *err)
{
    *made = (hn_made){0};
    if (recipe->no_optimize)
        return HONE_OK;
    hn_options options = *recipe;
    options.provider = recipe->provider ? recipe->provider : HN_CPU_PROVIDER;
    options.no_verify |= judge->problem != NULL;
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
    options.sizes = (hn_sizes){0}; /* they are fixed now, and their names gone */
    int rounds = 1;
    for (bool changed = fired(details); changed && rounds < hn_optim_iterations(&recipe->build);
         rounds += changed)
        HN_TRY(optimize_further(arena, &options, made, &changed, err));
    hn_put_int(record, "rounds", rounds);
    return HONE_OK;
}

hone_status hn_make_quantized(hn_arena *arena, const hn_model *original, hn_judge *judge,
                              const hn_options *recipe, hn_made *made, hone_error *err)
{
    made->quantized = NULL;
    made->quantization = NULL;
    if (!hn_recipe_quantizes(recipe))
        return HONE_OK;
    hn_quantize_job job = {arena, original, recipe, recipe->precision, .searches = false};
    HN_TRY(hn_quantize_plan(&job, err));
    hn_model *model;
    made->quantization = hn_document_new(arena);
    HN_TRY(hn_quantize_clean(&job, hn_made_model(made, original), judge, &model, made->quantization,
                             err));
    made->quantized = model;
    return HONE_OK;
}

hone_status hn_make(hn_arena *arena, const hn_model *original, hn_judge *judge,
                    const hn_options *recipe, hn_made *out, hone_error *err)
{
    HN_TRY(hn_make_optimized(arena, original, judge, recipe, out, err));
    return hn_make_quantized(arena, original, judge, recipe, out, err);
}

typedef struct lineup {
    hn_session *sessions[3];
    hn_figures *figures[3];
    size_t count;
} lineup;

static hone_status compare(hn_arena *arena, hn_judge *judge, const hn_model *model,
                           const char *stage, hn_figures *figures, lineup *timed, hone_error *err)
{
    if (!model)
        return HONE_OK;
    figures->record = hn_document_new(arena);
    hone_status status = hn_judge_compare(judge, model, &timed->sessions[timed->count],
                                          figures->record, &figures->within_budget, err);
    if (status != HONE_OK)
        return hn_fail(err, status, "the %s model: %s", stage, hn_message(err));
    timed->figures[timed->count++] = figures;
    return HONE_OK;
}

hone_status hn_measure_made(hn_arena *arena, const hn_model *original, hn_judge *judge,
                            const hn_made *made, hn_measured *out, hone_error *err)
{
    *out = (hn_measured){.conditions = hn_document_new(arena)};
    if (judge->problem)
        return HONE_OK;
    lineup timed = {.figures = {&out->original}, .count = 1};
    /* A provider for integers may take nothing of the float model on the way to them. */
    judge->candidates.any_placement = made->quantized != NULL;
    hone_status status =
        compare(arena, judge, made->optimized, "optimized", &out->optimized, &timed, err);
    judge->candidates.any_placement = false;
    HN_TRY(status);
    HN_TRY(compare(arena, judge, made->quantized, "quantized", &out->quantized, &timed, err));
    out->compared = out->original.within_budget = true;
    if (judge->off_target)
        return HONE_OK;
    HN_TRY(hn_judge_baseline(judge, original, &timed.sessions[0], err));
    hn_timing timings[HN_COUNT(timed.sessions)];
    HN_TRY(hn_bench_time(&judge->bench, original, timed.sessions, timed.count, timings,
                         out->conditions, err));
    out->original.record = hn_document_new(arena);
    for (size_t i = 0; i < timed.count; i++) {
        hn_put_timing(timed.figures[i]->record, &timings[i]);
        /* Each was loaded once, so the verdict allows for the luck of that. */
        if (i > 0)
            hn_put_verdict(timed.figures[i]->record, "speedup",
                           &(hn_standing){timings[0], .loads = 1},
                           &(hn_standing){timings[i], .loads = 1});
    }
    out->timed = true;
    return HONE_OK;
}
