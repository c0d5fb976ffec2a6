/* The arrays of an .npz archive, or the one of an .npy file. */
#ifndef HN_DATA_FORMATS_NPZ_H
#define HN_DATA_FORMATS_NPZ_H

#include "data/formats/npy.h"
#include "os/path.h"

typedef struct hn_member {
    const char *key; /* "" for an .npy file */
    hn_stream stream;
} hn_member;

typedef HN_VEC(hn_member) hn_members;

/* Tells the two by their content. Nothing is unpacked until it is read, and a large array never as
 * a whole. Messages do not name the file. */
hone_status hn_members_open(hn_arena *arena, hn_bytes file, hn_members *out, hone_error *err);

/* Whether it begins as one of the two. Any zip archive does. */
bool hn_is_array_file(hn_bytes file);

/* Adds the array's elements to `out` as text, if it has just one for each of so many rows, or is a
 * matrix of ids with so many. */
hone_status hn_member_texts(hn_arena *arena, const hn_member *member, size_t rows, hn_strings *out,
                            hone_error *err);

#endif
