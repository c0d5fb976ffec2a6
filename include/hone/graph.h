/* Reading and editing a model's graph.
 *
 * Nodes are joined by the names of tensors, as in the file. Between edits a graph may be
 * incomplete: a name may have no producer or two, and nodes may be out of order or in a cycle.
 * Saving, copying and every stage first put the nodes in order, and refuse a graph that is still
 * broken, be it in its wiring or in types and shapes that cannot fit, with HONE_ERROR_MODEL and the
 * cause. An edit that is refused changes nothing. One that fails with HONE_ERROR_MEMORY may be half
 * done, and the model is then fit only to be freed.
 *
 * The calls work on the main graph. A node reads whatever its subgraphs capture: it is among the
 * consumers of those names, and replacing or renaming one reaches inside. To edit a subgraph
 * itself, set the attribute that holds it.
 *
 * Arguments are copied. Nodes, strings and tensor data that calls yield are borrowed until the
 * model is freed, whatever edits or stages follow. Lists and serialized protos are the caller's, to
 * give to hone_free(); they are NULL on failure. */
#ifndef HONE_GRAPH_H
#define HONE_GRAPH_H

#include "memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A node has one handle, so handles can be compared. It counts as a part of its model: one thread
 * at a time may use the two. */
typedef struct hone_node hone_node;

/* Whether the model was read with external data, and so is saved with it. */
HONE_API bool hone_model_has_external_data(const hone_model *model);

/* Versions. The standard domain is "". Both getters give 0 for what is absent. */

HONE_API int64_t hone_model_ir_version(const hone_model *model);
HONE_API int64_t hone_model_opset(const hone_model *model, const char *domain);
HONE_API hone_status hone_model_set_ir_version(hone_model *model, int64_t version, hone_error *err);

/* Adds or changes an import, and raises the IR version if that needs it. No node is converted: the
 * option "opset" of hone_optimize() does that. */
HONE_API hone_status hone_model_set_opset(hone_model *model, const char *domain, int64_t version,
                                          hone_error *err);

/* The parts of a model that go by a name */

typedef enum hone_part {
    HONE_PART_INPUT = 0, /* these three are ValueInfoProtos */
    HONE_PART_OUTPUT = 1,
    HONE_PART_VALUE_INFO = 2,
    HONE_PART_INITIALIZER = 3, /* a TensorProto; sparse ones are kept, but not listed */
    HONE_PART_OPSET = 4,       /* for hone_model_names() alone, which lists the domains */
    HONE_PART_MODEL = 5 /* for hone_model_get_part() alone: all as it stands, even if incomplete */
} hone_part;

/* In the model's order. */
HONE_API hone_status hone_model_names(hone_model *model, hone_part part, const char ***names,
                                      size_t *count, hone_error *err);

/* *proto is NULL if there is no such part. */
HONE_API hone_status hone_model_get_part(hone_model *model, hone_part part, const char *name,
                                         void **proto, size_t *size, hone_error *err);

/* Each serialized proto takes the place of the part of its name, or else goes last. */
HONE_API hone_status hone_model_set_parts(hone_model *model, hone_part part,
                                          const void *const *protos, const size_t *sizes,
                                          size_t count, hone_error *err);

/* All must exist. An initializer that is listed as an input leaves the inputs too. */
HONE_API hone_status hone_model_remove_parts(hone_model *model, hone_part part,
                                             const char *const *names, size_t count,
                                             hone_error *err);

/* Sets an input, output or value info to a tensor. `type` is a TensorProto.DataType, such as 1 for
 * float. `shape` is as "batch,3,224,?", "" for a scalar, or NULL if the rank is unknown. */
HONE_API hone_status hone_model_declare(hone_model *model, hone_part part, const char *name,
                                        int type, const char *shape, hone_error *err);

/* Adds or replaces an initializer. `data` is laid out as TensorProto.raw_data; strings each end in
 * a NUL. */
HONE_API hone_status hone_model_set_initializer(hone_model *model, const char *name, int type,
                                                const int64_t *dims, size_t rank, const void *data,
                                                size_t size, hone_error *err);

