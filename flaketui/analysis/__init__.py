"""What the results mean. Pure and deterministic; docs/verdicts.md states each rule."""
