/* The window of a convolution or a pool, by the attributes that ONNX has for it. */
#ifndef HK_RUNTIME_WINDOW_H
#define HK_RUNTIME_WINDOW_H

#include "compute/window.h"
#include "runtime/node.h"

typedef enum hk_auto_pad { HK_PADS_GIVEN, HK_NO_PADS, HK_MORE_AFTER, HK_MORE_BEFORE } hk_auto_pad;

typedef struct hk_window {
    size_t axes; /* 1 or 2; or 0 without a kernel_shape, for all of a picture */
    hk_axis down, across;
    size_t after[2];
    hk_auto_pad auto_pad;
    bool rounds_up;
} hk_window;

hk_window hk_read_window(hk_node *node);

/* The window's way over `x`, whose sizes become those of the result, but for its channels. */
hk_sweep hk_sweep_over(hk_node *node, const hk_window *window, hk_tensor *x);

#endif
