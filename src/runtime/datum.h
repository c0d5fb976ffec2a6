/* What a model takes and gives when it runs. */
#ifndef HN_RUNTIME_DATUM_H
#define HN_RUNTIME_DATUM_H

#include "ir/type.h"

/* An optional that holds something is just that thing, so HN_TYPE_OPTIONAL means an empty one. */
typedef struct hn_datum {
    hn_type_kind kind;            /* HN_TYPE_TENSOR, _SEQUENCE, _MAP or _OPTIONAL */
    const hn_tensor *tensor;      /* a tensor, or a map's values; else NULL */
    const hn_tensor *keys;        /* of a map */
    const struct hn_datum *items; /* of a sequence */
    size_t count;
    hn_dtype dtype; /* of a sequence's tensors; needed only for an input that has none */
} hn_datum;

typedef struct hn_entry {
    const char *name;
    hn_datum datum;
} hn_entry;

/* The inputs or the outputs of one run. */
typedef HN_VEC(hn_entry) hn_record;

static inline hn_datum hn_datum_of(const hn_tensor *tensor)
{
    return (hn_datum){.kind = HN_TYPE_TENSOR, .tensor = tensor};
}

/* NULL if there is none. */
const hn_datum *hn_record_find(const hn_record *record, const char *name);

/* NULL unless it is a tensor. */
const hn_tensor *hn_record_tensor(const hn_record *record, const char *name);

/* A copy in which that entry is the tensor. The name is borrowed. */
hn_record hn_record_with(hn_arena *arena, const hn_record *record, const char *name,
                         const hn_tensor *tensor);

/* One that shares nothing with the original. A map also gets its keys and values as two `items`. */
hn_datum hn_datum_copy(hn_arena *arena, const hn_datum *datum);

/* "float[2,3]", "a sequence of 4", "a map of 3", "nothing". */
const char *hn_datum_describe(hn_arena *arena, const hn_datum *datum);

#endif
