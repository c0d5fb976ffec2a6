/* How ONNX spells things: its protobuf field numbers, as far as hone interprets them, and the
 * words of its text syntax. */
#ifndef HN_FORMAT_FIELDS_H
#define HN_FORMAT_FIELDS_H

#include "ir/attr.h"

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER_NAME = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_DOMAIN = 4,
    MODEL_VERSION = 5,
    MODEL_DOC_STRING = 6,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14,
    MODEL_FUNCTION = 25
};

enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_ATTR_NAME = 6,
    FUNCTION_NODE = 7,
    FUNCTION_DOC_STRING = 8,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_ATTR_DEFAULT = 11,
    FUNCTION_VALUE_INFO = 12,
    FUNCTION_OVERLOAD = 13
};

enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_VALUE_INFO = 13,
    GRAPH_SPARSE_INITIALIZER = 15
};

enum { INFO_NAME = 1, INFO_TYPE = 2 };

enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP_TYPE = 4,
    NODE_ATTR = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8
};

/* Protobuf has no field 0, so in an attribute's `extra` it can note that the file stated no kind.
 * It holds the IR version of that file. */
enum { ATTR_UNSTATED_KIND = 0, ATTR_NAME = 1, ATTR_KIND = 20, ATTR_REFERENCE = 21 };

typedef struct hn_attr_form {
    const char *name;     /* in the text syntax */
    uint32_t field;       /* that holds the values */
    hn_attr_kind element; /* the kind of one value */
    size_t element_size;  /* in hn_attr's list */
} hn_attr_form;

/* That of HN_ATTR_UNDEFINED, all zeros, for a kind that hone does not know. */
const hn_attr_form *hn_attr_form_of(hn_attr_kind kind);

/* The attribute of a Constant node that equals the initializer. It points into the value. */
hn_attr hn_constant_attr(const hn_value *initializer);

enum {
    TENSOR_DIMS = 1,
    TENSOR_DTYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_STRINGS = 6,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_IS_EXTERNAL = 14
};

enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };

enum {
    TYPE_TENSOR = 1,
    TYPE_SEQUENCE = 4,
    TYPE_MAP = 5,
    TYPE_OPAQUE = 7,
    TYPE_SPARSE = 8,
    TYPE_OPTIONAL = 9
};

enum { TENSOR_TYPE_DTYPE = 1, TENSOR_TYPE_SHAPE = 2 };
enum { CONTAINER_ELEMENT = 1 };
enum { MAP_VALUE = 2 }; /* the key is TENSOR_TYPE_DTYPE */
enum { OPAQUE_DOMAIN = 1, OPAQUE_NAME = 2 };
enum { SHAPE_DIM = 1 };
enum { DIM_VALUE = 1, DIM_NAME = 2 };

#endif
