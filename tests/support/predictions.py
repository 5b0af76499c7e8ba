"""Machines that only predict, for `Game`."""

from random import Random

from app.rules.book import HOUR


def predictor(predict):
    """`predict` takes the season and the machine's name, and gives predictions as they would be sent."""

    def script(season, name):
        return ()

    script.predict = predict
    return script


def truth(market, hour, coin):
    """What will have happened, by question: True, False, or None where it is void."""
    last, target = (market.hourly[coin].get(int((hour + offset).timestamp())) for offset in (-HOUR, HOUR))
    if not (last and target):
        return {"up": None, "wider": None}
    wider = target.high * last.low - last.high * target.low
    return {
        "up": target.close > target.open if target.close != target.open else None,
        "wider": wider > 0 if wider else None,
    }


def peeker(market, right=1.0):
    """Knows the answers, and gives that share of them."""

    def predict(season, name):
        random = Random(f"{name} {season.hour}")
        return {
            coin: {
                question: "0.8" if happened == (random.random() < right) else "0.2"
                for question, happened in truth(market, season.hour, coin).items()
                if happened is not None
            }
            for coin in sorted(season.with_candle)
        }

    return predictor(predict)
