/* An .npy or .npz file. */
#include "../fuzz.h"
#include "data/formats/npz.h"

const bool fuzz_reads_words = true;

/* Its first and last rows, as samples are read. */
static void read_rows(hn_arena *arena, const hn_array *array)
{
    const hn_tensor *tensor;
    if (array->rank == 0 || array->dims[0] == 0) {
        (void)hn_array_read(array, 0, array->rank, array->dims, arena, &tensor, NULL);
        return;
    }
    size_t row = 1;
    for (int axis = 1; axis < array->rank; axis++)
        row *= (size_t)array->dims[axis];
    size_t last = row * (size_t)(array->dims[0] - 1);
    (void)hn_array_read(array, last, array->rank - 1, array->dims + 1, arena, &tensor, NULL);
    (void)hn_array_read(array, 0, array->rank - 1, array->dims + 1, arena, &tensor, NULL);
}

void fuzz(hn_arena *arena, hn_bytes input)
{
    hn_members members;
    if (hn_members_open(arena, input, &members, NULL) != HONE_OK)
        return;
    for (size_t i = 0; i < members.count; i++) {
        hn_array array;
        if (hn_array_open(arena, members.items[i].stream, &array, NULL) == HONE_OK)
            read_rows(arena, &array);
    }
}
