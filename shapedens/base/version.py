"""The package's version, which reports print."""

VERSION = "0.2.0"
