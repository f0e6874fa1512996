"""`python -m shapednet_tf.fit` is `shapednet fit`."""

import sys

from shapednet_tf.cli import main

if __name__ == "__main__":
    main(["fit", *sys.argv[1:]])
