/* Text that cannot steer a terminal, whatever names from a model it holds. */
#ifndef HN_BASE_ESCAPE_H
#define HN_BASE_ESCAPE_H

#include "base/text.h"

/* Whether a terminal would obey the character: a control code, or a mark that reorders text. */
bool hn_is_control(uint32_t code);

/* Those characters, and bytes that are not UTF-8, become \xNN or \uNNNN. */
const char *hn_escaped(hn_arena *arena, const char *string);

#endif
