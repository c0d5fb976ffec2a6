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

#endif
