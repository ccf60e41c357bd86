"""From a file as people save it to the numbers that a network reads."""
