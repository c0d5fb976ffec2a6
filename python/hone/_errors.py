"""The exceptions, one for each status of the C library."""


class Error(Exception):
    """The base of all that hone raises."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("hone._"):  # tracebacks show the public name
            cls.__module__ = "hone"


class ArgumentError(Error, ValueError):
    """An option or argument is wrong."""


class ModelError(Error, ValueError):
    """The model is damaged or invalid, or cannot be changed as asked."""


class DataError(Error, ValueError):
    """Input data or a config is damaged or does not fit."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class NoRuntimeError(Error, RuntimeError):
    """ONNX Runtime, or the provider asked for, is not at hand."""


class RunError(Error, RuntimeError):
    """ONNX Runtime refused to load or run a model."""


BY_STATUS: dict[int, type[Exception]] = {
    1: ArgumentError,
    2: ModelError,
    3: DataError,
    4: FileError,
    5: NoRuntimeError,
    6: RunError,
    7: MemoryError,
}
