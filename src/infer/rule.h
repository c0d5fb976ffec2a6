/* What the rules of inference share. A rule states its outputs in ascending order, and one that it
 * leaves out keeps just its element type. It fails only if the node cannot run on any input, and
 * does so before stating anything. */
#ifndef HN_INFER_RULE_H
#define HN_INFER_RULE_H

#include <inttypes.h>

#include "infer/infer.h"

/* A tensor with more axes counts as having no known rank. A set of axes is a uint64_t. */
#define HN_MOST_RANK 32

/* The call of a local function whose body is being inferred. */
typedef struct hn_call {
    const struct hn_call *outer;
    const hn_node *node;
    const hn_function *function;
    hn_arena *arena; /* for the body's types, which do not outlive the call */
    size_t *budget;  /* nodes left to visit under the outermost call */
    int scope;       /* of the body */
} hn_call;

typedef struct hn_infer {
    const hn_node *node;
    const hn_call *call; /* or NULL */
    hn_dims *pool;
    hn_arena *arena;
    hone_error *err;
    int next_output;
} hn_infer;

typedef hone_status hn_infer_rule(hn_infer *in);
typedef hn_infer_rule *const hn_infer_rules[HN_OP_COUNT];

extern hn_infer_rules hn_attention_shapes, hn_control_shapes, hn_elementwise_shapes,
    hn_generator_shapes, hn_image_shapes, hn_indexing_shapes, hn_layout_shapes, hn_matrix_shapes,
    hn_ml_shapes, hn_reduction_shapes, hn_reshape_shapes, hn_sequence_shapes, hn_signal_shapes,
    hn_window_shapes;

hn_infer_rule *hn_preview_rule(const hn_node *node); /* or NULL */

#define hn_invalid(in, ...) hn_fail((in)->err, HONE_ERROR_MODEL, __VA_ARGS__)

/* Shapes */

#define HN_UNRANKED ((hn_shape){0})
#define HN_SCALAR ((hn_shape){.ranked = true})
#define HN_SHAPE(...)                                                          \
    ((hn_shape){true, (int)(sizeof((hn_dim[]){__VA_ARGS__}) / sizeof(hn_dim)), \
                (hn_dim[]){__VA_ARGS__}})

/* A shape being put together. One that grows too long turns out unranked. */
typedef struct hn_axes {
    int rank;
    hn_dim dims[HN_MOST_RANK];
} hn_axes;

void hn_axes_add(hn_axes *axes, hn_dim dim);
void hn_axes_add_range(hn_axes *axes, hn_shape shape, int first, int end);
hn_axes hn_axes_of(hn_shape ranked);
hn_axes hn_axes_fixed(const int64_t *dims, int rank);
hn_shape hn_axes_shape(const hn_axes *axes); /* borrowed from `axes` */

/* Resolves an axis in [-rank, rank). */
hone_status hn_axis(hn_infer *in, int64_t axis, int rank, int *out);
hone_status hn_axis_attr(hn_infer *in, int rank, int *out);

/* Two sizes that must be equal; *known becomes the more informative. `what` names them in a
 * failure. */
hone_status hn_unify(hn_infer *in, const char *what, hn_dim *known, hn_dim other);

/* Widens `axes` to what it and the ranked `shape` broadcast to. */
hone_status hn_broadcast(hn_infer *in, hn_axes *axes, hn_shape shape);

/* Inputs. An omitted one has the unknown type. */

const hn_type *hn_input_type(const hn_infer *in, int index);
hn_shape hn_input_shape(const hn_infer *in, int index);

/* Fails if the input's rank is known and outside of [least, most]. */
hone_status hn_require_rank(hn_infer *in, int index, int least, int most);

/* One size of an input, counted from the back if negative; an unknown if there is no such axis. */
hn_dim hn_input_dim(const hn_infer *in, int index, int axis);

/* Element `at` of a constant input of a float type. */
bool hn_input_real(const hn_infer *in, int index, size_t at, double *out);

/* The integers of an input or attribute, known or not. */
typedef struct hn_list {
    bool given;
    int count; /* -1 if unknown; 0 if not given */
    const int64_t *ints;
    const hn_value *value;
} hn_list;

hn_list hn_input_list(const hn_infer *in, int index);

/* The input of that name or, as in earlier opsets, the attribute. */
hn_list hn_named_list(const hn_infer *in, const char *name);

hn_dim hn_list_at(const hn_infer *in, hn_list list, int64_t index);
bool hn_list_is_const(const hn_infer *in, hn_list list);

