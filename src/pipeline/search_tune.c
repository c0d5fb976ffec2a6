#include "pipeline/search_tune.h"

#include "pipeline/search_duel.h"

/* What is known of a tunable capability. One that is not listed is always tried. */
typedef struct hint {
    const char *op_types; /* whose time it can save */
    hn_capability capability;
    bool per_precision; /* it pays in one precision and not in another */
    bool for_floats;
} hint;

#define GELUS " Gelu BiasGelu FastGelu Erf "
#define NORMS " LayerNormalization RMSNormalization SkipSimplifiedLayerNormalization Sum Add "

/* The likeliest gains come first, for a search with little time. */
static const hint hints[] = {
    {" Conv ", HN_CAP_PATCH_CONV_TO_MATMUL, .per_precision = true},
    {" Conv ", HN_CAP_SPACE_TO_DEPTH_STEM, .per_precision = true},
    {" Conv ", HN_CAP_BLOCKED_LAYOUT, .per_precision = true, .for_floats = true},
    {" MultiHeadAttention Attention ", .capability = HN_CAP_ATTENTION_FUSION},
    {NORMS, .capability = HN_CAP_SKIP_LAYER_NORM_FUSION},
    {NORMS, .capability = HN_CAP_SEPARATE_RESIDUALS},
    {" MatMul ", HN_CAP_MERGED_PROJECTIONS, .per_precision = true},
    {" Gather ", .capability = HN_CAP_EMBED_LAYER_NORM_FUSION},
    {GELUS, .capability = HN_CAP_GELU_SIGMOID_APPROXIMATION},
    {GELUS, .capability = HN_CAP_GELU_APPROXIMATION},
};

/* Of a trial's time. Less than this cannot yield a gain that a duel would see. */
static const double least_share = 0.02;

static bool fired(const hn_trial *trial, hn_capability capability)
{
    const json_t *rules = hn_get(trial->made.optimization, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *name = hn_get_string(json_array_get(rules, i), "capability");
        if (hn_streq(name, hn_capabilities[capability].name))
            return true;
    }
    return false;
}

static bool is_users_choice(const hn_seeker *s, hn_capability capability)
{
    for (size_t i = 0; i < s->options->capabilities.count; i++) {
        if (hn_capability_find(s->options->capabilities.items[i].name) == capability)
            return true;
    }
    return false;
}

/* A wider product saves the threads a start, or a row of weights a call; else it costs a Split. */
static bool may_gain(const hn_seeker *s, const hn_trial *trial, const hint *h)
{
    if (h->for_floats && trial->plan.precision != HN_PRECISION_FP32)
        return false;
    if (!s->survey.profiled || !h->op_types)
        return true;
    if (h->capability == HN_CAP_MERGED_PROJECTIONS && s->survey.thin < s->survey.product / 2 &&
        hn_session_threads(s->judge->original) == 1)
        return false;
    return hn_survey_share(&s->survey, h->op_types) * s->plain->time >= least_share * trial->time;
}

/* Speed is measured first, since most changes fail there and scoring takes longer. */
static hn_trial *challenge(hn_seeker *s, hn_trial *holder, hn_trial *challenger, bool exact)
{
    const double growth = 1.01;
    if (s->options->build.for_size && (double)challenger->bytes > (double)holder->bytes * growth) {
        hn_trial_drop(s, challenger, "larger");
        return holder;
    }
    if (!hn_duel(s, holder, challenger, exact ? HN_LEAD_EXACT : HN_LEAD_INEXACT)) {
        hn_trial_drop(s, challenger, "no faster");
        return holder;
    }
    bool must_hold = !exact || hn_trial_holds(s, holder);
    if (!hn_trial_holds(s, challenger) && (must_hold || challenger->problem)) {
        hn_trial_drop(s, challenger, NULL);
        return holder;
    }
    if (holder == hn_seeker_best(s))
        hn_seeker_crown(s, challenger);
    hn_trial_drop(s, holder, "slower");
    return challenger;
}

static hn_tweak flip_of(hn_seeker *s, hn_capability capability)
{
    const hn_capability_info *info = &hn_capabilities[capability];
    bool on = info->use != HN_BY_LEVEL;
    return (hn_tweak){on ? "enable" : "disable", info->name,
                      hn_format(s->arena, "%s%s", on ? "" : "no ", info->name)};
}

static bool is_flipped(const hn_trial *trial, hn_capability capability)
{
    const char *name = hn_capabilities[capability].name;
    return hn_plan_has(&trial->plan, "enable", name) || hn_plan_has(&trial->plan, "disable", name);
}

static hn_trial *try_flip(hn_seeker *s, hn_trial *holder, const hint *h)
{
    const hn_capability_info *info = &hn_capabilities[h->capability];
    bool enables = info->use != HN_BY_LEVEL;
    if (!holder->made.optimized || hn_plan_has(&holder->plan, "level", NULL) ||
        info->level > s->options->level || is_users_choice(s, h->capability) ||
        is_flipped(holder, h->capability) || (!enables && !fired(holder, h->capability)) ||
        !may_gain(s, holder, h) || !hn_seeker_goes_on(s))
        return holder;
    hn_trial *trial =
        hn_trial_begin(s, hn_plan_with(s, holder->plan, flip_of(s, h->capability)), NULL);
    if (enables && !trial->problem && !fired(trial, h->capability)) {
        hn_trial_free(trial);
        return holder;
    }
    hn_trial_finish(s, trial);
    hn_trial *winner = challenge(s, holder, trial, info->use != HN_CHANGES_RESULTS);
    if (winner == holder && !trial->scored && trial->time < holder->time)
        HN_PUSH(
            s->arena, s->slight_gains,
            (hn_slight_gain){holder->plan.precision, h->capability, holder->time / trial->time});
    return winner;
}

