/* Writing what a kernel computes in standard operators, in ONNX's text syntax. A runtime without
 * the library inlines these functions, and folds all that depends only on weights and attributes.
 */
#ifndef HN_QUANT_KERNELS_WRITER_H
#define HN_QUANT_KERNELS_WRITER_H

#include "quant/kernels/steps.h"

/* A body under way. Most of its steps change one value, whose name `last` holds. */
typedef struct hn_function_writer {
    const hn_node *node;
    hn_text text;
    const char *last;
    int steps;
} hn_function_writer;

#define LINE(w, ...) (hn_text_printf(&(w)->text, __VA_ARGS__), hn_text_printf(&(w)->text, "\n"))

/* `format` has one %s, for the last value. */
#define STEP(w, format)                                                 \
    do {                                                                \
        const char *before = (w)->last;                                 \
        (w)->last = hn_format((w)->text.arena, "step%d", ++(w)->steps); \
        LINE(w, "%s = " format, (w)->last, before);                     \
    } while (0)

static inline bool hn_has_input(const hn_function_writer *w, int index)
{
    return hn_input(w->node, index) != NULL;
}

/* It also makes the constants `axis1` and `axis2`. */
void hn_begin_function(hn_function_writer *w, const char *const *inputs, const char *outputs);

void hn_write_number(hn_function_writer *w, const char *name, double value);
void hn_write_integers(hn_function_writer *w, const char *name, const char *list);

/* A step for the node's activation, if it has one. */
void hn_write_activation(hn_function_writer *w);

/* Each writes a whole function, but for its closing brace. */
void hn_write_linear(hn_function_writer *w);
void hn_write_attention(hn_function_writer *w);
void hn_write_conv(hn_function_writer *w);
void hn_write_pool(hn_function_writer *w);

#endif
