"""Tables in text files, as people and spreadsheets save them. Arrow reads their cells."""

import pyarrow

# Arrow's own allocator holds on to memory, and is slow to start.
pyarrow.set_memory_pool(pyarrow.system_memory_pool())
