/* The date, and waiting. */
#ifndef HN_OS_CLOCK_H
#define HN_OS_CLOCK_H

#include <stdint.h>

int64_t hn_calendar_milliseconds(void); /* since 1970, in UTC */

void hn_sleep(long milliseconds); /* a signal may cut it short */

#endif
