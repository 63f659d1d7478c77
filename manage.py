#!/usr/bin/env python
from secondpass.cli import main

if __name__ == "__main__":
    main()
