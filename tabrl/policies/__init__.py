"""Policies, and all that takes any of them: playing, scoring and listing."""
