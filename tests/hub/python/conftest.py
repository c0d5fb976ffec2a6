import pytest

from _hone_hub import channel


@pytest.fixture(autouse=True)
def messages(monkeypatch):
    """Stands in for the library, where a test calls the helper's code itself."""
    sent = []
    monkeypatch.setattr(channel, "send", lambda message, tensors=None: sent.append(message))
    monkeypatch.setattr(
        channel,
        "receive",
        lambda: ({"text": channel.to_path(sent.pop()["read"]).read_bytes().decode()}, {}),
    )
    return sent
