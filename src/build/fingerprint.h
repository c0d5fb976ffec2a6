/* Hashes by which a build knows its inputs and its own files again. All are XXH3. */
#ifndef HN_BUILD_FINGERPRINT_H
#define HN_BUILD_FINGERPRINT_H

#include "base/document.h"
#include "base/log.h"
#include "data/held_samples.h"
#include "format/hash.h"

const char *hn_show_hash(hn_arena *arena, uint64_t hash); /* 16 hexadecimal digits */

const char *hn_hash_document(hn_arena *arena, const json_t *document);

typedef struct hn_file_print {
    const char *name;
    int64_t bytes;
    const char *hash;
} hn_file_print;

hn_file_print hn_file_print_of(hn_arena *arena, const char *name, hn_bytes content);

/* Adds "name", "bytes" and "xxh3_64" to the array `files`. */
void hn_put_file_print(json_t *files, hn_file_print print);

/* Whether the file at `path` has that size and hash. */
bool hn_file_matches(const char *path, hn_file_print print);

uint64_t hn_hash_samples(const hn_held_samples *held);

/* Of a file, or of the names and contents of all in and below a folder, except for the folder
 * `skipped`. What cannot be read counts as empty. */
uint64_t hn_hash_path(const char *path, const char *skipped, const hn_logger *logger,
                      uint64_t seed);

#endif
