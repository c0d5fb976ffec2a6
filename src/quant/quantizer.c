#include "quant/quantizer.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "passes/upgrade.h"
#include "quant/algorithms/matrix_layers.h"
#include "quant/algorithms/outliers.h"
#include "quant/algorithms/smoothing.h"
#include "quant/emit/forms.h"
#include "quant/emit/recurrent.h"
#include "quant/kernels/kernels.h"

static void quantize_static(hn_quant_job job)
{
    static const hn_calibration nothing_seen = {0};
    job.calibration = job.calibration ? job.calibration : &nothing_seen;
    hn_tie_transposed_tables(&job);
    hn_static_plan plan = hn_plan_static(&job);
    hn_record_static_plan(&plan, job.model);
    if (job.recipe->equalization)
        hn_equalize(&plan);
    hn_assign_grids(&plan);
    hn_share_weights(job.arena, plan.layers);
    for (size_t i = 0; i < plan.layers.count; i++)
        if (!plan.layers.items[i]->weight->codes.values)
            hn_round_static_once(job.rounded, plan.layers.items[i]->weight, job.recipe);
    hn_emit_qdq(&plan, job.model);
}

/* If that fails, all of its layers stay. */
static void round_matrix(const hn_quant_job *job, hn_weight *weight)
{
    const char *reason = hn_round_matrix_once(job->rounded, job->arena, weight, job->recipe);
    for (size_t i = 0; i < weight->layers.count; i++)
        weight->layers.items[i]->reason = reason;
}

/* Dynamic int8 and blocks, which differ only in the forms of their weights. */
static void quantize_matrices(hn_quant_job job)
{
    hn_tie_transposed_tables(&job);
    hn_layer_list layers = hn_choose_matrix_layers(&job);
    hn_product_groups groups = hn_profile_products(&job, layers);
    for (size_t i = 0; i < groups.count; i++)
        hn_prepare_inputs(&job, &groups.items[i]);
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = layers.items[i];
        if (!layer->reason && !layer->weight->codes.values)
            round_matrix(&job, layer->weight);
        hn_quant_record(job.scope, layer->node, layer->reason);
    }
    hn_emit_matrices(&job, layers);
}

static bool covers(hn_quant_mode mode, const char *op_type)
{
    for (hn_op op = HN_OP_UNKNOWN + 1; op < HN_OP_COUNT; op++) {
        bool covered = mode == HN_QUANT_STATIC ? hn_role_of_op(op).kind != HN_ROLE_NONE
                                               : mode == HN_QUANT_FP16 || hn_matrix_mode_covers(op);
        if ((covered || hn_is_recurrent(op)) && hn_streq_nocase(hn_op_name(op), op_type))
            return true;
    }
    return false;
}

hone_status hn_quantizer_check(hn_quant_request request, hone_error *err)
{
    hn_quant_mode mode = request.recipe->mode;
    for (size_t i = 0; i < request.op_types.count; i++) {
        const char *name = request.op_types.items[i];
        if (covers(mode, name))
            continue;
        if (mode == HN_QUANT_STATIC)
            return hn_fail(
                err, HONE_ERROR_ARGUMENT,
                "--op-types: static quantization does not cover '%s'; it covers Conv, "
                "Gemm, MatMul, LSTM, GRU, RNN, and arithmetic, pooling, normalization and layout",
                name);
        if (mode == HN_QUANT_FP16)
            return hn_fail(
                err, HONE_ERROR_ARGUMENT,
                "--op-types: there is no operator '%s'; 'hone inspect' lists the model's", name);
        return hn_fail(err, HONE_ERROR_ARGUMENT, "--op-types: %s, not '%s'", HN_MATRIX_COVERAGE,
                       name);
    }
    return HONE_OK;
}

static bool uses_integers(const hn_quant_recipe *recipe)
{
    return recipe->mode != HN_QUANT_FP16 && recipe->mode != HN_QUANT_NONE;
}

/* What inference cannot tell, the quantizers do without. */
static void infer(hn_model *model)
{
    (void)hn_infer_model(model, NULL);
}

static hone_status raise_opset(hn_model *model, int needed, hone_error *err)
{
    int64_t opset = hn_opsets_version(&model->opsets, HN_DOMAIN_ONNX);
    if (opset == 0 || opset >= needed)
        return HONE_OK;
    hone_status status = hn_upgrade_opset(model, needed, err);
    if (status != HONE_OK)
        return hn_fail(err, status, "this recipe needs opset %d: %s", needed, hn_message(err));
    infer(model);
    return HONE_OK;
}

static hone_status convert_qlinear(hn_model *model, hn_quant_scope *converted, hone_error *err)
{
    if (!hn_has_qlinear(model))
        return HONE_OK;
    HN_TRY(raise_opset(model, 13, err)); /* for scales by channel */
    hn_qlinear_to_qdq(model, converted);
    infer(model);
    return HONE_OK;
}

hone_status hn_model_as_qdq(const hn_model *model, hn_model **out, hone_error *err)
{
    hn_model *copy = hn_model_clone(model);
    hn_quant_scope converted = hn_quant_scope_new(copy->arena, (hn_strings){0}, (hn_strings){0});
    hone_status status = hn_graph_sort(copy->graph, err);
    if (status == HONE_OK) {
        infer(copy);
        status = convert_qlinear(copy, &converted, err);
    }
    *out = status == HONE_OK && converted.quantized ? copy : NULL;
    if (!*out)
        hn_model_free(copy);
    return status;
}

