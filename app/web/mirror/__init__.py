"""The mirror as the public sees it: its state, and never a balance."""
