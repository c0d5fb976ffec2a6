/* Questions about a graph's values that all parts of quantization ask. */
#ifndef HN_QUANT_VALUES_H
#define HN_QUANT_VALUES_H

#include "ir/model.h"
#include "ir/order.h"

/* Accepts NULL. */
static inline bool hn_is_float32(const hn_value *value)
{
    return value && value->type->kind == HN_TYPE_TENSOR && value->type->dtype == HN_FLOAT;
}

/* Whether it is a real constant with `count` elements, all along its last axis. Accepts NULL. */
bool hn_is_row(const hn_value *value, size_t count);

/* Whether the use depends on the value's elements, and not only on its shape. */
bool hn_reads_data(const hn_use *use);
size_t hn_count_data_uses(const hn_value *value);

#endif
