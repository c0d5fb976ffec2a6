/* Running nodes on pictures whose channels come last. A picture has one spatial axis or two. */
#ifndef HN_QUANT_KERNELS_LAYOUT_H
#define HN_QUANT_KERNELS_LAYOUT_H

#include "ir/model.h"

struct hn_regions;

/* Whether it holds floats, and has three axes or four. Accepts NULL. */
bool hn_is_float_picture(const hn_value *value);

/* For any node but a convolution. It then has all its outputs, and those are pictures. */
bool hn_can_run_channels_last(const hn_node *node);

/* Whether hone's Pool can stand for the node, and whether that takes the mean of all pixels. */
bool hn_is_pool(const hn_node *node);
bool hn_averages_picture(const hn_node *node);

/* How many of its first inputs change their layout with it. */
int hn_picture_inputs(const hn_node *node);

/* The graph is sorted, and its convolution kernels still read and make ONNX's layout. Values that
 * others read keep their names and types. */
void hn_move_channels_last(hn_arena *scratch, hn_graph *graph, const struct hn_regions *regions);

#endif
