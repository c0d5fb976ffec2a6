/* Native evaluation of nodes whose inputs are constants, for folding. */
#ifndef HN_INFER_KERNELS_H
#define HN_INFER_KERNELS_H

#include "ir/graph.h"

typedef enum hn_evaluation {
    HN_EVALUATED,
    HN_NO_KERNEL,       /* not for this operator, version, type or mode; a runtime may have one */
    HN_UNDEFINED_RESULT /* an index out of range, an integer divided by zero: leave the node be */
} hn_evaluation;

/* Computes what ONNX Runtime would. The node has been inferred and hn_constant() gives each of its
 * inputs. `outputs` has a slot for each output; results live in the model's arena and may share
 * an input's data. Kernels take their output shapes from inference and allocate that much, so the
 * caller looks at those first. */
hn_evaluation hn_evaluate(const hn_node *node, const hn_tensor **outputs);

#endif
