"""Run nlclean from a checkout: python cli.py audit ./images"""

from cleanlab_cs.commands import main

if __name__ == "__main__":
    main()
