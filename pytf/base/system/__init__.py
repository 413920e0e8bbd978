"""All that depends on the operating system. The linter keeps such calls out of other folders."""
