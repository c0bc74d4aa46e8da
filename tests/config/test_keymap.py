import pytest

from zsx.config.actions import ACTIONS
from zsx.config.keymap import Keymap, key_problems


def test_no_two_default_keys_collide():
    keys = [
        (context, key) for action in ACTIONS.values() for context, keys in action.keys.items() for key in keys
    ]
    assert len(keys) == len(set(keys))


def test_no_action_depends_on_a_key_that_tmux_takes_or_changes():
    lost = {"ctrl+h", "ctrl+i", "ctrl+m", "ctrl+[", "ctrl+b", "shift+enter", "alt+enter"}
    firsts = {keys[0] for action in ACTIONS.values() for keys in action.keys.values() if keys}
    assert not firsts & lost


def test_a_users_key_replaces_the_default_and_takes_it_from_another_action():
    keymap = Keymap({"inbox": "Ctrl+N", "new": "N", "editor": [], "jobs": "ctrl+g"})
    assert keymap.action("anywhere", "ctrl+n") == "inbox"
    assert keymap.action("anywhere", "ctrl+t") is None
    assert (keymap.action("list", "N"), keymap.action("list", "n")) == ("new", None)
    assert (keymap.action("composer", "ctrl+g"), keymap.action("anywhere", "ctrl+g")) == (None, "jobs")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"inbx": "ctrl+t"}, 'Did you mean "inbox"?'),
        ({"inbox": "crtl+t"}, 'Did you mean "ctrl"?'),
        ({"inbox": "pagup"}, 'Did you mean "pageup"?'),
        ({"inbox": "t"}, "needed for typing"),
        ({"inbox": "ctrl+i"}, "reaches zsx as tab"),
        ({"inbox": "f5", "help": "f5"}, "already given to inbox"),
    ],
)
def test_a_bad_binding_says_what_is_wrong(keys, problem):
    assert problem in next(key_problems(keys))
