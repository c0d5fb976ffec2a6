/* The choices that only a measurement can make. */
#include <math.h>

#include "data/batch.h"
#include "search/steps.h"

/* What is known of a tunable capability. One that is not listed is always tried. */
typedef struct hint {
    const char *op_types; /* whose time it can save */
    hn_capability capability;
    bool per_precision; /* it pays in one precision and not in another */
    bool for_floats;    /* for convolutions in float */
    bool for_stems;     /* for those of few channels alone */
} hint;

#define GELUS "Gelu BiasGelu FastGelu Erf"
#define NORMS "LayerNormalization RMSNormalization SkipSimplifiedLayerNormalization Sum Add"

/* The likeliest gains come first, for a search with little time. */
static const hint hints[] = {
    {"Conv", HN_CAP_PATCH_CONV_TO_MATMUL, .per_precision = true},
    {"Conv", HN_CAP_SPACE_TO_DEPTH_STEM, .per_precision = true, .for_stems = true},
    {"Conv", HN_CAP_BLOCKED_LAYOUT, .per_precision = true, .for_floats = true},
    {"MultiHeadAttention Attention", .capability = HN_CAP_ATTENTION_FUSION},
    {NORMS, .capability = HN_CAP_SKIP_LAYER_NORM_FUSION},
    {NORMS, .capability = HN_CAP_SEPARATE_RESIDUALS},
    {"MatMul", HN_CAP_MERGED_PROJECTIONS, .per_precision = true},
    {"Gather", .capability = HN_CAP_EMBED_LAYER_NORM_FUSION},
    {GELUS, .capability = HN_CAP_GELU_SIGMOID_APPROXIMATION},
    {GELUS, .capability = HN_CAP_GELU_APPROXIMATION},
};

/* A share of a candidate's time. A gain in less than this is too small to measure. */
static const double least_share = 0.02;

/* Without those that a quantized candidate keeps in float. */
static double share_of_stems(const hn_workload *workload, const hn_candidate *candidate)
{
    double share = 0;
    for (size_t i = 0; i < workload->nodes.count; i++) {
        const hn_workload_node *node = workload->nodes.items[i];
        if (node->kind == HN_LAYER_CONVOLUTION && node->is_small &&
            !hn_strings_has(candidate->plan.kept, node->name))
            share += node->share;
    }
    return share;
}

/* Merged products help with several threads or with few rows. Otherwise their Split costs more. */
static bool may_gain(const hn_search_state *s, const hn_candidate *candidate, const hint *h)
{
    if (h->for_floats && !hn_keeps_float_convolutions(candidate->plan.precision))
        return false;
    if (!s->found->workload.profiled || !h->op_types)
        return true;
    if (h->capability == HN_CAP_MERGED_PROJECTIONS &&
        s->found->workload.thin < s->found->workload.product / 2 &&
        hn_session_threads(s->bed->judge->original.session) == 1)
        return false;
    double share = h->for_stems ? share_of_stems(&s->found->workload, candidate)
                                : hn_workload_share(&s->found->workload, h->op_types);
    /* A float model that has fallen behind needs more than a little. */
    double behind =
        h->for_stems && hn_is_float(candidate) && hn_chooses_precision(s) && !s->request->for_size
            ? candidate->time - hn_best(s)->time
            : 0;
    return share * s->plain->time >= fmax(least_share * candidate->time, behind);
}

