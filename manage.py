#!/usr/bin/env python3
from miimemory.main import main

if __name__ == "__main__":
    main()
