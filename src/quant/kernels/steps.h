/* The steps of hn_finish_kernels(). They go by the types of the float model, whose values they
 * keep, and may leave nodes out of order. */
#ifndef HN_QUANT_KERNELS_STEPS_H
#define HN_QUANT_KERNELS_STEPS_H

#include "kernels/operators.h"
#include "quant/emit/nodes.h"
#include "quant/kernels/regions.h"
#include "quant/scope.h"

static inline bool hn_is_kernel(const hn_node *node, const char *op_type)
{
    return node && !node->removed && hn_streq(node->domain, HK_DOMAIN) &&
           hn_streq(node->op_type, op_type);
}

static inline bool hn_is_linear(const hn_node *node)
{
    return hn_is_kernel(node, HK_LINEAR) || hn_is_kernel(node, HK_BLOCK_LINEAR);
}

static inline bool hn_is_conv_kernel(const hn_node *node)
{
    return hn_is_kernel(node, HK_BYTE_CONV) || hn_is_kernel(node, HK_WORD_CONV) ||
           hn_is_kernel(node, HK_FLOAT_CONV);
}

/* neighbours.c */

/* The only node that reads its only output, if that is in its graph. */
hn_node *hn_follower(const hn_node *node);
hn_value *hn_other_input(const hn_node *node, const hn_value *one);

/* The node makes the outputs of one that follows it, which goes. */
void hn_take_outputs(hn_node *node, hn_node *reader);

/* The name of an activation that every kernel has, or NULL. */
const char *hn_activation_of(const hn_node *node);

/* Gives the node another input. What made the old one goes, as far as nothing reads it. */
void hn_read_instead(hn_node *node, int index, hn_value *value);

/* convs.c */

void hn_emit_convs(const hn_quant_job *job, const hn_regions *regions);

/* Before `old` and with its name, ready for hn_replace_node(). */
hn_node *hn_new_kernel(hn_node *old, const char *op_type, hn_value *x);
void hn_copy_window(const hn_node *from, hn_ints taps, hn_node *to);

/* fuse_conv.c */

void hn_fuse_conv(hn_node *node, const hn_regions *regions);

/* If the node scales and shifts each channel of x, adds that to what the two arrays do. */
bool hn_apply_affine(const hn_node *node, const hn_value *x, size_t channels, float *scales,
                     float *shifts);

/* fuse_attention.c: for a MultiHeadAttention, if the kernel can take it. */
void hn_fuse_attention(hn_node *node);

/* fuse_linear.c: each is for one linear node. They run in this order, each over all nodes. */
void hn_fuse_activation(hn_node *node);
void hn_fuse_siblings(hn_node *node, hn_map *joined);
void hn_fuse_residual(hn_node *node);
void hn_fuse_input(hn_node *node);

/* writer.c: what follows the name of the node's function, in ONNX's text syntax. */
const char *hn_function_text(hn_arena *arena, const hn_node *node);

#endif
