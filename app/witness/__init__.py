"""`league watch`: an outsider's record of a league. Notes and trees are checked by the verifier's code."""
