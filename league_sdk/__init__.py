"""What a machine's author imports. Standard library only."""
