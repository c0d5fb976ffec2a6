/* What the emitters build with. A new value is named after the one that it derives from, `base`,
 * with its role appended. */
#ifndef HN_QUANT_EMIT_NODES_H
#define HN_QUANT_EMIT_NODES_H

#include "quant/layer.h"

/* "BASE_ROLE", made unique. */
const char *hn_make_name(const hn_value *base, const char *role);
hn_value *hn_make_value(hn_graph *graph, const hn_value *base, const char *role);

/* In the graph of `base`. */
hn_value *hn_make_constant(const hn_value *base, const char *role, const hn_tensor *tensor);
hn_value *hn_make_scalar(const hn_value *base, const char *role, hn_dtype dtype, double number);

hn_value *hn_make_int64s(const hn_value *base, const char *role, const int64_t *items,
                         size_t count);

/* A copy of a real tensor, multiplied. */
hn_value *hn_make_scaled(const hn_value *base, const char *role, const hn_tensor *tensor,
                         double factor);

/* A place between two nodes. What is inserted there in turn ends up in that order. */
typedef struct hn_place {
    hn_graph *graph;
    hn_node *before; /* NULL for the end */
} hn_place;

static inline hn_place hn_place_before(hn_node *node)
{
    return (hn_place){node->graph, node};
}

static inline hn_place hn_place_after(hn_node *node)
{
    return (hn_place){node->graph, node->next};
}

/* These three insert a node and return its output. `b` is NULL for one input. The first takes an
 * output that has no source yet. The last goes right after the source of `a`, so that all readers
 * of `a` can see its result. */
hn_value *hn_insert_node(hn_place place, hn_op op, hn_value *a, hn_value *b, hn_value *output);
hn_value *hn_insert_before(hn_node *node, const char *role, hn_op op, hn_value *a, hn_value *b);
hn_value *hn_insert_after(hn_value *a, const char *role, hn_op op, hn_value *b);

/* Sets an attribute of the node that makes `output`, and returns `output`. */
hn_value *hn_with_int(hn_value *output, const char *name, int64_t number);

/* A Slice along one axis, before `place`. */
hn_value *hn_insert_slice(hn_node *place, hn_value *x, int64_t axis, int64_t start, int64_t end);

/* Gives `axes` to a reduction or an Unsqueeze, as an attribute or an input by its opset. */
void hn_set_axis(hn_node *node, int64_t axis);

/* The inputs from `first` on. Those that are NULL are omitted. */
void hn_set_more_inputs(hn_node *node, int first, hn_value *const *inputs, int count);

/* Those that the operator of `to` has too. */
void hn_copy_attributes(const hn_node *from, hn_node *to);

/* The second and third input of a QuantizeLinear or DequantizeLinear. */
typedef struct hn_scaling {
    hn_value *scale, *zero_point; /* the latter may be NULL */
    int axis;                     /* of a scale with several elements */
} hn_scaling;

/* As hn_insert_node(), for one of those two operators. */
hn_value *hn_insert_scaling(hn_place place, hn_op op, hn_value *x, hn_scaling scaling,
                            hn_value *output);

/* A DequantizeLinear, whose output is named after `base`. */
hn_value *hn_insert_dequantize(hn_place place, hn_value *codes, hn_scaling scaling,
                               const hn_value *base);

/* Frees a value for another source. Its producer makes the returned one instead. */
hn_value *hn_detach_output(hn_value *value, const char *role);

/* Removes `old`, and the constants that only it read. The node that made `result` makes the first
 * output of `old` instead. */
void hn_replace_node(hn_node *old, hn_value *result);
void hn_remove_with_constants(hn_node *node);

/* Removes a constant, or the Transpose of one, that nothing reads. Accepts NULL. */
void hn_drop_constant(hn_value *value);

/* Sets an input, and drops the old one in that way. */
void hn_replace_input(hn_node *node, int index, hn_value *value);

/* For layers, in layer_nodes.c */

/* The weight's one constant with that role, which is made on first use. */
hn_value *hn_weight_constant(hn_weight *weight, const char *role, const hn_tensor *tensor);

/* All of its codes as such constants. Returns the values. */
hn_value *hn_weight_codes(hn_weight *weight, hn_scaling *scaling);

/* What smoothing does to `row`, which is (row - shifts) / gains. `shifts` may be NULL. Without a
 * row, it gives the factors 1 / gains, or with `shifts` the offsets -shifts / gains. */
const hn_tensor *hn_smoothed_row(const hn_weight *weight, const hn_tensor *row,
                                 const float *shifts);

/* Changes the constants that are to take the layer's smoothing, if any are, and only once. */
void hn_fold_smoothing(const hn_layer *layer, bool is_static);

/* x, with a Transpose put behind it if the layer has one built in. */
hn_value *hn_layer_input(const hn_layer *layer);

#endif