hone_status hn_quantizer_open(hn_arena *arena, const hn_model *model, hn_quant_request request,
                              hn_quantizer *out, hone_error *err)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    const hn_quant_recipe *recipe = request.recipe;
    *out = (hn_quantizer){request, .model = copy};
    out->converted = hn_quantizer_scope(arena, out);
    HN_TRY(hn_graph_sort(copy->graph, err));
    infer(copy);
    HN_TRY(raise_opset(copy, hn_recipe_opset(recipe), err));
    if (uses_integers(recipe) && hn_emit_plain_weights(copy, &out->converted, recipe->mode))
        infer(copy);
    return recipe->mode == HN_QUANT_STATIC ? convert_qlinear(copy, &out->converted, err) : HONE_OK;
}

hn_quant_scope hn_quantizer_scope(hn_arena *arena, const hn_quantizer *quantizer)
{
    const hn_quant_request *request = &quantizer->request;
    hn_quant_scope scope = hn_quant_scope_new(arena, request->op_types, request->exclude_nodes);
    for (size_t i = 0; i < request->wide_nodes.count; i++)
        hn_quant_widen(&scope, request->wide_nodes.items[i]);
    return scope;
}

static void watch_static(hn_quant_scope scope, const hn_model *model, const hn_quant_recipe *recipe,
                         hn_watches *watches)
{
    hn_static_plan plan =
        hn_plan_static(&(hn_quant_job){scope.arena, model, &scope, .recipe = recipe});
    hn_add_static_watches(&plan, watches);
}

/* The same for dynamic int8 and blocks, so that one file of statistics serves both. */
static void watch_matrices(hn_arena *arena, const hn_model *model, const hn_quant_recipe *recipe,
                           hn_watches *watches)
{
    hn_layer_list layers = hn_list_matrix_layers(arena, model, recipe);
    for (size_t i = 0; i < layers.count; i++) {
        const hn_layer *layer = layers.items[i];
        if (layer->reason || !layer->has_channels || layer->channel_axis != -1)
            continue;
        hn_watch watch = hn_watch_channels(layer);
        watch.moments = recipe->gptq ? layer->weight->inputs : 0;
        HN_PUSH(arena, *watches, watch);
    }
}

hn_watches hn_quantizer_watches(hn_arena *arena, const hn_quantizer *quantizer)
{
    const hn_model *model = quantizer->model;
    hn_quant_recipe recipe = *quantizer->request.recipe;
    hn_watches watches = {0};
    if (recipe.mode == HN_QUANT_STATIC)
        watch_static(hn_quantizer_scope(arena, quantizer), model, &recipe, &watches);
    else if (recipe.mode == HN_QUANT_FP16)
        hn_add_fp16_watches(arena, model, &watches);
    else if (recipe.mode != HN_QUANT_NONE)
        watch_matrices(arena, model, &recipe, &watches);
    if (recipe.kernel_run)
        hn_watch_convs(arena, model, &recipe, &watches);
    /* A file of statistics is to serve other exclusions and settings too. */
    if (recipe.mode == HN_QUANT_STATIC && quantizer->request.saves_statistics) {
        recipe.method = HN_RANGE_ENTROPY;
        recipe.bias_correction = recipe.equalization = true;
        hn_quant_scope all = hn_quant_scope_new(arena, (hn_strings){0}, (hn_strings){0});
        watch_static(all, model, &recipe, &watches);
    }
    return watches;
}

hone_status hn_quantizer_run(const hn_quantizer *quantizer, hn_quant_scope *scope, hn_model **out,
                             hone_error *err)
{
    const hn_quant_recipe *recipe = quantizer->request.recipe;
    if (recipe->mode == HN_QUANT_STATIC)
        HN_TRY(hn_static_check_recipe(recipe, err));
    if (recipe->mode == HN_QUANT_BLOCKS)
        HN_TRY(hn_check_block_size(recipe->block_size, err));
    *out = hn_model_clone_in(scope->arena, quantizer->model);
    infer(*out);
    /* Only now, so that models with kernels and without are calibrated on the same graph. */
    int opset = recipe->kernel_run ? HN_KERNELS_OPSET : hn_recipe_opset(recipe);
    HN_TRY(raise_opset(*out, opset, err));
    hn_model_require_ir(*out, 4); /* so that a constant need not be declared as an input */
    hn_model_require_ir(*out, hn_opset_ir_version(opset));
    hn_quant_job job = {hn_arena_new(),    *out, scope, recipe, quantizer->calibration,
                        quantizer->rounded};
    hn_regions regions = {0};
    if (recipe->kernel_run)
        regions = hn_plan_regions(job.arena, *out, hn_coarsest_arithmetic(recipe));
    if (recipe->mode == HN_QUANT_STATIC)
        quantize_static(job);
    else if (recipe->mode == HN_QUANT_FP16)
        hn_emit_fp16(&job, hn_plan_fp16(&job));
    else if (recipe->mode != HN_QUANT_NONE)
        quantize_matrices(job);
    if (uses_integers(recipe))
        hn_quantize_recurrent(&job);
    hone_status status =
        recipe->kernel_run ? hn_finish_kernels(&job, *out, &regions, err) : HONE_OK;
    hn_arena_free(job.arena);
    return status;
}
