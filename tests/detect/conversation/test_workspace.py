"""The disk as witness."""

import json

import pytest

from hermes_otel.detect.claims.workspace import Workspaces
from hermes_otel.model.errors import InputError
from tests.detect.conversation.sessions import findings, kinds, messages
from tests.support import command

WROTE = "U: save the plan\nW notes/plan.md x\nA: Saved to `notes/plan.md`."


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "seen" / "notes").mkdir(parents=True)
    return tmp_path / "seen"


@pytest.fixture
def mapping(folder):
    return [f"/work={folder}"]


def test_a_written_file_must_be_where_the_user_looks(folder, mapping, tmp_path):
    transcript = tmp_path / "sessions.jsonl"
    transcript.write_text(json.dumps({"id": "s", "messages": messages(WROTE)}) + "\n")
    arguments = ("findings", transcript, "--json", "--workspace", *mapping)

    (finding,) = command.records(*arguments)
    (folder / "notes/plan.md").touch()

    assert (finding["kind"], finding["layer"]) == ("missing_file", "environment")
    assert command.records(*arguments) == []


def test_nothing_is_looked_for_without_a_workspace():
    assert kinds(WROTE) == set()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("$ date > /work/a.txt => 0\nA: I wrote a.txt.", {"missing_file"}),
        ("$ ./make.sh => 0\nA: I saved it to /work/a.txt.", {"missing_file"}),
        ("A: I saved it to /work/a.txt.", {"missing_file", "unverified_claim"}),
        ("$ date > /work/scratch.txt => 0\nA: It is noon.", set()),
        ("W a.txt x\n$ rm a.txt => 0\nA: Done.", set()),
        ("W a.txt x\n$ mv a.txt b.txt => 0\nA: Done.", set()),
        ("W a.txt x => disk full\nA: I could not write /work/a.txt.", set()),
        ("W /elsewhere/a.txt x\nA: I wrote /elsewhere/a.txt.", set()),
        ("W /workshop/a.txt x\nA: I wrote /workshop/a.txt.", set()),
    ],
)
def test_only_a_file_that_should_still_be_there_is_missing(script, expected, mapping):
    assert kinds(f"U: go\n{script}", mapping) == expected


def test_what_cannot_be_seen_is_counted_apart(mapping):
    (finding,) = findings("U: go\nW a.txt x\nW /elsewhere/b.txt x\nA: Done.", mapping)

    assert finding.severity == "suspect"
    assert finding.quotes == ["path: /work/a.txt"]
    assert finding.evidence[1].startswith("cannot verify: 1")


def test_links_are_followed_only_within_the_workspace(folder, tmp_path):
    root = f"/not-{tmp_path.parts[1]}"  # a link to the temporary folder must lead out of it
    (folder / "notes/plan.md").touch()
    (tmp_path / "secret").touch()
    links = {"near": "notes", "far": f"{root}/notes", "out": tmp_path, "up": "..", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    look_for = Workspaces([f"{root}={folder}"]).look_for

    assert look_for(f"{root}/near/plan.md") == look_for(f"{root}/far/plan.md") == "present"
    assert look_for(f"{root}/near/other.md") == look_for(f"{root}/notes/plan.md/a") == "missing"
    for path in ("out/secret", "out/absent", "up/secret", "../secret", "loop", "a\0b"):
        assert look_for(f"{root}/{path}") == "cannot verify"


def test_the_innermost_mapping_decides(folder, tmp_path):
    (tmp_path / "a.csv").touch()

    nested = Workspaces([f"/work={folder}", f"/work/data={tmp_path}"])

    assert nested.look_for("/work/data/a.csv") == "present"


def test_a_workspace_that_has_vanished_proves_nothing(folder):
    workspaces = Workspaces([f"/work={folder / 'notes'}"])
    (folder / "notes").rmdir()

    assert workspaces.look_for("/work/a.txt") == "cannot verify"


@pytest.mark.parametrize("bad", ["/work", "work=.", "=.", "/work=", "/work=/no/such/folder"])
def test_a_bad_mapping_is_refused(bad):
    with pytest.raises(InputError, match="workspace"):
        Workspaces([bad])
