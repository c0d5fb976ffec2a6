/* What a provider asks of a node beyond its operator, opset and types. */
#ifndef HN_ANALYSIS_LIMITS_H
#define HN_ANALYSIS_LIMITS_H

#include "analysis/findings.h"

typedef enum hn_limit_kind {
    HN_LIMIT_FIXED_SHAPES, /* of every input and output */
    HN_LIMIT_FIXED_INPUT,  /* the shape of the first */
    HN_LIMIT_RANK,         /* of the first input, from `low` to `high` */
    HN_LIMIT_CONSTANT,     /* the inputs `names` */
    HN_LIMIT_ZERO,         /* the inputs `names`, if constant */
    HN_LIMIT_INTS,         /* the attributes `names`, from `low` to `high` */
    HN_LIMIT_WORDS,        /* the attribute `names`, among `words` */
    HN_LIMIT_ABSENT,       /* the attributes `names` */
    HN_LIMIT_ONE_OUTPUT,
    HN_LIMIT_FED_BY,  /* its first input comes from an operator among `words` */
    HN_LIMIT_TYPES,   /* of the first input, among `words` */
    HN_LIMIT_NO_TYPES /* no input or output is among `words` */
} hn_limit_kind;

typedef struct hn_limit {
    const char *operators; /* NULL for all */
    hn_limit_kind kind;
    bool unsure; /* the source is silent on the types or ranks that it rules out */
    const char *names, *words;
    int64_t low, high;
} hn_limit;

typedef struct hn_limits {
    const hn_limit *items;
    size_t count;
    bool fuses_gelu; /* so that it takes an Erf there, and nowhere else */
    bool groups_qdq; /* it takes or leaves a node along with the Q and DQ nodes around it */
    bool leaves_boundary_qdq; /* of the model's inputs and outputs, to the CPU */
} hn_limits;

#define HN_KEEP_BOUNDARY_QDQ "offload_graph_io_quantization=0"

hn_limits hn_limits_of(hn_provider provider);

/* Whether the provider takes no node at all with a size that is open. */
bool hn_needs_fixed_shapes(hn_provider provider);

/* HN_SUPPORTED, HN_PARTIAL for the first limit that the node breaks, or HN_UNDECIDED. */
hn_finding hn_check_limits(const hn_prepared *prepared, hn_limits limits, const hn_node *node);

#endif
