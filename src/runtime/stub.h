/* A model as ONNX Runtime is handed it: the graph alone, with the large tensors left where they
 * are. */
#ifndef HN_RUNTIME_STUB_H
#define HN_RUNTIME_STUB_H

#include "ir/model.h"

typedef struct hn_stub {
    hn_bytes encoded;
    const char *folder; /* that the locations of tensors in files are relative to */
    /* Initializers whose data is in memory only, to be supplied by name. */
    HN_VEC(const hn_value *) supplied;
} hn_stub;

typedef struct hn_stub_options {
    bool fixed_seeds;
    int64_t ir_version; /* to claim in place of the model's; 0 keeps that */
} hn_stub_options;

hone_status hn_stub_make(hn_arena *arena, const hn_model *model, hn_stub_options options,
                         hn_stub *out, hone_error *err);

#endif
