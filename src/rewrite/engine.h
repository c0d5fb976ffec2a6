/* What the parts of the rewrite engine share. Rules see only rule.h. */
#ifndef HN_REWRITE_ENGINE_H
#define HN_REWRITE_ENGINE_H

#include "ir/order.h"
#include "rewrite/driver.h"
#include "rewrite/syntax.h"

/* A value, a bare number, a list or a string. None of them for what is omitted or not known. */
typedef struct hn_operand {
    hn_value *value;
    bool is_number;
    double number;
    hn_shape list; /* if it is ranked */
    const char *string;
} hn_operand;

typedef struct hn_name_binding {
    const char *name;
    hn_operand operand;
    hn_op inverse; /* Sub or Div if the graph has the constant's inverse; else HN_OP_UNKNOWN */
} hn_name_binding;

typedef struct hn_staged_constant {
    hn_value *value;
    hn_dtype rounds_to; /* for one kept in double precision meanwhile; else HN_UNDEFINED */
    const char *hint;   /* the name of the constant that it derives from, or NULL */
} hn_staged_constant;

typedef struct hn_replacement {
    hn_value *old, *value;
} hn_replacement;

typedef struct hn_loaded_rule {
    const hn_rule *rule;
    const hn_term *pattern;
    hn_map memo;
} hn_loaded_rule;

typedef struct hn_engine {
    hn_patch patch; /* first, so that a rule's patch leads back here */
    hn_arena *arena;
    const hn_rewrite_plan *plan;
    hn_journal *journal;
    hn_map expressions; /* parsed, by the address of their text */
    hone_error fault;   /* a mistake in a rule, which ends the rewriting */
    bool out_of_order;
    int64_t allowance; /* the bytes by which the file may still grow */

    /* The match under way */
    hn_loaded_rule *current;
    HN_VEC(hn_name_binding) bindings;
    HN_VEC(hn_node *) absorbed;
    int shaped_literals; /* matched numbers that are not scalars, and so might broadcast */

    /* The patch under way */
    hn_arena *scratch;
    bool refused;
    HN_VEC(hn_node *) staged;
    HN_VEC(hn_staged_constant) constants;
    HN_VEC(hn_replacement) replacements;
    hn_map replaced; /* their old values, in scratch memory */
    int64_t growth;
    hn_node *resume; /* after a commit, its first new node or NULL */

    /* The closest miss at this node, while explaining */
    bool explaining;
    size_t closest, worth_telling; /* in matched nodes */
    hone_error reason;

    /* Constants */
    hn_map known_constants;
    uint64_t merged_at;
    HN_VEC(hn_bytes) buffers; /* large ones that were computed here */
    size_t buffered_bytes;
} hn_engine;

static inline hn_engine *hn_engine_of(hn_patch *p)
{
    return (hn_engine *)p;
}

/* match.c: tries each way that the current rule fits the root, until a patch is committed. */
bool hn_match_and_apply(hn_engine *e);

/* Notes why the match failed, if it is the closest yet. Returns false. */
bool hn_note_miss(hn_engine *e, size_t progress, const char *format, ...) HN_PRINTF(3, 4);

/* patch.c */
const hn_name_binding *hn_binding_find(const hn_engine *e, const char *name);
hn_operand hn_operand_of(hn_engine *e, const char *name);
hn_value *hn_fault(hn_engine *e, const char *problem);

/* emit.c: parses each text once. NULL after a fault. */
const hn_term *hn_parsed(hn_engine *e, const char *text);

/* functions.c */
hn_operand hn_evaluate_term(hn_engine *e, const hn_term *term);
bool hn_is_true(hn_engine *e, const hn_term *condition);

/* stage.c */
hn_dtype hn_final_dtype(hn_engine *e, const hn_value *value);
hn_value *hn_rounded(hn_engine *e, hn_value *value); /* to its final type */
hn_value *hn_combine(hn_engine *e, hn_op op, hn_operand a, hn_operand b);

/* commit.c: builds the current match's patch, and commits or discards it. */
bool hn_try_patch(hn_engine *e);

/* The commit's check for repeated work, made early, before work that is costly to throw away. */
bool hn_match_goes_away(hn_engine *e);

/* Removes a node that nothing reads, and whatever only it needed. */
void hn_remove_dead(hn_engine *e, hn_node *node);

/* constants.c */
int64_t hn_growth_allowance(const hn_model *model);
void hn_tidy_constants(hn_engine *e);
void hn_track_buffer(hn_engine *e, const hn_tensor *tensor);
void hn_release_buffers(hn_engine *e);

/* Whether the opset has the operator, and it is ONNX's or one that the target may be given. */
bool hn_can_spell(const hn_patch *p, hn_op op);

#endif
