"""Commands across machines. The code that reaches one is imported only once there is one to reach."""
