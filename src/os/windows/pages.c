#include "os/pages.h"

#include <malloc.h>
#include <stdlib.h>

/* The heap takes large blocks straight from the system, and gives them straight back. */
void *hn_pages_new(size_t size)
{
    return calloc(1, size);
}

void hn_pages_free(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

void hn_pages_trim(void)
{
    (void)_heapmin();
}
