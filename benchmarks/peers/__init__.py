"""Other libraries on the same jobs, with their documented best settings and all cores."""
