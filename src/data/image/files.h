/* Finding images, and how they become a model's input. */
#ifndef HN_DATA_IMAGE_FILES_H
#define HN_DATA_IMAGE_FILES_H

#include "base/log.h"
#include "data/image/picture.h"
#include "os/path.h"

/* None, one for all channels, or one for each. */
typedef struct hn_channel_numbers {
    int count;
    double items[3];
} hn_channel_numbers;

/* What the channels of an input mean. Unless told they are red, green and blue. */
typedef enum hn_color { HN_COLOR_UNSAID, HN_RGB, HN_BGR, HN_GRAY, HN_YUV } hn_color;

typedef enum hn_layout { HN_LAYOUT_UNSAID, HN_CHANNELS_FIRST, HN_CHANNELS_LAST } hn_layout;

/* A pixel from 0 to 255 becomes (pixel * scale - mean) / std. A zeroed one has the defaults. */
typedef struct hn_image_options {
    hn_channel_numbers scale; /* by default 1/255 for an input of floats, else 1 */
    hn_channel_numbers mean, std;
    int64_t resize;   /* the shorter side before cropping; 0 for just enough to cover the input */
    bool keep_levels; /* the default scale is 1 for floats too */
    bool stretch;     /* to the input's height and width, in place of cropping */
    hn_filter filter;
    hn_color color;
    hn_layout layout;
} hn_image_options;

/* Whether, without files, pictures are to be generated rather than plain numbers. */
static inline bool hn_wants_pictures(const hn_image_options *options)
{
    return options->color || options->layout;
}

static inline bool hn_image_options_given(const hn_image_options *options)
{
    return options->scale.count || options->mean.count || options->std.count || options->resize ||
           options->stretch || hn_wants_pictures(options);
}

typedef struct hn_image_file {
    const char *path;
    const char *name;   /* the path from the folder that was searched */
    const char *folder; /* the first part of that, or NULL if it has only one */
    size_t position;    /* among all, by name */
    size_t rank;        /* the same among those of its folder */
} hn_image_file;

typedef HN_VEC(hn_image_file) hn_image_files;

/* By its extension. */
bool hn_is_image_name(const char *name);

/* An image itself, or those in a folder and below it, by their names or their content. The
 * subfolders take turns, so that the first few images are not all of one class. Other files are
 * skipped, with a warning. A folder may have none. */
hone_status hn_images_find(hn_arena *arena, const char *path, const hn_logger *logger,
                           hn_image_files *out, hone_error *err);

#endif
