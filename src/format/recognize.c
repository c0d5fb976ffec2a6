#include "format/recognize.h"

#include "format/fields.h"
#include "format/format.h"
#include "format/wire.h"
#include "os/encoding.h"

#define EXPORT_FROM_PYTORCH "load it in PyTorch and export it with torch.onnx.export"
#define WEB_PAGE(wanted) \
    "it is an HTML page, not " wanted "; download the raw file, signing in if need be"
#define LFS_HEADER "version https://git-lfs"
#define SAVE_ARRAYS "load it in Python and save its arrays with numpy.savez"
#define SAVE_TABLE "save it as CSV, such as with pandas' to_csv"
#define SAVE_PICTURE "convert it to PNG or JPEG"
#define SAVE_SOUND                                                                              \
    "for a model from Hugging Face, give --model-id and run pip install 'hone-onnx[hub]'; for " \
    "another, decode it and save the arrays with numpy.savez"

/* What to say of a format where a model was wanted, and where samples or labels were. */
typedef struct {
    size_t offset;
    const char *magic, *as_model, *as_data;
} signature;

#define EITHER(explanation) explanation, explanation
#define DATA(what, advice) \
    "it is " what ", not a model; give the .onnx file", "it is " what "; " advice
#define MODEL(what, advice) "it is " what "; " advice, "it is " what ", not data"

static const signature binary_signatures[] = {
    {0, "PK\x03\x04",
     "it is a zip archive, such as a PyTorch checkpoint; unpack it, or " EXPORT_FROM_PYTORCH,
     "it is a zip archive; unpack it first"},
    {0, "\x1F\x8B", EITHER("it is compressed with gzip; unpack it first")},
    {0, "\x28\xB5\x2F\xFD", EITHER("it is compressed with zstd; unpack it first")},
    {0, "\xFD\x37zXZ", EITHER("it is compressed with xz; unpack it first")},
    {0, "BZh", EITHER("it is compressed with bzip2; unpack it first")},
    {0, "7z\xBC\xAF", EITHER("it is a 7z archive; unpack it first")},
    {257, "ustar", EITHER("it is a tar archive; unpack it first")},
    {0, "GGUF", MODEL("a GGUF model", "export the original model to ONNX instead")},
    {0, "\x89HDF", "it is an HDF5 file, such as a Keras model; convert it with tf2onnx",
     "it is an HDF5 file; " SAVE_ARRAYS},
    {0, "\x93NUMPY", DATA("a NumPy array", "name that file by itself")},
    {4, "ORTM",
     MODEL("in ONNX Runtime's .ort format", "give the .onnx file that it was made from")},
    {4, "TFL3", MODEL("a TFLite model", "convert it with tf2onnx")},
    {8, "{\"", "it is a safetensors file, with weights but no graph; " EXPORT_FROM_PYTORCH,
     "it is a safetensors file; " SAVE_ARRAYS},
    {0, "PAR1", DATA("a Parquet file", SAVE_TABLE)},
    {0, "ARROW1", DATA("an Arrow or Feather file", SAVE_TABLE)},
    {0, "\xD0\xCF\x11\xE0", DATA("an Office document, such as an .xls workbook", "save it as CSV")},
    {0, "GIF8", DATA("a GIF image", SAVE_PICTURE)},
    {0, "II*", DATA("a TIFF image", SAVE_PICTURE)},
    {0, "MM", DATA("a TIFF image", SAVE_PICTURE)}, /* and then a zero */
    {4, "ftypavi", DATA("an AVIF image", SAVE_PICTURE)},
    {4, "ftyphe", DATA("a HEIC image", SAVE_PICTURE)},
    {4, "ftypmif1", DATA("a HEIF image", SAVE_PICTURE)},
    {8, "WAVE", DATA("WAV sound", SAVE_SOUND)},
    {0, "fLaC", DATA("FLAC sound", SAVE_SOUND)},
    {0, "ID3", DATA("MP3 sound", SAVE_SOUND)},
};

/* These may follow white space, and be in either case. Those without advice for data may begin a
 * table, or are read. */
