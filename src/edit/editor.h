/* Editing the main graph of a model by name, in place.
 *
 * Each name has one value, with or without a source, so the model may break the IR's rules until
 * hn_editor_finish() has passed. Nodes outside of the graph wait in a graph of their own, where
 * they hold their names through values that nothing else shares. */
#ifndef HN_EDIT_EDITOR_H
#define HN_EDIT_EDITOR_H

#include "format/parts.h"
#include "hone/graph.h"
#include "ir/order.h"

enum { HN_DECLARED_PARTS = HONE_PART_VALUE_INFO + 1 };

typedef struct hn_editor hn_editor;
typedef HN_VEC(hone_node *) hn_handles;

typedef struct hn_symbol {
    hn_value *value;
    hn_handles producers;
    /* For each hone_part, its place in the graph's list plus one, or 0. An entry that no symbol
     * points to was removed, and stays in the list until hn_editor_compact(). */
    size_t at[HN_DECLARED_PARTS];
    bool introduced; /* by an edit */
} hn_symbol;

struct hone_node {
    hone_model *owner;
    hn_editor *editor;
    hn_node *node;
    size_t place;                           /* rises along the graph */
    hone_node *next_of_name, *prev_of_name; /* a ring of the graph's nodes of one name */
    bool newly_named;
    uint64_t mark;
};

struct hn_editor {
    hone_model *owner;
    hn_model *model;    /* whose arena holds all of this */
    hn_model *unedited; /* a clone, to tell what edits broke from what came broken */
    hn_graph *outside;
    hn_map symbols, named; /* by name */
    hn_map handles;        /* by node */
    hn_map output_owners;  /* the node around a subgraph's output that is an outer value */
    size_t places;
    bool indexed; /* once set, every new name comes from an edit */
    bool unfinished, may_change_types;
    bool retired; /* a stage has given the owner another model */
};

/* editor.c */

hn_editor *hn_editor_new(hone_model *owner, hn_arena *owners_arena, hn_model *model);

/* Every edit calls this. */
void hn_editor_changed(hn_editor *e, bool may_change_types);

hn_symbol *hn_symbol_find(const hn_editor *e, const char *name); /* NULL for a new name */
hn_symbol *hn_symbol_for(hn_editor *e, const char *name);

hone_node *hn_handle_for(hn_editor *e, hn_node *node);
bool hn_handle_is_inside(const hone_node *handle); /* the graph of its editor */

/* The node of the main graph that holds the use; NULL for an output of that graph. */
hone_node *hn_reader_of(hn_editor *e, const hn_use *use);

/* What stands for a name in that node; NULL for "". */
hn_value *hn_value_for(hone_node *handle, const char *name);
void hn_handle_set_output(hone_node *handle, int index, const char *name);

/* Links a node to the graph's values of the names that it reads and writes, or unlinks it. */
void hn_handle_connect(hone_node *handle);
void hn_handle_disconnect(hone_node *handle);

void hn_handle_list_name(hone_node *handle);
void hn_handle_unlist_name(hone_node *handle);

/* nodes.c */

hone_node *hn_edit_new_node(hn_editor *e, const char *domain, const char *op_type);
hone_status hn_edit_add_nodes(hn_editor *e, hone_node *const *nodes, size_t count, hone_error *err);
hone_status hn_edit_remove_nodes(hn_editor *e, hone_node *const *nodes, size_t count,
                                 hone_error *err);

void hn_edit_set_name(hone_node *handle, const char *name);
void hn_edit_set_operator(hone_node *handle, const char *domain, const char *op_type);
void hn_edit_set_inputs(hone_node *handle, const char *const *names, int count);
void hn_edit_set_outputs(hone_node *handle, const char *const *names, int count);
void hn_edit_replace_input(hone_node *handle, const char *old, const char *name);
void hn_edit_replace_output(hone_node *handle, const char *old, const char *name);

/* `attr` lives in the model's arena; NULL removes. */
hone_status hn_edit_set_attr(hone_node *handle, const char *name, const hn_attr *attr,
                             hone_error *err);

/* Lists of operators, each NULL or ending at NULL. */
typedef struct hn_op_filter {
    const char *const *only, *const *except;
} hn_op_filter;

void hn_edit_replace_inputs(hn_editor *e, const char *old, const char *name, hn_op_filter filter);
void hn_edit_replace_outputs(hn_editor *e, const char *old, const char *name, hn_op_filter filter);

/* tensors.c */

hn_strings hn_edit_names(hn_arena *arena, hn_editor *e, hone_part part);

/* False if there is none. */
bool hn_edit_declaration(hn_editor *e, hone_part part, const char *name, hn_declaration *out);

void hn_edit_declare(hn_editor *e, hone_part part, hn_info info);
void hn_edit_set_initializer(hn_editor *e, const char *name, const hn_tensor *tensor);
hone_status hn_edit_remove_parts(hn_editor *e, hone_part part, const char *const *names,
                                 size_t count, hone_error *err);
hone_status hn_edit_rename(hn_editor *e, const char *old, const char *name, hone_error *err);
void hn_edit_remove_unused_constants(hn_editor *e);

/* Of an initializer or a Constant node, else NULL. */
const hn_tensor *hn_edit_constant(hn_editor *e, const char *name);

/* From "batch,3,?"; a NULL `shape` has no rank. */
hone_status hn_edit_parse_type(hn_model *model, hn_dtype dtype, const char *shape,
                               const hn_type **out, hone_error *err);

/* Drops removed entries from the graph's lists. Whoever else changes those lists compacts before,
 * and calls hn_editor_index_declarations() after. */
void hn_editor_compact(hn_editor *e);
void hn_editor_index_declarations(hn_editor *e);

/* neighbours.c: the lists live in `arena`. */

hone_node *hn_edit_producer(const hn_editor *e, const char *name);
hn_handles hn_edit_consumers(hn_arena *arena, hn_editor *e, const char *name);
hn_handles hn_edit_parents(hn_arena *arena, hn_editor *e, const hone_node *handle);
hn_handles hn_edit_children(hn_arena *arena, hn_editor *e, const hone_node *handle);
hn_handles hn_edit_chain(hn_arena *arena, hn_editor *e, hone_node *const *starts,
                         size_t start_count, hone_node *const *stops, size_t stop_count);

/* scales.c */

typedef struct hn_scale_names {
    const char *scale, *zero_point; /* each may be NULL */
} hn_scale_names;

hn_scale_names hn_edit_scale_zero(hn_editor *e, const char *name);

/* finish.c */

hone_status hn_editor_sort(hn_editor *e, hone_error *err);

/* Makes the model one that the rest of hone can take, or says what is broken. */
hone_status hn_editor_finish(hn_editor *e, hone_error *err);

/* Renames the values of a node's subgraphs that edits have made clash with outer names. */
void hn_edit_unshadow(hn_editor *e, hn_node *node);

/* extract.c */

/* See hone_extract(). The caller frees *out, which is NULL on failure. */
hone_status hn_extract(const hn_model *model, hn_strings inputs, hn_strings outputs, hn_model **out,
                       hone_error *err);

/* copy.c */

/* A clone that shares nothing that changes, and so may go to another thread. */
hn_model *hn_model_clone_apart(const hn_model *model);

#endif
