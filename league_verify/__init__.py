"""The independent verifier. It shares no code with the engine."""
