"""Has it become slower? Live, between stored runs, and against a history."""
