// Each machine's account, added up again from its fills in exact arithmetic.
// Money and quantities are counted in units of 1e-8; prices and rates in units of 1e-30.

const ONE = 10n ** 30n;
const CENT = 10n ** 6n;

function scaled(text, places) {
  const [, whole, part = ""] = (typeof text === "string" && /^(\d{1,100})(?:\.(\d+))?$/.exec(text)) || [];
  must(whole && part.length <= places);
  return BigInt(whole + part.padEnd(places, "0"));
}
const money = (text) => scaled(text, 8);
const rate = (text) => scaled(text, 30);
const down = (product) => product / (ONE * ONE);
const up = (product) => down(product + ONE * ONE - 1n);
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0n);

function must(condition) {
  if (!condition) throw new RangeError("it does not add up");
}

// Half to even.
export function cents(amount) {
  const [whole, rest] = [amount / CENT, amount % CENT];
  const rounded = whole + (2n * rest > CENT || (2n * rest === CENT && whole % 2n) ? 1n : 0n);
  return `${rounded / 100n}.${String(rounded % 100n).padStart(2, "0")}`;
}

export class Books {
  size = 0;
  fills = 0;
  opening = null;
  machines = new Map();
  #ending = null;
  #closes = new Map();
  #quotes = null;
  #answersFor = null; // the hour that has been read, until its seal
  #fee;
  #benchmark;

  // Throws if the entry is malformed, or does not follow from those before it.
  add(entry) {
    must(entry.seq === this.size && !this.#ending && (entry.kind === "season_open") === (this.size === 0));
    const machine = this.machines.get(entry.machine);
    const robot = machine?.robots.get(entry.robot);
    switch (entry.kind) {
      case "season_open":
        this.#open(entry);
        break;
      case "reading":
        this.#read(entry);
        this.#answersFor = entry.hour;
        break;
      case "answer":
      case "guest_answer":
        must(entry.hour === this.#answersFor);
        break;
      case "seal":
      case "gap":
        this.#answersFor = null;
        break;
      case "quotes":
        this.#quotes = entry;
        break;
      case "benchmark":
        this.#trade(this.#benchmark, entry, entry.side);
        break;
      case "fill":
      case "write_off":
        must(entry.coin === robot.coin);
        this.#trade(robot, entry, entry.kind === "fill" ? entry.side : entry.kind);
        machine.fees += money(entry.fee);
        if (!robot.quantity) machine.trades += 1;
        this.fills += 1;
        break;
      case "birth":
        must(!robot);
        machine.robots.set(entry.robot, { coin: entry.coin, cash: 0n, quantity: 0n });
        move(money(entry.stake), machine.robots.get(entry.parent), machine.robots.get(entry.robot));
        break;
      case "transfer":
        move(money(entry.amount), robot, machine.robots.get(entry.guardian));
        break;
      case "season_close":
        this.#close(entry);
        break;
      case "season_stop":
        this.#ending = entry;
    }
    this.size += 1;
  }

  // The name of the first field of the site's standings that these books contradict, or null.
  contradiction(standings) {
    const close = this.#ending?.kind === "season_close" ? this.#ending : null;
    const differing = (shown, own) => Object.keys(own).find((field) => shown?.[field] !== own[field]);
    const field = differing(standings, {
      season: this.opening.season,
      mode: this.opening.mode,
      closed: Boolean(close),
      champion: close?.champion ?? null,
      benchmark: cents(this.#benchmark.value),
    });
    if (field) return field;
    if (!Array.isArray(standings.machines) || standings.machines.length !== this.machines.size) return "machines";
    for (const [place, { name, rank, value, fees, trades }] of this.ranked().entries()) {
      const result = close?.results.find((each) => each.machine === name);
      const own = { name, rank, value: cents(value), fees: cents(fees), closed_trades: trades };
      const awarded = { points: Number(result?.points ?? 0), graduated: result?.graduated ?? false };
      const wrong = differing(standings.machines[place], { ...own, ...awarded });
      if (wrong) return `${name}: ${wrong}`;
    }
    return null;
  }

  ranked() {
    const all = [...this.machines.values()];
    return all
      .map((machine) => ({ ...machine, rank: 1 + all.filter((other) => other.value > machine.value).length }))
      .sort((a, b) => a.rank - b.rank || (a.name < b.name ? -1 : 1));
  }

  #open(opening) {
    const { rules } = opening;
    const stake = rate(rules.stake) / 10n ** 22n;
    const account = (cash) => ({ coin: rules.guardian_coin, cash, quantity: 0n });
    this.opening = opening;
    this.#fee = rate(rules.fee);
    this.#benchmark = { ...account(stake), value: stake };
    for (const { name } of opening.machines) {
      const desks = rules.desk_shares.map((share, desk) => [`g${desk + 1}`, account((stake * rate(share)) / ONE)]);
      this.machines.set(name, { name, robots: new Map(desks), value: stake, fees: 0n, trades: 0 });
    }
  }

  #worth({ coin, cash, quantity }) {
    return quantity ? cash + down(quantity * this.#closes.get(coin) * (ONE - this.#fee)) : cash;
  }

  #revalue() {
    for (const machine of this.machines.values()) {
      machine.value = sum(Array.from(machine.robots.values(), (robot) => this.#worth(robot)));
    }
    this.#benchmark.value = this.#worth(this.#benchmark);
  }

  #read(reading) {
    for (const [coin, candle] of Object.entries(reading.candles)) this.#closes.set(coin, rate(candle.close));
    this.#revalue();
    must(money(reading.benchmark) === this.#benchmark.value);
    for (const { name, value } of this.machines.values()) {
      must(sum(Object.values(reading.values[name]).map(money)) === value);
    }
  }

  #close(close) {
    this.#revalue();
    this.#ending = close;
    must(money(close.benchmark) === this.#benchmark.value && close.results.length === this.machines.size);
    for (const { machine, value } of close.results) must(money(value) === this.machines.get(machine).value);
  }

  #trade(account, entry, side) {
    const [price, quantity, buying] = [rate(entry.price), money(entry.quantity), side === "buy"];
    must(entry.hour === this.#quotes.hour);
    if (side === "write_off") must(price === this.#closes.get(account.coin));
    else must(price === rate(this.#quotes.quotes[account.coin][{ buy: "ask", sell: "bid" }[side]]));
    const gross = quantity * price;
    const amount = buying ? up(gross * (ONE + this.#fee)) : down(gross * (ONE - this.#fee));
    account.cash += buying ? -amount : amount;
    account.quantity += buying ? quantity : -quantity;
    must(money(entry.fee) === up(gross * this.#fee) && money(entry.amount) === amount);
    must(account.cash >= 0n && account.quantity >= 0n);
  }
}

function move(amount, from, to) {
  from.cash -= amount;
  to.cash += amount;
  must(from.cash >= 0n);
}