/* Speed is measured first, since most changes fail there and judging takes longer. */
static hn_candidate *keep_faster(hn_search_state *s, hn_candidate *current, hn_candidate *other,
                                 bool exact)
{
    const double growth = 1.01;
    if (s->request->for_size && (double)other->bytes > (double)current->bytes * growth) {
        hn_candidate_drop(s, other, "larger");
        return current;
    }
    if (!hn_is_faster(s, other, current, exact ? HN_GAIN_EXACT : HN_GAIN_INEXACT)) {
        hn_candidate_drop(s, other, "no faster");
        return current;
    }
    bool must_pass = !exact || hn_candidate_passes(s, current);
    bool misses = !hn_candidate_passes(s, other) && (must_pass || other->problem);
    bool needs_prompt = current == hn_best(s) && !hn_states_lossy_precision(s);
    if (misses || (needs_prompt && hn_is_slower_at_prompt(s, other))) {
        hn_candidate_drop(s, other, NULL);
        return current;
    }
    if (current == hn_best(s))
        hn_make_best(s, other);
    hn_candidate_drop(s, current, "slower");
    return other;
}

static hn_candidate *try_flip(hn_search_state *s, hn_candidate *current, const hint *h)
{
    const hn_capability_info *info = &hn_capabilities[h->capability];
    bool enables = info->use != HN_BY_LEVEL;
    if (!current->made.optimized || current->plan.standard_operators ||
        info->level > s->request->level || s->request->capability_stated[h->capability] ||
        current->plan.flipped[h->capability] || (!enables && !current->made.fired[h->capability]) ||
        !may_gain(s, current, h) || !hn_search_goes_on(s))
        return current;
    hn_plan plan = current->plan;
    plan.flipped[h->capability] = true;
    hn_candidate *candidate = hn_candidate_begin(s, plan, NULL);
    if (enables && !candidate->problem && !candidate->made.fired[h->capability]) {
        hn_candidate_free(candidate);
        return current;
    }
    hn_candidate_finish(s, candidate, HN_TO_TIME);
    hn_candidate *faster = keep_faster(s, current, candidate, info->use != HN_CHANGES_RESULTS);
    if (faster == current && !candidate->judged && candidate->time < current->time)
        HN_PUSH(s->arena, s->slight_gains,
                (hn_slight_gain){current->plan.precision, h->capability,
                                 current->time / candidate->time});
    return faster;
}

static hn_candidate *try_flips(hn_search_state *s, hn_candidate *candidate, bool exact,
                               const hn_candidate *after)
{
    bool seen[HN_CAP_COUNT] = {0};
    for (size_t i = 0; i < HN_COUNT(hints) + HN_CAP_COUNT; i++) {
        hint h = i < HN_COUNT(hints)
                     ? hints[i]
                     : (hint){NULL, (hn_capability)(i - HN_COUNT(hints)), .per_precision = true};
        const hn_capability_info *info = &hn_capabilities[h.capability];
        if (!seen[h.capability] && info->tunable && exact == (info->use != HN_CHANGES_RESULTS) &&
            (!after || h.per_precision || after->plan.flipped[h.capability]))
            candidate = try_flip(s, candidate, &h);
        seen[h.capability] = true;
    }
    return candidate;
}

/* Converting a layer's input can take longer than integers save. This tries the small layers of one
 * kind in float. */
static hn_candidate *try_in_float(hn_search_state *s, hn_candidate *current, hn_layer_kind kind)
{
    hn_strings names = {0};
    double share = 0;
    for (size_t i = 0; i < s->found->workload.nodes.count; i++) {
        const hn_workload_node *layer = s->found->workload.nodes.items[i];
        if (layer->kind == kind && layer->is_small &&
            hn_strings_has(current->made.layers, layer->name)) {
            HN_PUSH(s->arena, names, layer->name);
            share += layer->share;
        }
    }
    if (share < least_share / 2 || names.count == current->made.layers.count ||
        !hn_search_goes_on(s))
        return current;
    hn_plan plan = hn_plan_keeping(s->arena, current->plan, names, false);
    return keep_faster(s, current, hn_candidate_make(s, plan, current), true);
}

