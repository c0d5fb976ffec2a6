/* `hone optimize`: the rewrites, and the proof that they keep the results. */
#ifndef HN_COMMANDS_OPTIMIZE_OPTIMIZE_H
#define HN_COMMANDS_OPTIMIZE_OPTIMIZE_H

#include "commands/common/judgement.h"
#include "commands/optimize/verify.h"
#include "options/capabilities.h"
#include "views/view.h"

typedef struct hn_optimize_request {
    const hn_model *model;
    hn_optimize_options options;
    const char *config; /* a file of capabilities, or NULL */
    hn_strings spared;  /* nodes that no rewrite may remove */
    bool no_verify;
    bool no_runtime; /* not even for folding */
} hn_optimize_request;

/* All of it lives in the bench's arena. */
typedef struct hn_optimized {
    hn_optimize_request request;
    const char *provider;
    hn_choices choices;
    bool dry_run;

    hn_model *model;
    hn_changes changes;
    hn_misses misses;        /* of the capability that "why" names */
    const char *opset_cause; /* the capability that the opset was raised for, or NULL */
    hn_strings lacking;      /* operators that the target lacks and no rule could spell out */
    hn_verification verification;
} hn_optimized;

/* For the bench's provider as it stands; see hn_target_resolve(). */
hone_status hn_optimize(const hn_bench *bench, hn_optimize_request request, hn_optimized *out,
                        hone_error *err);

typedef struct hn_rule_count {
    const hn_rule *rule;
    int64_t count;
} hn_rule_count;

typedef HN_VEC(hn_rule_count) hn_rule_counts; /* in the order in which they first fired */

void hn_count_rules(hn_arena *arena, hn_changes changes, hn_rule_counts *counts);

/* The node that it was made at, or else the value; "" for the whole model. */
static inline const char *hn_change_place(const hn_change *change)
{
    return *change->node ? change->node : change->value;
}

/* json.c */

void hn_put_optimized(json_t *result, const hn_optimized *optimized);

/* Adds "rules". Unless `places` is NULL, each also says at which of those it fired. */
void hn_put_rules(json_t *object, hn_rule_counts counts, const hn_changes *places);

/* Adds "held_back" and "banned". */
void hn_put_left_out(json_t *object, const hn_verification *verification);

extern const char *const hn_verification_names[];

/* Adds "capabilities", each with its level and its rules, and "winml_names". */
void hn_put_capabilities(json_t *result);

/* text.c */

hn_view hn_view_optimize, hn_view_capabilities;

#endif
