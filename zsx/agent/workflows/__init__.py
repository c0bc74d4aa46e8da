"""Workflows: steps that subagents carry out, in the order that their needs give."""
