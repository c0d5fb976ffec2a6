/* The operator Pool. */
#include "compute/pool.h"

#include "operators.h"
#include "runtime/window.h"

typedef struct pool_state {
    const hk_variant *variant;
    hk_window window;
    hk_pool_call call; /* with what all calls share */
} pool_state;

static void make(hk_node *node, void *any)
{
    static const char *const modes[] = {"max", "average", NULL};
    pool_state *state = any;
    hk_window w = state->window = hk_read_window(node);
    state->variant = hk_choose_variant(node);
    state->call.averages = hk_word_attribute(node, "mode", modes);
    state->call.counts_padding = hk_size_attribute(node, "count_include_pad", 0, 1);
    hk_require(node, w.down.dilation * w.across.dilation == 1, "it takes no 'dilations'");
    hk_require(node,
               w.down.before < w.down.taps && w.after[0] < w.down.taps &&
                   w.across.before < w.across.taps && w.after[1] < w.across.taps,
               "'pads' must be smaller than 'kernel_shape'");
    hk_require(node, !w.rounds_up || !state->call.counts_padding,
               "it takes 'ceil_mode' or 'count_include_pad', but not both");
    hk_require(node, hk_output_count(node) == 1, "it has only one output");
}

static OrtStatus *run(hk_node *node, const void *any)
{
    const pool_state *state = any;
    hk_tensor x = hk_input(node, 0);
    hk_pool_call call = state->call;
    call.sweep = hk_sweep_over(node, &state->window, &x);
    call.x = x.data;
    call.result = hk_output(node, 0, x.rank, x.dims);
    if (node->status || x.count == 0)
        return node->status;
    call.channels = (size_t)x.dims[x.rank - 1];
    hk_host host = hk_host_of(node);
    hk_pool_run(state->variant, &call, &host);
    return hk_end_run(node, true);
}

const hk_operator hk_pool_operator = {.name = HK_POOL,
                                      .inputs = 1,
                                      .required_inputs = 1,
                                      .state_size = sizeof(pool_state),
                                      .make = make,
                                      .run = run};
