/* --freeze-weights: which inputs it makes constants, and what a command says about that. */
#ifndef HN_COMMANDS_COMMON_FREEZE_H
#define HN_COMMANDS_COMMON_FREEZE_H

#include "commands/common/bench.h"
#include "passes/defaults.h"
#include "views/view.h"

typedef struct hn_freezing {
    bool asked;
    hn_strings names; /* of the inputs that it freezes, or would */
    hn_defaults kept; /* the other inputs with a default */
    bool helps;       /* a layer's weight is among the names */
} hn_freezing;

/* Reads the bench's samples if it must, since an input that they feed is kept. It fails only if
 * `asked`. */
hone_status hn_plan_freezing(const hn_bench *bench, const hn_model *model, bool asked,
                             hn_freezing *out, hone_error *err);

static inline bool hn_freezes(const hn_freezing *plan)
{
    return plan->asked && plan->names.count;
}

/* A copy that lives as long as `arena`, or the model itself if nothing is to be frozen. */
const hn_model *hn_frozen_model(hn_arena *arena, const hn_model *model, const hn_freezing *plan);

/* Adds "frozen_inputs" and "kept_inputs" if it was asked for, or else "weights_as_inputs" if it
 * would help. */
void hn_put_freezing(json_t *result, const hn_freezing *plan);

/* Advice to use the flag, or NULL if the result does not call for it. */
const char *hn_show_freezing_hint(const hn_text *out, const json_t *result);

/* Those members in words, for the end of any command's text. */
hn_view hn_view_freezing;

/* Yields `status`. If that is a provider's refusal, the error names the flag where it may help. */
hone_status hn_suggest_freezing(const hn_freezing *plan, hone_status status, hone_error *err);

#endif
