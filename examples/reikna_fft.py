"""reikna, a library for PyOpenCL's arrays, filters a signal between two steps of clobj.numpy.

Nothing is copied on the way there or back, and nothing waits until the result is read.
"""

import numpy as np
import pyopencl.array
import pyopencl.tools
from reikna.cluda import ocl_api
from reikna.fft import FFT

import clobj.numpy as xp
from clobj.interop import from_pyopencl, to_pyopencl

LENGTH = 256

tone = np.exp(2j * np.pi * 3 * np.arange(LENGTH) / LENGTH).astype(np.complex64)
signal = xp.asarray(tone)
signal += signal * signal * signal  # an overtone, to be taken out again

their_signal = to_pyopencl(signal)
their_queue = their_signal.queue
transform = FFT(their_signal).compile(ocl_api().Thread(their_queue))
pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(their_queue))
their_spectrum = pyopencl.array.empty(their_queue, LENGTH, np.complex64, allocator=pool)
transform(their_spectrum, their_signal)

spectrum = from_pyopencl(their_spectrum)
del their_spectrum  # our array keeps its memory from their pool
spectrum[5:] = 0
transform(their_signal, to_pyopencl(spectrum), inverse=True)

np.testing.assert_allclose(signal.numpy(), tone, atol=1e-5)
print(f"the filtered signal on {signal.queue.device.name} is right")
