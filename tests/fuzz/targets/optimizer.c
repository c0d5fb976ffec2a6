/* A model of either syntax through every stage that works without a runtime. */
#include "../fuzz.h"
#include "api/handles.h"
#include "ir/check.h"

const bool fuzz_reads_words = true;

typedef hone_status stage_fn(hone_model *, const hone_options *, hone_result **, hone_error *);

static hone_status inspect(hone_model *model, const hone_options *options, hone_result **result,
                           hone_error *err)
{
    return hone_inspect(model, options, result, err);
}

static hone_status analyze(hone_model *model, const hone_options *options, hone_result **result,
                           hone_error *err)
{
    return hone_analyze(model, options, result, err);
}

typedef struct {
    stage_fn *stage;
    fuzz_setting settings[8];
} use;

static const use everything_for_cpu = {hone_optimize,
                                       {{"ep", "cpu"},
                                        {"enable", "merged_projections"},
                                        {"enable", "patch_conv_to_matmul"},
                                        {"enable", "transposed_conv_to_conv"},
                                        {"enable", "space_to_depth_stem"},
                                        {"enable", "embed_layer_norm_fusion"},
                                        {"enable", "clamp_constant_values"}}};

static const use other_uses[] = {
    {hone_optimize, {{0}}},
    {hone_optimize, {{"opset", "23"}}},
    {hone_optimize, {{"ep", "qnn"}, {"avoid-ops", "Gelu,LayerNormalization,HardSwish"}}},
    {hone_quantize, {{"precision", "dynamic"}}},
    {hone_quantize, {{"precision", "int4"}}},
    {hone_quantize, {{"precision", "fp16"}}},
    {analyze, {{"ep", "all"}, {"static", "true"}}},
    {inspect, {{"shapes", "true"}, {"nodes", "true"}, {"check", "true"}}},
};

static void try_use(hn_arena *arena, const char *path, const use *how)
{
    hone_model *model;
    hone_result *result;
    hone_error err = {{0}};
    if (hone_model_open(&model, path, NULL) != HONE_OK)
        return;
    bool was_valid = hn_model_check(model->current, NULL) == HONE_OK;
    hone_status status = how->stage(model, fuzz_options(arena, how->settings), &result, &err);
    fuzz_require(status != HONE_ERROR_MEMORY, "memory suffices", err.message);
    if (status == HONE_OK) {
        const char *text;
        fuzz_require(hone_result_render(result, HONE_FORMAT_TEXT, &text, &err) == HONE_OK &&
                         hone_result_render(result, HONE_FORMAT_JSON, &text, &err) == HONE_OK,
                     "a result can be shown", err.message);
        fuzz_require(!was_valid || hn_model_check(model->current, &err) == HONE_OK,
                     "a valid model stays valid", err.message);
        fuzz_round_trip(arena, model->current);
    }
    hone_result_free(result);
    hone_model_free(model);
}

void fuzz(hn_arena *arena, hn_bytes input)
{
    const char *path = fuzz_file(arena, "model.onnx", input);
    try_use(arena, path, &everything_for_cpu);
    try_use(arena, path, &other_uses[input.size % HN_COUNT(other_uses)]);
}
