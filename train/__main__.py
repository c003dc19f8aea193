"""For `torchrun -m train`."""

from unicap.train.cli import main

if __name__ == "__main__":
    main()
