/* A tensor as the list of numbers that TensorProto's typed fields and the text syntax hold.
 * An entry is one element, half of a complex one, or a byte of packed 2-bit or 4-bit elements. */
#ifndef HN_FORMAT_ENTRIES_H
#define HN_FORMAT_ENTRIES_H

#include "tensor/tensor.h"

/* How the file spelled a tensor. */
typedef struct hn_tensor_origin {
    const hn_tensor *tensor; /* that it describes; a changed copy may still point here */
    const char *name;
    hn_bytes data_fields; /* as read; data is NULL unless the tensor was inline in protobuf */
    bool was_external;
    bool is_opaque; /* typed fields of an unknown type, which have no raw form */
    hn_bytes extra;
} hn_tensor_origin;

/* The typed field for an element type. */
uint32_t hn_entry_field(hn_dtype dtype);

int hn_entry_bits(hn_dtype dtype);
bool hn_entry_is_signed(hn_dtype dtype);
size_t hn_entry_count(const hn_tensor *tensor);

/* An entry's bits. Setting drops those beyond its width, and needs the entry to be zero still. */
uint64_t hn_entry_get(const hn_tensor *tensor, size_t index);
void hn_entry_set(hn_tensor *fresh, size_t index, uint64_t bits);

#endif
