"""The hour's steps in order, and the two ways of driving them: live, and as a replay."""
