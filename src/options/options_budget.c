#include "options/setting.h"

static hone_status state_limit(const hn_setting *s)
{
    hn_budget *budget = &s->options->budget;
    ptrdiff_t measure = (double *)s->field - budget->limits;
    budget->stated[measure] = true;
    return measure == HN_MEASURE_COSINE     ? hn_set_fraction(s)
           : measure == HN_MEASURE_ACCURACY ? hn_set_percentage(s)
                                            : hn_set_limit(s);
}

static hone_status add_kind(const hn_setting *s)
{
    hn_setting word = *s;
    const char *output = hn_split_name(s, &word.value);
    if (!output)
        return hn_refuse_setting(s, "an output and its kind, such as logits=classes");
    int kind;
    HN_TRY(hn_choose_word(&word, hn_kind_names, HN_KIND_COUNT, &kind));
    HN_PUSH(s->arena, s->options->budget.kinds, (hn_stated_kind){output, (hn_kind)kind});
    return HONE_OK;
}

#define LIMIT(measure) state_limit, HN_FIELD(budget.limits[measure])

const hn_option hn_budget_options[] = {
    {"max-kl", LIMIT(HN_MEASURE_KL), .most = 100},
    {"max-binary-kl", LIMIT(HN_MEASURE_BINARY_KL), .most = 100},
    {"max-embedding-error", LIMIT(HN_MEASURE_EMBEDDING), .most = 100},
    {"max-quantity-error", LIMIT(HN_MEASURE_QUANTITY), .most = 100},
    {"max-rank-error", LIMIT(HN_MEASURE_RANK), .most = 2},
    {"max-changed", LIMIT(HN_MEASURE_CHANGED), .most = 1},
    {"min-cosine", LIMIT(HN_MEASURE_COSINE)},
    {"max-accuracy-drop", LIMIT(HN_MEASURE_ACCURACY)},
    {"output-kind", .set = add_kind},
    {0},
};
