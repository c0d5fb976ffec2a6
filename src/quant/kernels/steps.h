/* The steps of hn_finish_kernels(). They go by the types of the float model, whose values they
 * keep, and may leave nodes out of order. */
#ifndef HN_QUANT_KERNELS_STEPS_H
#define HN_QUANT_KERNELS_STEPS_H

#include "kernels/operators.h"
#include "quant/emit/nodes.h"

static inline bool hn_is_kernel(const hn_node *node, const char *op_type)
{
    return node && !node->removed && hn_streq(node->domain, HK_DOMAIN) &&
           hn_streq(node->op_type, op_type);
}

static inline bool hn_is_linear(const hn_node *node)
{
    return hn_is_kernel(node, HK_LINEAR) || hn_is_kernel(node, HK_BLOCK_LINEAR);
}

/* Gives the node another input. What made the old one goes, as far as nothing reads it. */
void hn_read_instead(hn_node *node, int index, hn_value *value);

/* fuse_attention.c: for a MultiHeadAttention, if the kernel can take it. */
void hn_fuse_attention(hn_node *node);

/* fuse_linear.c: each is for one linear node. They run in this order, each over all nodes. */
void hn_fuse_activation(hn_node *node);
void hn_fuse_siblings(hn_node *node, hn_map *joined);
void hn_fuse_residual(hn_node *node);
void hn_fuse_input(hn_node *node);

/* functions.c: what follows the name of the node's function, in ONNX's text syntax. */
const char *hn_function_text(hn_arena *arena, const hn_node *node);

#endif
