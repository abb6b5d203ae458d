"""The System type, and the architectures that define one."""
