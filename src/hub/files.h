/* The files of a Hugging Face model, as far as their names tell. */
#ifndef HN_HUB_FILES_H
#define HN_HUB_FILES_H

#include "ir/model.h"

/* Whether the word names no file, and has the form of a model's ID. */
bool hn_may_be_model_id(hn_arena *arena, const char *word);

/* Every name that a config, a tokenizer or a processor is saved under. */
hn_strings hn_processor_names(void);

/* Those that the folder has. `folder` may be NULL. */
hn_strings hn_processor_files(hn_arena *arena, const char *folder);

/* The folder of the tokenizer or processor that lies beside the model, or NULL. */
const char *hn_processor_beside(hn_arena *arena, const hn_model *model);

/* What `hone export` has noted in the model, or NULL. */
const char *hn_exported_task(const hn_model *model);
const char *hn_exported_id(const hn_model *model);

/* The paths of an encoder and its one or two decoders, in the order in which they run. There are
 * none unless the folder has such a model, and only one. */
hn_strings hn_parts_in(hn_arena *arena, const char *folder);

#endif
