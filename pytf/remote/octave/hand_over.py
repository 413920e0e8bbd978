"""A hosted Octave runs this to get pipes to its host: the arguments are an address and a pid."""

import sys

from pytf.base.system.pipe_channel import hand_over

if __name__ == "__main__":
    hand_over(*sys.argv[1:3])
