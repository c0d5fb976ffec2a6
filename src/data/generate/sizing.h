/* Choosing sizes for the symbols in a model's inputs. */
#ifndef HN_DATA_GENERATE_SIZING_H
#define HN_DATA_GENERATE_SIZING_H

#include "data/generate/relations.h"
#include "data/inputs.h"

/* The size wished for each kind of axis. The graph's relations override it. */
typedef struct hn_size_wish {
    int64_t batch;
    int64_t length;  /* tokens, and whatever is of no other kind */
    int64_t past;    /* tokens in a cache */
    int64_t spatial; /* the side of an image */
    int64_t signal;  /* audio samples */
} hn_size_wish;

typedef struct hn_sizing hn_sizing;

/* Every dimension of the required inputs is fixed or a single name. */
const hn_sizing *hn_sizing_new(hn_arena *arena, const hn_model_inputs *inputs,
                               hn_relations relations);

/* A size for every symbol. */
typedef struct hn_assignment hn_assignment;

hn_assignment *hn_assignment_new(hn_arena *arena, const hn_sizing *sizing);

/* Takes the sizes of the symbols in `shape` from data at hand. */
void hn_assignment_pin(hn_assignment *assignment, hn_shape shape, const hn_tensor *tensor);

/* Chooses the rest, near the wish, so that as many relations hold as it can manage. With
 * `distinct`, further symbols of a kind get other sizes. */
void hn_assignment_solve(hn_assignment *assignment, hn_size_wish wish, bool distinct);

/* False if the dimension depends on more than the inputs' sizes. */
bool hn_assignment_value(hn_assignment *assignment, hn_dim dim, int64_t *out);

/* The name for an axis that has none. Such axes get equal sizes if their numbers are equal. */
const char *hn_unnamed_axis(hn_arena *arena, size_t input, int axis);

#endif
