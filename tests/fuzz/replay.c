/* TARGET FILE...: gives each file to a fuzz target, where there is no libFuzzer. */
#include <stdio.h>

#include "fuzz.h"
#include "os/file.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        hn_arena *arena = hn_arena_new();
        const hn_mapping *file;
        hone_error err = {{0}};
        fuzz_require(hn_file_map(arena, argv[i], &file, &err) == HONE_OK, "a file", err.message);
        (void)fprintf(stderr, "%s\n", argv[i]);
        /* A copy, so that AddressSanitizer sees a read past the end. */
        LLVMFuzzerTestOneInput(HN_COPY(arena, uint8_t, file->bytes.data, file->bytes.size),
                               file->bytes.size);
        hn_arena_free(arena);
    }
    printf("%d\n", argc - 1);
    return 0;
}