/* Views an initializer, or the tensor of a Constant node, without a copy. *type is 0 if the name is
 * neither. The data is laid out as raw_data, is read-only, and need not be aligned; it is NULL for
 * strings. Any of the five results may be left out with NULL. */
HONE_API hone_status hone_model_view_constant(hone_model *model, const char *name, int *type,
                                              const int64_t **dims, size_t *rank, const void **data,
                                              size_t *size, hone_error *err);

/* Making, adding and removing nodes */

/* A node that is not in the graph yet. `name` may be NULL; "" omits an input or output. */
HONE_API hone_status hone_node_new(hone_node **out, hone_model *model, const char *domain,
                                   const char *op_type, const char *name, const char *const *inputs,
                                   size_t input_count, const char *const *outputs,
                                   size_t output_count, hone_error *err);

/* The same from a serialized NodeProto, and back. */
HONE_API hone_status hone_node_from_proto(hone_node **out, hone_model *model, const void *proto,
                                          size_t size, hone_error *err);
HONE_API hone_status hone_node_to_proto(hone_node *node, void **proto, size_t *size,
                                        hone_error *err);

/* Appends nodes of this model that are not in its graph. */
HONE_API hone_status hone_model_add_nodes(hone_model *model, hone_node *const *nodes, size_t count,
                                          hone_error *err);

/* A removed node keeps its names and attributes, and may be read, changed and added again. */
HONE_API hone_status hone_model_remove_nodes(hone_model *model, hone_node *const *nodes,
                                             size_t count, hone_error *err);

/* A stage that changes the model gives it a new graph: all earlier nodes then count as removed. */
HONE_API bool hone_node_in_graph(const hone_node *node);

/* Reading a node. A NULL node has empty names and nothing else. */

HONE_API const char *hone_node_name(const hone_node *node);
HONE_API const char *hone_node_op_type(const hone_node *node);
HONE_API const char *hone_node_domain(const hone_node *node);
HONE_API size_t hone_node_input_count(const hone_node *node);
HONE_API size_t hone_node_output_count(const hone_node *node);

/* "" if omitted or past the end. */
HONE_API const char *hone_node_input(const hone_node *node, size_t index);
HONE_API const char *hone_node_output(const hone_node *node, size_t index);

/* An attribute's values, a single one as a list of one. NULL if the node sets none of that type. */
HONE_API const int64_t *hone_node_ints(const hone_node *node, const char *name, size_t *count);
HONE_API const float *hone_node_floats(const hone_node *node, const char *name, size_t *count);
HONE_API const char *hone_node_string(const hone_node *node, const char *name);

/* Changing a node, in the graph or out of it */

HONE_API hone_status hone_node_set_name(hone_node *node, const char *name, hone_error *err);
HONE_API hone_status hone_node_set_operator(hone_node *node, const char *domain,
                                            const char *op_type, hone_error *err);
HONE_API hone_status hone_node_set_inputs(hone_node *node, const char *const *names, size_t count,
                                          hone_error *err);
HONE_API hone_status hone_node_set_outputs(hone_node *node, const char *const *names, size_t count,
                                           hone_error *err);

/* Wherever the node has `old_name`, which may be nowhere. */
HONE_API hone_status hone_node_replace_input(hone_node *node, const char *old_name,
                                             const char *new_name, hone_error *err);
HONE_API hone_status hone_node_replace_output(hone_node *node, const char *old_name,
                                              const char *new_name, hone_error *err);

/* Each adds an attribute or replaces it. The first takes a serialized AttributeProto. */
HONE_API hone_status hone_node_set_attribute(hone_node *node, const void *proto, size_t size,
                                             hone_error *err);
HONE_API hone_status hone_node_set_int(hone_node *node, const char *name, int64_t value,
                                       hone_error *err);
HONE_API hone_status hone_node_set_ints(hone_node *node, const char *name, const int64_t *values,
                                        size_t count, hone_error *err);
HONE_API hone_status hone_node_set_float(hone_node *node, const char *name, float value,
                                         hone_error *err);
HONE_API hone_status hone_node_set_string(hone_node *node, const char *name, const char *value,
                                          hone_error *err);
