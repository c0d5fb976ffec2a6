/* A single output has no manifest, so a stamp on the file itself says that hone wrote it. The
 * stamp is an extended attribute, or on Windows the last digits of the time of writing. On a file
 * system that keeps neither, no file counts as hone's. */
#ifndef HN_OS_STAMP_H
#define HN_OS_STAMP_H

#include <stdbool.h>

/* Whether the file was stamped under this name, and neither written to nor copied since. */
bool hn_is_as_stamped(const char *path);

#endif
