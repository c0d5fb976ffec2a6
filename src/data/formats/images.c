/* Images scaled, cropped and normalized to fit a model's input. */
#include <inttypes.h>
#include <math.h>

#include "base/map.h"
#include "data/formats/npy.h"
#include "data/formats/readers.h"
#include "data/image/picture.h"

/* What each axis of an input may be, by its letter, in order of likelihood. */
static const char *const layouts[] = {"NCHW", "NHWC", "CHW", "HWC", "NHW"};

enum { GENERATED_SIDE = 224 };

typedef struct {
    hn_image_files files; /* none if the pictures are generated */
    uint64_t seed;
    hn_image_options options;
    const hn_model_input *input;
    const char *layout;
    size_t batch, channels, height, width; /* the last two are 0 where the input leaves them open */
} image_set;

/* `otherwise` if the layout has no such axis, or the input does not fix its size. */
static size_t fixed_size(const image_set *set, char letter, size_t otherwise)
{
    const char *axis = strchr(set->layout, letter);
    hn_shape shape = set->input->type->shape;
    if (!axis || !shape.ranked || !hn_dim_is_fixed(shape.dims[axis - set->layout]))
        return otherwise;
    return (size_t)shape.dims[axis - set->layout].constant;
}

/* With `surely`, the input must say how many channels it has. */
static bool fits(image_set *set, bool surely)
{
    const hn_type *type = set->input->type;
    bool has_channels = strchr(set->layout, 'C') != NULL;
    if (type->kind != HN_TYPE_TENSOR || !hn_dtype_is_plain(type->dtype) ||
        (type->shape.ranked && (size_t)type->shape.rank != strlen(set->layout)))
        return false;
    set->batch = fixed_size(set, 'N', 1);
    set->channels = has_channels ? fixed_size(set, 'C', surely ? 0 : 3) : 1;
    set->height = fixed_size(set, 'H', 0);
    set->width = fixed_size(set, 'W', 0);
    return set->batch > 0 && (set->channels == 1 || set->channels == 3) &&
           (has_channels || (set->height && set->width)) && (surely || strlen(set->layout) == 4);
}

static bool is_planar(const image_set *set)
{
    return set->layout[strlen(set->layout) - 1] != 'C';
}

static bool is_allowed(const image_set *set)
{
    return !set->options.layout || is_planar(set) == (set->options.layout == HN_CHANNELS_FIRST);
}

static bool find_input(image_set *set, const hn_model_inputs *inputs)
{
    for (int surely = 1; surely >= 0; surely--) {
        for (size_t i = 0; i < HN_COUNT(layouts); i++) {
            set->layout = layouts[i];
            for (size_t k = 0; k < inputs->count; k++) {
                set->input = &inputs->items[k];
                if (set->input->required && is_allowed(set) && fits(set, surely))
                    return true;
            }
        }
    }
    return false;
}

static hone_status check_options(const image_set *set, hone_error *err)
{
    const hn_image_options *o = &set->options;
    if (set->channels == 1 && (o->scale.count > 1 || o->mean.count > 1 || o->std.count > 1))
        return hn_fail(err, HONE_ERROR_DATA,
                       "input '%s' has one channel, so --scale, --mean and --std take one number",
                       set->input->name);
    return HONE_OK;
}

