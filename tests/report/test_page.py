import shutil

import numpy as np
from playwright.sync_api import sync_playwright

import rsasim as rs
from tests.helpers import pipeline

NAME = "<script>document.title='x'</script> $\\bad$ 模型"
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def test_the_page_in_a_browser(clips, tmp_path):
    silent = rs.Clip.from_array(np.zeros(8000), 16000, id="silent", text="nothing")
    conditions = rs.grid(pipeline(), {"scene": ["classroom", "pastoral"], "scene.k": [1, 2]})
    models = {NAME: lambda request: "please open your books"}
    run = rs.sweep([*clips[:3], silent], conditions, models=models, out=tmp_path, backend="numpy", progress=False)
    browser_path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path, args=OFFLINE).new_page()
        page.set_viewport_size({"width": 380, "height": 800})
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(run.report.as_uri())
        assert faults == []
        assert [url for url in requests if not url.startswith("data:")] == [run.report.as_uri()]
        assert page.locator("section h2").inner_text() == NAME
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        cells = page.locator("section tbody tr").last.inner_text().split("\t")
        assert cells[:3] == ["pastoral-k2", "3", f"{100 * run.scores[-1]['value']:.1f}"]
        assert "4 \u00d7 scene: the speech is digital silence" in page.inner_text("body")
