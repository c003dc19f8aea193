"""Which files a run takes, and what lies beside each of them."""
