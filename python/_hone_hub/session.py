"""A model on ONNX Runtime's CPU provider."""

import os
from collections.abc import Sequence
from pathlib import Path

from .channel import Tensors, dtype_named

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Session:
    def __init__(self, path: Path, threads: int = 0, libraries: Sequence[Path] = ()) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Sessions take turns, and one that spins would slow the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        for library in libraries:
            options.register_custom_ops_library(str(library))
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs = {value.name: value for value in self._session.get_inputs()}
        self.outputs: list[str] = [value.name for value in self._session.get_outputs()]

    def run(self, tensors: Tensors) -> Tensors:
        """Takes those that it needs, in its own types."""
        feed = {
            name: tensors[name].astype(dtype_named(value.type[len("tensor(") : -1]), copy=False)
            for name, value in self.inputs.items()
            if name in tensors
        }
        return dict(zip(self.outputs, self._session.run(None, feed), strict=True))
