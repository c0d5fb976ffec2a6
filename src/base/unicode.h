/* UTF-8, and the other encodings that text files come in. */
#ifndef HN_BASE_UNICODE_H
#define HN_BASE_UNICODE_H

#include "base/text.h"

/* Reads the first character. Returns its size, or 0 if the bytes are empty or not UTF-8. */
size_t hn_utf8_next(hn_bytes bytes, uint32_t *code_point);

/* Returns the size. What is no character becomes U+FFFD. */
size_t hn_utf8_encode(uint32_t code, uint8_t out[4]);

/* How many of the leading bytes are UTF-8. */
size_t hn_utf8_valid_size(hn_bytes bytes);

/* A text file in UTF-8, UTF-16 or Latin-1, as UTF-8 without a byte order mark. The result may point
 * into `file`, and is not terminated. Damaged UTF-16 comes back unchanged, for the parser to
 * refuse, but half a character at the end is dropped. */
hn_bytes hn_decode_text(hn_arena *arena, hn_bytes file);

#endif
