"""Data sharpening: move the points as little as possible until their KDE has the shape."""
