from cleanlab_cs.commands import main

if __name__ == "__main__":
    main()
