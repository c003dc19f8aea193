"""The commands of `unicap`, a file each."""
