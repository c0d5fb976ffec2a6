#include "runtime/message.h"

#include "base/number.h"
#include "runtime/catalog.h"

#define BLANKS " \t\r\n\v\f"

static const struct {
    const char *from, *to;
} rewordings[] = {
    {"Non-zero status code returned while running ", "in the "},
    {"node. Name:'' Status Message:", "node:"},
    {"node. Name:", "node "},
    {" Status Message:", ":"},
    {"Exception during initialization: ", ""},
    {"Exception during loading: ", ""},
    {"Failed to load model with error: ", ""},
    {"This is an invalid model. ", ""},
    {"[ShapeInferenceError] ", ""},
    {"[TypeInferenceError] ", ""},
};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static const char *skip_word(const char *at)
{
    return skip_blanks(at + strcspn(at, BLANKS));
}

/* Whether the word is like "core/graph/model.cc:181". */
static bool is_source_location(const char *word, size_t size)
{
    static const char *const endings[] = {".cc:", ".h:", ".cpp:", ".hpp:", ".c:"};
    size_t stem = size;
    while (stem > 0 && strchr("0123456789", word[stem - 1]))
        stem--;
    for (size_t i = 0; i < HN_COUNT(endings) && stem < size; i++) {
        size_t length = strlen(endings[i]);
        if (stem > length && hn_starts_with(word + stem - length, endings[i]))
            return true;
    }
    return false;
}

/* To the first blank outside brackets. */
static const char *skip_bracketed(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(BLANKS, *at)); at++)
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    return skip_blanks(at);
}

/* Microsoft's compiler puts blanks in one: "Run<class A>::<lambda_1>::operator ()". */
static const char *skip_name(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(BLANKS, *at)); at++)
        depth += (*at == '<' && strchr(at, '>')) - (*at == '>');
    return skip_blanks(hn_starts_with(at, " ()") ? at + strlen(" ()") : at);
}

/* After a full path comes a whole signature. After a bare file name, and after any path on
 * Windows, comes only the function's name. */
static const char *skip_function(const char *at, bool whole_signature)
{
    const char *parameters = whole_signature ? strchr(at, '(') : NULL;
    if (!parameters)
        return skip_name(at);
    at = skip_bracketed(parameters);
    while (hn_starts_with(at, "const ") || hn_starts_with(at, "const::") ||
           hn_starts_with(at, "[with "))
        at = skip_bracketed(at);
    return at;
}

/* "a == b was false. The sizes differ" says it twice, once in C++. */
static const char *skip_condition(const char *at)
{
    const char *verdict = strstr(at, " was false.");
    const char *explanation = verdict ? skip_blanks(verdict + strlen(" was false.")) : "";
    return *explanation ? explanation : at;
}

/* Past what says nothing to a user, if that starts here. */
static const char *skip_noise(const char *at)
{
    if (hn_starts_with(at, "[ONNXRuntimeError] : ")) { /* then "1 : FAIL : " */
        for (int words = 0; words < 6; words++)
            at = skip_word(at);
        return at;
    }
    /* The system's reason follows, and the path before it can be long enough to crowd it out. */
    static const char reason_is[] = " with error: ";
    if (hn_starts_with(at, "Failed to load library ") && strstr(at, reason_is))
        return strstr(at, reason_is) + strlen(reason_is);
    size_t size = strcspn(at, BLANKS);
    if (!is_source_location(at, size))
        return at;
    bool whole_signature = memchr(at, '/', size) && !memchr(at, '\\', size);
    return skip_condition(skip_function(skip_word(at), whole_signature));
}

/* The next piece of the clean message, which may be empty. */
static hn_bytes take_piece(const char **at, bool starts_word)
{
    const char *from = *at;
    *at = starts_word ? skip_noise(from) : from;
    if (*at != from)
        return hn_bytes_of("");
    for (size_t i = 0; i < HN_COUNT(rewordings); i++) {
        if (hn_starts_with(from, rewordings[i].from)) {
            *at += strlen(rewordings[i].from);
            return hn_bytes_of(rewordings[i].to);
        }
    }
    if (strspn(from, BLANKS)) {
        *at = skip_blanks(from);
        return hn_bytes_of(starts_word || !**at ? "" : " ");
    }
    return (hn_bytes){(const uint8_t *)(*at)++, 1};
}

void hn_message_clean(const char *message, hone_error *out)
{
    size_t size = 0;
    while (*message) {
        hn_bytes piece = take_piece(&message, size == 0 || out->message[size - 1] == ' ');
        if (size + piece.size >= sizeof out->message)
            break;
        memcpy(out->message + size, piece.data, piece.size);
        size += piece.size;
    }
    out->message[size] = '\0';
}

int64_t hn_message_ir_limit(const hone_error *refusal)
{
    static const char limit_is[] = "max supported IR version: ";
    const char *found = strstr(refusal->message, limit_is);
    return found ? hn_leading_int(found + strlen(limit_is)) : 0;
}

bool hn_message_says_registered(const hone_error *refusal)
{
    return strstr(refusal->message, "already registered") != NULL;
}

static bool names_a_chip(hn_provider provider)
{
    for (size_t i = 0; i < provider.settings.count; i++)
        if (hn_starts_with(provider.settings.items[i], "soc_model="))
            return true;
    return false;
}

void hn_advise_on_failure(hn_provider provider, hone_error *err)
{
    const char *word = provider.name ? hn_provider_word(provider.name) : "";
    if (strstr(err->message, "is not a registered function/op"))
        hn_explain(err, "%s. If a library has it, name that with --custom-ops", hn_message(err));
    /* Without a chip to compile for, QNN takes float nodes that it then cannot build. */
    if (hn_streq(word, "qnn") && strstr(err->message, "finalize QNN graph") &&
        !names_a_chip(provider))
        hn_explain(err,
                   "%s. If the model has float nodes, name the chip, as in `--ep-options "
                   "soc_model=60`",
                   hn_message(err));
    if (hn_streq(word, "openvino") && strstr(err->message, "Unhandled exception type: 1"))
        hn_explain(err,
                   "%s. To load a compiled model OpenVINO needs libopenvino_ir_frontend, which "
                   "the onnxruntime-openvino wheel may lack",
                   hn_message(err));
    if (strstr(err->message, "Unrecognized attribute: bits for operator GatherBlockQuantized"))
        hn_explain(err, "this form of GatherBlockQuantized needs ONNX Runtime 1.23. Upgrade it, or "
                        "quantize the original again, which writes a form that 1.21 runs");
}
