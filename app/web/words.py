"""The ledger's codes as a person reads them. Templates translate each where they show it."""

from app.rules.records import Action, FaultCause, Forced, GapCause, ModelFailure, QuoteSource, RefusalCause
from app.web.language import N_

ACTIONS: dict[Action, str] = {"buy": N_("Buy"), "sell": N_("Sell"), "hold": N_("Hold"), "skip": N_("Skip")}
FORCED: dict[Forced, str] = {
    "brake": N_("Forced sale: the guardian's brake tripped."),
    "death": N_("Forced sale: the hunter died."),
    "close": N_("Forced sale: the season ended."),
}
GAPS: dict[GapCause, str] = {
    "no_candles": N_("no coin had a candle"),
    "missed": N_("the server missed the hour"),
    "unsealed": N_("the decisions were not sealed in time"),
}
FAULTS: dict[FaultCause, str] = {
    "start_failed": N_("it did not start"),
    "crash": N_("it crashed"),
    "late": N_("it answered too late"),
    "nonsense": N_("it sent nonsense"),
    "line_too_long": N_("it sent too long a line"),
    "stderr_flood": N_("it flooded its error log"),
    "over_limit": N_("it passed a limit"),
}
REFUSALS: dict[RefusalCause, str] = {
    "malformed": N_("it was not a valid decision"),
    "unknown_robot": N_("there is no such robot"),
    "duplicate": N_("the robot had already decided"),
    "not_active": N_("the robot is cooling or dead"),
    "no_candle": N_("its coin had no candle"),
    "under_minimum": N_("it was under the minimum order"),
    "nothing_to_sell": N_("there was nothing to sell"),
    "not_earned": N_("the robot has not earned a child"),
    "already_bred": N_("the robot had already bred that day"),
    "not_a_hunter_coin": N_("hunters can't trade that coin"),
    "place_taken": N_("that coin's place at the desk was taken"),
    "child_coin_no_candle": N_("the child's coin had no candle"),
    "bad_prediction": N_("the prediction is not a probability for a coin and a question of that hour"),
    "stake_too_small": N_("the child's stake would be too small"),
}
MODEL_FAILURES: dict[ModelFailure, str] = {
    "call_failed": N_("Its model gave no answer."),
    "cut_off": N_("Its model's reply was cut off."),
    "unreadable": N_("Some or all of its model's reply could not be read."),
}
SOURCES: dict[QuoteSource, str] = {
    "book": N_("From the venue's order book."),
    "candle": N_("From a finer stored candle, with a fixed spread."),
    "estimate": N_("Estimated from the hourly candle, with a fixed spread."),
}
GATES = {
    "profit": N_("Profit"),
    "trades": N_("Closed trades"),
    "profit_factor": N_("Profit factor"),
    "drawdown": N_("Max drawdown"),
    "beats_btc": N_("Beats Bitcoin"),
}
RULES = {
    "stake": N_("Practice money"),
    "desk_shares": N_("The desks' shares"),
    "guardian_coin": N_("The guardians' coin"),
    "max_machines": N_("Most machines"),
    "reading_by_seconds": N_("Seconds for the reading"),
    "answers_by_seconds": N_("Seconds for the answers"),
    "seal_by_seconds": N_("Seconds for the seal"),
    "fills_from_seconds": N_("Seconds before the first quote"),
    "fills_until_seconds": N_("Seconds before the last quote"),
    "max_spread": N_("Widest spread"),
    "max_sit_out_hours": N_("Most hours sat out after faults"),
    "fee": N_("Fee on each fill"),
    "minimum_order": N_("Smallest order"),
    "max_reason_characters": N_("Most characters in a reason"),
    "death_loss": N_("Loss at which a hunter dies"),
    "cooling_loss": N_("Loss at which a guardian cools"),
    "cooling_hours": N_("Hours of cooling"),
    "breed_trades": N_("Closed trades to breed"),
    "breed_profit_factor": N_("Profit factor to breed"),
    "births_per_day": N_("A robot's births in a day"),
    "probation_cap": N_("Most held on probation"),
    "child_share": N_("A child's share of its parent's cash"),
    "minimum_child_stake": N_("A child's smallest stake"),
    "days": N_("Days in the season"),
    "closing_tries": N_("Tries at the closing sale"),
    "points": N_("Points by rank"),
    "gate_margin": N_("Margin to graduate"),
    "gate_trades": N_("Closed trades to graduate"),
    "gate_profit_factor": N_("Profit factor to graduate"),
    "gate_drawdown": N_("Largest drawdown to graduate"),
    "replay_spread": N_("Spread in a replay"),
    "mirror_coverage": N_("Coverage that the mirror needs"),
    "mirror_rehearsal_hours": N_("Hours of the mirror's rehearsal"),
    "mirror_total_loss": N_("Total loss that halts the mirror"),
    "mirror_daily_loss": N_("Daily loss that halts the mirror"),
    "mirror_buy_delay_seconds": N_("Seconds within which the mirror copies a buy"),
    "mirror_quote_silence_seconds": N_("Seconds that the mirror may go without a quote"),
}
# The house's and the field's descriptions, so that they reach the catalogue. A stranger's is shown as written.
HOUSE = (
    N_("The house"),
    N_("Four analysts report to a language model, which decides. With no model configured, the analysts vote."),
    N_("Screens eight signals by how well they have lately foretold returns, and reweights them by regime."),
    N_("An actor-critic learner that starts each season knowing nothing, and may skip."),
    N_("Buys sharp falls that have paused, and sells when the price has swung past its mean."),
    N_("Follows trends of 1 to 3 days, and stakes less when the market is wild."),
)
FIELD = (
    N_("A language model, under the standard prompt. It makes every decision."),
    N_("A language model, under a prompt that the operator wrote. It makes every decision."),
    N_("A language model, under the prompt that the whole field shares. It makes every decision."),  # as 1.1.0 wrote it
)
MIRROR = {"off": N_("Off"), "rehearsal": N_("Rehearsal"), "live": N_("Real money"), "halted": N_("Halted")}
