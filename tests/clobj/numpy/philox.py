"""The stream that clobj.numpy.random describes, worked out on the host."""

import numpy as np

# From Random123's kat_vectors: the counter, the key and the result.
KNOWN_ANSWERS = [
    [int(word, 16) for word in line.split()]
    for line in [
        "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
    ]
]


def philox(counter, key):
    """Each word may be an array."""
    low, half = np.uint64(2**32 - 1), np.uint64(32)
    a, b, c, d = np.broadcast_arrays(*(np.asarray(each, np.uint64) for each in counter))
    for turn in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        k0 = np.uint64((key[0] + turn * 0x9E3779B9) % 2**32)
        k1 = np.uint64((key[1] + turn * 0xBB67AE85) % 2**32)
        a, b, c, d = second >> half ^ b ^ k0, second & low, first >> half ^ d ^ k1, first & low
    return np.stack([a, b, c, d], axis=-1).astype("<u4")


def words(seed, call, size, dtype, attempt=0, first_block=0):
    state = np.random.SeedSequence(seed).generate_state(4).tolist()
    number = (state[2] + 2**32 * state[3] + call) % 2**64
    blocks = first_block + np.arange(size // 2 + 1, dtype=np.int64)
    counter = [blocks % 2**32, blocks // 2**32 + 2**24 * attempt, number % 2**32, number // 2**32]
    found = philox(counter, state[:2]).ravel()
    return (found.view("<u8") if np.dtype(dtype).itemsize == 8 else found)[:size]


def uniform(seed, call, size, dtype):
    drawn, kept = words(seed, call, size, dtype), np.finfo(dtype).nmant + 1
    return ((drawn >> drawn.dtype.type(8 * drawn.itemsize - kept)) / 2.0**kept).astype(dtype)


def exponential(seed, call, size, dtype):
    drawn = words(seed, call, size, dtype)
    return -np.log(((drawn + 0.5) / 2.0 ** (8 * drawn.itemsize)).astype(dtype))


def normal(seed, call, size, dtype):
    radius = np.sqrt(2 * exponential(seed, call, size + size % 2, dtype)[::2])
    angle = 2 * np.pi * uniform(seed, call, size + size % 2, dtype)[1::2]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()[:size]


def integers(seed, call, size, dtype, low, last):
    whole = 2 ** (64 if np.dtype(dtype).itemsize == 8 else 32)
    low, last = (np.broadcast_to(np.asarray(each, object), size) for each in (low, last))
    count, found, pending, attempt = last - low + 1, np.empty(size, dtype), np.ones(size, bool), 0
    while pending.any():
        product = words(seed, call, size, dtype, attempt).astype(object) * count
        found[pending] = (low + product // whole)[pending]
        pending &= product % whole < whole % count
        attempt += 1
    return found
