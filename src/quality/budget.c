#include "quality/budget.h"

#include "quality/measure.h"

const char *const hn_kind_names[HN_KIND_COUNT] = {"classes",  "probabilities", "embedding",
                                                  "quantity", "decision",      "state"};

const hn_measure *const hn_measures[HN_MEASURE_COUNT] = {
    &hn_measure_kl,       &hn_measure_binary_kl, &hn_measure_embedding,
    &hn_measure_quantity, &hn_measure_rank,      &hn_measure_changed,
    &hn_measure_cosine,   &hn_measure_accuracy,  &hn_measure_custom};

const char *hn_budget_flag(const hn_budget *budget)
{
    for (int i = 0; i < HN_MEASURE_COUNT; i++) {
        if (budget->stated[i])
            return hn_measures[i]->flag;
    }
    return NULL;
}

bool hn_budget_is_stated(const hn_budget *budget)
{
    return hn_budget_flag(budget) != NULL;
}

bool hn_budget_replaces_default(const hn_budget *budget)
{
    return budget->stated[HN_MEASURE_COSINE] || budget->stated[HN_MEASURE_ACCURACY] ||
           budget->stated[HN_MEASURE_CUSTOM];
}

hn_kind hn_budget_kind(const hn_budget *budget, const char *output)
{
    for (size_t i = budget->kinds.count; i-- > 0;) {
        if (hn_streq(budget->kinds.items[i].output, output))
            return budget->kinds.items[i].kind;
    }
    return HN_KIND_COUNT;
}

hn_strings hn_budget_states(hn_arena *arena, const hn_budget *budget)
{
    hn_strings states = {0};
    for (size_t i = 0; i < budget->kinds.count; i++) {
        const char *output = budget->kinds.items[i].output;
        if (hn_budget_kind(budget, output) == HN_KIND_STATE)
            HN_PUSH(arena, states, output);
    }
    return states;
}
