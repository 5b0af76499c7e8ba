"""All that the mirror says to a person; `es.po` has the Spanish. Keys are stored and published, so never change."""
# ruff: noqa: E501

from app.system.errors import BadInput
from app.system.translation import Catalogue

KILL_COMMAND = "league mirror kill"

_CATALOGUE = Catalogue(__file__)
_WORDS = {
    "mirror": "Mirror",
    "notice": "The league is a simulation, but the mirror can trade real money, which can be lost. It is not financial advice, and past results do not guarantee future ones.",
    # States
    "off": "Off",
    "rehearsal": "Rehearsal",
    "live": "Live",
    "halted": "Halted",
    "stopped": "Stopped, with real coins",
    "not_started": "Not running, with real coins",
    "rehearsal_halted": "Rehearsal halted",
    "pretend": "This is pretend money: nothing real was gained or lost.",
    # Why the state changed
    "never_started": "Nothing has been copied yet.",
    "owner_rehearses": "The owner started a rehearsal, with no money.",
    "new_champion": "A new champion starts in rehearsal, with no money.",
    "not_renewed": "The champion won again, but made no profit at the account's own fee, so it needs a new signature.",
    "signed": "The owner signed: the champion is copied with real money.",
    "renewed": "The signature was renewed for another season: the champion won again, with a profit at the account's own fee.",
    "copying_ended": "Copying with real money has ended.",
    "switched_off": "The owner switched it off.",
    "no_champion": "There is no champion to copy.",
    "total_loss": "The mirror lost half its capital.",
    "daily_loss": "The mirror lost 10% in one day.",
    "machine_total_loss": "The machine lost half its value since copying started.",
    "machine_daily_loss": "The machine lost 10% in one day.",
    "lapse": "What was being copied has changed, or its season authorises no money.",
    "champion_changed": "The champion changed. Everything is sold before the turn passes.",
    "shortfall": "The account holds less than the mirror's journal says.",
    "stray_order": "An order that had been given up turned out to exist.",
    "key": "The venue key was refused.",
    "ledger": "The ledger is not what the league's key signed.",
    "no_room": "The server's disk is full, so the mirror stopped while it could still record its sales.",
    "restored": "The journal is older than what happened. Nothing is bought or sold until the owner switches off.",
    # Notes
    "late": "A buy was dropped: it was over 30 minutes late.",
    "under_minimum": "A buy was skipped: what could be spent is under the venue's minimum.",
    "cut": "A buy was cut, to stay within the cash and the capital.",
    "partial": "A buy was filled only in part, within its limit price. The rest is not bought.",
    "over_limit": "A buy was skipped: the price was more than 1% over the champion's.",
    "refused": "The venue refused an order. It is tried again.",
    "unavailable": "The venue does not let this account trade in the currency in use. `league mirror check` shows which it can use, and LEAGUE_MIRROR_CURRENCY chooses it.",
    "not_held": "A sale was skipped: the mirror had bought nothing for that robot.",
    "remainder": "A remainder is too small to sell, and stays in the account.",
    "missing": "Coins that the mirror bought are no longer in the account.",
    "abandoned": "An order never became final, and is left to the owner. Look for it at the venue.",
    "kept": "The owner kept these coins.",
    # Where the money is
    "money_sold": "Sold {quantity} {coin} for {dollars}, after the fee.",
    "money_kept": "{quantity} {coin} is now yours, and no brake watches it.",
    "money_remainder": "{quantity} {coin} is too little to sell, and stays in the account.",
    "money_missing": "{quantity} {coin} was no longer in the account.",
    "money_abandoned": "An order for {coin} never became final. Look for it at the venue.",
    "money_selling": "Still selling {quantity} {coin}.",
    "money_unquoted": "Still selling {quantity} {coin}: its market is closed, or has no valid quote.",
    "money_buying": "A buy of {coin} for {dollars} is not final yet.",
    "money_held": "The mirror holds {quantity} {coin}, and is not selling it.",
    "money_refused": "The last buy of {coin} was refused.",
    "money_unavailable": "This account may not buy {coin} in the currency in use. On the server, run: league mirror check",
    "money_nothing": "The mirror held no coins, so nothing was sold.",
    "pretend_sold": "The rehearsal's pretend {quantity} {coin} was sold for a pretend {dollars}.",
    "pretend_selling": "Still selling the rehearsal's pretend {quantity} {coin}.",
    "pretend_kept": "The rehearsal's {quantity} {coin} was pretend, so there is nothing to keep.",
    # Conditions
    "no_quotes": "There has been no valid quote for 5 minutes. Buys have stopped, and the brakes can't see.",
    "no_quotes_over": "The mirror is no longer waiting for quotes.",
    "no_account": "The account has not answered for 5 minutes, so orders are held up.",
    "no_account_over": "The account answers again.",
    "stuck": "A sale is still owed, or an order still open, after 5 minutes. The mirror keeps trying; look at the account.",
    "stuck_over": "No sale is overdue any more.",
    "wrong_clock": "The server's clock is wrong, so the venue may refuse requests and quotes may look stale. Set it by NTP.",
    "wrong_clock_over": "The server's clock is right again.",
    "orders_withheld": "The venue won't list this account's orders until you sign in there and confirm your identity. Until then the mirror only sells.",
    "orders_withheld_over": "The mirror is no longer waiting for the list of orders.",
    "silent": "The mirror has gone silent, so no brake is being watched. Look at the server.",
    "unwatched": "The mirror holds real coins, and nothing watches its brakes now. `league mirror serve` runs it alone, and `league mirror kill` sells them.",
    "heard_again": "The mirror is running again.",
    "disk": "The mirror can't write to its disk, so it can neither buy nor sell. Look at the server.",
    "disk_full": "The server's disk is full. The mirror buys nothing, and records its stops and sales in a reserve. Free some space.",
    "disk_full_over": "The disk has room again.",
    "bug": "The mirror hit a bug, and keeps trying. Its log has the cause.",
    # The key
    "no_key": "The server has no venue key. Set LEAGUE_MIRROR_KEY_FILE, and restart.",
    "key_can_transfer": "The venue key can transfer funds, so it is not used. Make one that may only view and trade.",
    "key_unknown": "The venue did not say what the key may do, so it is not used.",
    "key_cannot_trade": "The venue key must be allowed both to view and to trade.",
    "key_rejected": "The venue rejects the key. Check that it exists, its allowed address, and the server's clock.",
    "key_other_account": "The key is for another account than the one that was signed for, so it is not used.",
    "venue_down": "The venue did not answer. Nothing was signed; try again.",
    # Why a request is refused
    "no_ledger": "The mirror can't read or believe the ledger just now, so it copies nothing, not even sales.",
    "no_ledger_over": "The mirror is no longer waiting for the ledger.",
    "not_live": "Only a live season authorises money: a replay, a demo or a trial never does.",
    "no_champion_yet": "There is no champion. Most seasons have none.",
    "rules_changed": "The season is not played by the standard rules.",
    "low_coverage": "The champion's season has under 95% coverage.",
    "written_off": "The champion's season ended with a holding that could not be sold.",
    "other_venue": "The season's prices are not from the venue that the mirror trades at.",
    "hash_changed": "The champion is not playing this season with the same hash.",
    "verifying": "The season is still being verified.",
    "not_verified": "The champion's season fails verification.",
    "in_doubt": "The champion is not beyond doubt, and LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT is on.",
    "doubt_unknown": "The champion's doubt is not known yet, and LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT is on.",
    "not_rehearsed": "The champion must be rehearsed for 24 hours first.",
    "not_that_champion": "That is not the champion, or not its hash. Look again before you sign.",
    "already_live": "The mirror is live. Switch it off first.",
    "not_flat": "The mirror still holds real coins. Wait for their sale, or switch off and keep them.",
    "switch_first": "After a restore, look at the account and switch off first.",
    "catching_up": "The restored journal has not been compared with the venue's orders yet, so it may lack coins that the mirror bought.",
    "wait_a_day": "After a daily loss of 10% you can sign again on the next UTC day.",
    "need_new_capital": "After a loss of half, name a new capital.",
    "too_little_left": "The last signature for this capital left almost no cash, as you kept its coins. Name another capital.",
    "bad_capital": "Write the capital in dollars, from 10 to 10000000, such as 1500 or 1,500.00. Without its cents, 1,500 could mean two sums.",
    "low_balance": "The account has fewer dollars available than that needs. `league mirror check` shows its USD and its USDC.",
    "not_restricted": "Confirm that the key is restricted to this server's address.",
    "accept_loss": "I understand that at my account's fee this champion would have made no profit.",
    "accept_no_evidence": "I understand that there is no evidence of skill: its result may be luck.",
    "not_accepted": "Each warning must be acknowledged before you sign.",
    "no_alerts": "No alert address is set, so nobody will be told if the mirror halts or its brakes stop. Set LEAGUE_ALERT_URLS, and restart.",
    "no_season": "No live season is being played, so there is nothing to rehearse. A replay is never copied.",
    "name_a_machine": "There is no champion, so name a machine that is playing.",
    "no_such_machine": "No machine of that name is playing.",
    "no_quote": "Bitcoin has no valid quote just now. If that lasts, check the server's clock.",
    "minimum_too_large": "The venue's minimum order is over $25, too much for a check.",
    "switch_not_saved": "The mirror has stopped, but its disk failed, so a restart would undo that. Revoke the key at the venue.",
    # Access
    "not_paired": "This device is not paired. On the server, run: league mirror pair",
    "bad_code": "That link was used already, or is over 10 minutes old. Run again: league mirror pair",
    "no_pin": "No PIN is set. On the server, run: league mirror set-pin",
    "bad_pin": "A PIN is 6 to 64 digits, and nothing else.",
    "wrong_pin": "That PIN is wrong.",
    "locked": "Too many wrong PINs: wait, and try again. On the server, this always works: league mirror kill",
    "plain_http": "The owner's controls are refused over plain HTTP from another host. Use HTTPS.",
    "cross_site": "That request came from another site, or from a page that is out of date. Load the page again.",
    "bad_request": "The mirror can't read that request.",
    "not_running": "The mirror does not answer. On the server, this works without it: league mirror kill",
    "no_answer": "The mirror took the request but did not answer. Look at its state before you try again.",
}


def say(key: str, language: str = "en") -> str:
    """A key from a newer release is shown as it is."""
    return _CATALOGUE.gettext(language, _WORDS.get(key, key))


def keeping_coins(text: str) -> str:
    """For an owner who asked not to sell, the command that it names must not sell either."""
    return text.replace(KILL_COMMAND, f"{KILL_COMMAND} --keep")


def state_word(state: str, pretend: bool) -> str:
    """A key. The halt of a rehearsal must not read as a real one."""
    return "rehearsal_halted" if pretend and state == "halted" else state


class Refused(BadInput):
    """The owner's request is not granted, and nothing has changed."""

    def __init__(self, code: str, wait_seconds: int | None = None) -> None:
        super().__init__(say(code) + (f" (Wait {wait_seconds} s.)" if wait_seconds else ""))
        self.code, self.wait_seconds = code, wait_seconds
