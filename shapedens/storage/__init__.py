"""Results without their rows, and the JSON files that hold them. docs/saving.md gives the format."""
