/* Text files as editors save them. */
#ifndef HN_OS_ENCODING_H
#define HN_OS_ENCODING_H

#include "base/text.h"

/* A text file in UTF-8, UTF-16 or Latin-1, as UTF-8 without a byte order mark. The result may point
 * into `file`, and is not terminated. Damaged UTF-16 comes back unchanged, for the parser to
 * refuse, but half a character at the end is dropped. */
hn_bytes hn_decode_text(hn_arena *arena, hn_bytes file);

#endif
