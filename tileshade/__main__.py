import sys

from tileshade.tools.cli import main

sys.exit(main())
