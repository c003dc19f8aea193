"""`unicap dataset`. A shard is read in chunks, a model makes each a part, and the parts make one file."""
