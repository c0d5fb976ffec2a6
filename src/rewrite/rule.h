/* Rewrite rules, and the patch through which one proposes a change. docs/rules.md has the syntax.
 *
 * A rule states algebra and the engine owns safety. It discards a patch that changes a type or a
 * shape, repeats work that is still needed elsewhere, makes an operator that the opset or the
 * target lacks, or computes a constant that is not finite; and it keeps the names of outputs. */
#ifndef HN_REWRITE_RULE_H
#define HN_REWRITE_RULE_H

#include "ops/traits.h"
#include "rewrite/target.h"

typedef struct hn_patch hn_patch;

/* A rule runs from its phase on, so that a later one cannot blur what an earlier one looks for. */
typedef enum hn_phase {
    HN_PHASE_TIDY,    /* no-ops, constants, shape arithmetic */
    HN_PHASE_FUSE,    /* spelled-out activations and norms */
    HN_PHASE_ATTEND,  /* attention */
    HN_PHASE_COMBINE, /* weights absorbing their neighbours, transposes moving */
    HN_PHASE_LOWER,   /* the target's own operators */
    HN_PHASE_COUNT
} hn_phase;

typedef enum hn_rule_flag {
    /* The matched nodes may live on for other readers: the rule adds no work even then. */
    HN_SHARES = 1 << 0,
    /* The algebra keeps the shape, so the rule applies where inference cannot prove that. */
    HN_KEEPS_SHAPE = 1 << 1,
    /* Only for a root that the target lacks, and into parts that it is known to have. */
    HN_EXPANDS = 1 << 2
} hn_rule_flag;

/* A table of rules ends with {0}. Rules must all point one way, or rewriting would never end. */
typedef struct hn_rule {
    const char *name;
    int capability; /* an hn_capability */
    hn_phase phase;
    unsigned flags;
    const char *from;
    const char *when; /* a condition on the match, or NULL */
    /* What replaces the root's result: `to`, or what `build` returns, which is NULL to decline.
     * A builder that has replaced it through hn_replace() returns the result itself. */
    const char *to;
    hn_value *(*build)(hn_patch *p);
} hn_rule;

/* What a rule may read of its patch. New nodes stand in the graph, before the root, from the
 * moment they are made: count a value's uses before making any. */
struct hn_patch {
    hn_node *root;
    hn_value *result; /* the root's first output that is not omitted */
    hn_model *model;
    hn_dims *dims;
    const hn_target *target;
};

/* Declining. Returns NULL; from then on, so does every call that makes a value. The reason is what
 * `hone optimize --why` shows. A plain NULL declines too, where nobody would ask why. */
hn_value *hn_refuse(hn_patch *p, const char *format, ...) HN_PRINTF(2, 3);

/* Tests a condition over the bound names, as `when` does. It must be a string literal. */
bool hn_holds(hn_patch *p, const char *condition);

/* Names */

/* What the pattern or hn_let() bound. NULL for an omitted input and for a bare number. */
hn_value *hn_bound(hn_patch *p, const char *name);
hn_node *hn_bound_node(hn_patch *p, const char *name); /* its producer */

/* `name` must outlive the patch, as a literal does. A NULL value stands for an omitted input. */
void hn_let(hn_patch *p, const char *name, hn_value *value);
void hn_let_ints(hn_patch *p, const char *name, const int64_t *values, int count);
/* A number takes the type that its place calls for: an attribute's, or a fellow operand's. */
void hn_let_number(hn_patch *p, const char *name, double number);

/* Making values */

/* Builds an expression over the bound names. What is constant in it is computed at once, and sums
 * and products of real constants in double precision. `expression` must be a string literal. */
hn_value *hn_emit(hn_patch *p, const char *expression);

/* The tensor must live in the model's arena. A NULL one declines. */
hn_value *hn_new_constant(hn_patch *p, const hn_tensor *tensor);
hn_value *hn_new_ints(hn_patch *p, const int64_t *values, int count);

/* A constant under another shape of the same count. */
hn_value *hn_new_reshaped(hn_patch *p, hn_value *constant, int rank, const int64_t *dims);

/* A node by hand: begin it, give it inputs and attributes, and finish it. Beginning never fails.
 * Finishing checks it and infers its outputs, and returns the first, or its constant value. */
hn_node *hn_begin_node(hn_patch *p, hn_op op, int outputs);
hn_node *hn_begin_copy(hn_patch *p, const hn_node *node); /* of one without subgraphs */
hn_value *hn_finish_node(hn_patch *p, hn_node *node);
void hn_set_inputs(hn_node *node, hn_value *const *inputs, int count);

/* A finished copy of the node that has another value as one input. */
hn_value *hn_new_with_input(hn_patch *p, const hn_node *node, int index, hn_value *input);

/* Sets a list such as `axes` as an attribute or as an input, whichever this opset has. */
void hn_set_ints(hn_patch *p, hn_node *node, const char *name, const int64_t *values, int count);

/* Copies the body of a subgraph that has no inputs in front of the root. */
void hn_inline_graph(hn_patch *p, const hn_graph *graph, hn_value **results);

/* Whether the opset and the target have the operator. */
bool hn_can_make(const hn_patch *p, hn_op op);

/* Beyond the pattern */

/* Declares a node whose work the patch takes over, as the pattern's own nodes are. */
void hn_absorb(hn_patch *p, hn_node *node);

/* Replaces another value of the root's graph along with the result, and absorbs its producer. */
void hn_replace(hn_patch *p, hn_value *old, hn_value *value);

/* Replaces each output of the root that is not omitted, and returns the root's result. */
hn_value *hn_replace_outputs(hn_patch *p, hn_value *const *values);

/* Memory until the patch ends. */
hn_arena *hn_scratch(hn_patch *p);

/* A map of the rule's own, emptied before each sweep. A sweep meets nodes in order, so whatever is
 * remembered there precedes the root, as long as hn_in_order() holds. */
hn_map *hn_memo(hn_patch *p);
bool hn_in_order(const hn_patch *p);

/* Declares that the patch makes the file larger by `bytes`, or smaller. Returns false, having
 * declined, if that is more than the model's allowance for growth has left. */
bool hn_grow(hn_patch *p, int64_t bytes);

/* The same for a changed copy of a constant, which costs room if others read the constant too. */
bool hn_rewrite_weight(hn_patch *p, const hn_value *weight);

#endif
