"""The table of predictions, in the report's plain words."""

from league_verify.encoding import Entry

_QUESTION_HEADINGS = {"up": "which way the price goes", "wider": "whether the swing widens"}
_AGAINST_A_COIN = {
    "better": "better than a coin, on the operator's word",
    "worse": "worse than a coin",
    "not_shown": "nothing shown",
}


def prediction_blocks(table: Entry) -> list[list[str]]:
    blocks = []
    for question, heading in _QUESTION_HEADINGS.items():
        rows = table[question]["machines"]
        if any(row["answered"] for row in rows):
            width = max(len(row["name"]) for row in rows)
            lines = [f"  {row['name']:<{width}}  {_hit_rate_cell(row)}  {_prediction_verdict(row)}" for row in rows]
            blocks.append([f"Predictions of {heading}, over {table[question]['hours']:,} hours:", *lines])
    return blocks


def _hit_rate_cell(row: Entry) -> str:
    return f"right {row['hit_rate']:6.1%} ({row['low']:.1%} to {row['high']:.1%})"


def _prediction_verdict(row: Entry) -> str:
    if row.get("beyond_doubt"):
        return "better than a coin beyond doubt"
    if not row["answered"]:
        return "gave none"
    return _AGAINST_A_COIN[row["against_coin"]]
