"""Headless Chromium, driven through its DevTools pipe. It is given no network."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess

import pytest

PATIENCE = 120
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
]


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.calls = process, b"", 0
        self.session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))

    def wait(self, is_wanted):
        while not (found := [event for event in self.events if is_wanted(event)]):
            self.receive()
        self.events.remove(found[0])
        return found[0]

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        reply = self.wait(lambda event: event.get("id") == self.calls)
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        """The events of this kind since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1100, scheme="light"):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait(lambda event: event.get("method") == "Page.loadEventFired")

    def evaluate(self, script):
        done = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, userGesture=True
        )
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def download(self, script, folder):
        """Run a script that saves a file, and return the file."""
        where = {"behavior": "allow", "downloadPath": str(folder), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **where)
        self.evaluate(script)
        begun = self.wait(lambda event: event.get("method") == "Browser.downloadWillBegin")
        self.wait(
            lambda event: (
                event.get("method") == "Browser.downloadProgress"
                and event["params"]["state"] == "completed"
            )
        )
        return folder / begun["params"]["suggestedFilename"]

    def screenshot(self):
        """The whole page, as a PNG."""
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.call(
            "Page.captureScreenshot", clip={**size, "scale": 1}, captureBeyondViewport=True
        )
        return base64.b64decode(shot["data"])


@contextlib.contextmanager
def chromium(profile):
    if os.name == "nt":
        pytest.skip("not on Windows: Chromium on descriptors 3 and 4")
    program = shutil.which("chromium")
    assert program, "these tests need Chromium, which `make test` installs"
    # Chromium does not start as root with its sandbox on, and containers run as root.
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
    with subprocess.Popen(
        ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **no_bus, "HOME": str(profile)},
    ) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
