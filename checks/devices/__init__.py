"""What a device must do beyond right arithmetic: precision modes, memory, and work in parallel."""
