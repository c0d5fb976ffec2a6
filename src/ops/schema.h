/* What ONNX and ONNX Runtime declare about each version of each operator. */
#ifndef HN_OPS_SCHEMA_H
#define HN_OPS_SCHEMA_H

#include <stddef.h>

#include "ops/op.h"
#include "tensor/dtype.h"

#define HN_DOMAIN_ONNX ""
#define HN_DOMAIN_MICROSOFT "com.microsoft"

/* The numbers are those of AttributeProto.AttributeType. */
typedef enum hn_attr_kind {
    HN_ATTR_UNDEFINED = 0,
    HN_ATTR_FLOAT = 1,
    HN_ATTR_INT = 2,
    HN_ATTR_STRING = 3,
    HN_ATTR_TENSOR = 4,
    HN_ATTR_GRAPH = 5,
    HN_ATTR_FLOATS = 6,
    HN_ATTR_INTS = 7,
    HN_ATTR_STRINGS = 8,
    HN_ATTR_TENSORS = 9,
    HN_ATTR_GRAPHS = 10,
    HN_ATTR_SPARSE = 11,
    HN_ATTR_SPARSES = 12,
    HN_ATTR_TYPE = 13,
    HN_ATTR_TYPES = 14
} hn_attr_kind;

typedef enum { HN_REQUIRED, HN_OPTIONAL, HN_VARIADIC } hn_presence;

/* An input or output. */
typedef struct hn_parameter {
    const char *name;
    hn_presence presence;
    int variable;     /* parameters that share one have the same type; -1 if it has none */
    uint64_t tensors; /* bit n allows a tensor of hn_dtype n */
    bool containers;  /* it allows some sequence, map or optional */
} hn_parameter;

typedef struct hn_attr_spec {
    const char *name;
    hn_attr_kind kind;
    bool required, has_default; /* only a single int, float or string has its default here */
    int64_t default_int;
    float default_float;
    const char *default_string;
} hn_attr_spec;

typedef struct hn_schema {
    hn_op op;
    int since; /* the opset that brought this version */
    bool deprecated;
    int min_inputs, min_outputs;
    int input_count, output_count, attr_count;
    const hn_parameter *inputs, *outputs;
    const hn_attr_spec *attrs;
} hn_schema;

/* "ai.onnx" and "" are one domain; this gives "" for both. */
const char *hn_domain_canonical(const char *domain);

/* The newest opset that the tables cover, or 0 for a domain that they do not. */
int hn_domain_newest_opset(const char *domain);

/* The first IR version that has an opset of the default domain. */
int hn_opset_ir_version(int opset);

hn_op hn_op_find(const char *domain, const char *name); /* HN_OP_UNKNOWN if there is none */
const char *hn_op_name(hn_op op);
const char *hn_op_domain(hn_op op);

/* The version in force at an opset. NULL if the operator did not exist yet, or if the opset is
 * newer than the tables, since its meaning may have changed. */
const hn_schema *hn_schema_find(hn_op op, int64_t opset);

/* All versions, oldest first. */
const hn_schema *hn_schema_versions(hn_op op, int *count);

/* NULL past the end, unless the last one is variadic. */
const hn_parameter *hn_schema_input(const hn_schema *schema, int index);
const hn_parameter *hn_schema_output(const hn_schema *schema, int index);
const hn_attr_spec *hn_schema_attr(const hn_schema *schema, const char *name);

static inline bool hn_parameter_allows(const hn_parameter *parameter, hn_dtype dtype)
{
    return (unsigned)dtype < 64 && (parameter->tensors >> dtype & 1);
}

#endif
