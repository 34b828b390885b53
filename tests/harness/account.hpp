// The broker's books, written from the Strategy Tester's rules and sharing nothing with the replica.
#pragma once

namespace account {
using market::bytes;
using market::Focus;
using market::here;
using market::number;
using market::quoted;
using market::state;

const double DUST = 1e-9;

struct Position {
  long ticket, identifier, time, magic;
  string symbol;
  bool is_long;
  double lots, price, sl, tp, swap, margin_a_lot;
};
struct Deal {
  long time, position, type, entry, reason, magic;
  double lots, price, commission, swap, profit, balance, sl, tp;
  string symbol, comment;
};
struct Account {
  std::vector<Position> positions;  // oldest first
  std::vector<Deal> deals;          // a deal's ticket is its index plus one
  double balance = 0;
  long last_ticket = 0;
  bool stopped_out = false;
} books;

double cents(double amount) { return copysign(floor(fabs(amount) * 100 + 0.5 + 1e-7), amount) / 100 + 0.0; }
double contract() { return number("SYMBOL_TRADE_CONTRACT_SIZE"); }
bool netting() { return number("ACCOUNT_MARGIN_MODE") == ACCOUNT_MARGIN_MODE_RETAIL_NETTING; }
bool is_deposit(const char *currency) { return bytes(currency) == bytes("ACCOUNT_CURRENCY"); }
double exit_price(bool is_long) { return is_long ? here->bid : here->ask; }

double from_profit_currency(double amount, double price, bool is_long) {
  if (is_deposit("SYMBOL_CURRENCY_PROFIT")) return amount;
  if (is_deposit("SYMBOL_CURRENCY_BASE")) return amount / price;
  return amount * number("conversion_factor") * (is_long ? market::terms().long_rate : market::terms().short_rate);
}
double from_currency(const char *currency, double amount, double price, bool is_long) {
  if (is_deposit(currency)) return amount;
  return from_profit_currency(bytes(currency) == bytes("SYMBOL_CURRENCY_PROFIT") ? amount : amount * price, price, is_long);
}

double profit(bool is_long, double lots, double open, double close) {
  double size = lots * contract(), side = is_long ? 1 : -1;
  // Forex mode rounds each leg, except where the result is converted at the deal's own price.
  bool own_price = is_deposit("SYMBOL_CURRENCY_BASE") && !is_deposit("SYMBOL_CURRENCY_PROFIT");
  if (number("SYMBOL_TRADE_CALC_MODE") <= SYMBOL_CALC_MODE_FOREX_NO_LEVERAGE && !own_price)
    return cents(from_profit_currency(side * (cents(close * size) - cents(open * size)), close, is_long));
  return cents(from_profit_currency(side * (close - open) * size, close, is_long));
}
double floating(const Position &position) {
  if (!market::is_quoted(position.symbol)) return 0;
  Focus focus(position.symbol);
  return profit(position.is_long, position.lots, position.price, exit_price(position.is_long));
}
double equity() {
  double total = books.balance;
  for (const auto &position : books.positions) total += floating(position) + position.swap;
  return cents(total);
}

double commission(double lots, double price, bool entry, bool is_long) {
  double rate = number(entry ? "commission_entry" : "commission_exit");
  if (number("commission_is_percent")) rate = from_profit_currency(rate / 100 * contract() * price, price, is_long);
  if (entry) rate += from_profit_currency(market::terms().extra_commission * here->point * contract(), price, is_long);
  rate += from_profit_currency(number("slippage_points") * here->point * contract(), price, is_long);
  return cents(-rate * lots);
}

double margin_a_lot(double price, bool is_long) {
  int mode = (int)number("SYMBOL_TRADE_CALC_MODE");
  bool leveraged = mode == SYMBOL_CALC_MODE_FOREX || mode == SYMBOL_CALC_MODE_CFDLEVERAGE;
  double amount, initial = number("SYMBOL_MARGIN_INITIAL");
  if (initial > 0 || mode <= SYMBOL_CALC_MODE_FOREX_NO_LEVERAGE)
    amount = from_currency("SYMBOL_CURRENCY_MARGIN", initial > 0 ? initial : contract(), price, is_long);
  else
    amount = from_profit_currency(contract() * price, price, is_long);
  if (mode == SYMBOL_CALC_MODE_CFDINDEX && initial == 0)
    amount *= number("SYMBOL_TRADE_TICK_VALUE") / number("SYMBOL_TRADE_TICK_SIZE");
  return amount * number("margin_rate") / (leveraged ? number("ACCOUNT_LEVERAGE") : 1);
}
double margin_in(const string &symbol) {
  Focus focus(symbol);
  double lots[2] = {}, money[2] = {};
  for (const auto &position : books.positions)
    if (position.symbol == symbol) lots[position.is_long] += position.lots, money[position.is_long] += position.lots * position.margin_a_lot;
  double covered = std::min(lots[0], lots[1]);
  if (covered == 0 || number("SYMBOL_MARGIN_HEDGED_USE_LEG")) return cents(std::max(money[0], money[1]));
  int larger = lots[1] > lots[0];
  double average = (money[0] + money[1]) / (lots[0] + lots[1]);
  return cents((lots[larger] - covered) * money[larger] / lots[larger] + covered * average * number("SYMBOL_MARGIN_HEDGED") / contract());
}
double margin() {
  std::set<std::string> symbols;
  for (const auto &position : books.positions) symbols.insert(position.symbol.text);
  double total = 0;
  for (const auto &symbol : symbols) total += margin_in(string(symbol));
  return cents(total);
}

void book(Deal deal) {
  deal.time = state.now;
  deal.balance = books.balance = cents(books.balance + deal.commission + deal.swap + deal.profit);
  books.deals.push_back(deal);
}

// The deal that takes `lots` out of a position; the caller books it.
Deal reduce(size_t index, double lots, double price, long reason, const string &comment) {
  Position &position = books.positions[index];
  double swap = cents(position.swap * lots / position.lots);
  Deal deal = {0, position.identifier, position.is_long ? DEAL_TYPE_SELL : DEAL_TYPE_BUY, DEAL_ENTRY_OUT, reason,
               reason == DEAL_REASON_CLIENT ? 0 : position.magic, lots, price, commission(lots, price, false, position.is_long),
               swap, profit(position.is_long, lots, position.price, price), 0, position.sl, position.tp, position.symbol, comment};
  position.swap = cents(position.swap - swap);
  position.lots = NormalizeDouble(position.lots - lots, 8);
  if (position.lots < DUST) books.positions.erase(books.positions.begin() + index);
  return deal;
}
void close(size_t index, double price, long reason, const char *comment) {
  book(reduce(index, books.positions[index].lots, price, reason, string(comment)));
}

// The position that an order would change, or -1.
int addressed(const MqlTradeRequest &request) {
  for (size_t index = 0; index < books.positions.size(); index++) {
    const Position &position = books.positions[index];
    if (netting() ? position.symbol == request.symbol : position.ticket == (long)request.position) return (int)index;
  }
  return -1;
}

// A new position's identifier is the ticket of the order that opens it.
void execute(const MqlTradeRequest &request, double lots, long ticket = ++books.last_ticket) {
  Focus focus(request.symbol);
  bool buy = request.type == ORDER_TYPE_BUY;
  double price = exit_price(!buy);
  int index = addressed(request);
  Position opened = {ticket, ticket, state.now, (long)request.magic, request.symbol, buy, lots, price, request.sl, request.tp, 0, margin_a_lot(price, buy)};
  if (number("drops_stops")) opened.sl = opened.tp = 0;
  Deal deal = {0, ticket, request.type, DEAL_ENTRY_IN, DEAL_REASON_EXPERT, opened.magic, lots, price, 0, 0, 0, 0, request.sl, request.tp, request.symbol, request.comment};
  if (index >= 0) {
    Position held = books.positions[index];
    // A reversal keeps the identifier. It keeps the time too, which is the harder reading for the EA.
    deal.position = opened.identifier = held.identifier, opened.time = held.time;
    if (held.is_long != buy) {
      deal = reduce(index, std::min(lots, held.lots), price, DEAL_REASON_EXPERT, request.comment);
      if (lots < held.lots + DUST) return book(deal);
      deal.entry = DEAL_ENTRY_INOUT, deal.lots = lots;
      opened.lots = lots = NormalizeDouble(lots - held.lots, 8);
    } else {
      opened.ticket = held.ticket, opened.swap = held.swap, opened.lots = NormalizeDouble(lots + held.lots, 8);
      opened.price = (price * lots + held.price * held.lots) / opened.lots;
      opened.margin_a_lot = (opened.margin_a_lot * lots + held.margin_a_lot * held.lots) / opened.lots;
      books.positions.erase(books.positions.begin() + index);
    }
  }
  deal.commission = cents(deal.commission + commission(lots, price, true, buy));
  books.positions.push_back(opened);
  book(deal);
}

bool affords(const MqlTradeRequest &request) {
  std::vector<Position> positions = books.positions;
  double balance = books.balance, before = equity();
  long last_ticket = books.last_ticket;
  execute(request, request.volume);
  bool enough = books.deals.back().entry == DEAL_ENTRY_OUT || margin() <= before;
  books.positions = positions, books.balance = balance, books.last_ticket = last_ticket, books.deals.pop_back();
  return enough;
}

double nights(long day) {
  long weekday = (day + 4) % 7;
  if (number("SYMBOL_SWAP_SATURDAY")) return 1;
  return weekday == number("SYMBOL_SWAP_ROLLOVER3DAYS") ? 3 : weekday != SATURDAY && weekday != SUNDAY;
}
// A position's current price is the one that it would close at.
double swap_a_lot(const Position &position) {
  double rate = number(position.is_long ? "SYMBOL_SWAP_LONG" : "SYMBOL_SWAP_SHORT"), price = here->bid;
  bool side = position.is_long;
  switch ((int)number("SYMBOL_SWAP_MODE")) {
    case SYMBOL_SWAP_MODE_POINTS: return from_profit_currency(rate * here->point * contract(), price, side);
    case SYMBOL_SWAP_MODE_CURRENCY_SYMBOL: return from_currency("SYMBOL_CURRENCY_BASE", rate, price, side);
    case SYMBOL_SWAP_MODE_CURRENCY_MARGIN: return from_currency("SYMBOL_CURRENCY_MARGIN", rate, price, side);
    case SYMBOL_SWAP_MODE_CURRENCY_DEPOSIT: return rate;
    case SYMBOL_SWAP_MODE_CURRENCY_PROFIT: return from_profit_currency(rate, price, side);
    case SYMBOL_SWAP_MODE_INTEREST_CURRENT: return from_profit_currency(rate / 36000 * exit_price(side) * contract(), price, side);
    case SYMBOL_SWAP_MODE_INTEREST_OPEN: return from_profit_currency(rate / 36000 * position.price * contract(), price, side);
  }
  return 0;
}
// Days without quotes are charged one rollover late.
void roll_over(long from_day, long to_day) {
  if (to_day == from_day) return;
  double due = nights(from_day) + here->late_nights;
  here->late_nights = 0;
  for (long day = from_day + 1; day < to_day; day++) here->late_nights += nights(day);
  for (auto &position : books.positions)
    if (position.symbol == here->name) position.swap = cents(position.swap + cents(swap_a_lot(position) * position.lots * due));
}

// Fills the stops that the bid reaches between `low` and `high`. A gap fills a stop loss at the quote.
void trigger_stops(double low, double high, bool gap, bool takes = true) {
  double spread = here->ask - here->bid;
  for (bool loss : {true, false})
    for (bool is_long : {true, false})
      for (size_t index = 0; index < books.positions.size(); index++) {
        const Position &position = books.positions[index];
        double level = loss ? position.sl : position.tp, extra = is_long ? 0 : spread;
        if (position.symbol != here->name || position.is_long != is_long || level == 0 || !(loss || takes)) continue;
        if (loss == is_long ? quoted(low + extra) > level : quoted(high + extra) < level) continue;
        close(index--, loss && gap ? exit_price(is_long) : level, loss ? DEAL_REASON_SL : DEAL_REASON_TP, loss ? "[sl]" : "[tp]");
      }
}
// The price at which a position leaves now, and why: its stop or take profit if the quote is past that.
std::pair<double, long> way_out(const Position &position, bool gap) {
  double price = exit_price(position.is_long), side = position.is_long ? 1 : -1;
  if (position.sl != 0 && side * (price - position.sl) <= 0) return {gap ? price : position.sl, DEAL_REASON_SL};
  if (position.tp != 0 && side * (price - position.tp) >= 0) return {position.tp, DEAL_REASON_TP};
  return {price, DEAL_REASON_SO};
}
// A position loses nothing beyond its stop, which the price meets first. The documentation leaves open whether
// one position goes or all. Here all do, the long side first.
void stop_out(bool gap) {
  double left = equity();
  for (const auto &held : books.positions)
    if (Focus focus(held.symbol); market::is_quoted(held.symbol)) left += profit(held.is_long, held.lots, held.price, way_out(held, gap).first) - floating(held);
  if (margin() == 0 || 100 * cents(left) / margin() > number("ACCOUNT_MARGIN_SO_SO") + DUST) return;
  books.stopped_out = true;
  for (bool is_long : {true, false})
    for (size_t index = 0; index < books.positions.size(); index++)
      if (books.positions[index].is_long == is_long) {
        Focus focus(books.positions[index].symbol);
        auto [price, reason] = way_out(books.positions[index], gap);
        close(index--, price, reason, "[so]");
      }
}

const Position *selected;
std::vector<ulong> history;
const Position &position() {
  if (!selected) stop_program("no position is selected");
  return *selected;
}
const Deal &deal(ulong ticket) {
  if (!std::binary_search(history.begin(), history.end(), ticket)) stop_program("the deal is not in the selected history");
  return books.deals[ticket - 1];
}
}  // namespace account

