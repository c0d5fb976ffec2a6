/* What the graph says about a value: the operators between it and the last layer with weights. */
#ifndef HN_QUALITY_ORIGIN_H
#define HN_QUALITY_ORIGIN_H

#include "ir/model.h"

typedef struct hn_origin {
    hn_shape shape;
    int64_t width;   /* the channels of the layer or Softmax that makes it; 0 if not known */
    int axis;        /* on which those lie, unless they were moved; else -1 */
    bool linear;     /* nothing but scaling and moving follows the layer */
    bool normalized; /* it comes out of a normalization or a weighted mean */
    bool squashed;   /* some of it comes out of a Sigmoid or Softmax */
    bool joined;     /* it is put together by a Concat */
    bool decided;    /* its elements are choices: labels, indices or the bits of a mask */
    bool counts;     /* it is a number of choices */
    bool computed;   /* it depends on the inputs' elements */

    /* If it holds rows that NMS, TopK or the like has selected, in no order that matters. */
    const hn_node *selector;
    int row_axis;
    bool grouped; /* the axes before that one hold separate selections */
} hn_origin;

static inline bool hn_is_decision(const hn_origin *origin)
{
    return origin->selector || origin->decided || origin->counts;
}

/* A float of the main graph on which an output depends, and how it is read. */
typedef struct hn_feeder {
    const hn_value *value;
    hn_op reader;
    int input;
} hn_feeder;

typedef HN_VEC(hn_feeder) hn_feeders;

typedef struct hn_dataflow {
    hn_arena *arena;
    hn_model *model;              /* an inferred copy */
    struct hn_value_facts *facts; /* by value id */
    hn_map values;                /* by name: the outputs of the main graph and of its nodes */
    size_t value_ids;             /* values that are added later have no facts */
} hn_dataflow;

const hn_dataflow *hn_dataflow_new(hn_arena *arena, const hn_model *model);

hn_origin hn_origin_of(const hn_dataflow *flow, const hn_value *value);

/* The floats that go into the decisions behind a value. */
hn_feeders hn_deciding_floats(const hn_dataflow *flow, const hn_value *value);

/* A few of the floats that a value is computed from, the nearest first. */
hn_feeders hn_earlier_floats(const hn_dataflow *flow, const hn_value *value);

#endif
