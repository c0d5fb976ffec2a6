/* Telling what a file is from its content. */
#ifndef HN_FORMAT_RECOGNIZE_H
#define HN_FORMAT_RECOGNIZE_H

#include "base/text.h"

/* Whether it begins like a model in the text syntax, as no model in protobuf does. */
bool hn_is_model_text(hn_bytes content);

bool hn_is_lfs_pointer(hn_bytes content);

/* For a file that could not be read as a model: what it is instead and what to do about that, or
 * NULL if it looks like a model. */
const char *hn_explain_foreign_file(hn_bytes content);

#endif
