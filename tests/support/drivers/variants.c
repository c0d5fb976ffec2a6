/* Prints the variants of the kernels that this processor runs, the fastest first. */
#include <stdio.h>

#include "compute/variant.h"

int main(void)
{
    const hk_variant *usable[HK_MOST_VARIANTS];
    size_t count = hk_usable_variants(usable);
    for (size_t i = 0; i < count; i++)
        printf("%s%c", usable[i]->name, i + 1 < count ? ' ' : '\n');
    return 0;
}
