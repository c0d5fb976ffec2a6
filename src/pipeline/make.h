/* From a recipe to its models, the same bytes every time, and how those measure up.
 *
 * A recipe is options with nothing left to search: capabilities, a precision, its flags, and the
 * nodes that stay in float. A precision of auto counts as fp32 here. */
#ifndef HN_PIPELINE_MAKE_H
#define HN_PIPELINE_MAKE_H

#include "pipeline/judge.h"

static inline bool hn_recipe_quantizes(const hn_options *recipe)
{
    return !recipe->no_quant && recipe->precision != HN_PRECISION_AUTO &&
           recipe->precision != HN_PRECISION_FP32;
}

/* The judge of a build. It shares out the samples alike for a search and for the recipe that won
 * it. The original always answers on the CPU; new models run on the options' provider if
 * `on_target`, and else on the CPU too. `options` must outlive the judge. */
hone_status hn_make_open_judge(hn_arena *arena, const hn_model *original, const hn_options *options,
                               bool on_target, hn_judge *out, hone_error *err);

/* Everything here lives as long as the arena that it was made in. */
typedef struct hn_made {
    const hn_model *optimized; /* NULL with "no-optimize" */
    const hn_model *quantized; /* NULL for a float recipe, or if there is nothing to quantize */
    json_t *optimization;      /* "rules", "banned", "held_back", "verification" and "rounds" */
    json_t *quantization;      /* as hn_quantize_clean() fills it; NULL for a float recipe */
} hn_made;

/* The last model that was made. */
static inline const hn_model *hn_made_model(const hn_made *made, const hn_model *original)
{
    return made->quantized ? made->quantized : made->optimized ? made->optimized : original;
}

hone_status hn_make(hn_arena *arena, const hn_model *original, hn_judge *judge,
                    const hn_options *recipe, hn_made *out, hone_error *err);

/* Its two halves. The second goes on from `made->optimized`, or without one from the original. */
hone_status hn_make_optimized(hn_arena *arena, const hn_model *original, const hn_judge *judge,
                              const hn_options *recipe, hn_made *made, hone_error *err);
hone_status hn_make_quantized(hn_arena *arena, const hn_model *original, hn_judge *judge,
                              const hn_options *recipe, hn_made *made, hone_error *err);

typedef struct hn_figures {
    /* "comparison", and if it was timed "latency_ms", "speedup" and the like. NULL if there is no
     * such model, or it was not measured. The original has neither comparison nor speedup. */
    json_t *record;
    bool within_budget;
} hn_figures;

typedef struct hn_measured {
    bool compared; /* false if the original cannot be run */
    bool timed;    /* false then too, and if the target cannot run here */
    hn_figures original, optimized, quantized;
    json_t *conditions; /* of the timing: "threads" and "inputs" */
} hn_measured;

/* Compares what was made with the original on the judging samples, and times all in turns. */
hone_status hn_measure_made(hn_arena *arena, const hn_model *original, hn_judge *judge,
                            const hn_made *made, hn_measured *out, hone_error *err);

#endif
