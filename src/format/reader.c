#include "format/reader.h"

#include <inttypes.h>

void hn_reject(hn_reader *r, const char *format, ...)
{
    if (r->status != HONE_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = hn_vformat(r->scratch, format, arguments);
    va_end(arguments);
    r->status = hn_fail(&r->error, HONE_ERROR_MODEL, "%s", message);
}

hone_status hn_reader_outcome(const hn_reader *r, hone_error *err)
{
    if (r->status == HONE_OK)
        return HONE_OK;
    return hn_fail(err, r->status, "%s%s", r->error.message,
                   r->invalid ? "; export the model again" : "");
}

const char *hn_reader_string(hn_reader *r, hn_bytes bytes)
{
    if (bytes.size == 0)
        return "";
    const char *string = hn_string_from(r->arena, bytes);
    if (strlen(string) != bytes.size)
        hn_reject_invalid(r, "the name that begins with '%s' holds a NUL byte", string);
    return string;
}

/* The bytes lie right behind the type. That tells the original from a copy, which may differ. */
const hn_type *hn_type_with_wire(hn_arena *arena, hn_type type, hn_bytes wire)
{
    hn_type *kept = hn_alloc(arena, 1, sizeof type + wire.size);
    if (wire.size)
        memcpy(kept + 1, wire.data, wire.size);
    type.wire = (hn_bytes){(const uint8_t *)(kept + 1), wire.size};
    *kept = type;
    return kept;
}

bool hn_type_keeps_wire(const hn_type *type)
{
    return type->wire.size && type->wire.data == (const uint8_t *)(type + 1);
}

bool hn_reader_measure(hn_reader *r, hn_tensor *tensor, const char *name)
{
    if ((int)tensor->dtype <= HN_UNDEFINED)
        hn_reject_invalid(r, "tensor '%s' has no element type", name);
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->dims[i] < 0)
            hn_reject_invalid(r, "tensor '%s' has the negative dimension %" PRId64, name,
                              tensor->dims[i]);
    if (!hn_tensor_measure(tensor->dtype, tensor->rank, tensor->dims, &tensor->count,
                           &tensor->size))
        hn_reject_invalid(r, "tensor '%s' is too large: its size overflows 64 bits", name);
    return r->status == HONE_OK;
}

static bool indices_fit(const hn_sparse *sparse, size_t dense_count)
{
    const hn_tensor *indices = sparse->indices;
    bool coordinates = indices->rank == 2 && indices->dims[1] == sparse->rank;
    if (!hn_dtype_is_signed(indices->dtype) || (indices->rank != 1 && !coordinates) ||
        sparse->values->rank != 1 || indices->dims[0] != sparse->values->dims[0])
        return false;
    for (size_t i = 0; i < indices->count; i++) {
        int64_t index = hn_tensor_int(indices, i);
        int64_t end = coordinates ? sparse->dims[i % (size_t)sparse->rank] : (int64_t)dense_count;
        if (index < 0 || index >= end)
            return false;
    }
    return true;
}

void hn_reader_check_sparse(hn_reader *r, const hn_sparse *sparse, const char *name)
{
    hn_tensor dense = {.dtype = sparse->values->dtype, .rank = sparse->rank, .dims = sparse->dims};
    if (hn_reader_measure(r, &dense, name) && !indices_fit(sparse, dense.count))
        hn_reject_invalid(r, "the indices of sparse tensor '%s' do not fit its values or its shape",
                          name);
}

void hn_reader_add_attr(hn_reader *r, hn_node *node, hn_attr attr)
{
    if (hn_attr_find(node, attr.name))
        hn_reject_invalid(r, "%s has the attribute '%s' twice", hn_node_label(r->scratch, node),
                          attr.name);
    if (node->attr_count == HN_MOST_ATTRIBUTES)
        hn_reject_invalid(r, "%s has more than %d attributes", hn_node_label(r->scratch, node),
                          HN_MOST_ATTRIBUTES);
    if (r->status == HONE_OK)
        hn_attr_set(node, attr);
}
