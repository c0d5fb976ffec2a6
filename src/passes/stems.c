/* A model's first convolution, which strides over a picture of few channels, in forms that integer
 * kernels are faster at. */
#include "passes/axes.h"
#include "tensor/layout.h"

/* Integer kernels read channels in fours. */
enum { CHANNEL_GROUP = 4 };

/* One axis of the picture. */
typedef struct {
    int64_t size, out, kernel, stride, pad;
} sweep;

static bool read_sweeps(hn_patch *p, sweep *sweeps)
{
    const hn_value *x = hn_bound(p, "x");
    const hn_tensor *w = hn_constant(hn_bound(p, "w"));
    hn_ints strides = hn_attr_ints(p->root, "strides"), pads = hn_attr_ints(p->root, "pads");
    hn_ints dilations = hn_attr_ints(p->root, "dilations");
    const char *padding = hn_attr_string(p->root, "auto_pad");
    if (hn_rank(x) != 4 || hn_rank(p->result) != 4 || w->rank != 4 || w->count == 0 ||
        !hn_is_fusible_float(x) || strides.count != 2 || hn_starts_with(padding, "SAME"))
        return false;
    for (int i = 0; i < 2; i++) {
        hn_dim size = hn_dim_at(x, 2 + i), out = hn_dim_at(p->result, 2 + i);
        if (strides.items[i] < 2 || (dilations.count == 2 && dilations.items[i] != 1))
            return false;
        if (!hn_dim_is_const(size) || !hn_dim_is_const(out) || size.constant % strides.items[i]) {
            hn_refuse(p, "the picture's size is not a fixed multiple of the stride");
            return false;
        }
        sweeps[i] = (sweep){size.constant, out.constant, w->dims[2 + i], strides.items[i],
                            pads.count == 4 && hn_streq(padding, "NOTSET") ? pads.items[i] : 0};
    }
    return true;
}

/* The zeros before a kernel that make it start at the edge of a block. */
static int64_t lead_of(sweep s)
{
    return (s.stride - s.pad % s.stride) % s.stride;
}

/* SpaceToDepth orders channels by row in the block, then column, then the channel that they had. */
static hn_tensor *fold_filters(hn_arena *arena, const hn_tensor *w, const sweep *sweeps,
                               const int64_t *dims)
{
    hn_tensor *folded = hn_tensor_new(arena, w->dtype, 4, dims);
    int64_t block = sweeps[0].stride, channels = w->dims[1];
    for (size_t i = 0; i < folded->count; i++)
        hn_tensor_set_double(folded, i, 0);
    for (int64_t i = 0; i < (int64_t)w->count; i++) {
        int64_t column = i % w->dims[3] + lead_of(sweeps[1]);
        int64_t row = i / w->dims[3] % w->dims[2] + lead_of(sweeps[0]);
        int64_t plane = i / (w->dims[2] * w->dims[3]), filter = plane / channels;
        int64_t channel = (row % block * block + column % block) * channels + plane % channels;
        int64_t at = ((filter * dims[1] + channel) * dims[2] + row / block) * dims[3];
        hn_tensor_copy(folded, (size_t)(at + column / block), w, (size_t)i, 1);
    }
    return folded;
}

static hn_value *fold_stride_into_channels(hn_patch *p)
{
    const hn_tensor *w = hn_constant(hn_bound(p, "w"));
    sweep sweeps[2];
    if (!read_sweeps(p, sweeps) || w->dims[1] >= CHANNEL_GROUP || sweeps[0].stride != 2 ||
        sweeps[1].stride != 2 || p->result->type->dtype != HN_FLOAT)
        return NULL;
    int64_t dims[4] = {w->dims[0], w->dims[1] * 4}, pads[4];
    for (int i = 0; i < 2; i++) {
        sweep s = sweeps[i];
        dims[2 + i] = (s.kernel + lead_of(s) + s.stride - 1) / s.stride;
        pads[i] = (s.pad + lead_of(s)) / s.stride;
        pads[2 + i] = s.out - 1 + dims[2 + i] - s.size / s.stride - pads[i];
        if (pads[2 + i] < 0)
            return NULL;
    }
    const hn_tensor *folded = fold_filters(p->model->arena, w, sweeps, dims);
    if (!hn_rewrite_weight(p, hn_bound(p, "w")) || !hn_grow(p, (int64_t)(folded->size - w->size)))
        return NULL;
    hn_node *conv = hn_begin_node(p, HN_OP_Conv, 1);
    hn_node_set_input(conv, 0, hn_emit(p, "SpaceToDepth<blocksize = 2>(x)"));
    hn_node_set_input(conv, 1, hn_new_constant(p, folded));
    hn_node_set_input(conv, 2, hn_bound(p, "bias"));
    hn_attr_set_ints(conv, "kernel_shape", dims + 2, 2);
    hn_attr_set_ints(conv, "pads", pads, 4);
    return hn_finish_node(p, conv);
}

/* Windows that tile the picture are the rows of a matrix, which every precision can multiply. */
static hn_value *multiply_patches(hn_patch *p)
{
    hn_value *filters = hn_bound(p, "w");
    const hn_tensor *w = hn_constant(filters);
    sweep sweeps[2];
    if (!read_sweeps(p, sweeps))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (sweeps[i].kernel != sweeps[i].stride || sweeps[i].pad != 0 ||
            sweeps[i].out != sweeps[i].size / sweeps[i].stride)
            return NULL;
    if (!hn_rewrite_weight(p, filters))
        return NULL;
    int64_t depth = (int64_t)w->count / w->dims[0], down = sweeps[0].out, across = sweeps[1].out;
    hn_let_ints(p, "tiles", (int64_t[]){0, w->dims[1], down, w->dims[2], across, w->dims[3]}, 6);
    hn_let_ints(p, "patches", (int64_t[]){0, down * across, depth}, 3);
    hn_let_ints(p, "planes", (int64_t[]){0, w->dims[0], down, across}, 4);
    hn_let(p, "matrix", hn_new_reshaped(p, filters, 2, (int64_t[]){w->dims[0], depth}));
    hn_let(p, "rows",
           hn_emit(p, "MatMul(Reshape(Transpose<perm = [0, 2, 4, 1, 3, 5]>(Reshape(x, tiles)), "
                      "patches), Transpose<perm = [1, 0]>(matrix))"));
    if (hn_bound(p, "bias"))
        hn_let(p, "rows", hn_emit(p, "rows + bias"));
    return hn_emit(p, "Reshape(Transpose<perm = [0, 2, 1]>(rows), planes)");
}

const hn_rule hn_stem_rules[] = {
    {.name = "patches-as-matmul",
     .capability = HN_CAP_PATCH_CONV_TO_MATMUL,
     .phase = HN_PHASE_COMBINE,
     .from = "Conv<group = 1>(x, #w, bias?)",
     .build = multiply_patches},
    {.name = "stride-into-channels",
     .capability = HN_CAP_SPACE_TO_DEPTH_STEM,
     .phase = HN_PHASE_LOWER,
     .from = "Conv<group = 1>(x, #w, bias?)",
     .build = fold_stride_into_channels},
    {0},
};
