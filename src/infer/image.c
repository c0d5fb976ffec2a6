/* Resampling, regions of interest and other operators on images. */
#include <math.h>

#include "infer/rule.h"

/* Runtimes multiply in single or in double precision, so a size counts only where both agree. */
static bool scale_size(const hn_infer *in, hn_dim size, double scale, hn_dim *out)
{
    if (!(scale > 0 && scale <= HN_LARGEST_SIZE))
        return false;
    if (hn_dim_is_const(size)) {
        double exact = floor((double)size.constant * scale);
        *out = hn_dim_const((int64_t)fmin(exact, HN_LARGEST_SIZE));
        return exact <= HN_LARGEST_SIZE && floorf((float)size.constant * (float)scale) == exact;
    }
    const int64_t parts = 64; /* a short binary fraction is exact in either */
    double numerator = scale * (double)parts;
    if (numerator != floor(numerator))
        return false;
    *out = hn_dim_floor_div(in->pool, hn_dim_times(in->pool, size, (int64_t)numerator),
                            hn_dim_const(parts));
    return true;
}

/* The scales have moved from attributes to input 1, and then to input 2. */
static bool scale_at(const hn_infer *in, int index, int count, double *out)
{
    const hn_attr *attr = hn_attr_find(in->node, "scales");
    if (attr) {
        *out = attr->count == (size_t)count ? attr->floats[index] : 0;
        return true;
    }
    if (in->node->op == HN_OP_Upsample && in->node->schema->since < 7) {
        *out = index < 2 ? 1 : hn_attr_float(in->node, index == 2 ? "height_scale" : "width_scale");
        return count == 4;
    }
    int input = in->node->schema->since < 11 ? 1 : 2;
    return hn_input_list(in, input).count == count && hn_input_real(in, input, (size_t)index, out);
}

/* One scale for all axes: the smallest or the largest of those that the sizes ask for. */
static bool keep_aspect(const hn_infer *in, const int *chosen, int count, int index, hn_dim *out)
{
    bool smallest = hn_streq(hn_attr_string(in->node, "keep_aspect_ratio_policy"), "not_larger");
    hn_shape x = hn_input_shape(in, 0);
    double scale = smallest ? INFINITY : 0;
    for (int i = 0; i < count; i++) {
        hn_dim from = x.dims[chosen[i]], to = hn_list_at(in, hn_input_list(in, 3), i);
        if (!hn_dim_is_const(from) || !hn_dim_is_const(to) || from.constant <= 0)
            return false;
        scale = (smallest ? fmin : fmax)(scale, (double)to.constant / (double)from.constant);
    }
    int64_t size = x.dims[chosen[index]].constant;
    double exact = round(scale * (double)size);
    if (exact < 0 || exact > HN_LARGEST_SIZE)
        return false;
    *out = hn_dim_const((int64_t)exact);
    return roundf((float)scale * (float)size) == exact;
}

static bool resized(const hn_infer *in, const int *chosen, int count, int index, hn_dim *out)
{
    hn_list sizes = hn_input_list(in, 3);
    if (sizes.count == 0) {
        double scale;
        return scale_at(in, index, count, &scale) &&
               scale_size(in, hn_input_dim(in, 0, chosen[index]), scale, out);
    }
    if (sizes.count != count)
        return false;
    const char *policy = hn_attr_string(in->node, "keep_aspect_ratio_policy");
    if (*policy && !hn_streq(policy, "stretch"))
        return keep_aspect(in, chosen, count, index, out);
    *out = hn_list_at(in, sizes, index);
    return true;
}

