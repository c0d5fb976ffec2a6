/* Samples in JSON or JSON Lines, for inputs of every kind. */
#include "../fuzz.h"

const bool fuzz_reads_words = true;

void fuzz(hn_arena *arena, hn_bytes input)
{
    const char *path = fuzz_file(arena, "samples.jsonl", input);
    fuzz_samples(arena, path,
                 "float[N, 2] x, uint8[] u, string[N] s, seq(int64[M]) q, map(string, float[]) m, "
                 "optional(float16[1]) o");
    fuzz_samples(arena, path, "float[N, 2] x");
}
