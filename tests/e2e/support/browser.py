"""An HTML report in headless Chromium, which is kept off the network."""

import json
import os
import shutil
from urllib.parse import parse_qsl, urlencode

LAPTOP = (1440, 900)
PHONE = (390, 844)
FLAME_ROW = 19

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
          "--disable-background-networking", "--disable-component-update",
          "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]


def skip_reason():
    """Why there can be no browser, or None."""
    try:
        import selenium  # noqa: F401
    except ImportError:
        return "there is no Selenium: install python3-selenium"
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        return "there is no Chromium: install chromium and chromium-driver"
    return None


class Browser:
    def __init__(self):
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        for flag in _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options=options,
                                       service=Service(shutil.which("chromedriver")))
        self.actions = lambda: webdriver.ActionChains(self.driver, duration=0)
        self._url = None

    def close(self):
        self.driver.quit()

    def open(self, path, size=LAPTOP, scripts=True, scheme="light", **view):
        """Loads the page anew, with `view` as its fragment, and waits until it is drawn."""
        command = self.driver.execute_cdp_cmd
        self.driver.get("about:blank")
        command("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        command("Emulation.setDeviceMetricsOverride", {
            "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE})
        command("Emulation.setEmulatedMedia",
                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.console_and_requests()
        self._url = path.resolve().as_uri()
        self.driver.get(f"{self._url}#{urlencode(view)}")
        if scripts:
            self.driver.execute_async_script("""
                const done = arguments[0], failure = document.getElementById("failure");
                const look = () => performance.getEntriesByName("drawn").length || !failure.hidden ?
                  done() : setTimeout(look, 5);
                look();""")
            assert not self.text("#failure")
        return self

    def console_and_requests(self):
        """What went to the console, and every request but for the page, since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return ([entry["message"] for entry in self.driver.get_log("browser")]
                + [url for url in urls if url not in (self._url, "data:,")])

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def sum(self, name):
        """The exact value of "shown", "zoomed" or "matched"."""
        return float(self.find(f"#{name}").get_attribute("data-value"))

    def view(self):
        return dict(parse_qsl(self.driver.current_url.partition("#")[2], keep_blank_values=True))

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def point(self, selector, x, y):
        """Actions that begin with the pointer there, counted from the element's top left."""
        # A scroll hides the tooltip, and its event comes with the next frame.
        left, top = self.driver.execute_async_script("""
            const [element, done] = arguments;
            element.scrollIntoView({block: "nearest"});
            const {left, top} = element.getBoundingClientRect();
            requestAnimationFrame(() => requestAnimationFrame(() => done([left, top])));
            """, self.find(selector))
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(left + x, top + y)
        actions.w3c_actions.key_action.pause()
        return actions

    def hover(self, selector, x, y):
        """The lines of the tooltip there."""
        self.point(selector, x, y).perform()
        return self.text("#tooltip").splitlines()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()
