"""Somebody at the console, who finds things by their labels and notes whatever goes wrong."""

import re
import subprocess

from playwright.sync_api import expect

_DROP = """(zone, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


class Visitor:
    def __init__(self, page, server):
        self.page, self.server, self.complaints = page, server, []
        page.on("pageerror", lambda error: self.complaints.append(error.stack or f"{error.message} at {page.url}"))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        # Chromium logs each refusal by the API, and some tests ask for them. It logs a broken policy as an error too.
        is_refusal = "status of 4" in message.text and "/v1/" in message.location["url"]
        if message.type == "error" and not is_refusal:
            self.complaints.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.server.url}/", "data:")):
            self.complaints.append(f"A request to {request.url}")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def confirm(self, name):
        """Presses a button of the open dialog."""
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def fact(self, name):
        return self.page.locator(f"dt:text-is('{name}') + dd")

    def drop(self, name, content):
        self.drop_all([(name, content)])

    def drop_all(self, files):
        self.page.locator(".drop").evaluate(_DROP, [[name, list(content)] for name, content in files])

    def skip_pictures(self):
        """From now on nothing has pictures, which take most of a page's time."""
        self.page.route(re.compile(r"/plots(\?|$)"), lambda call: call.fulfill(json={"items": [], "total": 0}))

    def arrive(self, section):
        """Waits for the page of one dataset, model or maze, and gives its id."""
        expect(self.page).to_have_url(re.compile(f"#/{section}/."))
        self.settle()
        return self.page.url.rpartition("/")[2]

    def settle(self):
        expect(self.page.locator("h1")).to_be_visible()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def expect_fault(self, label, words):
        expect(self.field(label)).to_have_attribute("aria-invalid", "true")
        expect(self.field(label)).to_have_accessible_description(re.compile(words))
        expect(self.field(label)).to_be_focused()

    @property
    def width(self):
        """The width of the page's content, with whatever sticks out of the window."""
        return self.page.locator("#scroller").evaluate("scroller => scroller.scrollWidth")

    @property
    def command(self):
        return self.page.locator("footer .latest")

    def run_command(self, folder, **variables):
        """Pastes the curl command on show into a shell, and gives what it prints."""
        script = 'curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }\n' + self.command.text_content()
        settings = [f"{name}={value}" for name, value in variables.items()]
        done = subprocess.run(["env", *settings, "sh", "-c", script], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
