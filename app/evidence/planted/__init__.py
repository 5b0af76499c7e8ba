"""The planted-answer league: machines whose true worth is known, played to measure how often the league is wrong."""
