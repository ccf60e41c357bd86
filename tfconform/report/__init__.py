"""The report: one page on stored results, as HTML, Markdown or JUnit XML."""
