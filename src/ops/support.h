/* What each execution provider can run, from tables that need neither it nor its hardware.
 * Where a table's source is silent, the answer is unknown. */
#ifndef HN_OPS_SUPPORT_H
#define HN_OPS_SUPPORT_H

#include "ops/schema.h"

typedef struct hn_support_source {
    const char *document, *version;
} hn_support_source;

typedef struct hn_support_table {
    const char *provider; /* the full name */
    const char *devices;  /* that it covers, the usual one first: "npu gpu cpu" */
    hn_support_source source;
    const struct hn_support_rows *rows;
} hn_support_table;

const hn_support_table *hn_support_tables(size_t *count); /* the CPU's is first */

/* By the provider's full name, in any letter case. NULL if there is none. */
const hn_support_table *hn_support_table_of(const char *provider);

/* "cpu", "gpu" or "npu": `device` if the table covers it, its usual one for NULL or "auto", and
 * otherwise NULL. */
const char *hn_support_device(const hn_support_table *table, const char *device);

/* What the runtime of the CPU's table reads at most. 0 for a domain that it sets no limit on. */
int hn_support_newest_ir(void);
int hn_support_newest_opset(const char *domain);

typedef enum hn_support { HN_SUPPORT_UNKNOWN, HN_SUPPORT_YES, HN_SUPPORT_NO } hn_support;

typedef enum hn_support_reason {
    HN_REASON_NONE,
    HN_REASON_OPERATOR,
    HN_REASON_OPSET,
    HN_REASON_TYPE,
    HN_REASON_MISSING_QDQ,
    /* These need a node, and so come from src/analysis alone. */
    HN_REASON_RANK,
    HN_REASON_DYNAMIC_SHAPE,
    HN_REASON_CONSTANT,
    HN_REASON_ATTRIBUTE,
    HN_REASON_NEIGHBOR, /* it shares the fate of another node */
    HN_REASON_BOUNDARY, /* it quantizes an input of the model, or dequantizes an output */
    HN_REASON_DECLINED, /* by the provider itself, which gives no reason */
    HN_REASON_LOAD      /* the model fails to load */
} hn_support_reason;

/* How a provider runs what it supports. */
typedef enum hn_support_way {
    HN_WAY_NATIVE,
    HN_WAY_EXPANDED, /* the runtime puts the operator's ONNX function body in its place */
    HN_WAY_WIDENED   /* float16 as float32, between casts that the runtime inserts */
} hn_support_way;

typedef struct hn_support_query {
    const char *provider, *device; /* `device` may be NULL */
    const char *domain, *op_type;
    int64_t opset; /* of that domain */
    /* By position, and as many as are known. HN_UNDEFINED rules nothing out. */
    const hn_dtype *inputs, *outputs;
    int input_count, output_count;
    hn_dtype quantized; /* of the activations, if DequantizeLinear and QuantizeLinear enclose it */
} hn_support_query;

typedef struct hn_support_answer {
    hn_support support;
    hn_support_reason reason; /* of a no, or of what is unknown */
    hn_support_way way;       /* of a yes */
    hn_dtype dtype;           /* at fault, for HN_REASON_TYPE */
    int nearest_opset;        /* for HN_REASON_OPSET one that would do, a higher one first; or 0 */
} hn_support_answer;

hn_support_answer hn_support_ask(const hn_support_query *query);

#endif
