/* Comparing models that amplify rounding.
 *
 * A phase that wraps or a near tie turns the last bit of a sum into a different output, so that two
 * right models disagree. They can still be compared stretch by stretch: the values that go into
 * such operators are pinned. Both models give them as outputs, and the candidate goes on from the
 * reference's. */
#ifndef HN_MEASURE_PINS_H
#define HN_MEASURE_PINS_H

#include "ir/model.h"
#include "os/path.h"

/* A candidate takes the reference's value under its name with this in front. */
#define HN_PIN_PREFIX "hone:pinned:"

typedef struct hn_pin {
    const char *name;
    hn_dtype dtype;
} hn_pin;

typedef HN_VEC(hn_pin) hn_pins;

/* The outputs that are a Sigmoid's values, at most moved about. Near 0 such a value has the
 * relative error that its logit has as an absolute one, so the logit is always pinned. */
hn_strings hn_sigmoid_outputs(hn_arena *arena, const hn_model *model);

/* Each returns a changed copy, for the caller to free. The first finds the pins: those logits, and
 * with `all` whatever else is amplified. */
hn_model *hn_pin_reference(hn_arena *arena, const hn_model *model, bool all, hn_pins *pins);
hn_model *hn_pin_candidate(const hn_model *model, const hn_pins *pins);

#endif
