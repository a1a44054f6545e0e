"""Random numbers that are made on a device, by Philox4x32-10.

A seed gives the same integers and uniform values on every device, and in every release. They are
not NumPy's. Normal and exponential values agree between devices only within rounding.

This is the stream. Wherever 32-bit words form a longer number, the lowest comes first.

- The seed's `SeedSequence` gives four words, by `generate_state(4)`. The first two are Philox's
  key, and the others the 64-bit number of the first call. Each call of a method that draws takes
  the next number, whatever its size. A call that is refused for its arguments takes none.
- Block `b` of a call is what Philox makes of the counter `b + 2**56 * attempt + 2**64 * call`.
  The attempt is 0, except as said below.
- The elements, in C order, take the words of blocks 0, 1, 2 and so on. One of 8 bytes takes two,
  as a number `w` of `n = 64` bits. Any other takes one, as a `w` of `n = 32` bits.
- `random` gives `u`, which is the highest 24 or 53 bits of `w` as a fraction. `uniform` gives
  `low + (high - low) * u`, with each step rounded to the dtype, or else the last number below
  `high` if that is less.
- `integers` with `count` possible values gives `low + w * count // 2**n`. While
  `w * count % 2**n < 2**n % count`, the element takes its `w` from the next attempt instead.
- `exponential` scales `e = -log((w + 0.5) / 2**n)`. For `normal`, each two elements take `e` from
  the first and `u` from the second. They are the cosine and the sine of `2 * pi * u`, each times
  `sqrt(2 * e)`.
- `permutation` and `shuffle` use the stable order of one uint64 for each item.
- `choice` takes its indices from `integers`. With `p`, each item has `int(p * 2**62)` of those
  integers in turn. Without replacement it takes the start of a permutation; or for a sample of at
  most a sixteenth, the first distinct integers.
"""

from ._generator import Generator, default_rng
from ._generator import restore_generator as restore_generator  # which pickles name

__all__ = ["Generator", "default_rng"]
