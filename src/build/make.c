#include "build/make.h"

#include "commands/common/freeze.h"
#include "os/system.h"
#include "quant/scope.h"

/* One run of the optimizer, in an arena of its own, which holds the outputs of every sample. */
typedef struct {
    hn_arena *arena;
    hn_optimized made;
} round_of_rewrites;

static hone_status run_round(const hn_bench *bench, hn_optimize_request request, bool is_quick,
                             round_of_rewrites *round, hone_error *err)
{
    hn_arena_free(round->arena);
    round->arena = hn_arena_new();
    hn_bench *own = hn_bench_copy(round->arena, bench);
    request.no_verify |= is_quick;
    own->logger.write = is_quick ? NULL : own->logger.write;
    return hn_optimize(own, request, &round->made, err);
}

static void keep_round(hn_arena *arena, const hn_optimized *round, hn_optimization *record,
                       hn_made *made)
{
    hn_arena_hold(arena, round->model->arena);
    made->optimized = round->model;
    hn_count_rules(arena, round->changes, &record->rules);
    for (size_t i = 0; i < round->changes.count; i++)
        made->fired[round->changes.items[i].rule->capability] = true;
    record->rounds++;
}

static hn_verification keep_verification(hn_arena *arena, const hn_verification *whole)
{
    hn_verification kept = {whole->status, .unfinished = whole->unfinished};
    memcpy(kept.held_back, whole->held_back, sizeof kept.held_back);
    for (size_t i = 0; i < whole->banned.count; i++) {
        hn_change ban = whole->banned.items[i];
        HN_PUSH(arena, kept.banned,
                (hn_change){ban.rule, ban.value ? hn_strdup(arena, ban.value) : NULL, ""});
    }
    return kept;
}

/* Sparing a node changes the graph around it, so only those are spared that would else be lost. */
static hone_status choose_spared(const hn_bench *bench, hn_strings excluded,
                                 hn_optimize_request *request, round_of_rewrites *round,
                                 hone_error *err)
{
    if (excluded.count)
        HN_TRY(run_round(bench, *request, true, round, err));
    for (size_t i = 0; i < excluded.count; i++)
        if (hn_quant_missing_name(round->made.model, (hn_strings){&excluded.items[i], 1, 1}))
            HN_PUSH(bench->arena, request->spared, excluded.items[i]);
    return HONE_OK;
}

static hone_status run_rounds(hn_bench *bench, const hn_options *recipe,
                              hn_optimize_request request, round_of_rewrites *round, hn_made *made,
                              hone_error *err)
{
    HN_TRY(choose_spared(bench, recipe->recipe.exclude_nodes, &request, round, err));
    HN_TRY(run_round(bench, request, false, round, err));
    hn_optimization *record = made->optimization = HN_NEW(bench->arena, hn_optimization);
    keep_round(bench->arena, &round->made, record, made);
    record->verification = keep_verification(bench->arena, &round->made.verification);
    made->verified = !request.no_verify;
    made->banned = record->verification.banned.count > 0;
    made->unfinished = record->verification.unfinished;
    bench->inputs.sizes = (hn_sizes){0}; /* they are fixed now, and their names gone */
    /* Most models are settled by the first round, so a later one is verified only if it fires. */
    while (round->made.changes.count && !made->unfinished &&
           record->rounds < recipe->build.max_optim_iterations) {
        request.model = made->optimized;
        HN_TRY(run_round(bench, request, true, round, err));
        if (!request.no_verify && hn_time_is_up(bench->deadline))
            break;
        if (!request.no_verify && round->made.changes.count)
            HN_TRY(run_round(bench, request, false, round, err));
        if (round->made.changes.count)
            keep_round(bench->arena, &round->made, record, made);
    }
    return HONE_OK;
}

hone_status hn_make_optimized(const hn_bench *given, const hn_options *recipe,
                              const hn_model *original, const hn_testbed *bed, hn_made *made,
                              hone_error *err)
{
    *made = (hn_made){0};
    if (recipe->no_optimize)
        return HONE_OK;
    hn_bench bench = *given;
    bench.deadline = bed->schedule.verify;
    bench.inputs.samples = 0; /* the user's count is for the comparison that follows */
    hn_freezing freezing = {0};
    if (recipe->freeze_weights)
        HN_TRY(hn_plan_freezing(&bench, original, true, &freezing, err));
    hn_optimize_request request = {hn_frozen_model(bench.arena, original, &freezing),
                                   recipe->optimize,
                                   .no_verify = recipe->no_verify || bed->problem};
    request.options.why = NULL; /* these two are for `hone optimize`, where they make a dry run */
    request.options.check_optim = false;
    round_of_rewrites round = {0};
    hone_status status = run_rounds(&bench, recipe, request, &round, made, err);
    hn_arena_free(round.arena);
    return status;
}

hn_quantize_job hn_quantize_job_of(const hn_bench *bench, const hn_options *recipe,
                                   const hn_model *original)
{
    return (hn_quantize_job){
        bench,
        {original, recipe->recipe, &recipe->budget, .no_verify = recipe->no_verify},
        .precision = recipe->recipe.precision};
}

hone_status hn_make_quantized(const hn_bench *bench, const hn_options *recipe,
                              const hn_model *original, hn_testbed *bed,
                              struct hn_shared_work *shared, hn_model_use use, hn_made *made,
                              hone_error *err)
{
    made->quantized = NULL;
    made->quantization = NULL;
    made->is_rough = false;
    made->layers = (hn_strings){0};
    if (!hn_states_quantization(recipe) && !recipe->recipe.kernel_run)
        return HONE_OK;
    hn_quantize_job job = hn_quantize_job_of(bench, recipe, original);
    job.shared = shared;
    job.use = use;
    HN_TRY(hn_quantize_plan(&job, err));
    hn_quantization *record = HN_NEW(bench->arena, hn_quantization);
    HN_TRY(hn_quantize_clean(&job, hn_made_model(made, original), bed, record, err));
    made->quantization = record;
    made->quantized = record->model;
    made->is_rough = record->calibration.is_rough;
    made->would_grow = record->grown_bytes > 0;
    for (size_t i = 0; i < record->layers.entries.count; i++)
        if (!record->layers.entries.items[i].reason)
            HN_PUSH(bench->arena, made->layers, record->layers.entries.items[i].node);
    return HONE_OK;
}
