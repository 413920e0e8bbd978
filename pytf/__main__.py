"""`python -m pytf`"""

import sys

from pytf.cli.main import main

sys.exit(main())
