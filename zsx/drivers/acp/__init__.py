"""Driving an agent over the Agent Client Protocol, version 1."""
