/* Compiled models. An EPContext node holds a provider's own program, or names its file. */
#ifndef HN_IR_CONTEXT_H
#define HN_IR_CONTEXT_H

#include "ir/model.h"

bool hn_is_context(const hn_node *node);

/* The provider that the model was compiled for, as it calls itself, or "" if it does not say. NULL
 * if the model is not compiled. */
const char *hn_compiled_for(const hn_model *model);

/* Where the model lies, as an absolute path. One without a file lies in the working folder. */
const char *hn_model_location(hn_arena *arena, const hn_model *model);

/* The paths of the context files that it names, each once, if the model lies at `model_path`. */
hn_strings hn_context_files(hn_arena *arena, const hn_model *model, const char *model_path);

/* The first of those that does not exist, or NULL. */
const char *hn_missing_context_file(hn_arena *arena, const hn_model *model, const char *model_path);

#endif
