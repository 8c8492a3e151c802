import time
import weakref

import numpy as np
import pytest
from PIL import Image, ImageGrab
from support import Corridor, cli, decoded, output, wait_for, windowed

import tabrl


@pytest.mark.parametrize("name", ["video.mp4", "video.gif"])
def test_an_untrained_taxi_is_filmed_to_the_step_limit(name):
    run = tabrl.train("Taxi-v4", "q-learning", steps=10)
    before = run.q.copy()
    assert tabrl.watch(run, name) == len(decoded(name)) == 201
    assert (run.q == before).all()


@pytest.mark.parametrize("problem", ["smartcab", "minirace", "CartPole-v1", tabrl.MDP.from_grid("S.H\n#.G")])
def test_the_picture_moves(problem):
    count = tabrl.watch(tabrl.train(problem, "q-learning", steps=1000), "video.gif", steps=2)
    frames = decoded("video.gif")
    assert Image.open("video.gif").n_frames == count >= 3 and (frames[0][:-30] != frames[-1][:-30]).any()


def test_frames_stream_to_disk():
    alive = weakref.WeakValueDictionary()

    def frames():
        for number in range(50):
            alive[number] = frame = np.full((321, 333, 3), 5 * number + 2, np.uint8)
            assert len(alive) <= 3
            yield frame

    assert tabrl.write_video("video.mp4", frames()) == 50
    assert [frame.mean() for frame in decoded("video.mp4")] == pytest.approx(range(2, 250, 5), abs=3)


def test_what_cannot_be_shown_is_named():
    run = tabrl.train("smartcab")
    for arguments, message in [
        ((run, "video.avi"), r"\.mp4 or \.gif"),
        ((run,), "no display"),
        ((tabrl.train(Corridor(), "q-learning", actions=3, steps=10), "video.gif"), "draws no picture"),
    ]:
        with pytest.raises(tabrl.TabrlError, match=message):
            tabrl.watch(*arguments)


def test_the_command_records_with_no_display():
    tabrl.train("minipong", "q-learning", steps=100_000, level=1).save("run.npz")
    assert output(cli("watch", "run.npz", "--video", "a.mp4", "--steps", 12)) == "a.mp4: 13 frames\n"


def test_the_window_and_its_keys(display):
    def screen():
        return ImageGrab.grab(xdisplay=display).tobytes()

    tabrl.train("minirace", "q-learning").save("run.npz")
    with windowed(display, "-m", "tabrl", "watch", "run.npz") as (process, press):
        press("Up", "16 steps/s")
        press("Down", "8 steps/s")
        press("space", "- paused")
        still = wait_for(lambda: (before := screen()) and not time.sleep(0.3) and screen() == before and before)
        time.sleep(0.5)
        assert screen() == still
        press("Right", "- paused")
        wait_for(lambda: screen() != still)
        press("space", "8 steps/s")
        press("Escape")
        assert process.wait(120) == 0


def test_the_human_render_mode(display):
    script = (
        "import tabrl; env = tabrl.make('minipong', render_mode='human')\nwhile env.unwrapped.render_mode: env.reset()"
    )
    with windowed(display, "-c", script) as (process, press):
        press("Escape")
        assert process.wait(120) == 0


def test_in_a_notebook_it_plays_inline_and_progress_gives_no_warning():
    manager = pytest.importorskip("jupyter_client.manager")
    kernel, client = manager.start_new_kernel(startup_timeout=120)
    shown = []
    try:
        code = "import tabrl; tabrl.watch(tabrl.train('minirace', 'q-learning', progress=True), steps=3)"
        client.execute_interactive(code, output_hook=lambda message: shown.append(message["content"]), timeout=300)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    data = [content["data"] for content in shown if "data" in content]
    assert any("<progress" in each.get("text/html", "") for each in data) and "image/gif" in data[-2]
    assert not [content for content in shown if "traceback" in content or "Warning" in content.get("text", "")]
