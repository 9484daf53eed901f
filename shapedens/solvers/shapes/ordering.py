"""A sort for compiled code, where numba's own takes seconds to compile."""

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled

_RUN = 16


@compiled
def sort_by(keys: Floats, order: Ints, spare: Ints) -> None:
    """Rearrange `order` so that keys[order] ascends. Stable, and linear when little is out of place."""
    count = len(order)
    for i in range(1, count):
        item, j = order[i], i
        while j % _RUN and keys[order[j - 1]] > keys[item]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = item
    width = _RUN
    while width < count:
        for middle in range(width, count, 2 * width):
            # Lift out the end of the left run that overlaps the right one, and merge it back.
            start, stop = middle, min(middle + width, count)
            while start > middle - width and keys[order[start - 1]] > keys[order[middle]]:
                start -= 1
                spare[start] = order[start]
            left, right = start, middle
            while left < middle:
                if right < stop and keys[order[right]] < keys[spare[left]]:
                    order[start] = order[right]
                    right += 1
                else:
                    order[start] = spare[left]
                    left += 1
                start += 1
        width *= 2
