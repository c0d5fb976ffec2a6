/* Attention, as found in a graph: softmax(scale * Q K' + bias) V.
 *
 * It is found by analysis rather than by a pattern, since each exporter spells it differently.
 * attention_find.c raises the nodes to this description, attention_bias.c turns whatever is done to
 * the scores into one additive bias, and attention_lower.c makes the target's operator. */
#ifndef HN_PASSES_ATTENTION_H
#define HN_PASSES_ATTENTION_H

#include "passes/axis_map.h"

enum { HN_MOST_SCORE_STEPS = 12 };

/* A node between the first MatMul and the Softmax. */
typedef struct hn_score_step {
    hn_node *node;
    int through; /* the input that carries the scores */
} hn_score_step;

typedef struct hn_attention {
    hn_axis_map query;      /* [batch, heads, queries, size] */
    hn_axis_map key, value; /* [batch, shared_heads, keys, size] */
    int64_t heads, shared_heads;
    double scale;
    hn_score_step steps[HN_MOST_SCORE_STEPS]; /* from the Softmax backwards */
    int step_count;
    bool nan_guard; /* a row with every key at -inf gives zeros in place of NaN */
} hn_attention;

static inline bool hn_can_fuse_attention(const hn_patch *p)
{
    return hn_can_make(p, HN_OP_MS_MultiHeadAttention) || hn_can_make(p, HN_OP_Attention);
}

/* Whether the value's readers, shape readers aside, soon come to a Softmax. */
bool hn_leads_to_softmax(const hn_value *scores);

/* At the root, which is the MatMul with V. It absorbs the nodes from the first MatMul on. */
bool hn_attention_find(hn_patch *p, hn_attention *out);

/* The MatMul that `scores` derives from by steps that attention may have, or NULL. */
hn_node *hn_attention_trace_scores(hn_value *scores, hn_attention *out);

/* The bias, which broadcasts to [batch, heads, queries, keys], or NULL if there is none. It also
 * takes the steps' scales into a->scale. `query` is a tensor that has the batch size. */
hn_value *hn_attention_bias(hn_patch *p, hn_attention *a, hn_value *query);

/* What no element's magnitude exceeds, whatever the model's inputs. Infinite if that is not known,
 * or if one may be NaN. */
double hn_magnitude_bound(const hn_value *value);

#endif
