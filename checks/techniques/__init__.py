"""The reference techniques, held to other libraries and to published error rates."""
