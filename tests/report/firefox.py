"""Debian's Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import asyncio
import itertools
import json
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tornado.websocket import websocket_connect

from tests.report.browser import HOVER_MILLISECONDS

FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
PATIENCE_SECONDS = 120
PREFERENCES = {
    "dom.w3c_touch_events.enabled": 1,
    # Nothing but the page's own file is to be reached.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, address, loop):
        self.loop, self.numbers, self.faults = loop, itertools.count(1), []

        async def connect():
            return await websocket_connect(f"{address}/session", max_message_size=2**28)

        self.socket = self._wait(connect())
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(PATIENCE_SECONDS)

    def send(self, method, **params):
        return self._wait(self._answer({"id": next(self.numbers), "method": method, "params": params}))

    async def _answer(self, command):
        await self.socket.write_message(json.dumps(command))
        while (message := json.loads(await self.socket.read_message())).get("id") != command["id"]:
            self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    @contextmanager
    def opened(self, path, width):
        """Anything on the page's console fails the block."""
        tab = Tab(self, self.send("browsingContext.create", type="tab")["context"])
        self.faults.clear()
        try:
            tab.send("browsingContext.setViewport", viewport={"width": width, "height": 900})
            tab.send("browsingContext.navigate", url=path.resolve().as_uri(), wait="complete")
            tab.evaluate("drawn")
            yield tab
        finally:
            tab.send("browsingContext.close")
        assert not self.faults, self.faults


class Tab:
    scrolls_by_touch = False
    """The driver's touches reach the page, but not the part of Firefox that scrolls."""

    def __init__(self, browser, context):
        self.browser, self.context = browser, context

    def send(self, method, **params):
        return self.browser.send(method, context=self.context, **params)

    def evaluate(self, expression):
        source = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        answer = self.browser.send(
            "script.evaluate", expression=source, target={"context": self.context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def stroke(self, pointer, points):
        """The "mouse" or a "touch" presses at the first of the points, and lets go at the last."""
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        pause = {"type": "pause", "duration": 20}
        moves = [step for move in rest for step in (move, pause)]
        actions = [
            first,
            pause | {"duration": HOVER_MILLISECONDS},
            {"type": "pointerDown", "button": 0},
            *moves,
            {"type": "pointerUp", "button": 0},
        ]
        source = {
            "type": "pointer",
            "id": pointer,
            "parameters": {"pointerType": pointer},
            "actions": actions,
        }
        self.send("input.performActions", actions=[source])


@contextmanager
def firefox():
    """Its own loop runs in a thread, since Playwright's has this one."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()
        )
        Path(profile, "user.js").write_text("".join(lines), encoding="utf-8")
        command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield Firefox(_address(Path(profile), process), loop)
            finally:
                process.terminate()
                loop.call_soon_threadsafe(loop.stop)


def _address(profile, process):
    """Firefox writes into its profile which port it took."""
    file, deadline = profile / "WebDriverBiDiServer.json", time.monotonic() + PATIENCE_SECONDS
    while not (file.is_file() and file.stat().st_size):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return "ws://{ws_host}:{ws_port}".format_map(json.loads(file.read_bytes()))
