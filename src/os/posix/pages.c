#include "os/pages.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#define HUGE_PAGE ((size_t)2 << 20)

static bool wants_huge_pages(size_t size)
{
#if defined(__SANITIZE_ADDRESS__) || !defined(MADV_HUGEPAGE)
    (void)size;
    return false;
#else
    return size >= HUGE_PAGE / 2;
#endif
}

static size_t whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

/* Faulting in a new weight 4 KB at a time costs more than computing it, hence huge pages. */
void *hn_pages_new(size_t size)
{
    if (!wants_huge_pages(size))
        return calloc(1, size);
    size = whole_huge_pages(size);
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t lead = whole_huge_pages((uintptr_t)start) - (uintptr_t)start;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, HUGE_PAGE - lead);
#if defined(MADV_HUGEPAGE)
    madvise(start + lead, size, MADV_HUGEPAGE);
#endif
    return start + lead;
}

void hn_pages_free(void *memory, size_t size)
{
    if (wants_huge_pages(size))
        munmap(memory, whole_huge_pages(size));
    else
        free(memory);
}

void hn_pages_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
