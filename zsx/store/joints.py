"""A Bloom filter of how a text's words follow each other. A phrase of common words is rare only in that.

A joint is the bytes round a space, so a part of a text has no joint that the whole lacks.
"""

import re
from collections.abc import Iterable
from zlib import crc32

_JOINT = re.compile(rb" (?<=(?=(.{11}))... )")  # from three bytes before a space to seven after it


def joints_of(text: bytes) -> set[int]:
    return set(map(crc32, _JOINT.findall(text)))


def packed_joints(text: bytes) -> bytes:
    """With a byte for each, about one in eight that the text lacks seems to be there."""
    joints = joints_of(text)
    bits = bytearray(size := len(joints))
    for joint in joints:
        bits[(joint >> 3) % size] |= 1 << (joint & 7)
    return bytes(bits)


def may_have(bits: bytes, joints: Iterable[int]) -> bool:
    size = len(bits)
    return size > 0 and all(bits[(joint >> 3) % size] >> (joint & 7) & 1 for joint in joints)