long AccountInfoInteger(ENUM_ACCOUNT_INFO_INTEGER property) { return (long)host::number(EnumToString(property).text); }
string AccountInfoString(ENUM_ACCOUNT_INFO_STRING property) { return host::text(EnumToString(property).text); }
double AccountInfoDouble(ENUM_ACCOUNT_INFO_DOUBLE property) {
  if (host::number("account_is_loading")) return 0;
  if (property == ACCOUNT_BALANCE) return account::books.balance;
  if (property == ACCOUNT_PROFIT) return account::cents(account::equity() - account::books.balance);
  if (property == ACCOUNT_EQUITY) return account::equity();
  return property == ACCOUNT_MARGIN ? account::margin() : host::number(EnumToString(property).text);
}
bool OrderCalcProfit(ENUM_ORDER_TYPE type, string name, double volume, double open, double close, double &profit) {
  market::Focus focus(name);
  return profit = account::profit(type == ORDER_TYPE_BUY, volume, open, close), !market::number("valuation_fails");
}
bool OrderCalcMargin(ENUM_ORDER_TYPE type, string name, double volume, double price, double &margin) {
  market::Focus focus(name);
  return margin = account::cents(volume * account::margin_a_lot(price, type == ORDER_TYPE_BUY)), !market::number("valuation_fails");
}

