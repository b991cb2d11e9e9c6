"""Drives an installed Firefox over WebDriver BiDi. Playwright needs a build of its own."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.server import wait_until

MISSING = "Firefox was not found, so the console cannot be tested in it. Install it, or point FIREFOX at it."

_PATIENCE_SECONDS = 60
# With no names resolved and no proxy, it can reach only the address that it is given.
_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "intl.accept_languages": "zh-CN"}


def find_firefox():
    names = [os.environ["FIREFOX"]] if os.environ.get("FIREFOX") else ["firefox-esr", "firefox"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def firefox_tab(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "output.log"
    with log.open("wb") as output:
        env = os.environ | {"HOME": str(profile)}
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        found = wait_until(lambda: re.search(r"BiDi listening on (ws://\S+)\n", log.read_text()), _PATIENCE_SECONDS)
        with connect(f"{found[1]}/session", proxy=None, open_timeout=None, ping_interval=None, max_size=None) as socket:
            yield Tab(socket)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Tab:
    """Elements are named by a selector and a part of their text. Each method waits for its element."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": (sent := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(_PATIENCE_SECONDS))).get("id") != sent:
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        done = self.send("script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True)
        assert done["type"] == "success", done
        return done["result"]

    def find(self, selector, text=""):
        """Waits until the page is idle and shows the element, which may be the control of a label."""
        script = f"""(() => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((each) => each.checkVisibility() && each.textContent.includes({json.dumps(text)}));
            const element = found?.htmlFor ? found.control : found;
            element?.scrollIntoView({{ block: "center", behavior: "instant" }});
            return document.querySelector("[aria-busy]") ? null : element;
        }})()"""
        return {"sharedId": wait_until(lambda: self.evaluate(script).get("sharedId"), _PATIENCE_SECONDS)}

    def click(self, selector, text=""):
        move = {
            "type": "pointerMove",
            "x": 0,
            "y": 0,
            "origin": {"type": "element", "element": self.find(selector, text)},
        }
        self._perform("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, keys):
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def choose(self, label, text):
        """Picks the option of a list that holds the text. A headless Firefox opens no list on a click."""
        script = """(list, text) => {
            [...list.options].find((each) => each.text.includes(text)).selected = true;
            list.dispatchEvent(new Event("change", { bubbles: true }));
        }"""
        arguments, target = [self.find("label", label), {"type": "string", "value": text}], {"context": self.context}
        self.send(
            "script.callFunction", functionDeclaration=script, arguments=arguments, target=target, awaitPromise=False
        )

    def choose_file(self, path):
        self.find(".drop")
        element = {"sharedId": self.evaluate("document.querySelector('.drop input')")["sharedId"]}
        self.send("input.setFiles", context=self.context, element=element, files=[str(path)])

    def _perform(self, device, actions):
        self.send(
            "input.performActions", context=self.context, actions=[{"type": device, "id": device, "actions": actions}]
        )
