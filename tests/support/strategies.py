"""Hypothesis strategies for events and commands, built from their own type annotations."""

import types
import typing

import msgspec
from hypothesis import strategies as st

# Few words, so that ids and names meet again in later events.
_WORDS = st.sampled_from(["a", "b", "", " ", "warning", "review", "é\u2028"])
_PLAIN = {
    str: _WORDS,
    int: st.integers(0, 5000),
    float: st.floats(0, 100),
    bool: st.booleans(),
    bytes: st.binary(max_size=2),
    type(None): st.none(),
    typing.Any: _WORDS | st.booleans() | st.integers(),
}


def values_of(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return st.sampled_from(arguments)
    if origin in (typing.Union, types.UnionType):
        return st.one_of(*map(values_of, arguments))
    if origin is tuple and arguments[-1] is not ...:
        return st.tuples(*map(values_of, arguments))
    if origin is tuple:
        return st.lists(values_of(arguments[0]), max_size=3).map(tuple)
    if origin is dict:
        return st.dictionaries(*map(values_of, arguments), max_size=2)
    if kind in _PLAIN:
        return _PLAIN[kind]
    return st.builds(kind, **{field.name: values_of(field.type) for field in msgspec.structs.fields(kind)})
