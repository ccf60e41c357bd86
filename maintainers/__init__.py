"""Tools for those who work on the project. They do not ship in the wheel."""
