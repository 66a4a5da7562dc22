"""What each kind of supervised process does. Each module has `run(brief, pulse, stop)`."""
