import hashlib
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import GIF, JPEG, WEBP, WEBP_ALPHA, WEBP_LOSSLESS, png
from tests.tools.bench import make_files
from zsx.agent.mentions import with_mentions
from zsx.core.tools import ToolError
from zsx.core.values import Image
from zsx.tools.images import MAX_BYTES, as_image
from zsx.tools.permissions.policy import Policy

_THUMBNAIL = JPEG.replace(b"\x08\x00\x02\x00\x03", b"\x08\x00\x01\x00\x01")
IMAGES = {
    "png": png(),
    "jpeg": JPEG,
    "jpeg with a thumbnail": b"\xff\xd8\xff\xe1" + struct.pack(">H", len(JPEG) + 2) + _THUMBNAIL + JPEG[2:],
    "gif": GIF,
    "webp": WEBP,
    "webp lossless": WEBP_LOSSLESS,
    "webp alpha": WEBP_ALPHA,
}


def mention(project, text, deny=()):
    message, *notes = with_mentions(text, project, Policy(project, "ask", (), deny), None)
    return message, [note.message for note in notes]


@pytest.mark.prevents("false image")
@pytest.mark.parametrize("name", ["shot", "shot.png"])
@pytest.mark.parametrize("kind", IMAGES)
async def test_an_image_is_known_by_its_content(bench, project, kind, name):
    data, media_type = IMAGES[kind], f"image/{kind.split()[0]}"
    (project / name).write_bytes(data)
    outcome = await bench.run("read", path=name)
    assert outcome.images == (Image(name, media_type, hashlib.sha256(data).hexdigest(), 3, 2, data),)
    assert outcome.output == f"The image {name} ({media_type}, 3x2 pixels, {len(data)} bytes)."
    assert mention(project, f"See @{name}.")[0].images == outcome.images


@pytest.mark.parametrize("kind", IMAGES)
def test_an_image_that_is_cut_anywhere_is_refused(kind):
    for length in range(len(IMAGES[kind])):
        with pytest.raises(ToolError, match=r"is empty|holds no|cut short"):
            as_image("a", IMAGES[kind][:length])


@given(st.sampled_from(list(IMAGES.values())), st.data())
def test_damage_gives_a_tool_error_or_a_possible_size(whole, data):
    at = data.draw(st.integers(0, len(whole)))
    try:
        image = as_image("a", whole[:at] + data.draw(st.binary(max_size=6)) + whole[at + 1 :])
    except ToolError:
        return
    assert 0 < image.width <= 8000 and 0 < image.height <= 8000


def test_a_damaged_optional_chunk_is_dropped():
    assert as_image("a", png()[:33] + b"\0\0\0\1iCCPx\0\0\0\0" + png()[33:]).data == png()


def test_a_mistyped_image_is_not_taken_for_a_handle(project):
    _, (warning,) = mention(project, "@someone, see @nope.png.")
    assert "@nope.png was not attached" in warning


REFUSED = {
    "holds no PNG": b"version https://git-lfs.github.com/spec/v1\n",
    "is empty": b"",
    "damaged": png().replace(b"IDATx", b"IDATy"),
    "8,001 by 1 pixels": png(8001, 1),
    "over 3,700,000 bytes": png(padding=MAX_BYTES),
}


@pytest.mark.prevents("false image")
@pytest.mark.parametrize("message", REFUSED)
async def test_what_no_provider_would_take_is_refused(bench, project, message):
    (project / "a.PNG").write_bytes(REFUSED[message])
    with pytest.raises(ToolError, match=message):
        await bench.run("read", path="a.PNG")
    prompt, (warning,) = mention(project, "@a.PNG")
    assert message in warning and prompt.images == prompt.attachments == ()


async def test_text_that_starts_like_an_image_is_text(bench, project):
    (project / "notes").write_text("GIF89a is a format")
    assert await bench.output("read", path="notes") == "1\tGIF89a is a format"


@pytest.mark.parametrize(
    ("name", "pasted"),
    [
        ("my shot.png", '"my shot.png"'),
        ("my shot.png", "'my shot.png'"),
        ("my shot (1).png", r"my\ shot\ \(1\).png,"),
        ("it's mine.png", r"'it'\''s mine.png'"),
        ("at 9.41\u202fAM.png", "at\\ 9.41\u202fAM.png"),
        (r"a\b.png", r"a\b.png"),
    ],
)
def test_paths_work_as_terminals_paste_them(project, name, pasted):
    (project / name).write_bytes(png())
    prompt, warnings = mention(project, f"What is @{pasted} about? It's @{pasted}")
    assert ([image.name for image in prompt.images], warnings) == ([name], [])


def test_deny_rules_and_the_limits_of_a_prompt_cover_images(project):
    make_files(project, {f"{number}.png": png() for number in range(21)} | {"a.txt": "a"})
    prompt, warnings = mention(
        project, "@a.txt " + " ".join(f"@{number}.png" for number in range(21)), deny=["read(0.png)"]
    )
    assert [image.name for image in prompt.images] == [f"{number}.png" for number in range(1, 20)]
    assert "deny rule" in warnings[0] and "@20.png was not attached: a prompt takes 20 files" in warnings[1]
    make_files(project, {f"{number}.png": png(padding=3_500_000) for number in range(4)})
    prompt, (warning,) = mention(project, "@0.png @1.png @2.png @3.png @4.png")
    assert len(prompt.images) == 4 and warning.startswith("@3.png was not attached: a prompt takes 12,")
