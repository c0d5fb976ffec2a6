#include "quality/budget.h"

#include "quality/measure.h"

const char *const hn_kind_names[HN_KIND_COUNT] = {"classes",  "probabilities", "embedding",
                                                  "quantity", "decision",      "state"};

#define ADDRESS(id, measure) &(measure),
const hn_measure *const hn_measures[HN_MEASURE_COUNT] = {HN_MEASURE_TABLE(ADDRESS)};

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
    for (int i = 0; i < HN_MEASURE_COUNT; i++) {
        if (budget->stated[i] && hn_measures[i]->kind == HN_WHOLE_MODEL)
            return true;
    }
    return false;
}

hn_stated_kind hn_budget_stated(const hn_budget *budget, const char *output)
{
    for (size_t i = budget->kinds.count; i-- > 0;) {
        if (hn_streq(budget->kinds.items[i].output, output))
            return budget->kinds.items[i];
    }
    return (hn_stated_kind){output, .kind = HN_KIND_COUNT};
}

hn_kind hn_budget_kind(const hn_budget *budget, const char *output)
{
    return hn_budget_stated(budget, output).kind;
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
