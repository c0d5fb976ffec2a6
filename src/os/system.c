#include "os/system.h"

bool hn_time_is_up(double deadline)
{
    return deadline > 0 && hn_wall_time() >= deadline;
}

hn_strings hn_notable_extensions(hn_arena *arena, const char *features)
{
    static const char *const notable[] = {
        "sse4_2",      "avx",         "avx2",        "fma",      "f16c",     "avx_vnni", "avx512f",
        "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_int8", "amx_bf16", "asimd",    "asimdhp",
        "asimddp",     "i8mm",        "bf16",        "sve",      "sve2",     "sme"};
    const char *words = hn_format(arena, " %s ", features);
    hn_strings found = {0};
    for (size_t i = 0; i < HN_COUNT(notable); i++)
        if (strstr(words, hn_format(arena, " %s ", notable[i])))
            HN_PUSH(arena, found, notable[i]);
    return found;
}
