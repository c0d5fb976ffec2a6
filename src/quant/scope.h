/* Which nodes a quantizer may touch, and its record of what it did. Shared by all precisions. */
#ifndef HN_QUANT_SCOPE_H
#define HN_QUANT_SCOPE_H

#include "ir/model.h"
#include "os/path.h"
#include "quant/recipe.h"

#define HN_IN_FUNCTION "it is inside a local function"
#define HN_NOT_FINITE "its weights hold an infinity or NaN"

typedef struct hn_quant_entry {
    const char *node, *op_type;
    const char *reason; /* why it was left as it is; NULL if it was quantized */
} hn_quant_entry;

/* Start with hn_quant_scope_new(). */
typedef struct hn_quant_scope {
    hn_arena *arena;
    hn_strings op_types; /* empty allows all */
    hn_map excluded, wide;
    HN_VEC(hn_quant_entry) entries;
    size_t quantized;
} hn_quant_scope;

/* What one run of a quantizer works with. */
typedef struct hn_quant_job {
    hn_arena *arena;       /* for what only this run needs */
    const hn_model *model; /* sorted, inferred, and at hn_recipe_opset() or later */
    hn_quant_scope *scope;
    const hn_quant_recipe *recipe;
    const struct hn_calibration *calibration; /* may be NULL */
    struct hn_rounded *rounded;               /* may be NULL */
} hn_quant_job;

/* A node goes by its name, or without one by that of its first output. */
const char *hn_quant_node_name(const hn_node *node);

/* The first name that no node of the model goes by, or NULL. */
const char *hn_quant_missing_name(const hn_model *model, hn_strings names);

/* Fails unless a node goes by the name, and suggests the nearest. */
hone_status hn_quant_check_name(const hn_model *model, const char *flag, const char *name,
                                hone_error *err);

hn_quant_scope hn_quant_scope_new(hn_arena *arena, hn_strings op_types, hn_strings exclude_nodes);

/* Both strings must outlive the scope. */
void hn_quant_exclude(hn_quant_scope *scope, const char *node, const char *reason);

/* Gives the node twice the bits: 8-bit weights among 4-bit ones, or 16-bit activations among 8-bit
 * ones. The name must outlive the scope. */
void hn_quant_widen(hn_quant_scope *scope, const char *node);
bool hn_quant_is_wide(const hn_quant_scope *scope, const hn_node *node);

/* Whether --op-types names the node's operator. */
bool hn_quant_is_listed(const hn_quant_scope *scope, const hn_node *node);

/* Why the user, or the budget, wants the node left, or NULL. */
const char *hn_quant_exclusion(const hn_quant_scope *scope, const hn_node *node);

void hn_quant_record(hn_quant_scope *scope, const hn_node *node, const char *reason);

/* Whether the node reads a float constant large enough that a user would ask why it was left. */
bool hn_quant_has_weights(const hn_node *node);

#endif
