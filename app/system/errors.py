"""Errors that reach a person. The command line prints their message alone, with no traceback."""


class LeagueError(Exception):
    exit_code = 2


class BadInput(LeagueError):
    """Names the file, line or setting at fault, and what to do."""


class CheckFailed(LeagueError):
    exit_code = 1