int PositionsTotal() { return host::number("positions_are_loading") ? 0 : (int)account::books.positions.size(); }
// Newest first: the terminal promises no order.
ulong PositionGetTicket(int index) {
  static account::Position copy;
  account::selected = nullptr;
  if (index < 0 || index >= PositionsTotal()) return 0;
  account::selected = &(copy = account::books.positions[PositionsTotal() - 1 - index]);
  return copy.ticket;
}
long PositionGetInteger(ENUM_POSITION_PROPERTY_INTEGER property) {
  const auto &held = account::position();
  const long values[] = {held.time, held.is_long ? POSITION_TYPE_BUY : POSITION_TYPE_SELL, held.magic, held.identifier};
  return values[property];
}
double PositionGetDouble(ENUM_POSITION_PROPERTY_DOUBLE property) {
  const auto &held = account::position();
  const double values[] = {held.lots, 0, held.price, held.sl, held.tp};
  return property == POSITION_PROFIT ? account::floating(held) : values[property];
}
string PositionGetString(ENUM_POSITION_PROPERTY_STRING) { return account::position().symbol; }

bool HistorySelect(datetime from, datetime to) {
  const auto &deals = account::books.deals;
  size_t index = deals.size();
  while (index > 0 && deals[index - 1].time >= from.seconds) index--;
  account::history.clear();
  size_t known = deals.size() - (size_t)host::number("withheld_deals");
  while (index < known && deals[index].time <= to.seconds) account::history.push_back(++index);
  return !host::number("history_fails");
}
bool HistorySelectByPosition(ulong position) {
  const account::Deal *deals = account::books.deals.data();
  account::history.clear();
  for (size_t index = 0, count = account::books.deals.size(); index < count; index++)
    if (deals[index].position == (long)position) account::history.push_back(index + 1);
  return true;
}
int HistoryDealsTotal() { return (int)account::history.size(); }
ulong HistoryDealGetTicket(int index) { return index >= 0 && index < HistoryDealsTotal() ? account::history[index] : 0; }
long HistoryDealGetInteger(ulong ticket, ENUM_DEAL_PROPERTY_INTEGER property) {
  const auto &deal = account::deal(ticket);
  const long values[] = {deal.time, deal.type, deal.entry, deal.magic, deal.reason, deal.position};
  return values[property];
}
double HistoryDealGetDouble(ulong ticket, ENUM_DEAL_PROPERTY_DOUBLE property) {
  const auto &deal = account::deal(ticket);
  const double values[] = {deal.lots, deal.price, deal.commission, deal.swap, deal.profit, 0, deal.sl, deal.tp};
  return values[property];
}
string HistoryDealGetString(ulong ticket, ENUM_DEAL_PROPERTY_STRING property) {
  return property == DEAL_SYMBOL ? account::deal(ticket).symbol : account::deal(ticket).comment;
}