static const signature text_signatures[] = {
    {0, LFS_HEADER, "it is a Git LFS pointer, not the model; run 'git lfs pull' to fetch that",
     "it is a Git LFS pointer, not the data; run 'git lfs pull' to fetch that"},
    {0, "<!", WEB_PAGE("a model"), WEB_PAGE("data")},
    {0, "<html", WEB_PAGE("a model"), WEB_PAGE("data")},
    {0, "<head", WEB_PAGE("a model"), WEB_PAGE("data")},
    {0, "<?xml", "it is XML, such as an OpenVINO model or a server's error; give the .onnx file",
     "it is XML; convert it to CSV or JSON"},
    {0, "{", "it is JSON, such as a config or a server's error; give the .onnx file", NULL},
    {0, "ir_version:", "it is in protobuf's text format; convert it with onnx.load and onnx.save",
     NULL},
};

static bool has_at(hn_bytes content, size_t offset, const char *magic, bool any_case)
{
    size_t size = strlen(magic);
    if (content.size < offset + size)
        return false;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = content.data[offset + i];
        if ((any_case ? hn_lower(byte) : byte) != (uint8_t)magic[i])
            return false;
    }
    return true;
}

static const signature *match(hn_bytes content, const signature *signatures, size_t count,
                              bool any_case)
{
    for (size_t i = 0; i < count; i++)
        if (has_at(content, signatures[i].offset, signatures[i].magic, any_case))
            return &signatures[i];
    return NULL;
}

static const signature *match_binary(hn_bytes content)
{
    return match(content, binary_signatures, HN_COUNT(binary_signatures), false);
}

/* The start of a file, read as text. */
typedef struct {
    char letters[24];       /* the first after any white space; none unless it begins as text */
    const signature *known; /* that those match, or NULL */
    bool is_text;           /* it has no control characters but a few */
} opening;

static opening opening_of(hn_bytes content)
{
    enum { SAMPLE_SIZE = 1024 };
    content.size = content.size < SAMPLE_SIZE ? content.size : SAMPLE_SIZE;
    hn_arena *scratch = hn_arena_new();
    hn_bytes text = hn_decode_text(scratch, content);
    opening start = {.letters = ""};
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
    size_t controls = 0, zeros = 0;
    for (size_t i = 0; i < text.size; i++) {
        controls += text.data[i] < ' ' && !strchr("\t\n\v\f\r\x1a\x1b", text.data[i]);
        zeros += text.data[i] == 0;
    }
    hn_arena_free(scratch);
    /* A single NUL is a fault in a text, and the reader of that text names its line. */
    start.is_text = controls == 0 && zeros < 2;
    start.known =
        match(hn_bytes_of(start.letters), text_signatures, HN_COUNT(text_signatures), true);
    return start;
}

bool hn_is_model_text(hn_bytes content)
{
    opening start = opening_of(content);
    return (start.letters[0] == '<' || start.letters[0] == '#') && !start.known;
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
    const signature *known = match_binary(content);
    opening start = opening_of(content);
    if (known || start.known)
        return (known ? known : start.known)->as_model;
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

const char *hn_name_foreign_data(hn_bytes content)
{
    opening start = opening_of(content);
    if (start.known)
        return start.known->as_data;
    if (start.is_text) /* a table may begin with any format's letters */
        return NULL;
    const signature *known = match_binary(content);
    return known                ? known->as_data
           : is_pickle(content) ? "it is a Python pickle; " SAVE_ARRAYS
                                : NULL;
}

const char *hn_explain_foreign_data(hn_bytes content)
{
    if (content.size == 0)
        return NULL;
    const char *known = hn_name_foreign_data(content);
    if (known || opening_of(content).is_text)
        return known;
    if (content.data[0] == (MODEL_IR_VERSION << 3 | HN_VARINT) || is_tensor(content))
        return "it looks like an ONNX model or tensor; a tensor is read as input_0.pb of a folder, "
               "so name that folder";
    return "it is binary data of no format that hone reads; save it with numpy.save, which adds "
           "its type and shape";
}

const char *hn_explain_archive_member(const char *name)
{
    if (hn_starts_with(name, "xl/"))
        return "it is an Excel workbook; save the sheet as CSV";
    if (hn_ends_with_nocase(name, "/data.pkl"))
        return "it is a PyTorch file; load it with torch.load and save its arrays with numpy.savez";
    return NULL;
}
