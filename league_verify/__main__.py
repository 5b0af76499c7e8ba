import sys

from league_verify.command import main

sys.exit(main())
