"""Where the data folders are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path


def data_folder(name: str) -> Path:
    package = Path(__file__).parents[1]
    packaged = package / "_data" / name
    return packaged if packaged.is_dir() else package.parent / name
