/* Real numbers as text, whatever the locale. `single` means float rather than double. */
#ifndef HN_BASE_NUMBER_H
#define HN_BASE_NUMBER_H

#include "base/text.h"

/* `decimal` is an optional sign, digits with an optional point, and an optional exponent. Rounds
 * once, to nearest; too large a number gives an infinity. */
double hn_real_from_text(hn_arena *scratch, hn_bytes decimal, bool single);

/* With few digits, but enough to read back as the same number. */
void hn_real_print(hn_text *text, double value, bool single);

#endif
