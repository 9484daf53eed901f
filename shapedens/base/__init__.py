"""What every layer uses: array types, errors, compilation, progress and packaged files."""
