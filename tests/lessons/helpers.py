from tests.support.model_server import Call
from zsx.core import events as ev
from zsx.core.values import Lesson
from zsx.store.log import LESSONS, now_ms

DAY = 86_400_000


def seed(rig, texts, days_ago=0):
    at = now_ms() - days_ago * DAY
    lessons = [
        Lesson(f"l{days_ago:02}{n:06}", text, "project", str(rig.project), created_at=at, used_at=at)
        for n, text in enumerate(texts)
    ]
    rig.sessions.log.append(LESSONS, list(map(ev.LessonSaved, lessons)))
    return [lesson.id for lesson in lessons]


def last_said(rig):
    return rig.requests[-1].messages[-1][1]


def remember(text, kind="project", **arguments):
    return Call("remember", text=text, kind=kind, **arguments)


def next_prompt(rig, cwd=None):
    rig.start(cwd=cwd)
    rig.turn("hello", "Hello.")
    return rig.requests[-1].system
