/* A model: its graph, functions, opsets and metadata. */
#ifndef HN_IR_MODEL_H
#define HN_IR_MODEL_H

#include "base/map.h"
#include "ir/attr.h"

typedef struct hn_opset {
    const char *domain; /* as spelled in the file */
    int64_t version;
    hn_bytes extra;
} hn_opset;

typedef HN_VEC(hn_opset) hn_opsets;

typedef struct hn_metadata {
    const char *key;
    hn_bytes value; /* followed by a NUL */
    hn_bytes extra;
} hn_metadata;

struct hn_function {
    const char *name, *domain, *overload;
    hn_graph *body; /* its inputs and outputs declare no types */
    hn_strings attr_names;
    HN_VEC(hn_attr) attr_defaults; /* further attributes, each with its default */
    hn_opsets opsets;
    hn_bytes extra;
};

struct hn_model {
    hn_arena *arena; /* holds the model itself, and its mapped files */
    hn_dims *dims;

    int64_t ir_version, model_version;
    const char *producer_name, *producer_version, *domain, *doc_string;
    hn_opsets opsets;
    HN_VEC(hn_metadata) metadata;
    HN_VEC(hn_function *) functions;
    hn_graph *graph;
    hn_bytes extra;

    const char *path;                 /* that it was opened by, or "" */
    HN_VEC(const hn_mapping *) files; /* that file, then those of its external data */
    bool had_external_data;
    bool differs_from_file; /* though it still goes by that path */

    size_t value_ids;
    uint64_t clock;
    hn_map *names; /* every value and node name, once a fresh one has been asked for */
};

/* With an empty graph, in an arena of its own. */
hn_model *hn_model_new(void);
void hn_model_free(hn_model *model); /* accepts NULL */

/* Fails if the model's file or its external data was written to in place. */
hone_status hn_model_check_files(const hn_model *model, hone_error *err);

static inline uint64_t hn_model_tick(hn_model *model)
{
    return ++model->clock;
}

/* The imported version of a domain, or 0. */
int64_t hn_opsets_version(const hn_opsets *opsets, const char *domain);

/* The same for a graph, which inside a function follows the function's imports. */
int64_t hn_graph_opset(const hn_graph *graph, const char *domain);

/* The version of an operator in force in a graph, or NULL. com.microsoft has only one opset, so it
 * counts as imported: whoever uses it calls hn_model_import(). */
const hn_schema *hn_graph_schema(const hn_graph *graph, hn_op op);

/* Adds or changes an import, raising the IR version if the opset needs that. Nodes keep their
 * schemas: see hn_model_bind() in ir/check.h. */
void hn_model_import(hn_model *model, const char *domain, int64_t version);

/* Raises the IR version to at least `version`. From 4 on an initializer listed as an input can be
 * overridden, so on the way there those leave the inputs and stay constants. */
void hn_model_require_ir(hn_model *model, int64_t version);

/* Whether a node outside its functions is of that domain. */
bool hn_model_uses_domain(const hn_model *model, const char *domain);

/* The local function that a node calls, or NULL. */
hn_function *hn_model_function(const hn_model *model, const hn_node *call);

/* Its body, then the graphs among its defaults. */
typedef HN_VEC(hn_graph *) hn_graphs;
hn_graphs hn_function_graphs(hn_arena *arena, const hn_function *function);

/* What the function's body means by `@name`: the call's attribute, else the default, else NULL. */
const hn_attr *hn_call_attr(const hn_node *call, const hn_function *function, const char *name);

/* `hint`, or `hint_N`: a name that no value or node has had anywhere in the model. */
const char *hn_model_fresh_name(hn_model *model, const char *hint);
void hn_model_reserve_name(hn_model *model, const char *name);

/* Whether the file at its path still holds it. */
static inline bool hn_model_is_saved(const hn_model *model)
{
    return *model->path && !model->differs_from_file && model->files.count &&
           hn_mapping_is_current(model->files.items[0]);
}

/* Whether a caller must feed the graph input, since it has no default. */
static inline bool hn_is_required_input(const hn_value *value)
{
    return value->is_input && !hn_value_is_stored(value);
}

#endif
