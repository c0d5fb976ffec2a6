/* The names of a classifier's classes, in the forms that they are published in. */
#ifndef HN_DATA_CLASS_NAMES_H
#define HN_DATA_CLASS_NAMES_H

#include "os/path.h"

/* By the class's number. One that the file leaves out is NULL. */
hone_status hn_class_names_read(hn_arena *arena, const char *path, hn_strings *out,
                                hone_error *err);

/* Each line without its quotes, but for comments and a header that says "label". With `signs`, a
 * line of just '#', ',' or ';' is kept: it may be a class of a model that reads text. */
hn_strings hn_class_lines(hn_arena *arena, const char *text, bool signs);

#endif
