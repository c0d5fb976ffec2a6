/* Weights in blocks of 4 or 8 bits, as ONNX Runtime's MatMulNBits or GatherBlockQuantized. */
#include "quant/emit/products.h"

enum { BITS = 4, LARGEST_CODE = 15 };

/* The runtime quantizes the activations too, block by block, and multiplies integers. */
enum { INT8_ACCURACY = 4 };

/* Of MatMulNBits' bytes, whose rows end at a whole byte, the first `columns` codes of each row. */
static const hn_tensor *as_uint4(hn_arena *arena, const hn_tensor *bytes, size_t columns)
{
    size_t rows = (size_t)bytes->dims[0], stride = bytes->size / rows;
    hn_tensor *codes =
        hn_tensor_new(arena, HN_UINT4, 2, (int64_t[]){(int64_t)rows, (int64_t)columns});
    uint8_t *out = hn_tensor_data(codes);
    if (columns == 2 * stride) {
        memcpy(out, bytes->data, bytes->size);
        return codes;
    }
    for (size_t at = 0; at < codes->count; at++) {
        size_t row = at / columns, i = at % columns;
        int code = bytes->data[row * stride + i / 2] >> (i % 2 * BITS) & LARGEST_CODE;
        out[at / 2] |= (uint8_t)(code << (at % 2 * BITS));
    }
    return codes;
}

static hn_node *block_operator(const hn_layer *layer, hn_op op, hn_value *a, hn_value *b,
                               hn_scaling scaling)
{
    hn_model_import(layer->node->graph->model, HN_DOMAIN_MICROSOFT, 1);
    hn_node *node = hn_insert_before(layer->node, "packed", op, a, b)->producer;
    hn_set_more_inputs(node, 2, (hn_value *[]){scaling.scale, scaling.zero_point}, 2);
    hn_attr_set_int(node, "block_size", (int64_t)layer->weight->block_size);
    return node;
}

hn_emitted hn_blocked_product(const hn_layer *layer)
{
    hn_weight *w = layer->weight;
    hn_scaling scaling;
    hn_value *values = hn_weight_codes(w, &scaling);
    /* ONNX Runtime 1.24 ignores zero points that a subgraph takes from outside. */
    if (scaling.zero_point && scaling.zero_point->graph != layer->node->graph)
        scaling.zero_point =
            hn_make_constant(layer->node->outputs[0], "zero_point", w->codes.zero_points);
    hn_node *node =
        block_operator(layer, HN_OP_MS_MatMulNBits, hn_layer_input(layer), values, scaling);
    hn_attr_set_int(node, "bits", w->block_bits);
    hn_attr_set_int(node, "K", (int64_t)w->inputs);
    hn_attr_set_int(node, "N", (int64_t)w->filters);
    hn_attr_set_int(node, "accuracy_level", INT8_ACCURACY);
    hn_value *y = hn_output(node, 0);
    if (layer->alpha != 1)
        y = hn_insert_before(layer->node, "scaled", HN_OP_Mul, y,
                             hn_make_scalar(y, "alpha", w->tensor->dtype, layer->alpha));
    return (hn_emitted){node, y};
}

/* To the shape `lead`, and then one or two sizes more; `last` is 0 for one. */
static hn_value *reshaped(hn_node *place, hn_value *x, hn_value *lead, int64_t first, int64_t last)
{
    hn_value *tail = hn_make_int64s(x, "sizes", (int64_t[]){first, last}, last ? 2 : 1);
    hn_value *shape = hn_insert_before(place, "shape", HN_OP_Concat, lead, tail);
    return hn_insert_before(place, "shaped", HN_OP_Reshape, x, hn_with_int(shape, "axis", 0));
}

/* A table of the two codes in each of the 256 bytes. */
static hn_value *codes_of_bytes(hn_weight *w, const hn_value *base)
{
    void **slot = hn_map_slot(&w->emitted, hn_bytes_of("codes"));
    if (*slot)
        return *slot;
    hn_tensor *table = hn_tensor_new(base->graph->model->arena, w->tensor->dtype, 2,
                                     (int64_t[]){UINT8_MAX + 1, 2});
    for (size_t i = 0; i < table->count; i++)
        hn_tensor_set_double(table, i, (double)(i / 2 >> (i % 2 * BITS) & LARGEST_CODE));
    return *slot = hn_make_constant(base, "codes", table);
}

