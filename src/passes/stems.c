/* Convolutions that shrink or enlarge a picture, in forms that integer kernels are faster at. */
#include "passes/axes.h"
#include "tensor/layout.h"

/* The stride, which becomes the side of a block of the picture. */
enum { BLOCK = 2 };

/* SpaceToDepth orders channels by row in the block, then column, then the channel that they had. */
static hn_tensor *fold_filters(hn_arena *arena, const hn_tensor *w, const int64_t *leads,
                               const int64_t *dims)
{
    hn_tensor *folded = hn_tensor_new(arena, w->dtype, 4, dims);
    int64_t channels = w->dims[1];
    for (int64_t i = 0; i < (int64_t)w->count; i++) {
        int64_t column = i % w->dims[3] + leads[1];
        int64_t row = i / w->dims[3] % w->dims[2] + leads[0];
        int64_t plane = i / (w->dims[2] * w->dims[3]), filter = plane / channels;
        int64_t channel = (row % BLOCK * BLOCK + column % BLOCK) * channels + plane % channels;
        int64_t at = ((filter * dims[1] + channel) * dims[2] + row / BLOCK) * dims[3];
        hn_tensor_copy(folded, (size_t)(at + column / BLOCK), w, (size_t)i, 1);
    }
    return folded;
}

static hn_value *fold_stride_into_channels(hn_patch *p)
{
    const hn_tensor *w = hn_constant(hn_bound(p, "w"));
    hn_ints given = hn_attr_ints(p->root, "pads");
    bool padded = given.count == 4 && hn_streq(hn_attr_string(p->root, "auto_pad"), "NOTSET");
    int64_t dims[4] = {w->dims[0], w->dims[1] * BLOCK * BLOCK}, pads[4], leads[2];
    for (int i = 0; i < 2; i++) {
        int64_t size = hn_dim_at(hn_bound(p, "x"), 2 + i).constant,
                pad = padded ? given.items[i] : 0;
        /* The zeros before the kernel that make it start at the edge of a block. */
        leads[i] = (BLOCK - pad % BLOCK) % BLOCK;
        dims[2 + i] = (w->dims[2 + i] + leads[i] + BLOCK - 1) / BLOCK;
        pads[i] = (pad + leads[i]) / BLOCK;
        pads[2 + i] =
            hn_dim_at(p->result, 2 + i).constant - 1 + dims[2 + i] - size / BLOCK - pads[i];
        if (pads[2 + i] < 0)
            return NULL;
    }
    const hn_tensor *folded = fold_filters(p->model->arena, w, leads, dims);
    if (!hn_rewrite_weight(p, hn_bound(p, "w")) || !hn_grow(p, (int64_t)(folded->size - w->size)))
        return NULL;
    hn_let(p, "w", hn_new_constant(p, folded));
    hn_let_ints(p, "pads", pads, 4);
    return hn_emit(p, "Conv<kernel_shape = shape_from(w, 2), pads = pads>("
                      "SpaceToDepth<blocksize = 2>(x), w, bias)");
}

#define STRIDES_OVER_A_PICTURE                                                                  \
    "rank(x) == 4 && rank(root) == 4 && rank(w) == 4 && product(shape(w)) > 0 && "              \
    "is_fusible(x) && count(root.strides) == 2 && min(root.strides) >= 2 && "                   \
    "(count(root.dilations) != 2 || root.dilations == [1, 1]) && "                              \
    "root.auto_pad != 'SAME_UPPER' && root.auto_pad != 'SAME_LOWER' && "                        \
    "(multiple_of(dim(x, 2), item(root.strides, 0)) && "                                        \
    " multiple_of(dim(x, 3), item(root.strides, 1)) && known(product(shape_from(root, 2))) || " \
    " refuse('the size of the picture is not a fixed multiple of the stride')) && "

const hn_rule hn_stem_rules[] = {
    /* Windows that tile the picture are the rows of a matrix, which any precision can multiply. */
    {.name = "patches-as-matmul",
     .capability = HN_CAP_PATCH_CONV_TO_MATMUL,
     .phase = HN_PHASE_COMBINE,
     .from = "Conv<group = 1>(x, #w, bias?)",
     .when = STRIDES_OVER_A_PICTURE "root.strides == shape_from(w, 2) && "
                                    "(count(root.pads) != 4 || root.auto_pad != 'NOTSET' || "
                                    " item(root.pads, 0) == 0 && item(root.pads, 1) == 0) && "
                                    "dim(root, 2) == dim(x, 2) / dim(w, 2) && "
                                    "dim(root, 3) == dim(x, 3) / dim(w, 3) && may_rewrite(w)",
     .to = "tiles = list(0, dim(w, 1), dim(root, 2), dim(w, 2), dim(root, 3), dim(w, 3)); "
           "patches = list(0, dim(root, 2) * dim(root, 3), product(shape_from(w, 1))); "
           "planes = list(0, dim(w, 0), dim(root, 2), dim(root, 3)); "
           "rows = Reshape(Transpose<perm = [0, 2, 4, 1, 3, 5]>(Reshape(x, tiles)), patches); "
           "rows = MatMul(rows, Transpose<perm = [1, 0]>(Flatten(w))); "
           "Reshape(Transpose<perm = [0, 2, 1]>((if given(bias) then rows + bias else rows)), "
           "        planes)"},
    /* Where windows tile the result, each tap is a channel of a pointwise convolution. */
    {.name = "taps-as-channels",
     .capability = HN_CAP_TRANSPOSED_CONV_TO_CONV,
     .phase = HN_PHASE_COMBINE,
     .flags = HN_KEEPS_SHAPE,
     .from = "ConvTranspose<group = 1, auto_pad = 'NOTSET'>(x, #w, bias?)",
     .when = "rank(x) == 4 && rank(w) == 4 && product(shape(w)) > 0 && is_fusible(x) && "
             "dim(w, 2) == dim(w, 3) && root.strides == shape_from(w, 2) && "
             "(count(root.dilations) == 0 || root.dilations == [1, 1]) && "
             "(count(root.pads) == 0 || root.pads == [0, 0, 0, 0]) && "
             "(count(root.output_padding) == 0 || root.output_padding == [0, 0]) && "
             "count(root.output_shape) == 0 && may_rewrite(w)",
     .to =
         "filters = Reshape(Transpose<perm = [2, 3, 1, 0]>(w), "
         "                  list(product(shape_from(w, 1)), dim(w, 0), 1, 1)); "
         "repeats = list(product(shape_from(w, 2))); "
         "DepthToSpace<blocksize = dim(w, 2)>("
         "    (if given(bias) then Conv(x, filters, Tile(bias, repeats)) else Conv(x, filters)))"},
    /* Integer kernels read channels in fours. */
    {.name = "stride-into-channels",
     .capability = HN_CAP_SPACE_TO_DEPTH_STEM,
     .phase = HN_PHASE_LOWER,
     .from = "Conv<group = 1>(x, #w, bias?)",
     .when = STRIDES_OVER_A_PICTURE "dim(w, 1) < 4 && root.strides == [2, 2] && type(x) == 'float'",
     .build = fold_stride_into_channels},
    {0},
};
