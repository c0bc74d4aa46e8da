import json
from base64 import b64encode

from tests.rewind.conftest import prompts, rewind, told, tree, write
from tests.support.model_server import Call
from tests.support.pictures import png
from tests.transfer.conftest import elsewhere, export, shown, take_in
from zsx.core import events as ev
from zsx.sessions.rewinding import plan_rewind

__all__ = ["elsewhere"]


def delegate(rig, word):
    rig.turn(f"ask {word}", Call("task", prompt=f"find {word}"), f"{word} found", f"{word} done")


def test_an_export_leaves_out_what_was_rewound_but_not_its_cost(rig, elsewhere):
    delegate(rig, "apple")
    (rig.project / "a").write_text("old bytes")
    write(rig, "a", "quince")
    delegate(rig, "quince")
    rewind(rig, 2, "both")
    rig.turn("cherry", "Fine.")
    for format in ("md", "html", "jsonl"):
        text = export(rig.sessions, rig.session, format)
        assert "apple found" in text and "cherry" in text
        assert not [word for word in ("quince", "old bytes", "file_changed", "/rewind") if word in text]
    other = elsewhere()
    copy = shown(other, take_in(other, text, rig.project).session)
    assert copy["usage"] == shown(rig.sessions, rig.session)["usage"] and copy["prompts"] == 2


def test_an_import_can_be_rewound_but_for_its_files_and_keeps_its_earlier_subagents(rig):
    delegate(rig, "apple")
    write(rig, "a", "x")
    rig.session = take_in(rig.sessions, export(rig.sessions, rig.session), rig.project).session
    files = plan_rewind(rig.sessions, rig.session, 2, "both").files
    assert ([file.name for file in files.uncovered], files.restores) == (["a"], [])
    rewind(rig, 2, "both")
    assert (prompts(rig), tree(rig.project)) == (["ask apple"], {"a": b"x"})
    assert "find apple" in export(rig.sessions, rig.session).partition('"type":"subagent"')[2]


def test_an_image_travels_as_its_name_and_a_file_brings_no_bytes_or_rewinds(rig):
    (rig.project / "shot.png").write_bytes(png())
    rig.turn("See @shot.png", Call("read", path="shot.png"), "Seen.")
    ((image,),) = (message.images for message in rig.events(ev.UserMessage))
    *lines, end = export(rig.sessions, rig.session).splitlines()
    assert "".join(lines).count("The image shot.png is left out") == 2 and image.digest not in "".join(lines)
    planted = {"name": "p.png", "media_type": "image/png", "digest": image.digest, "width": 3, "height": 2}
    extras = [
        {"type": "user_message", "text": "Look", "images": [planted | {"data": b64encode(png()).decode()}]},
        {
            "type": "file_changed",
            "path": str(rig.project / "shot.png"),
            "before": None,
            "after": image.digest,
        },
        {"type": "rewound", "to": 1, "gaps": [[2, 99]]},
        {"type": "data_put", "key": "k", "value": "v"},
    ]
    text = "\n".join([*lines, *(json.dumps({"session": rig.session} | each) for each in extras), end, ""])
    imported = take_in(rig.sessions, text, rig.project)
    rig.session = imported.session
    state = rig.sessions.runtime(rig.session)
    assert (imported.warnings, state.gaps, state.data, rig.events(ev.FileChanged)) == ([], (), {}, [])
    assert not any(message.images for message in rig.events(ev.UserMessage))
    assert "The image p.png is left out" in told(rig)
