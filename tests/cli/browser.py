"""Drives headless Chromium over its DevTools pipe, with no network."""

import base64
import json
import shutil
import subprocess

NAMES = ("chromium", "chromium-browser", "google-chrome")
PROGRAM = next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = [
    "--headless",
    "--no-sandbox",  # which root cannot have, as in containers
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self, profile):
        # It reads commands from descriptor 3, and answers on 4.
        plumbing = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*plumbing, PROGRAM, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.unread = b""
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(1240, 900)

    def close(self):
        self.process.communicate(b'{"id": 1, "method": "Browser.close"}\0', timeout=60)

    def receive(self):
        while b"\0" not in self.unread:
            block = self.process.stdout.read1(1 << 20)
            assert block, "the browser has gone"
            self.unread += block
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        assert self.problems() == []

    def problems(self):
        return self.seen("Runtime.exceptionThrown", "Log.entryAdded")

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        assert self.problems() == []
        return answer["result"].get("value")

    def each(self, selector, expression):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def click(self, selector, text=""):
        click = f"node.textContent.includes({json.dumps(text)}) && !node.click()"
        assert self.each(selector, click).count(True) == 1

    def enter(self, selector, value):
        events = "['input', 'change'].map((name) => node.dispatchEvent(new Event(name)))"
        assert len(self.each(selector, f"(node.value = {json.dumps(value)}, {events})")) == 1

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
