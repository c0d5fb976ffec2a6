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

/* For a file of samples or labels that is no array or picture: the same, or NULL if it is text that
 * may be read. */
const char *hn_explain_foreign_data(hn_bytes content);

/* The same, but NULL too if the format is unknown. */
const char *hn_name_foreign_data(hn_bytes content);

/* The same for a zip archive, by the name of a file in it. */
const char *hn_explain_archive_member(const char *name);

#endif
