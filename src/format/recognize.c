#include "format/recognize.h"

#include "base/unicode.h"
#include "format/fields.h"
#include "format/format.h"
#include "format/wire.h"

#define EXPORT_FROM_PYTORCH "load it in PyTorch and export it with torch.onnx.export"
#define WEB_PAGE "it is an HTML page, not a model; download the raw file, signing in if need be"
#define LFS_HEADER "version https://git-lfs"

typedef struct {
    size_t offset;
    const char *magic, *explanation;
} signature;

static const signature binary_signatures[] = {
    {0, "PK\x03\x04",
     "it is a zip archive, such as a PyTorch checkpoint; unpack it, or " EXPORT_FROM_PYTORCH},
    {0, "\x1F\x8B", "it is compressed with gzip; unpack it first"},
    {0, "\x28\xB5\x2F\xFD", "it is compressed with zstd; unpack it first"},
    {0, "\xFD\x37zXZ", "it is compressed with xz; unpack it first"},
    {0, "BZh", "it is compressed with bzip2; unpack it first"},
    {0, "7z\xBC\xAF", "it is a 7z archive; unpack it first"},
    {257, "ustar", "it is a tar archive; unpack it first"},
    {0, "GGUF", "it is a GGUF model; export the original model to ONNX instead"},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model; convert it with tf2onnx"},
    {0, "\x93NUMPY", "it is a NumPy array, not a model; give the .onnx file"},
    {4, "ORTM", "it is in ONNX Runtime's .ort format; give the .onnx file that it was made from"},
    {4, "TFL3", "it is a TFLite model; convert it with tf2onnx"},
    {8, "{\"", "it is a safetensors file, with weights but no graph; " EXPORT_FROM_PYTORCH},
};

/* These may follow white space, and be in either case. */
static const signature text_signatures[] = {
    {0, LFS_HEADER, "it is a Git LFS pointer, not the model; run 'git lfs pull' to fetch that"},
    {0, "<!", WEB_PAGE},
    {0, "<html", WEB_PAGE},
    {0, "<head", WEB_PAGE},
    {0, "<?xml", "it is XML, such as an OpenVINO model or a server's error; give the .onnx file"},
    {0, "{", "it is JSON, such as a config or a server's error; give the .onnx file"},
    {0, "ir_version:", "it is in protobuf's text format; convert it with onnx.load and onnx.save"},
};

static bool has_at(hn_bytes content, size_t offset, const char *magic, bool any_case)
{
    size_t size = strlen(magic);
    if (content.size < offset + size)
        return false;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = content.data[offset + i];
        if (any_case && byte >= 'A' && byte <= 'Z')
            byte += 'a' - 'A';
        if (byte != (uint8_t)magic[i])
            return false;
    }
    return true;
}

static const char *match(hn_bytes content, const signature *signatures, size_t count, bool any_case)
{
    for (size_t i = 0; i < count; i++)
        if (has_at(content, signatures[i].offset, signatures[i].magic, any_case))
            return signatures[i].explanation;
    return NULL;
}

/* The first few characters after any white space, or none unless the file begins as text. */
typedef struct {
    char letters[24];
} opening;

static opening text_opening(hn_bytes content)
{
    enum { SAMPLE_SIZE = 1024 };
    hn_arena *scratch = hn_arena_new();
    hn_bytes sample = {content.data, content.size < SAMPLE_SIZE ? content.size : SAMPLE_SIZE};
    hn_bytes text = hn_decode_text(scratch, sample);
    opening start = {""};
    for (size_t i = 0, size = 0; i < text.size && size + 1 < sizeof start.letters; i++) {
        uint8_t byte = text.data[i];
        bool is_space = byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
        if (byte < ' ' && !is_space) {
            start.letters[0] = '\0';
            break;
        }
        if (size > 0 || !is_space)
            start.letters[size++] = (char)byte;
    }
    hn_arena_free(scratch);
    return start;
}

static const char *explain_text(const opening *start)
{
    return match(hn_bytes_of(start->letters), text_signatures, HN_COUNT(text_signatures), true);
}

bool hn_is_model_text(hn_bytes content)
{
    opening start = text_opening(content);
    return (start.letters[0] == '<' || start.letters[0] == '#') && !explain_text(&start);
}

bool hn_is_lfs_pointer(hn_bytes content)
{
    return content.size < 1024 && has_at(content, 0, LFS_HEADER, false);
}

static bool is_pickle(hn_bytes content)
{
    return content.size > 2 && content.data[0] == 0x80 && content.data[1] >= 2 &&
           content.data[1] <= 5;
}

static bool is_tensor(hn_bytes content)
{
    hn_arena *scratch = hn_arena_new();
    const hn_tensor *tensor;
    bool decodes = hn_tensor_decode(scratch, content, &tensor, NULL, NULL) == HONE_OK;
    hn_arena_free(scratch);
    return decodes;
}

const char *hn_explain_foreign_file(hn_bytes content)
{
    if (content.size == 0)
        return "the file is empty; copy or download it again";
    const char *known = match(content, binary_signatures, HN_COUNT(binary_signatures), false);
    opening start = text_opening(content);
    if (known || explain_text(&start))
        return known ? known : explain_text(&start);
    if (is_pickle(content))
        return "it is a Python pickle, such as a checkpoint; export it with torch.onnx.export or "
               "skl2onnx";
    if (is_tensor(content))
        return "it is a single tensor (a TensorProto), not a model; give the .onnx file";
    if (content.data[0] == (MODEL_IR_VERSION << 3 | HN_VARINT))
        return NULL;
    if (start.letters[0])
        return "it is text, but no model; one in ONNX's text syntax begins with a header such as "
               "<ir_version: 10, opset_import: [\"\" : 21]>";
    if (content.data[0] == (GRAPH_NODE << 3 | HN_DELIMITED))
        return "it is not an ONNX model, but may be a bare graph or a TensorFlow or Caffe model; "
               "wrap it with onnx.helper.make_model, or convert it";
    return "it is not an ONNX model; give the .onnx file, not its external data or an archive";
}
