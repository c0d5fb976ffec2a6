/* The forms that hn_emit_matrices() gives a layer. Each puts nodes before it, and leaves it in
 * place.
 */
#ifndef HN_QUANT_EMIT_PRODUCTS_H
#define HN_QUANT_EMIT_PRODUCTS_H

#include "quant/emit/nodes.h"

typedef struct hn_emitted {
    hn_node *core; /* which takes the layer's name */
    hn_value *result;
} hn_emitted;

/* What the layers in dynamic int8 share. */
typedef struct hn_dynamic_emitter {
    hn_map activations;
    bool own_operators; /* those of ONNX Runtime may be used */
} hn_dynamic_emitter;

/* A product gives alpha * x @ w, with x in `layer->x`. The first two may add `*bias` too,
 * which may be NULL, and then clears that. */
hn_emitted hn_dynamic_product(hn_dynamic_emitter *e, const hn_layer *layer, hn_value **bias);
hn_emitted hn_kernel_product(const hn_layer *layer, hn_value **bias);
hn_emitted hn_blocked_product(const hn_layer *layer);

/* The rows, with the gains of a tied product still in them. */
hn_emitted hn_dynamic_lookup(const hn_layer *layer);
hn_emitted hn_blocked_lookup(const hn_layer *layer);

/* All of an Attention, for one scale for the tensor. The present cache is its second output. */
hn_emitted hn_dynamic_attention(hn_dynamic_emitter *e, const hn_layer *layer);

/* The rest of an Attention, after its product and bias. */
hn_value *hn_attend(const hn_layer *layer, hn_value *projected);

#endif
