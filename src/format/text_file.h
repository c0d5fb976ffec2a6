/* Files of samples, labels and class names that are text. */
#ifndef HN_FORMAT_TEXT_FILE_H
#define HN_FORMAT_TEXT_FILE_H

#include "base/text.h"

/* As UTF-8. Of any other file, the message says what it is and how to convert it. */
hone_status hn_data_text(hn_arena *arena, hn_bytes file, const char **out, hone_error *err);

/* The line breaks in the first `size` bytes. */
size_t hn_count_lines(const char *text, size_t size);

#endif
