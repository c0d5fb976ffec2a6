/* How hone's calls report failure. */
#ifndef HONE_STATUS_H
#define HONE_STATUS_H

#if defined(_WIN32) && defined(HONE_BUILDING)
#define HONE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define HONE_API __attribute__((visibility("default")))
#else
#define HONE_API
#endif

/* Later releases may add values: treat any that you do not know as a failure. */
typedef enum hone_status {
    HONE_OK = 0,
    HONE_ERROR_ARGUMENT = 1,   /* an option or argument is wrong */
    HONE_ERROR_MODEL = 2,      /* the model is damaged or invalid, or cannot be changed as asked */
    HONE_ERROR_DATA = 3,       /* input data or a config file is damaged or does not fit */
    HONE_ERROR_IO = 4,         /* a file cannot be read or written */
    HONE_ERROR_NO_RUNTIME = 5, /* ONNX Runtime, or the provider asked for, is not at hand */
    HONE_ERROR_RUNTIME = 6,    /* ONNX Runtime refused to load or run a model */
    HONE_ERROR_MEMORY = 7,     /* a model that the call was changing can now only be freed */
    HONE_ERROR_INTERNAL = 8,   /* a fault in hone */
    HONE_ERROR_CANCELLED = 9   /* the caller asked to stop */
} hone_status;

/* Calls that can fail return a status and, unless `err` is NULL, explain it there. */
typedef struct hone_error {
    char message[1024]; /* "node 'conv1' (Conv): weight has 3 channels, input has 4" */
} hone_error;

#endif
