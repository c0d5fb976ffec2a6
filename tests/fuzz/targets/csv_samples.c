/* Samples in a table, for one input of features, for several, and for strings. */
#include "../fuzz.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    const char *path = fuzz_file(arena, "samples.csv", input);
    fuzz_samples(arena, path, "float[N, M] x");
    fuzz_samples(arena, path, "float16[2, 1, 2] x");
    fuzz_samples(arena, path, "float[N, 2] x, uint8[N] u, string[N, 1] s");
    fuzz_samples(arena, path, "string[N] s");
}
