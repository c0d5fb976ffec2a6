/* Text that cannot steer a terminal, whatever names from a model it holds. */
#ifndef HN_BASE_ESCAPE_H
#define HN_BASE_ESCAPE_H

#include "base/text.h"

/* Control codes, those that reorder text, and bytes that are not UTF-8 become \xNN or \uNNNN. */
const char *hn_escaped(hn_arena *arena, const char *string);

#endif
