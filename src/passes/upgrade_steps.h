/* What each new version of an operator asks of a node of the version before. */
#ifndef HN_PASSES_UPGRADE_STEPS_H
#define HN_PASSES_UPGRADE_STEPS_H

#include "ir/model.h"

/* One node on its way into `opset`. It keeps its old schema, and so its old defaults, until the
 * adapter returns. Nodes that the adapter adds are of `opset`, and take the later steps too. */
typedef struct hn_step {
    hn_node *node;
    int opset, final_opset;
    uint64_t upsample_mark; /* on a Resize that was an Upsample, which never shrinks */
    hone_error *err;
} hn_step;

/* The message has no label. */
typedef hone_status hn_adapter(const hn_step *step);

/* For the version of `op` that `opset` brought. NULL if nobody has classified that step. */
hn_adapter *hn_adapter_find(hn_op op, int opset);

/* For a step that changes nothing for an existing node. */
hn_adapter hn_adapt_nothing;

hn_adapter hn_adapt_attention_mask, hn_adapt_attributes_to_inputs, hn_adapt_batchnorm_spatial,
    hn_adapt_batchnorm_training, hn_adapt_broadcast, hn_adapt_clip, hn_adapt_concat_axis,
    hn_adapt_dft_axis, hn_adapt_dropout, hn_adapt_dropped_attributes, hn_adapt_grid_sample,
    hn_adapt_group_norm, hn_adapt_hamming_window, hn_adapt_pad, hn_adapt_prelu,
    hn_adapt_resize_coordinates, hn_adapt_resize_inputs, hn_adapt_roi_align, hn_adapt_scan,
    hn_adapt_scatter, hn_adapt_selu, hn_adapt_softmax, hn_adapt_split_count, hn_adapt_top_k,
    hn_adapt_upsample;

#endif