/* The longer side is rounded down, and the crop's corner to even, as torchvision does. */
static hone_status choose_window(const image_set *set, const hn_picture *picture, hn_window *out,
                                 hone_error *err)
{
    double width = (double)picture->width, height = (double)picture->height, from = 1, to = 1;
    if (set->options.resize) {
        from = fmin(width, height);
        to = (double)set->options.resize;
    } else if (set->width || set->height) {
        bool by_width = (double)set->width * height >= (double)set->height * width;
        from = by_width ? width : height;
        to = (double)(by_width ? set->width : set->height);
    }
    width = fmax(floor(width * to / from), 1);
    height = fmax(floor(height * to / from), 1);
    double kept_width = set->width ? (double)set->width : width;
    double kept_height = set->height ? (double)set->height : height;
    if (set->options.stretch) {
        width = kept_width;
        height = kept_height;
    }
    if (kept_width > width || kept_height > height)
        return hn_fail(
            err, HONE_ERROR_DATA,
            "--resize %" PRId64 " makes it %.0f by %.0f, and input '%s' takes %.0f by %.0f",
            set->options.resize, width, height, set->input->name, kept_width, kept_height);
    if (kept_width * kept_height * (double)set->batch * 3 * sizeof(double) > HN_LARGEST_SAMPLE)
        return hn_fail(err, HONE_ERROR_DATA,
                       "%.0f by %.0f pixels are too many for one sample; use --resize or --shape",
                       kept_width, kept_height);
    *out = (hn_window){(size_t)width,
                       (size_t)height,
                       (size_t)nearbyint((width - kept_width) / 2),
                       (size_t)nearbyint((height - kept_height) / 2),
                       (size_t)kept_width,
                       (size_t)kept_height,
                       set->options.filter};
    return HONE_OK;
}

static double number_for(hn_channel_numbers numbers, size_t channel, double otherwise)
{
    return numbers.count ? numbers.items[numbers.count > 1 ? channel : 0] : otherwise;
}

/* YUV is JPEG's: BT.601 over the full range, with U and V centred on 128. */
static double channel_of(const image_set *set, const float *pixel, size_t channel)
{
    static const double to_yuv[3][4] = {{0.299, 0.587, 0.114, 0},
                                        {-0.168736, -0.331264, 0.5, 128},
                                        {0.5, -0.418688, -0.081312, 128}};
    hn_color color = set->options.color;
    if (set->channels == 1 || color == HN_COLOR_UNSAID || color == HN_RGB)
        return pixel[channel];
    if (color == HN_BGR)
        return pixel[2 - channel];
    const double *weights = to_yuv[color == HN_YUV ? channel : 0];
    return fmin(weights[0] * pixel[0] + weights[1] * pixel[1] + weights[2] * pixel[2] + weights[3],
                255);
}

static hone_status normalize(const image_set *set, const float *pixels, size_t count,
                             hn_tensor *tensor, size_t first, hone_error *err)
{
    bool planar = is_planar(set);
    bool is_float = hn_dtype_is_float(tensor->dtype);
    for (size_t c = 0; c < set->channels; c++) {
        double scale = number_for(set->options.scale, c,
                                  is_float && !set->options.keep_levels ? 1.0 / 255 : 1);
        double mean = number_for(set->options.mean, c, 0), std = number_for(set->options.std, c, 1);
        for (size_t i = 0; i < count; i++) {
            size_t at = first + (planar ? c * count + i : i * set->channels + c);
            double value = (channel_of(set, pixels + i * set->channels, c) * scale - mean) / std;
            hn_tensor_set_double(tensor, at, is_float ? value : nearbyint(value));
            if (!is_float && hn_tensor_double(tensor, at) != nearbyint(value))
                return hn_fail(err, HONE_ERROR_DATA,
                               "a pixel becomes %g, which the input's type, %s, cannot hold; check "
                               "--scale, --mean and --std",
                               value, hn_dtype_name(tensor->dtype));
        }
    }
    return HONE_OK;
}

static hn_tensor *new_sample(hn_arena *arena, const image_set *set)
{
    static const char letters[] = "NCHW";
    const size_t sizes[] = {set->batch, set->channels, set->height, set->width};
    int64_t dims[4];
    int rank = 0;
    for (; set->layout[rank]; rank++)
        dims[rank] = (int64_t)sizes[strchr(letters, set->layout[rank]) - letters];
    return hn_tensor_new(arena, set->input->type->dtype, rank, dims);
}

static hone_status get_picture(const image_set *set, size_t number, hn_arena *arena,
                               hn_picture *out, hone_error *err)
{
    if (set->files.count) {
        const hn_mapping *file;
        HN_TRY(hn_file_map(arena, set->files.items[number % set->files.count].path, &file, err));
        return hn_picture_decode(arena, file->bytes, out, err);
    }
    size_t width = set->width ? set->width : GENERATED_SIDE;
    size_t height = set->height ? set->height : GENERATED_SIDE;
    if ((double)width * (double)height * 3 * sizeof(double) > HN_LARGEST_SAMPLE)
        return hn_fail(err, HONE_ERROR_DATA, "%zu by %zu pixels are too many", width, height);
    *out = hn_picture_generate(arena, width, height, hn_hash(&number, sizeof number, set->seed));
    return HONE_OK;
}

