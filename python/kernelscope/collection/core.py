"""Nsight Python's name for a `Profile`."""

from kernelscope.profile import Profile

__all__ = ["ProfileResults"]

ProfileResults = Profile