hn_candidate *hn_tune_exact(hn_search_state *s, hn_candidate *candidate, const hn_candidate *after)
{
    if (!s->timed)
        return candidate;
    candidate = try_flips(s, candidate, true, after);
    if (candidate->made.quantized && hn_chooses_precision(s)) {
        candidate = try_in_float(s, candidate, HN_LAYER_CONVOLUTION);
        candidate = try_in_float(s, candidate, HN_LAYER_PRODUCT);
    }
    return candidate;
}

/* A plan that saves no node is not even listed. */
static hn_candidate *keep_if_simpler(hn_search_state *s, hn_candidate *current, hn_plan plan)
{
    hn_candidate *candidate = hn_candidate_make(s, plan, current);
    if (!candidate->problem && candidate->nodes >= current->nodes) {
        s->found->candidates.count--;
        hn_candidate_free(candidate);
        return current;
    }
    return keep_faster(s, current, candidate, false);
}

/* Equalization costs a Mul wherever no constant can take it up. */
static hn_candidate *try_unequalized(hn_search_state *s, hn_candidate *current)
{
    const double most_used = 0.5;
    hn_precision precision = current->plan.precision;
    if (!current->made.quantized || precision == HN_PRECISION_FP16 ||
        current->verdict.with_margin > most_used || !hn_chooses_precision(s) ||
        s->request->equalization_stated || !hn_search_goes_on(s))
        return current;
    hn_plan plan = current->plan;
    plan.unequalized = true;
    return keep_if_simpler(s, current, plan);
}

/* Finding each token's scale takes some passes over the activations. A single scale makes an answer
 * depend on its batch, so that is only for a model that takes no batch. */
static hn_candidate *try_scale(hn_search_state *s, hn_candidate *current, hn_activation_scale scale)
{
    if (current->plan.precision != HN_PRECISION_DYNAMIC || s->request->scale_stated ||
        (scale == HN_SCALE_TENSOR && !hn_batch_is_single(hn_samples_inputs(s->bed->samples),
                                                         &s->bed->phases.inputs[HN_MAIN_PHASE])) ||
        !hn_search_goes_on(s))
        return current;
    hn_plan plan = current->plan;
    plan.scale = scale;
    return keep_if_simpler(s, current, plan);
}

/* Changes that each gained too little to count may do so together. Of the approximations, which
 * stand in for each other, only the first comes along. */
static hn_candidate *try_slight_gains(hn_search_state *s, hn_candidate *current)
{
    hn_plan plan = current->plan;
    bool exact = true, approximates = false;
    for (int i = 0; i < HN_CAP_COUNT; i++)
        approximates |= hn_capabilities[i].use == HN_CHANGES_RESULTS && current->made.fired[i];
    double product = 1;
    size_t count = 0;
    for (size_t i = 0; i < s->slight_gains.count; i++) {
        const hn_slight_gain *gain = &s->slight_gains.items[i];
        bool changes_results = hn_capabilities[gain->capability].use == HN_CHANGES_RESULTS;
        if (gain->precision != plan.precision || (changes_results && approximates))
            continue;
        plan.flipped[gain->capability] = true;
        approximates |= changes_results;
        exact &= !changes_results;
        product *= gain->ratio;
        count++;
    }
    if (count < 2 || product < (exact ? HN_GAIN_EXACT : HN_GAIN_INEXACT) || !hn_search_goes_on(s))
        return current;
    return keep_faster(s, current, hn_candidate_make(s, plan, NULL), exact);
}

hn_candidate *hn_tune_inexact(hn_search_state *s, hn_candidate *candidate,
                              const hn_candidate *after)
{
    bool exact_was_asked = !hn_chooses_precision(s) && !candidate->made.quantized;
    if (!s->timed || exact_was_asked || s->no_evidence || s->request->for_size ||
        !hn_candidate_passes(s, candidate))
        return candidate;
    candidate = try_scale(s, try_scale(s, candidate, HN_SCALE_FIXED), HN_SCALE_TENSOR);
    candidate = try_flips(s, candidate, false, after);
    return try_unequalized(s, try_slight_gains(s, candidate));
}