HONE_API hone_status hone_node_remove_attribute(hone_node *node, const char *name, hone_error *err);

/* Finding nodes. Where there is none, *node is NULL and the call succeeds. A list has each node
 * once. Only the first call on a model, and hone_model_nodes(), take longer on a larger graph. */

HONE_API hone_status hone_model_nodes(hone_model *model, hone_node ***nodes, size_t *count,
                                      hone_error *err);
HONE_API hone_status hone_model_find_node(hone_model *model, const char *name, hone_node **node,
                                          hone_error *err);

/* Of two producers, the one that took the name last. */
HONE_API hone_status hone_model_producer(hone_model *model, const char *tensor, hone_node **node,
                                         hone_error *err);

/* In the graph's order. The tensor may be an initializer. */
HONE_API hone_status hone_model_consumers(hone_model *model, const char *tensor, hone_node ***nodes,
                                          size_t *count, hone_error *err);

/* The producers of what a node reads, and the consumers of its outputs, tensor by tensor. They go
 * by name, so they serve a removed node too. The parent at an index is the producer of
 * hone_node_input(). */
HONE_API hone_status hone_node_parents(hone_node *node, hone_node ***nodes, size_t *count,
                                       hone_error *err);
HONE_API hone_status hone_node_children(hone_node *node, hone_node ***nodes, size_t *count,
                                        hone_error *err);

/* The `starts` and their ancestors, nearest first, up to and without the `stops`. */
HONE_API hone_status hone_model_chain(hone_model *model, hone_node *const *starts,
                                      size_t start_count, hone_node *const *stops,
                                      size_t stop_count, hone_node ***nodes, size_t *count,
                                      hone_error *err);

/* The names of a tensor's scale and zero point, each NULL if it has none. They are those of the
 * quantizing operator that makes or reads it, also across operators that only move elements; or
 * else, for `X_quantized`, the initializers `X_scale` and `X_zero_point`. */
HONE_API hone_status hone_model_scale_zero(hone_model *model, const char *tensor,
                                           const char **scale, const char **zero_point,
                                           hone_error *err);

/* Changing the whole graph */

/* On every node whose operator is in `only` and not in `except`. Both lists end at NULL, and an
 * empty or NULL one restricts nothing. The graph's own inputs and outputs keep their names. */
HONE_API hone_status hone_model_replace_input(hone_model *model, const char *old_name,
                                              const char *new_name, const char *const *only,
                                              const char *const *except, hone_error *err);
HONE_API hone_status hone_model_replace_output(hone_model *model, const char *old_name,
                                               const char *new_name, const char *const *only,
                                               const char *const *except, hone_error *err);

/* Everywhere, the graph's inputs and outputs included. The new name must be free. */
HONE_API hone_status hone_model_rename(hone_model *model, const char *old_name,
                                       const char *new_name, hone_error *err);

/* Initializers and Constant nodes that nothing reads, in subgraphs too. */
HONE_API hone_status hone_model_remove_unused_constants(hone_model *model, hone_error *err);

/* Puts each node after those that it reads from, in subgraphs too. Fails on a cycle. */
HONE_API hone_status hone_model_sort(hone_model *model, hone_error *err);

/* Sorts, and fails as saving would if edits have left the graph broken. */
HONE_API hone_status hone_model_check(hone_model *model, hone_error *err);

/* Stages, as in hone.h */

/* Keeps only what computes `outputs` from `inputs`, which get their inferred types. With no inputs
 * it keeps those of the model's that are needed, and with no outputs the model's. It fails if the
 * outputs need an input of the model that `inputs` lacks. */
HONE_API hone_status hone_extract(hone_model *model, const char *const *inputs, size_t input_count,
                                  const char *const *outputs, size_t output_count,
                                  hone_result **result, hone_error *err);

/* Turns QLinearConv and its kin into float operators between DequantizeLinear and QuantizeLinear,
 * with the same integers and scales. */
HONE_API hone_status hone_qlinear_to_qdq(hone_model *model, hone_error *err);

#ifdef __cplusplus
}
#endif

#endif