/* The layer's rows of `bytes`, with an axis more for the two codes of each, as floats. */
static hn_value *unpacked_rows(const hn_layer *layer, hn_value *table, hn_value *bytes)
{
    hn_value *rows = hn_insert_before(layer->node, "rows", HN_OP_Gather, bytes, layer->x);
    hn_value *indices = hn_insert_before(layer->node, "bytes", HN_OP_Cast, rows, NULL);
    hn_attr_set_int(indices->producer, "to", HN_INT32);
    return hn_insert_before(layer->node, "codes", HN_OP_Gather, table, indices);
}

/* The layer's rows as blocks of floats, less their zero points. */
static hn_value *centred_blocks(const hn_layer *layer, hn_value *lead, int64_t blocks, int64_t size)
{
    hn_node *node = layer->node;
    hn_weight *w = layer->weight;
    hn_scaling scaling;
    hn_value *values = hn_weight_codes(w, &scaling);
    if (w->block_bits == 8) {
        hn_value *rows = hn_insert_before(node, "rows", HN_OP_Gather, values, layer->x);
        hn_value *codes = hn_insert_before(node, "codes", HN_OP_Cast, rows, NULL);
        return hn_insert_before(node, "centered", HN_OP_Sub,
                                hn_with_int(codes, "to", w->tensor->dtype),
                                hn_make_scalar(codes, "zero", w->tensor->dtype, INT8_MAX + 1));
    }
    hn_value *table = codes_of_bytes(w, values);
    hn_value *codes = reshaped(node, unpacked_rows(layer, table, values), lead, blocks, size);
    hn_value *zeros = reshaped(node, unpacked_rows(layer, table, scaling.zero_point), lead,
                               blocks + blocks % 2, 1);
    if (blocks % 2)
        zeros = hn_insert_slice(node, zeros, -2, 0, blocks);
    return hn_insert_before(node, "centered", HN_OP_Sub, codes, zeros);
}

/* A table that is a product's weight too stays in that form alone, and standard operators unpack
 * the few rows that are looked up. */
static hn_value *look_up_in_bytes(const hn_layer *layer, int64_t blocks, int64_t size)
{
    hn_node *node = layer->node;
    hn_value *lead = hn_insert_before(node, "lead", HN_OP_Shape, layer->x, NULL);
    hn_value *y = centred_blocks(layer, lead, blocks, size);
    hn_value *scales = hn_weight_constant(layer->weight, "scale", layer->weight->codes.scales);
    hn_value *steps = hn_insert_before(node, "steps", HN_OP_Gather, scales, layer->x);
    y = hn_insert_before(node, "scaled", HN_OP_Mul, y, reshaped(node, steps, lead, blocks, 1));
    return reshaped(node, y, lead, blocks * size, 0);
}

/* GatherBlockQuantized takes bytes with zero points only from ONNX Runtime 1.23 on, so a table that
 * no product reads is of the type uint4. */
static hn_value *look_up_in_uint4(const hn_layer *layer, int64_t blocks, int64_t size)
{
    hn_model *model = layer->node->graph->model;
    hn_codes *codes = &layer->weight->codes;
    if (codes->values->dtype != HN_UINT4) {
        codes->values = as_uint4(model->arena, codes->values, (size_t)(blocks * size));
        codes->zero_points = as_uint4(model->arena, codes->zero_points, (size_t)blocks);
        hn_model_require_ir(model, hn_dtype_ir_version(HN_UINT4));
    }
    hn_scaling scaling;
    hn_value *values = hn_weight_codes(layer->weight, &scaling);
    hn_node *node = block_operator(layer, HN_OP_MS_GatherBlockQuantized, values, layer->x, scaling);
    hn_attr_set_int(node, "gather_axis", 0);
    hn_attr_set_int(node, "quantize_axis", 1);
    return hn_output(node, 0);
}

hn_emitted hn_blocked_lookup(const hn_layer *layer)
{
    const hn_weight *w = layer->weight;
    int64_t blocks = w->codes.scales->dims[1], size = (int64_t)w->block_size;
    bool in_bytes = hn_weight_products(w) || w->block_bits == 8;
    hn_value *y = (in_bytes ? look_up_in_bytes : look_up_in_uint4)(layer, blocks, size);
    if (w->inputs % w->block_size == 0)
        return (hn_emitted){y->producer, y};
    return (hn_emitted){y->producer, hn_insert_slice(layer->node, y, -1, 0, (int64_t)w->inputs)};
}
