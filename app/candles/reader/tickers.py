"""The coins and currencies that can be told by name alone. Any other coin needs a pair, or a column headed `symbol`."""

_NAMES = (
    "BTC XBT XXBT XXBTZ BITCOIN|ETH XETH XETHZ ETHER ETHEREUM|SOL SOLANA|XRP RIPPLE|DOGE XDG DOGECOIN|ADA CARDANO|"
    "LTC LITECOIN|LINK CHAINLINK|DOT POLKADOT|AVAX AVALANCHE|XMR MONERO|TRX TRON|XLM STELLAR|UNI UNISWAP|BNB|BCH|"
    "SHIB|PEPE|MATIC|ATOM|AAVE|SUI|TON|HBAR|ZEC|XTZ|FIL|ICP|APT|EOS"
)
TICKERS = {name: names.split()[0] for names in _NAMES.split("|") for name in names.split()}

CURRENCIES = (
    *("EUR", "GBP", "JPY", "KRW", "CNY", "INR", "AUD", "CAD", "CHF", "PLN"),
    *("TRY", "RUB", "ZAR", "BRL", "MXN", "ARS", "COP", "CLP"),
)
