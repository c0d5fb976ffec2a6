/* A product as a node of hone's own Linear or BlockLinear. quant/kernels completes it. */
#include "kernels/operators.h"
#include "quant/emit/products.h"

hn_emitted hn_kernel_product(const hn_layer *layer, hn_value **bias)
{
    hn_weight *w = layer->weight;
    hn_node *place = layer->node;
    hn_value *x = hn_layer_input(layer),
             *y = hn_make_value(place->graph, place->outputs[0], "product");
    hn_node *node = hn_node_new_named(place->graph, place, HK_DOMAIN,
                                      w->block_size ? HK_BLOCK_LINEAR : HK_LINEAR, 1, 1);
    hn_value *scales = layer->alpha == 1
                           ? hn_weight_constant(w, "scale", w->codes.scales)
                           : hn_make_scaled(w->value, "scale", w->codes.scales, layer->alpha);
    hn_value *zeros =
        w->block_size ? hn_weight_constant(w, "zero_point", w->codes.zero_points) : NULL;
    bool takes_bias = *bias && (*bias)->graph == place->graph;
    hn_set_more_inputs(node, HK_X,
                       (hn_value *[]){x, hn_weight_constant(w, "quantized", w->codes.values),
                                      scales, zeros, takes_bias ? *bias : NULL},
                       HK_BIAS + 1);
    *bias = takes_bias ? NULL : *bias;
    hn_node_set_output(node, 0, y);
    node->name = y->name;
    hn_attr_set_int(node, "input_width", (int64_t)w->inputs);
    hn_attr_set_ints(node, "widths", &(int64_t){(int64_t)w->filters}, 1);
    if (!w->block_size) {
        hn_attr_set_int(node, "run", (int64_t)w->kernel_run);
        hn_attr_set_int(node, "zero_point", layer->input_grid.zero_point);
    }
    return (hn_emitted){node, y};
}
