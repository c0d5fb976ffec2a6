/* The graph: nodes, and values that know their producer and every use.
 *
 * Read the fields freely, and change links only through the functions. Everything lives in the
 * model's arena, so a removed node or value stays readable and is flagged `removed`. Strings are
 * never NULL. `extra` holds the protobuf fields that hone does not interpret (doc strings, those
 * of later ONNX versions), to be written back as they came. */
#ifndef HN_IR_GRAPH_H
#define HN_IR_GRAPH_H

#include "ir/type.h"
#include "ops/schema.h"

typedef struct hn_model hn_model;
typedef struct hn_function hn_function;
typedef struct hn_graph hn_graph;
typedef struct hn_node hn_node;
typedef struct hn_value hn_value;
typedef struct hn_attr hn_attr;

/* Subgraphs may nest this deep, so recursion over them is safe. */
#define HN_DEEPEST_NESTING 64

typedef struct hn_sparse {
    const hn_tensor *values, *indices;
    int rank;
    const int64_t *dims;
    hn_bytes extra;
} hn_sparse;

/* A node's input or a graph's output. It may lie in a subgraph of the value's own graph. */
typedef struct hn_use {
    hn_value *value; /* NULL for an omitted optional input */
    hn_node *node;   /* NULL for a graph output */
    struct hn_use *prev, *next;
} hn_use;

struct hn_value {
    const char *name;
    size_t id; /* below model->value_ids, and the same in a clone */
    hn_graph *graph;

    /* Its source. An input may have an initializer too, as its default. */
    hn_node *producer;
    const hn_tensor *initializer;
    const hn_sparse *sparse_initializer;
    bool is_input, removed;

    hn_use *uses;
    size_t use_count, output_count; /* all uses, and those of them that are graph outputs */
    hn_value *prev, *next;          /* among the graph's initializers */

    const hn_type *declared; /* what the file claims, or NULL; it may be stale */

    /* What inference has proved. */
    const hn_type *type;    /* never NULL */
    const hn_dim *elements; /* of a small integer or bool tensor of fixed shape, or NULL */
    uint64_t changed_at;    /* by the model's clock */
};

struct hn_node {
    hn_op op;                /* HN_OP_UNKNOWN unless the node fits a known schema */
    const hn_schema *schema; /* NULL for HN_OP_UNKNOWN */
    const char *op_type, *domain, *overload, *name;

    hn_use *inputs;
    hn_value **outputs; /* NULL for an omitted one */
    hn_attr *attrs;
    int input_count, output_count, attr_count;

    hn_graph *graph;
    hn_node *prev, *next;
    hn_graph *subgraphs; /* those of its attributes, linked by `sibling` */
    bool removed;

    uint64_t inferred_at; /* by the model's clock; an edit resets it to 0 */
    uint64_t mark;        /* for a traversal, which takes its marks from hn_model_tick() */
    hn_bytes extra;
};

/* A ValueInfoProto. */
typedef struct hn_declaration {
    hn_value *value;
    const hn_type *type; /* NULL if it states none */
    hn_bytes extra;
} hn_declaration;

typedef struct hn_graph_output {
    hn_use use;          /* first, so that a use without a node can be cast to its output */
    const hn_type *type; /* as declared, or NULL */
    hn_bytes extra;
} hn_graph_output;

struct hn_graph {
    hn_model *model;
    hn_function *function; /* that it is the body of, or lies within; else NULL */
    hn_node *owner;        /* that it is an attribute of, or NULL */
    hn_graph *sibling;
    const char *name;

    hn_node *first, *last;
    size_t node_count;
    hn_value *first_initializer, *last_initializer; /* dense and sparse */
    HN_VEC(hn_declaration) inputs;
    HN_VEC(hn_graph_output *) outputs;
    HN_VEC(hn_declaration) value_info; /* entries of removed values are not written */
    hn_bytes extra;
};

/* A removed node keeps its `next`, so the loop's body may remove the current one. */
#define HN_EACH_NODE(node, graph) for (hn_node *node = (graph)->first; node; node = node->next)
#define HN_EACH_INITIALIZER(value, graph) \
    for (hn_value *value = (graph)->first_initializer; value; value = value->next)