static hint hint_of(hn_capability capability)
{
    for (size_t i = 0; i < HN_COUNT(hints); i++) {
        if (hints[i].capability == capability)
            return hints[i];
    }
    return (hint){.capability = capability, .per_precision = true};
}

static hn_trial *try_flips(hn_seeker *s, hn_trial *trial, bool exact, const hn_trial *after)
{
    for (size_t i = 0; i < HN_COUNT(hints) + HN_CAP_COUNT; i++) {
        bool listed = i < HN_COUNT(hints);
        hint h = listed ? hints[i] : hint_of((hn_capability)(i - HN_COUNT(hints)));
        const hn_capability_info *info = &hn_capabilities[h.capability];
        if (!info->tunable || (!listed && h.op_types) || exact == (info->use == HN_CHANGES_RESULTS))
            continue;
        if (!after || h.per_precision || is_flipped(after, h.capability))
            trial = try_flip(s, trial, &h);
    }
    return trial;
}

static bool was_quantized(const hn_trial *trial, const char *name)
{
    const json_t *layers = hn_get(trial->made.quantization, "quantized");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        if (hn_streq(hn_get_string(json_array_get(layers, i), "node"), name))
            return true;
    }
    return false;
}

static bool is_small_product(const hn_surveyed *layer)
{
    enum { FEWEST_WEIGHTS = 64 * 64 };
    return layer->work == HN_WORK_PRODUCT && layer->weights < FEWEST_WEIGHTS;
}

static bool is_narrow(const hn_surveyed *layer)
{
    return layer->is_narrow;
}

/* Converting a layer's input can take longer than integers save. */
static hn_trial *try_in_float(hn_seeker *s, hn_trial *holder, bool (*chosen)(const hn_surveyed *))
{
    hn_strings names = {0};
    double share = 0;
    for (size_t i = 0; i < s->survey.nodes.count; i++) {
        const hn_surveyed *layer = s->survey.nodes.items[i];
        if (chosen(layer) && was_quantized(holder, layer->name)) {
            HN_PUSH(s->arena, names, layer->name);
            share += layer->share;
        }
    }
    size_t layers = json_array_size(hn_get(holder->made.quantization, "quantized"));
    if (share < least_share / 2 || names.count == layers || !hn_seeker_goes_on(s))
        return holder;
    hn_plan plan = holder->plan;
    hn_plan_keep(s, &plan, names);
    return challenge(s, holder, hn_trial_make(s, plan, holder), true);
}

hn_trial *hn_tune_exact(hn_seeker *s, hn_trial *trial, const hn_trial *after)
{
    if (!s->timed)
        return trial;
    trial = try_flips(s, trial, true, after);
    if (trial->made.quantized && hn_seeker_chooses_precision(s)) {
        trial = try_in_float(s, trial, is_narrow);
        trial = try_in_float(s, trial, is_small_product);
    }
    return trial;
}

/* Equalization costs a Mul wherever no constant can take it up. */
static hn_trial *try_unequalized(hn_seeker *s, hn_trial *holder)
{
    const double most_strain = 0.5;
    hn_precision precision = holder->plan.precision;
    if (!holder->made.quantized || precision == HN_PRECISION_FP16 || holder->strain > most_strain ||
        !hn_seeker_chooses_precision(s) || hn_option_given(s->options, "equalization") ||
        !hn_seeker_goes_on(s))
        return holder;
    hn_tweak tweak = {"equalization", "false", "no equalization"};
    hn_trial *trial = hn_trial_make(s, hn_plan_with(s, holder->plan, tweak), holder);
    if (!trial->problem && trial->nodes >= holder->nodes) {
        s->trials.count--;
        hn_trial_free(trial);
        return holder;
    }
    return challenge(s, holder, trial, false);
}

/* Changes that each gained too little to count may do so together. Of the approximations, which
 * stand in for each other, only the first comes along. */
static hn_trial *try_slight_gains(hn_seeker *s, hn_trial *holder)
{
    hn_plan plan = holder->plan;
    bool exact = true, approximates = false;
    for (int i = 0; i < HN_CAP_COUNT; i++)
        approximates |=
            hn_capabilities[i].use == HN_CHANGES_RESULTS && fired(holder, (hn_capability)i);
    double product = 1;
    size_t count = 0;
    for (size_t i = 0; i < s->slight_gains.count; i++) {
        const hn_slight_gain *gain = &s->slight_gains.items[i];
        bool changes_results = hn_capabilities[gain->capability].use == HN_CHANGES_RESULTS;
        if (gain->precision != plan.precision || (changes_results && approximates))
            continue;
        plan = hn_plan_with(s, plan, flip_of(s, gain->capability));
        approximates |= changes_results;
        exact &= !changes_results;
        product *= gain->ratio;
        count++;
    }
    if (count < 2 || product < (exact ? HN_LEAD_EXACT : HN_LEAD_INEXACT) || !hn_seeker_goes_on(s))
        return holder;
    return challenge(s, holder, hn_trial_make(s, plan, NULL), exact);
}

hn_trial *hn_tune_inexact(hn_seeker *s, hn_trial *trial, const hn_trial *after)
{
    bool exact_was_asked = !hn_seeker_chooses_precision(s) && !trial->made.quantized;
    if (!s->timed || exact_was_asked || s->options->build.for_size || !hn_trial_holds(s, trial))
        return trial;
    trial = try_flips(s, trial, false, after);
    return try_unequalized(s, try_slight_gains(s, trial));
}
