/* Looking at a model's inner values while it runs.
 *
 * Making them graph outputs would keep them all in memory at once. A tap is a node of our own that
 * hands its input to a callback, right after that is computed. */
#ifndef HN_RUNTIME_TAPS_H
#define HN_RUNTIME_TAPS_H

#include "tensor/tensor.h"

typedef struct hn_taps {
    /* Of tensors of the plain types, in the main graph or its subgraphs; others are passed over. */
    hn_strings names;
    /* Called from within a run, on its thread, each time that a value of `names[index]` is made.
     * The tensor is aligned, and lasts until the call returns. */
    void (*see)(void *user, size_t index, const hn_tensor *tensor);
    void *user;
} hn_taps;

#endif
