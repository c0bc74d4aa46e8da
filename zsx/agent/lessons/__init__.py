"""Lessons: short facts that later sessions are given. They live in a stream of their own."""

from zsx.agent.lessons.book import LessonBook

__all__ = ["LessonBook"]
