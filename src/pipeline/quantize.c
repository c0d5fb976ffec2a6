#include "pipeline/quantize.h"

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "passes/upgrade.h"
#include "pipeline/judge.h"
#include "pipeline/optimize.h"
#include "quant/dynamic.h"
#include "quant/weights.h"

hone_status hn_quantize_check(const hn_model *model, const hn_options *options, hone_error *err)
{
    HN_TRY(hn_dynamic_check_op_types(options->op_types, err));
    return hn_quant_check_names(model, options->exclude_nodes, err);
}

static void put_entries(const hn_quant_scope *scope, const hn_logger *logger, json_t *result)
{
    json_t *quantized = hn_put_array(result, "quantized"), *left = hn_put_array(result, "left");
    for (size_t i = 0; i < scope->entries.count; i++) {
        const hn_quant_entry *entry = &scope->entries.items[i];
        hn_log(logger, HONE_LOG_DEBUG, "quantize", "%s '%s': %s", entry->op_type, entry->node,
               entry->reason ? entry->reason : "quantized");
        json_t *object = hn_put_object(entry->reason ? left : quantized, NULL);
        hn_put_string(object, "node", entry->node);
        hn_put_string(object, "op_type", entry->op_type);
        if (entry->reason)
            hn_put_string(object, "reason", entry->reason);
    }
}

static hone_status prepare(hn_model *model, hone_error *err)
{
    HN_TRY(hn_graph_sort(model->graph, err));
    int64_t opset = hn_opsets_version(&model->opsets, HN_DOMAIN_ONNX);
    if (opset == 0 || opset >= HN_DYNAMIC_OPSET)
        return HONE_OK;
    HN_TRY(hn_infer_model(model, err));
    hone_status status = hn_upgrade_opset(model, HN_DYNAMIC_OPSET, err);
    if (status != HONE_OK)
        return hn_fail(err, status, "dynamic quantization needs opset %d: %s", HN_DYNAMIC_OPSET,
                       hn_message(err));
    return HONE_OK;
}

hone_status hn_quantize_as_is(const hn_model *model, const hn_options *options, hn_model **out,
                              json_t *result, hone_error *err)
{
    *out = NULL;
    hn_model *copy = hn_model_clone(model);
    hone_status status = prepare(copy, err);
    if (status == HONE_OK) {
        hn_arena *scratch = hn_arena_new();
        hn_quant_scope scope =
            hn_quant_scope_new(scratch, options->op_types, options->exclude_nodes);
        bool reduce_range = options->reduce_range || hn_machine_saturates();
        hn_quant_recipe recipe = {.mode = HN_QUANT_DYNAMIC, .reduce_range = reduce_range};
        status = hn_quantize_dynamic(copy, &scope, &recipe, NULL, err);
        hn_put_int(result, "opset", hn_opsets_version(&copy->opsets, HN_DOMAIN_ONNX));
        hn_put_bool(result, "reduce_range", reduce_range);
        put_entries(&scope, &options->logger, result);
        *out = scope.quantized ? copy : NULL;
        hn_arena_free(scratch);
    }
    if (!*out)
        hn_model_free(copy);
    return status;
}

/* Folding brings to light the weights behind a Transpose or a Cast. It goes unverified here, since
 * the final comparison is with the original. */
static hone_status clean_up(hn_arena *arena, const hn_model *model, const hn_options *options,
                            hn_model **out, hone_error *err)
{
    hn_options basic = hn_default_options;
    basic.logger = options->logger;
    basic.ort_lib = options->ort_lib;
    basic.sizes = options->sizes;
    basic.level = HN_LEVEL_BASIC;
    basic.no_verify = true;
    HN_TRY(hn_optimize(model, &basic, out, hn_document_new(arena), err));
    if (hn_quant_check_names(*out, options->exclude_nodes, NULL) == HONE_OK)
        return HONE_OK;
    hn_log(&options->logger, HONE_LOG_INFO, "quantize",
           "not cleaning up, since that would merge or rename an excluded node");
    hn_model_free(*out);
    basic.level = HN_LEVEL_NONE;
    return hn_optimize(model, &basic, out, hn_document_new(arena), err);
}

static hone_status verify(hn_arena *arena, const hn_model *model, const hn_model *quantized,
                          const hn_options *options, json_t *result, hone_error *err)
{
    hn_judge judge;
    HN_TRY(hn_judge_open(arena, model, options, &judge, err));
    if (judge.problem) {
        hn_put_string(result, "not_verified", judge.problem);
        return HONE_OK;
    }
    hn_session *session;
    bool within_budget;
    HN_TRY(hn_judge_compare(&judge, quantized, &session, result, &within_budget, err));
    hn_put_bool(result, "passed", within_budget || options->min_cosine == 0);
    if (!within_budget && options->min_cosine == 0)
        hn_log(&options->logger, HONE_LOG_WARNING, "quantize",
               "the outputs miss the usual budget, a cosine of %g", hn_budget(options));
    return HONE_OK;
}

static hone_status quantize(hn_arena *arena, const hn_model *model, const hn_options *options,
                            hn_model **out, json_t *result, hone_error *err)
{
    if (options->precision != HN_PRECISION_DYNAMIC)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "say what to quantize to, with --precision dynamic; 'hone build' can choose "
                       "for you");
    if (options->no_verify && options->min_cosine > 0)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--min-cosine needs the comparison that --no-verify skips; drop one");
    HN_TRY(hn_quantize_check(model, options, err));
    hn_put_string(result, "precision", hn_precision_name(options->precision));

    hn_model *clean;
    HN_TRY(clean_up(arena, model, options, &clean, err));
    hone_status status = hn_quantize_as_is(clean, options, out, result, err);
    hn_model_free(clean);
    HN_TRY(status);
    hn_put_size(hn_put_object(result, "before"), model);
    if (!*out) {
        hn_put_bool(result, "passed", false);
        return HONE_OK;
    }
    hn_put_size(hn_put_object(result, "after"), *out);
    if (!options->no_verify)
        return verify(arena, model, *out, options, result, err);
    hn_put_string(result, "not_verified", "--no-verify was given");
    return HONE_OK;
}

hone_status hn_quantize(const hn_model *model, const hn_options *options, hn_model **out,
                        json_t *result, hone_error *err)
{
    *out = NULL;
    hn_arena *scratch = hn_arena_new();
    hone_status status = quantize(scratch, model, options, out, result, err);
    hn_arena_free(scratch);
    if (status != HONE_OK || !hn_get_bool(result, "passed")) {
        hn_model_free(*out);
        *out = NULL;
    }
    return status;
}
