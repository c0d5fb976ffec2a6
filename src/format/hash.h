/* A hash by which a model is known again. */
#ifndef HN_FORMAT_HASH_H
#define HN_FORMAT_HASH_H

#include "ir/model.h"

/* Of the model as it is now, with all its weights, whatever files it came from. */
hone_status hn_hash_model(const hn_model *model, uint64_t *out, hone_error *err);

#endif