/* The values that one graph defines, each once: inputs, initializers, then the nodes' outputs. */
#define HN_EACH_VALUE(value, in_graph)                                                \
    for (hn_value_walk value##_walk = hn_value_walk_of(in_graph); value##_walk.graph; \
         value##_walk.graph = NULL)                                                   \
        for (hn_value * value; (value = hn_value_walk_next(&value##_walk));)
/* The body must not change the value's uses. */
#define HN_EACH_USE(use, value) for (hn_use *use = (value)->uses; use; use = use->next)
/* Through subgraphs too; each node comes before its subgraphs, and `root` first. */
#define HN_EACH_NODE_DEEP(node, root) \
    for (hn_node *node = (root)->first; node; node = hn_node_next_deep(node, root))
#define HN_EACH_GRAPH(graph, root) \
    for (hn_graph *graph = (hn_graph *)(root); graph; graph = hn_graph_next_deep(graph, root))

hn_node *hn_node_next_deep(const hn_node *node, const hn_graph *root);
hn_graph *hn_graph_next_deep(const hn_graph *graph, const hn_graph *root);

typedef struct hn_value_walk {
    const hn_graph *graph;
    size_t input;
    hn_value *initializer;
    const hn_node *node;
    int output;
} hn_value_walk;

hn_value_walk hn_value_walk_of(const hn_graph *graph);
hn_value *hn_value_walk_next(hn_value_walk *walk); /* NULL at the end */

/* Graphs */

/* It becomes a subgraph once an attribute holds it. `function` is NULL outside of functions. */
hn_graph *hn_graph_new(hn_model *model, hn_function *function, const char *name);

/* The returned entries take `extra`; an input's is valid until the next is added. */
hn_declaration *hn_graph_add_input(hn_graph *graph, hn_value *value, const hn_type *type);
hn_graph_output *hn_graph_add_output(hn_graph *graph, hn_value *value, const hn_type *type);

/* Whether `graph` is `ancestor` or lies within it, so that it sees its values. */
bool hn_graph_within(const hn_graph *graph, const hn_graph *ancestor);

/* How many graphs lie around it. */
int hn_graph_depth(const hn_graph *graph);

/* Nodes here and in subgraphs. */
size_t hn_graph_count_deep(const hn_graph *graph);

/* Values */

/* Without a source as yet. The name is copied. */
hn_value *hn_value_new(hn_graph *graph, const char *name);
void hn_value_rename(hn_value *value, const char *name);

static inline bool hn_value_is_stored(const hn_value *value)
{
    return value->initializer || value->sparse_initializer;
}

static inline bool hn_value_has_source(const hn_value *value)
{
    return value->producer || value->is_input || hn_value_is_stored(value);
}

/* Whether a node makes it and it is no output: what a graph's `value_info` is for. */
static inline bool hn_value_is_inner(const hn_value *value)
{
    return value->producer && !value->removed && !value->output_count;
}

/* Sets or replaces the value's stored data, and lists it among the initializers. */
void hn_value_set_initializer(hn_value *value, const hn_tensor *tensor);
void hn_value_set_sparse_initializer(hn_value *value, const hn_sparse *sparse);

/* Takes an initializer's data away. The value lives on, for the nodes that still read it. */
void hn_value_clear_initializer(hn_value *value);

/* For an initializer that is neither used nor an input. */
void hn_value_remove_initializer(hn_value *value);

/* The value's data if no caller can change it, else NULL. Accepts NULL. That is a Constant node's
 * tensor, or an initializer, unless from IR 4 on it is an input too. */
const hn_tensor *hn_constant(const hn_value *value);

/* Points the nodes that read `old` to `value`. Graph outputs stay, as they are known by name. */
void hn_value_redirect_readers(hn_value *old, hn_value *value);
void hn_use_set(hn_use *use, hn_value *value);

/* The node of the value's only use, or NULL. */
hn_node *hn_sole_reader(const hn_value *value);

/* The producer if it is that operator, else NULL. Accepts NULL. */
static inline hn_node *hn_made_by(const hn_value *value, hn_op op)
{
    return value && value->producer && value->producer->op == op ? value->producer : NULL;
}

/* Nodes */

/* Inserted before `before`, or last if that is NULL, with every input and output omitted. */
hn_node *hn_node_new(hn_graph *graph, hn_node *before, hn_op op, int inputs, int outputs);

/* For an operator by name. It stays HN_OP_UNKNOWN until hn_node_bind() in ir/check.h. */
hn_node *hn_node_new_named(hn_graph *graph, hn_node *before, const char *domain,
                           const char *op_type, int inputs, int outputs);

/* NULL if omitted or past the end. */
static inline hn_value *hn_input(const hn_node *node, int index)
{
    return index < node->input_count ? node->inputs[index].value : NULL;
}

static inline hn_value *hn_output(const hn_node *node, int index)
{
    return index < node->output_count ? node->outputs[index] : NULL;
}

/* Both grow the list if need be. NULL omits. */
void hn_node_set_input(hn_node *node, int index, hn_value *value);
void hn_node_set_output(hn_node *node, int index, hn_value *value);

/* Inserts an Identity of the value, and returns its output, which has a fresh name. */
hn_value *hn_identity_of(hn_graph *graph, hn_node *before, hn_value *value);

/* Whether any output has a use. */
bool hn_node_is_used(const hn_node *node);

/* Drops the node's uses and those in its subgraphs, and flags its outputs removed. */
void hn_node_remove(hn_node *node);

/* Within its graph. */
void hn_node_move_before(hn_node *node, hn_node *before);

/* To the end of another graph of the model. Its values stay where they are. */
void hn_node_move_to(hn_node *node, hn_graph *graph);

/* "node 'conv1' (Conv)", or for an unnamed one "the Conv node that makes 'y'". */
const char *hn_node_label(hn_arena *arena, const hn_node *node);

#endif
