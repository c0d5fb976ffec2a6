"""-debug as ETW events. stand_in.c writes down each call, with its bytes."""

import hashlib
import os
import struct
import uuid

import pytest
from support import BUILD, ROOT, execute, hone, parse, save

LEVELS = {2: "error", 3: "warning", 4: "info", 5: "debug"}


@pytest.fixture
def traced(tmp_path):
    save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path / "mödel.onnx")
    record = tmp_path / "events"
    record.touch()

    def run(*words, fault="", **options):
        env = {**os.environ, "STAND_IN_EVENTS": str(record), "STAND_IN_FAULT": fault}
        done = execute(BUILD / "hone_with_stand_in", *words, env=env, cwd=tmp_path, **options)
        lines = map(str.split, record.read_text().splitlines())
        return done, [(call, int(number), bytes.fromhex(data)) for call, number, data in lines]

    return run


def sized(body):
    return struct.pack("<H", len(body) + 2) + body


def messages(calls):
    """Reads them as the TraceLogging format says."""
    for at in range(0, len(calls), 5):
        (_, count, kind), provider, layout, *fields = calls[at : at + 5]
        _, _, channel, level, _, _, keyword = struct.unpack("<HBBBBHQ", kind)
        assert (count, channel, keyword) == (4, 11, 1)
        assert provider == ("part", 2, sized(b"Hone\0"))
        assert layout == ("part", 1, sized(b"\0Message\0Stage\0\1Text\0\1"))
        stage, text = (data.decode("utf-16-le") for _, kind, data in fields if kind == 0)
        assert stage[-1] == text[-1] == "\0"
        yield f"{LEVELS[level]:7} {stage[:-1]}: {text[:-1]}"


def test_each_line_of_the_log_is_an_event_of_the_documented_provider(traced, tmp_path):
    _, (register, inform, *calls) = traced("-model", "mödel.onnx", "-CPU", "-debug")
    space = bytes.fromhex("482c2db2c39047c887f81a15bfc130fb")
    hashed = bytearray(hashlib.sha1(space + "HONE".encode("utf-16-be")).digest()[:16])
    hashed[7] = hashed[7] & 0x0F | 0x50
    assert register == ("register", 0, hashed) and inform == ("inform", 2, sized(b"Hone\0"))
    assert str(uuid.UUID(bytes_le=bytes(hashed))) in (ROOT / "docs/migrating.md").read_text("utf-8")
    (log,) = tmp_path.glob("hone-trace-*.log")
    events = list(messages(calls))
    assert events == [line.split(" ", 1)[1] for line in log.read_text("utf-8").splitlines()]
    assert "debug   run: mödel.onnx: passed" in events


def test_an_error_is_an_event_too(traced):
    _, calls = traced("-model", "absent.onnx", "-CPU", "-debug", status=2)
    assert list(messages(calls[2:]))[-1].startswith("error   -model: there is no file")


def test_events_need_the_flag_and_a_refusal_is_told(traced):
    assert traced("-model", "mödel.onnx", "-CPU")[1] == []
    done, _ = traced("-model", "mödel.onnx", "-debug", fault="register", status=2)
    assert "cannot write ETW events" in done.stderr


@pytest.mark.usefixtures("traced")
def test_the_system_takes_the_calls_and_a_full_path_ignores_the_base(tmp_path):
    table = tmp_path / "times.csv"
    words = ("-CPU", "-debug", "-perf", "-iterations", 1, "-PerfOutput", table)
    hone("-model", "mödel.onnx", *words, "-BaseOutputPath", "base", cwd=tmp_path)
    (log,) = (tmp_path / "base").iterdir()
    assert table.exists() and f"wrote {table}" in log.read_text("utf-8")
