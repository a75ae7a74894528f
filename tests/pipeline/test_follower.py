import shutil
from contextlib import closing

from hermes_otel.model.health import Health
from hermes_otel.pipeline.config import make_config
from hermes_otel.pipeline.follower import Follower, resuming
from tests.support.command import eventually
from tests.support.homes import Home
from tests.support.pipelines import settings


def test_a_deleted_profile_is_let_go_with_its_open_work(tmp_path):
    root, health = Home(tmp_path / "home"), Health()
    profile = Home(root.path / "profiles/old")
    profile.begin(0, "s")
    stages = make_config(settings(), [root.path], health, capture="metadata", stateful=False)
    shown = {}

    def open_work():
        for batch in follower.batches():
            if batch.open_spans is not None:
                shown[batch.home] = batch.open_spans
        return [span.profile for spans in shown.values() for span in spans]

    with closing(Follower([root.path], stages, resuming(stages, lambda name: {}))) as follower:
        assert eventually(open_work) == ["old"]
        shutil.rmtree(profile.path)
        eventually(lambda: not open_work())
        assert {source.profile for source in health.sources.values()} == {"default"}
