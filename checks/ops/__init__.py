"""The op table, a family a file. docs/checks.md explains how to read and add an entry."""
