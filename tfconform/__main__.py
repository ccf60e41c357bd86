import sys

from tfconform.cli import main

sys.exit(main())
