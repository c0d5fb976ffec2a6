/* What an input means, told from what the graph does with it. */
#ifndef HN_DATA_GENERATE_USAGE_H
#define HN_DATA_GENERATE_USAGE_H

#include "ir/model.h"

/* Where the evidence differs, a later role wins. */
typedef enum hn_input_role {
    HN_ROLE_PLAIN,
    HN_ROLE_SIGNED,        /* an integer whose sign makes a difference */
    HN_ROLE_NUMERAL,       /* a string that is read as a number */
    HN_ROLE_POSITIVE,      /* a divisor, a scale, the operand of a root */
    HN_ROLE_POSITION,      /* 0, 1, 2, ... along the last axis; axes too */
    HN_ROLE_MASK,          /* 1 keeps and 0 hides, along the last axis */
    HN_ROLE_ADDITIVE_MASK, /* 0 keeps and a very negative number hides */
    HN_ROLE_COUNT,         /* repeats, sizes, trips */
    HN_ROLE_LENGTH,        /* up to the bounds */
    HN_ROLE_PARTS,         /* sizes that add up to the bound */
    HN_ROLE_START,         /* 0 or 1 */
    HN_ROLE_ONE,           /* steps, and sizes that are broadcast to */
    HN_ROLE_NEW_SHAPE,     /* all of a Reshape's target */
    HN_ROLE_CHOICE,        /* one of a list of categories */
    HN_ROLE_INDEX          /* below the bounds */
} hn_input_role;

typedef struct hn_bound {
    hn_dim size;
    int64_t offset; /* that the graph adds to the input before it meets the bound */
} hn_bound;

typedef struct hn_usage {
    hn_input_role role;
    HN_VEC(hn_bound) bounds;
    const hn_tensor *choices;
    bool inverted; /* a mask in which true hides */
    bool has_pad;  /* indices that are compared with `pad`, to make a mask */
    int64_t pad;
} hn_usage;

/* Of an input of an inferred model. `dtype` is that of its elements, or of a map's keys. */
hn_usage hn_usage_of(hn_arena *arena, const hn_value *input, hn_dtype dtype);

#endif
