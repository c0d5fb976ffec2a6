#include "quant/quantizer.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "passes/upgrade.h"
#include "quant/algorithms/matrix_layers.h"
#include "quant/emit/blocked.h"
#include "quant/emit/dynamic.h"
#include "quant/emit/fp16.h"
#include "quant/emit/plain_weights.h"
#include "quant/emit/qdq.h"
#include "quant/emit/qlinear.h"

static hone_status check_operators_exist(hn_strings op_types, hone_error *err)
{
    for (size_t i = 0; i < op_types.count; i++) {
        hn_op op = HN_OP_UNKNOWN + 1;
        while (op < HN_OP_COUNT && !hn_streq_nocase(hn_op_name(op), op_types.items[i]))
            op++;
        if (op == HN_OP_COUNT)
            return hn_fail(
                err, HONE_ERROR_ARGUMENT,
                "--op-types: there is no operator '%s'; 'hone inspect' lists the model's",
                op_types.items[i]);
    }
    return HONE_OK;
}

typedef struct mode_info {
    hone_status (*quantize)(hn_model *, hn_quant_scope *, const hn_quant_recipe *,
                            const hn_calibration *, hone_error *);
    hone_status (*check_op_types)(hn_strings, hone_error *);
    /* For static quantization these two depend on the recipe. */
    hn_watches (*watches)(hn_arena *, const hn_model *);
    int opset;
} mode_info;

static const mode_info modes[] = {
    [HN_QUANT_STATIC] = {hn_quantize_static, .check_op_types = hn_static_check_op_types},
    [HN_QUANT_DYNAMIC] = {hn_quantize_dynamic, hn_dynamic_check_op_types, hn_product_watches,
                          HN_DYNAMIC_OPSET},
    [HN_QUANT_FP16] = {hn_quantize_fp16, check_operators_exist, hn_fp16_watches, HN_FP16_OPSET},
    [HN_QUANT_INT4] = {hn_quantize_int4, hn_int4_check_op_types, hn_product_watches, HN_INT4_OPSET},
};

hone_status hn_quantizer_check(hn_quant_request request, hone_error *err)
{
    return modes[request.recipe->mode].check_op_types(request.op_types, err);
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
    int opset = hn_qlinear_opset(model);
    if (opset == 0)
        return HONE_OK;
    HN_TRY(raise_opset(model, opset, err));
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
    bool is_static = recipe->mode == HN_QUANT_STATIC;
    HN_TRY(raise_opset(copy, is_static ? hn_static_opset(recipe) : modes[recipe->mode].opset, err));
    if (recipe->mode != HN_QUANT_FP16 && hn_expose_weights(copy, &out->converted, recipe->mode))
        infer(copy);
    return is_static ? convert_qlinear(copy, &out->converted, err) : HONE_OK;
}

hn_quant_scope hn_quantizer_scope(hn_arena *arena, const hn_quantizer *quantizer)
{
    return hn_quant_scope_new(arena, quantizer->request.op_types, quantizer->request.exclude_nodes);
}

/* A file of statistics is to serve other exclusions and settings too. */
static hn_watches watches_to_save(hn_arena *arena, const hn_quantizer *quantizer)
{
    hn_quant_scope all = hn_quant_scope_new(arena, (hn_strings){0}, (hn_strings){0});
    hn_quant_recipe recipe = *quantizer->request.recipe;
    recipe.method = HN_RANGE_ENTROPY;
    recipe.bias_correction = recipe.equalization = true;
    return hn_static_watches(arena, quantizer->model, &all, &recipe);
}

hn_watches hn_quantizer_watches(hn_arena *arena, const hn_quantizer *quantizer)
{
    const hn_quant_recipe *recipe = quantizer->request.recipe;
    if (recipe->mode != HN_QUANT_STATIC)
        return modes[recipe->mode].watches(arena, quantizer->model);
    hn_quant_scope scope = hn_quantizer_scope(arena, quantizer);
    hn_watches watches = hn_static_watches(arena, quantizer->model, &scope, recipe);
    if (quantizer->request.saves_statistics) {
        hn_watches more = watches_to_save(arena, quantizer);
        for (size_t i = 0; i < more.count; i++)
            HN_PUSH(arena, watches, more.items[i]);
    }
    return watches;
}

hone_status hn_quantizer_run(const hn_quantizer *quantizer, hn_quant_scope *scope, hn_model **out,
                             hone_error *err)
{
    *out = hn_model_clone_in(scope->arena, quantizer->model);
    infer(*out);
    return modes[quantizer->request.recipe->mode].quantize(*out, scope, quantizer->request.recipe,
                                                           quantizer->calibration, err);
}
