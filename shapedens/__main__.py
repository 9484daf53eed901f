import sys

from shapedens.command import main

sys.exit(main())
