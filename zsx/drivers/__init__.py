"""What runs the turns of other agents: over the Agent Client Protocol, or in a terminal pane."""
