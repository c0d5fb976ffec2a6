/* Zeroed memory straight from the system, for arenas. */
#ifndef HN_OS_PAGES_H
#define HN_OS_PAGES_H

#include <stddef.h>

void *hn_pages_new(size_t size); /* NULL if there is none */
void hn_pages_free(void *memory, size_t size);

/* Hands the heap's unused pages back to the system, so that what is made next shows as growth. */
void hn_pages_trim(void);

#endif
