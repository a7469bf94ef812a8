"""The machines on which workers run. `protocol.Host` is all that the engine knows of one."""