/* The first image of a batch makes the tensor, and settles in `set` the sizes that were open. */
static hone_status add_image(image_set *set, size_t number, hn_arena *scratch, hn_arena *arena,
                             hn_tensor **tensor, hone_error *err)
{
    hn_picture picture;
    hn_window window;
    HN_TRY(get_picture(set, number, scratch, &picture, err));
    HN_TRY(choose_window(set, &picture, &window, err));
    set->width = window.width;
    set->height = window.height;
    if (!*tensor)
        *tensor = new_sample(arena, set);
    const float *pixels = hn_picture_resample(scratch, &picture, window, (int)set->channels);
    size_t count = window.width * window.height;
    return normalize(set, pixels, count, *tensor, number % set->batch * count * set->channels, err);
}

static hone_status read_sample(void *source, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    image_set set = *(const image_set *)source;
    hn_tensor *tensor = NULL;
    for (size_t row = 0; row < set.batch; row++) {
        size_t number = index * set.batch + row;
        hn_arena *scratch = hn_arena_new();
        hone_status status = add_image(&set, number, scratch, arena, &tensor, err);
        hn_arena_free(scratch);
        if (status == HONE_ERROR_DATA && set.files.count > 1)
            return hn_fail(err, status, "'%s': %s", set.files.items[number % set.files.count].name,
                           hn_message(err));
        HN_TRY(status);
    }
    HN_PUSH(arena, *out, (hn_entry){set.input->name, hn_datum_of(tensor)});
    return HONE_OK;
}

static hone_status choose_input(image_set *set, const hn_model_inputs *inputs,
                                const hn_logger *logger, hone_error *err)
{
    static const char *const places[] = {"before or after them; save its inputs in an .npz file",
                                         "before them, as --layout says",
                                         "after them, as --layout says"};
    if (!find_input(set, inputs))
        return hn_fail(err, HONE_ERROR_DATA,
                       "no input of the model takes images: that needs a height, a width, and 1 or "
                       "3 channels %s",
                       places[set->options.layout]);
    if (set->channels == 1 && (set->options.color == HN_RGB || set->options.color == HN_BGR))
        hn_log(logger, HONE_LOG_WARNING, "data", "input '%s' has one channel, so it gets gray",
               set->input->name);
    return check_options(set, err);
}

hone_status hn_generated_image_samples(const hn_data_source *source, uint64_t seed, hn_dataset *out,
                                       hone_error *err)
{
    image_set *set = HN_NEW(source->arena, image_set);
    *set = (image_set){.options = source->image, .seed = seed};
    HN_TRY(choose_input(set, source->inputs, source->logger, err));
    *out = (hn_dataset){.read = read_sample, .source = set, .batch = set->batch};
    return HONE_OK;
}

/* A damaged file with an image's name is taken too, so that the message is about an image. */
bool hn_is_images(const hn_data_source *source)
{
    return source->has_extension || hn_is_picture(source->bytes) || hn_path_is_folder(source->path);
}

hone_status hn_image_samples(const hn_data_source *source, hn_dataset *out, hone_error *err)
{
    image_set *set = HN_NEW(source->arena, image_set);
    set->options = source->image;
    HN_TRY(hn_images_find(source->arena, source->path, source->logger, &set->files, err));
    if (set->files.count == 0)
        return HONE_OK;
    HN_TRY(choose_input(set, source->inputs, source->logger, err));
    size_t count = set->files.count;
    *out = (hn_dataset){.count = count < set->batch ? 1 : count / set->batch,
                        .read = read_sample,
                        .source = set,
                        .rows = count,
                        .batch = set->batch,
                        .images = set->files.items};
    return HONE_OK;
}
