"""The package's version, which reports print."""

VERSION = "0.3.0"
