/* A node of the model, as ONNX Runtime shows it to an operator that is being made or run.
 *
 * Only the first error counts. After it every function here does nothing and gives nothing, so a
 * caller needs to check only before it uses what it got. */
#ifndef HK_RUNTIME_NODE_H
#define HK_RUNTIME_NODE_H

#include <onnxruntime_c_api.h>

#include "compute/variant.h"

typedef struct hk_node {
    const OrtApi *api;
    const char *op_type;
    const OrtKernelInfo *info; /* while it is made, */
    OrtKernelContext *context; /* and while it runs */
    OrtStatus *status;

    OrtAllocator *allocator;
    void *scratch;
} hk_node;

#if defined(__MINGW32__) && !defined(__clang__)
__attribute__((format(gnu_printf, 3, 4)))
#elif defined(__GNUC__)
__attribute__((format(printf, 3, 4)))
#endif
/* Records an error unless `holds`. Returns whether there is none so far. */
bool hk_require(hk_node *node, bool holds, const char *format, ...);

enum { HK_MOST_AXES = 16 };

typedef struct hk_tensor {
    bool given; /* an empty one may still have no data */
    const void *data;
    size_t rank, count;
    int64_t dims[HK_MOST_AXES];
} hk_tensor;

/* Fails unless an input that is given has just that shape. */
bool hk_require_shape(hk_node *node, const hk_tensor *tensor, const char *name, size_t rank,
                      const size_t *dims);

bool hk_have_one_shape(const hk_tensor *a, const hk_tensor *b);

/* While it is made. Each attribute has a value for when it is not set. */

size_t hk_size_attribute(hk_node *node, const char *name, size_t otherwise, size_t most);
float hk_float_attribute(hk_node *node, const char *name, float otherwise);

/* An index into `words`, which ends with NULL; 0 if it is not set. */
int hk_word_attribute(hk_node *node, const char *name, const char *const *words);

/* Up to `most` numbers, each from `least` on. Returns how many there are. */
size_t hk_sizes_attribute(hk_node *node, const char *name, size_t least, size_t *out, size_t most);

/* The two attributes of a product of bytes. */
void hk_read_runs(hk_node *node, size_t *run, int *zero_point);

bool hk_has_input(hk_node *node, size_t index);
size_t hk_output_count(hk_node *node);

/* Fails if the input is given, and is no constant. */
hk_tensor hk_constant_input(hk_node *node, size_t index, const char *name);

/* The fastest, or the one that the environment variable HONE_KERNELS names. */
const hk_variant *hk_choose_variant(hk_node *node);

/* While it runs */

hk_tensor hk_input(hk_node *node, size_t index);
float *hk_output(hk_node *node, size_t index, size_t rank, const int64_t *dims);

/* The runtime's threads and memory. */
hk_host hk_host_of(hk_node *node);

/* Gives the memory back, and returns the node's status. */
OrtStatus *hk_end_run(hk_node *node, bool had_memory);

/* An operator of the domain. Its outputs are all of floats. */
typedef struct hk_operator {
    const char *name;
    size_t inputs, required_inputs;
    const ONNXTensorElementDataType *types; /* of the inputs, where they are not floats */
    size_t state_size;
    void (*make)(hk_node *node, void *state); /* which is zeroed */
    OrtStatus *(*run)(hk_node *node, const void *state);
    void (*release)(void *state); /* may be NULL */
} hk_operator;

extern const hk_operator hk_linear_operator, hk_block_linear_operator, hk_attention_operator;
extern const hk_operator hk_byte_conv_operator, hk_word_conv_operator, hk_float_conv_operator;
extern const hk_operator hk_pool_operator;

#endif
