/* The tables of rules, and what their builders share. */
#ifndef HN_PASSES_RULES_H
#define HN_PASSES_RULES_H

#include "passes/capabilities.h"
#include "rewrite/rule.h"

extern const hn_rule hn_cleanup_rules[];
extern const hn_rule hn_folding_rules[];
extern const hn_rule hn_shape_rules[];
extern const hn_rule hn_reshape_rules[];
extern const hn_rule hn_transpose_rules[];
extern const hn_rule hn_transpose_pair_rules[];
extern const hn_rule hn_slice_rules[];
extern const hn_rule hn_concat_rules[];
extern const hn_rule hn_fill_rules[];
extern const hn_rule hn_sequence_rules[];
extern const hn_rule hn_arithmetic_rules[];
extern const hn_rule hn_cast_rules[];
extern const hn_rule hn_affine_rules[];
extern const hn_rule hn_gemm_rules[];
extern const hn_rule hn_window_rules[];
extern const hn_rule hn_mask_constant_rules[];
extern const hn_rule hn_axis_map_rules[];
extern const hn_rule hn_activation_rules[];
extern const hn_rule hn_norm_rules[];
extern const hn_rule hn_rotary_rules[];
extern const hn_rule hn_einsum_rules[];
extern const hn_rule hn_attention_rules[];
extern const hn_rule hn_expansion_rules[];
extern const hn_rule hn_row_rules[];
extern const hn_rule hn_projection_rules[];
extern const hn_rule hn_stem_rules[];
extern const hn_rule hn_cpu_rules[];

/* -1 if it is not known. Accepts NULL. */
static inline int hn_rank(const hn_value *value)
{
    return value && value->type->shape.ranked ? value->type->shape.rank : -1;
}

/* A negative axis counts from the end. The axis must be in range. */
static inline hn_dim hn_dim_at(const hn_value *value, int axis)
{
    return value->type->shape.dims[axis < 0 ? axis + hn_rank(value) : axis];
}

/* Counted from the front. -1 if it is out of range, or if `rank` is. */
static inline int hn_axis_within(int64_t axis, int rank)
{
    return rank < 0 || axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}

/* Whether the value is a constant whose elements are all one number. Accepts NULL. */
bool hn_uniform_number(const hn_value *value, double *number);

/* Whether the type is float or float16, which every runtime's fused kernels take. */
bool hn_is_fusible_float(const hn_value *value);

/* Whether a DequantizeLinear makes the value, perhaps under another layout. */
bool hn_is_dequantized(const hn_value *value);

/* Whether a product of the two may become a Gemm. If not, the patch may have been declined. */
bool hn_can_be_gemm(hn_patch *p, const hn_value *a, const hn_value *b);

/* Declares that the patch stores a changed copy of a constant, which costs room if others read it
 * too. Returns false, having declined, if the file would grow too much. */
bool hn_rewrite_weight(hn_patch *p, const hn_value *weight);

/* Whether the node is a Concat of some size that only another one along the same axis reads. Such a
 * nest is flattened before its constants are joined, or a chain would copy them at every link. */
bool hn_awaits_outer_concat(const hn_node *node);

/* Whether two runs of the node may differ. */
bool hn_is_random(const hn_node *node);

/* A Transpose's permutation, also when it is left to the default. Empty if the rank is unknown. */
hn_ints hn_permutation(hn_patch *p, const hn_node *transpose);

/* `value` under a shape of the same count: itself, or a Reshape to a constant target. NULL, without
 * declining, if no constant target says that for every size. A symbolic size can be copied from the
 * same axis, and one can be left to -1 if the rest cannot be 0, or if it is axis `inferred`, which
 * the graph leaves to -1 already; pass -1 for no such axis. */
hn_value *hn_reshape_to(hn_patch *p, hn_value *value, hn_shape shape, int inferred);

/* The axis that a Reshape leaves to -1, or -1. */
int hn_inferred_axis(const hn_node *reshape);

#endif