/* The only element, or else an unknown size of output 0's axis `axis`. */
hn_dim hn_list_single(const hn_infer *in, hn_list list, int axis);

/* A constant list as a set of axes. */
hone_status hn_list_axes(hn_infer *in, hn_list list, int rank, uint64_t *set);

/* Whether to track its elements into an output. */
bool hn_list_is_tracked(hn_list list);

/* Outputs */

hn_dtype hn_output_dtype(const hn_infer *in, int output);

/* The unknown that stands for one size of an output, and for nothing else. */
hn_dim hn_open_dim(const hn_infer *in, int output, int axis);

/* The elements of a small output. */
typedef struct hn_elements {
    uint64_t known;
    hn_dim at[HN_MOST_ELEMENTS];
} hn_elements;

static inline void hn_elements_put(hn_elements *elements, int64_t index, hn_dim value)
{
    elements->known |= UINT64_C(1) << index;
    elements->at[index] = value;
}

/* How many elements to work out for an output of this shape: 0 unless they are tracked. */
int hn_tracked_count(const hn_infer *in, int output, hn_shape shape);

hone_status hn_set_shape(hn_infer *in, int output, hn_shape shape);
hone_status hn_set_axes(hn_infer *in, int output, const hn_axes *axes);
hone_status hn_set_rank(hn_infer *in, int output, int64_t rank); /* negative if unknown */

/* Elements that the output's type may not hold become unknowns. */
hone_status hn_set_elements(hn_infer *in, int output, hn_shape shape, const hn_elements *elements);

/* An output that is input 0's elements in the same order. */
hone_status hn_set_reshaped(hn_infer *in, int output, hn_shape shape);

/* Where the elements of an output lie among those of an input. */
typedef struct hn_view {
    int64_t offset, strides[HN_MOST_RANK];
} hn_view;

/* Of all of a shape, whose count must be known and positive. An axis of size 1 has stride 0. */
hn_view hn_view_of(hn_shape shape);
hn_view hn_view_broadcast(hn_shape shape, int rank);
int64_t hn_view_index(const hn_view *view, hn_shape output, int64_t position);

/* An output that picks from input 0. `view` may be NULL. */
hone_status hn_set_view(hn_infer *in, int output, hn_shape shape, const hn_view *view);

/* An output of any kind. What `type` points to must outlive it. */
void hn_set_type(hn_infer *in, int output, const hn_type *type, const hn_dim *elements);

/* Rules that several families use: output 0, or every output, has the shape of input 0. */
hone_status hn_infer_same_shape(hn_infer *in);
hone_status hn_infer_same_shapes(hn_infer *in);

/* For the operators with HN_TRAIT_BROADCAST and HN_TRAIT_REDUCE. */
hone_status hn_infer_broadcast(hn_infer *in);
hone_status hn_infer_reduce(hn_infer *in);

/* For the driver and the rules with graphs of their own */

int hn_scope_of(const hn_infer *in, const hn_graph *graph);

/* The unknown size `axis` of `value`, or of the tensors in it. */
hn_dim hn_value_dim(const hn_infer *in, const hn_value *value, int axis);

/* The unknown element `index` of `value`. */
hn_dim hn_value_element(const hn_infer *in, const hn_value *value, hn_dtype dtype, int64_t index);

static inline bool hn_dtype_is_tracked(hn_dtype dtype)
{
    return hn_dtype_is_plain(dtype) && !hn_dtype_is_real(dtype);
}

/* Copies `type` but not what it holds, and `elements`, unless the value has them already. */
void hn_value_learn(hn_arena *arena, hn_value *value, const hn_type *type, const hn_dim *elements);

/* Gives the outputs before `end` that the rule has not stated their element types. */
void hn_skip_outputs(hn_infer *in, int end);

/* The elements of a constant, if they are tracked. */
bool hn_tensor_elements(const hn_tensor *tensor, hn_dim out[HN_MOST_ELEMENTS]);

/* Its initializers and nodes, once its inputs have their types. */
hone_status hn_infer_graph(hn_graph *graph, const hn_call *call, hone_error *err);

/* A node that calls a local function. */
hone_status hn_infer_call(hn_infer *in, const hn_function *function);

/* The node as it stands in the present call, its attribute references filled in. False if one
 * cannot be. */
bool hn_resolve_references(const hn_call *call, const hn_node *node, hn_node *out);

#endif
