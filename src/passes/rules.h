/* The tables of rules, and what they share. */
#ifndef HN_PASSES_RULES_H
#define HN_PASSES_RULES_H

#include "passes/capabilities.h"
#include "rewrite/facts.h"

/* At a node the tables are tried in this order. */
// clang-format off
#define HN_RULE_TABLES(TABLE) \
    TABLE(hn_cleanup_rules) \
    TABLE(hn_folding_rules) \
    TABLE(hn_shape_rules) \
    TABLE(hn_reshape_rules) \
    TABLE(hn_transpose_rules) \
    TABLE(hn_slice_rules) \
    TABLE(hn_concat_rules) \
    TABLE(hn_fill_rules) \
    TABLE(hn_sequence_rules) \
    TABLE(hn_arithmetic_rules) \
    TABLE(hn_cast_rules) \
    TABLE(hn_affine_rules) \
    TABLE(hn_gemm_rules) \
    TABLE(hn_window_rules) \
    TABLE(hn_mask_constant_rules) \
    TABLE(hn_axis_map_rules) \
    TABLE(hn_activation_rules) \
    TABLE(hn_norm_rules) \
    TABLE(hn_rotary_rules) \
    TABLE(hn_einsum_rules) \
    TABLE(hn_attention_rules) \
    TABLE(hn_expansion_rules) \
    TABLE(hn_row_rules) \
    TABLE(hn_projection_rules) \
    TABLE(hn_stem_rules) \
    TABLE(hn_cpu_rules)
// clang-format on

#define HN_DECLARE_TABLE(table) extern const hn_rule table[];
HN_RULE_TABLES(HN_DECLARE_TABLE)

/* A condition for a fusion, on the value of that name. */
#define HN_FUSIBLE(name) "(is_fusible(" name ") || refuse('runtimes fuse only float and float16'))"

/* A condition: a product of the two may become a Gemm. A runtime has an integer kernel for the
 * product alone. */
#define HN_CAN_BE_GEMM(a, b)                                                                       \
    "(rank(" a ") == 2 && rank(" b ") == 2 || refuse('Gemm takes only matrices')) && "             \
    "(!is_dequantized(" a ") && !is_dequantized(" b ") || refuse('the product is quantized')) && " \
    "(is_fusible(" a ") || type(" a ") == 'double') && opset() >= 7"

/* Whether the node is a Concat of some size that only another one along the same axis reads. Such a
 * nest is flattened before its constants are joined, or a chain would copy them at every link. */
bool hn_awaits_outer_concat(const hn_node *node);

#endif