static hone_status infer_resize(hn_infer *in)
{
    hn_shape x = hn_input_shape(in, 0);
    hn_ints listed = hn_attr_ints(in->node, "axes");
    if (!x.ranked)
        return HONE_OK;
    int chosen[HN_MOST_RANK], count = listed.count ? listed.count : x.rank;
    if (count > x.rank)
        return hn_invalid(in, "it has %d axes for rank %d", count, x.rank);
    for (int i = 0; i < count; i++)
        HN_TRY(hn_axis(in, listed.count ? listed.items[i] : i, x.rank, &chosen[i]));
    hn_axes axes = hn_axes_of(x);
    for (int i = 0; i < count; i++)
        if (!resized(in, chosen, count, i, &axes.dims[chosen[i]]))
            axes.dims[chosen[i]] = hn_open_dim(in, 0, chosen[i]);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_grid_sample(hn_infer *in)
{
    HN_TRY(hn_require_rank(in, 1, 3, HN_MOST_RANK));
    hn_shape grid = hn_input_shape(in, 1);
    if (!grid.ranked)
        return HONE_OK;
    hn_axes axes = {2, {hn_input_dim(in, 0, 0), hn_input_dim(in, 0, 1)}};
    hn_axes_add_range(&axes, grid, 1, grid.rank - 1);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_affine_grid(hn_infer *in)
{
    hn_list size = hn_input_list(in, 1);
    if (size.count != 4 && size.count != 5)
        return HONE_OK;
    hn_axes axes = {1, {hn_list_at(in, size, 0)}};
    for (int i = 2; i < size.count; i++)
        hn_axes_add(&axes, hn_list_at(in, size, i));
    hn_axes_add(&axes, hn_dim_const(size.count - 2));
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_regions(hn_infer *in)
{
    hn_ints pooled = hn_attr_ints(in->node, "pooled_shape");
    if (in->node->op == HN_OP_MaxRoiPool && pooled.count != 2)
        return hn_invalid(in, "'pooled_shape' has %d entries, and needs 2", pooled.count);
    int64_t height = pooled.count ? pooled.items[0] : hn_attr_int(in->node, "output_height");
    int64_t width = pooled.count ? pooled.items[1] : hn_attr_int(in->node, "output_width");
    return hn_set_shape(in, 0,
                        HN_SHAPE(hn_input_dim(in, 1, 0), hn_input_dim(in, 0, 1),
                                 hn_dim_const(height), hn_dim_const(width)));
}

static hone_status infer_col2im(hn_infer *in)
{
    hn_list image = hn_input_list(in, 1), block = hn_input_list(in, 2);
    if (image.count < 0 || image.count > HN_MOST_RANK || block.count != image.count)
        return HONE_OK;
    hn_axes axes = {2, {hn_input_dim(in, 0, 0)}};
    hn_dim area = hn_dim_const(1);
    for (int i = 0; i < image.count; i++) {
        hn_axes_add(&axes, hn_list_at(in, image, i));
        area = hn_dim_mul(in->pool, area, hn_list_at(in, block, i));
    }
    axes.dims[1] = hn_dim_floor_div(in->pool, hn_input_dim(in, 0, 1), area);
    return hn_set_axes(in, 0, &axes);
}

static hone_status infer_non_max_suppression(hn_infer *in)
{
    return hn_set_shape(in, 0, HN_SHAPE(hn_open_dim(in, 0, 0), hn_dim_const(3)));
}

static hone_status infer_image_decoder(hn_infer *in)
{
    bool gray = hn_streq(hn_attr_string(in->node, "pixel_format"), "Grayscale");
    return hn_set_shape(
        in, 0, HN_SHAPE(hn_open_dim(in, 0, 0), hn_open_dim(in, 0, 1), hn_dim_const(gray ? 1 : 3)));
}

hn_infer_rules hn_image_shapes = {
    [HN_OP_AffineGrid] = infer_affine_grid,
    [HN_OP_Col2Im] = infer_col2im,
    [HN_OP_GridSample] = infer_grid_sample,
    [HN_OP_MS_GridSample] = infer_grid_sample,
    [HN_OP_ImageDecoder] = infer_image_decoder,
    [HN_OP_NonMaxSuppression] = infer_non_max_suppression,
    [HN_OP_MaxRoiPool] = infer_regions,
    [HN_OP_RoiAlign] = infer_regions,
    [HN_OP_Resize] = infer_resize,
    [HN_OP_Upsample] = infer_resize,
};
