"""`unicap caption`: list the images, leave out the finished ones, caption the rest, and record each."""
