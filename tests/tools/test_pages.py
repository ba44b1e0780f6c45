"""The viewer and the capture page, in a real browser."""

import http.client
import shutil
from urllib.parse import urlsplit

import imageio.v3 as iio
import numpy as np
import pytest
from playwright.sync_api import expect

import tileshade as ts
from benchmarks.viewing import chromium, viewer
from tests.support import FRONT, PRELUDE, need, scene_of, srgb

pytestmark = pytest.mark.any_device
expect.set_options(timeout=60_000)

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=document.title=1><!--"
SHADER = f"""{PRELUDE}
from tileshade.shaderlib import object_to_clip, time
@dsl.properties
class Glow:
    amount: float = dsl.slider(0.25, 0, 1, label="</script>{MARKUP}")
@dsl.struct
class Varyings:
    clip: Annotated[float4, SV_POSITION]
    place: float3
@dsl.vertex
def vert(position: Annotated[float3, POSITION]) -> Varyings:
    return Varyings(object_to_clip(position), position)
@dsl.fragment
def frag(place: float3, p: Glow) -> Annotated[float4, SV_TARGET]:
    return float4(p.amount, step(0, place.z), saturate(time() * 4), 1)
shader = ts.Shader(ts.Pass(vert, frag))
"""


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(browser, request):
    faults = []
    with browser.new_context(**request.param) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param["viewport"]["width"]
    assert not faults


def wait_for_color(page, expected, across=0.5):
    script = """([expected, across]) => {
      const copy = new OffscreenCanvas(200, 200).getContext("2d");
      copy.drawImage(document.querySelector("canvas"), 0, 0, 200, 200);
      const seen = copy.getImageData(200 * across, 100, 1, 1).data;
      return expected.every((value, i) => Math.abs(seen[i] - value) < 6);
    }"""
    for _ in range(1200):  # the page's policy forbids the eval that wait_for_function uses
        if page.evaluate(script, [srgb(np.array(expected)).tolist(), across]):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"the picture never became {expected}: {page.inner_text('#alert')}")


def drag(page, *fingers):
    """Each is a start and an end, across the picture's middle, in pixels from its left."""
    box = page.locator("canvas").bounding_box()
    y = box["y"] + box["height"] / 2
    if page.viewport_size == DESKTOP["viewport"]:
        ((start, end),) = fingers
        page.mouse.move(start, y), page.mouse.down(), page.mouse.move(end, y, steps=4), page.mouse.up()
        return
    touch = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
        points = [{"x": start + share * (end - start), "y": y, "id": start} for start, end in fingers]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_shader_is_orbited_tuned_edited_broken_and_mended(page, tmp_path):
    (file := tmp_path / f"{MARKUP}.py").write_text(SHADER)
    with viewer("--shader", file) as address:
        page.goto(address)
        wait_for_color(page, (0.25, 1, 0))
        drag(page, (370, 20))  # 140 degrees, to the far side
        wait_for_color(page, (0.25, 0, 0))
        page.locator("input[name=amount]").fill("0.75")
        wait_for_color(page, (0.75, 0, 0))

        file.write_text(SHADER.replace("step(0, place.z)", "0.5"))
        wait_for_color(page, (0.75, 0.5, 0))
        for broken, message in (("place.w", "no component 'w'"), ("(", "invalid syntax"), ("nothing", "nothing")):
            file.write_text(SHADER.replace("step(0, place.z)", broken))
            expect(page.locator("#alert")).to_contain_text(message)
            assert f"{MARKUP}.py:19" in page.inner_text("#alert")
            wait_for_color(page, (0.75, 0.5, 0))
        file.write_text(SHADER)
        wait_for_color(page, (0.75, 0, 0))
        expect(page.locator("#alert")).to_be_hidden()

        page.locator("canvas").click()
        expect(page.locator("#history")).to_contain_text("0.75 0 0 1")
        page.get_by_text("Play").click()
        wait_for_color(page, (0.75, 0, 1))
        page.get_by_text("Pause").click()
        if page.viewport_size == DESKTOP["viewport"]:
            page.locator("canvas").hover(), page.mouse.wheel(0, -800)
        else:
            drag(page, (170, 130), (220, 260))
        wait_for_color(page, (0.75, 0, 1), across=0.1)
        page.select_option("[name=output]", "depth")
        wait_for_color(page, (1, 1, 1))
        assert MARKUP in page.inner_text("#title") and MARKUP in page.inner_text("#controls")
        assert page.locator("img").count() == 0


def test_a_capture_is_one_page_whose_names_stay_text(page, tmp_path):
    scene = scene_of(ts.Mesh.sphere(), ts.shaders.unlit, color=(1, 0, 0))
    node = scene.add(ts.Mesh.box(), ts.Material(ts.shaders.unlit, color=(0, 0, 1)), ts.transform((0, 0, 1)))
    node.mesh.name, node.material.name = f"</script>mesh{MARKUP}", f"material{MARKUP}"
    ts.Renderer(64, 64).capture(scene, FRONT).save(tmp_path / "frame.html", f"title{MARKUP}")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "frame.html").as_uri())
    assert all(kind + MARKUP in page.inner_text("body") for kind in ("mesh", "material", "title"))
    assert page.locator("img").count() == 1

    def middle():
        picture = iio.imread(page.locator("#picture").screenshot())
        return picture[len(picture) // 2, picture.shape[1] // 2, :3]

    assert middle().argmax() == 2
    page.locator("nav button").first.click()
    assert middle().argmax() == 0
    page.get_by_text("Overdraw").click()
    assert tuple(middle()) == (32, 150, 160)  # two fragments
    assert all(url.startswith(("data:", "file:")) for url in requests)


def test_only_its_own_page_with_the_token_is_served():
    with viewer() as address:
        url = urlsplit(address)

        def status(path, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as response:
                connection.close()
                return response.status

        assert url.hostname == "127.0.0.1" and status(f"/?{url.query}", Origin=f"http://{url.netloc}") == 200
        for path in ("/", "/socket"):
            assert status(path) == status(f"{path}?token=guess") == status(f"{path}?token=%ff%00") == 403
            for header in ({"Origin": "http://example.com"}, {"Origin": "null"}, {"Host": "example.com"}):
                assert status(f"{path}?{url.query}", **header) == 403
            assert status(f"{path}?{url.query}", Origin=f"http://127.0.0.1:{url.port + 1}") == 403
        assert status(f"/../setup.cfg?{url.query}") == status(f"/viewer.js?{url.query}") == 404
