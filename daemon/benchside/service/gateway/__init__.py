"""What a daemon serves to other machines, in a process apart from the hub's."""
