/* Compiled models: EPContext nodes, which hold a provider's own program or name a file that does.
 */
#ifndef HN_IR_CONTEXT_H
#define HN_IR_CONTEXT_H

#include "ir/model.h"

bool hn_is_context(const hn_node *node);

/* The provider that the model was compiled for, as it calls itself, or "" if it does not say. NULL
 * if the model is not compiled. */
const char *hn_compiled_for(const hn_model *model);

/* The context files that it names, each once, relative to its folder. */
hn_strings hn_context_files(hn_arena *arena, const hn_model *model);

/* The path that those files are beside: the model's own, or one in the working folder. */
const char *hn_model_home(hn_arena *arena, const hn_model *model);

/* The path of the first of them that is not beside `home`, or NULL. */
const char *hn_missing_context_file(hn_arena *arena, const hn_model *model, const char *home);

#endif
