// Symbols, quotes and bars, as a program sees them: nothing later than the current tick.
#pragma once

namespace market {
// What the broker knows of each bar of a symbol besides its prices. Filled from Python, so all are doubles.
struct Terms {
  double spread_points, trading_day, gmt_offset, extra_commission, long_rate, short_rate;
};
// A symbol that is quoted and can be traded. Any other has only bars.
struct Symbol {
  string name;
  std::vector<MqlRates> bars;
  std::vector<Terms> terms;
  int bar = -1, digits = 0;
  long quoted_at = 0;
  double bid = 0, ask = 0, point = 0, late_nights = 0;
};
struct Market {
  std::unordered_map<std::string, std::vector<MqlRates>> series;  // by symbol and timeframe
  std::unordered_map<std::string, ENUM_TIMEFRAMES> first_periods;
  std::unordered_map<std::string, Symbol> quoted;
  long now = 0, last_quote = 0;
  std::vector<MqlTick> ticks;  // of the past
  string symbol, shown_symbol;  // the chart's at first, and now
  ENUM_TIMEFRAMES period = PERIOD_H1, shown_period = PERIOD_H1;
  int shown_digits = 0;
  double shown_point = 0;
} state;

// The symbol that the broker is dealing with. `Focus` turns to another until its scope ends.
Symbol *here;
bool is_quoted(const string &name) { return state.quoted.count(name.text); }
struct Focus {
  Symbol *earlier = here;
  explicit Focus(const string &name) {
    if (is_quoted(name)) here = &state.quoted[name.text];
  }
  ~Focus() { here = earlier; }
};

double quoted(double price) { return NormalizeDouble(price, here->digits); }
const Terms &terms() { return here->terms[here->bar]; }
std::vector<std::string> symbols() { return host::split(host::bytes("symbols"), '\n'); }

// A setting with a symbol's name in front is that symbol's. The plain one is for every quoted symbol without its own.
std::string key(const string &name, const std::string &setting) {
  std::string own = name.text + " " + setting;
  return is_quoted(name) && !host::has(own) ? setting : own;
}
template <class T> std::string property_key(const string &name, T property) { return key(name, EnumToString(property).text); }
double number(const std::string &setting) { return host::number(key(here->name, setting)); }
const std::string &bytes(const std::string &setting) { return host::bytes(key(here->name, setting)); }

bool session(int day, uint index, long &from, long &to) {
  std::string name = (here->name == state.symbol ? "" : here->name.text + " ") + "session " + std::to_string(day) + " " + std::to_string(index);
  if (!host::has(name + " from")) return false;
  from = (long)host::number(name + " from"), to = (long)host::number(name + " to");
  return true;
}
bool is_open() {
  long from, to;
  for (uint index = 0; session((state.now / 86400 + 4) % 7, index, from, to); index++)
    if (state.now % 86400 >= from && state.now % 86400 < to) return !number("closed");
  return !number("has_sessions") && !number("closed");
}

struct View {
  const MqlRates *bars;
  int count, seconds;
  int opened_by(long time) const {
    return (int)(std::partition_point(bars, bars + count, [=](const MqlRates &bar) { return bar.time.seconds <= time; }) - bars);
  }
  int copy(int first, int stop, Array<MqlRates> &rates) const {
    first = std::max(first, 0);
    if (stop <= first) return -1;
    rates.resize(stop - first);
    std::copy(bars + first, bars + stop, rates.items);
    MqlRates &last = rates.items[rates.size - 1];
    if (last.time.seconds + seconds > state.now) last = {last.time, last.open, last.open, last.open, last.open, 1, last.spread, 0};
    return rates.size;
  }
};
View view(const string &name, ENUM_TIMEFRAMES period) {
  ENUM_TIMEFRAMES first_asked = state.first_periods.emplace(name.text, name == state.symbol ? state.period : period).first->second;
  if (period < first_asked && host::number("MQL_TESTER")) stop_program("wrong timeframe request in open prices mode");
  const auto &bars = state.series[name.text + " " + EnumToString(period).text];
  auto setting = [&](const char *which) { return host::number(host::has(name.text + " " + which) ? name.text + " " + which : which); };
  int withheld = std::min((int)bars.size(), (int)setting("withheld_bars"));
  View all = {bars.data() + withheld, (int)bars.size() - withheld, PeriodSeconds(period)};
  // A bar opens with its first tick.
  long known = is_quoted(name) ? state.quoted[name.text].quoted_at : state.now;
  if (host::has(name.text + " hidden_since")) known = (long)setting("hidden_since");  // from the Market Watch
  all.count = all.opened_by(std::min(known, (long)setting("history_ends")));
  return all;
}
}  // namespace market

const string &_Symbol = market::state.shown_symbol;
const ENUM_TIMEFRAMES &_Period = market::state.shown_period;
const double &_Point = market::state.shown_point;
const int &_Digits = market::state.shown_digits;

datetime TimeCurrent() { return datetime(market::state.last_quote); }
datetime TimeTradeServer() { return datetime(market::state.now); }
datetime TimeGMT() {
  if (host::number("MQL_TESTER")) return TimeTradeServer();
  return datetime(market::state.now - (long)market::terms().gmt_offset + (long)host::number("computer_clock_error"));
}

int SymbolsTotal(bool) { return (int)market::symbols().size(); }
string SymbolName(int position, bool) { return string(market::symbols().at(position)); }
bool SymbolExist(const string name, bool &custom) {
  auto names = market::symbols();
  return custom = false, std::count(names.begin(), names.end(), name.text);
}
bool SymbolSelect(string name, bool) {
  bool custom;
  host::library.numbers.erase(name.text + " hidden_since");
  return SymbolExist(name, custom);
}
long SymbolInfoInteger(string name, ENUM_SYMBOL_INFO_INTEGER property) { return (long)host::number(market::property_key(name, property)); }
double SymbolInfoDouble(string name, ENUM_SYMBOL_INFO_DOUBLE property) { return host::number(market::property_key(name, property)); }
string SymbolInfoString(string name, ENUM_SYMBOL_INFO_STRING property) { return host::text(market::property_key(name, property)); }
bool SymbolInfoTick(string name, MqlTick &tick) {
  market::Focus focus(name);
  tick = {datetime(market::here->quoted_at), market::here->bid, market::here->ask};
  return market::is_quoted(name) && !market::number("has_no_quote") && !host::has(name.text + " hidden_since");
}
bool SymbolInfoMarginRate(string, ENUM_ORDER_TYPE, double &initial, double &maintenance) {
  return initial = maintenance = host::number("margin_rate"), true;
}
bool SymbolInfoSessionTrade(string name, ENUM_DAY_OF_WEEK day, uint index, datetime &from, datetime &to) {
  market::Focus focus(name);
  return market::session(day, index, from.seconds, to.seconds);
}

long SeriesInfoInteger(string name, ENUM_TIMEFRAMES, ENUM_SERIES_INFO_INTEGER property) {
  std::string shared = EnumToString(property).text, own = name.text + " " + shared;
  return (long)host::number(host::has(own) ? own : shared);
}
int CopyRates(string name, ENUM_TIMEFRAMES period, int start, int count, Array<MqlRates> &rates) {
  auto view = market::view(name, period);
  if (host::has(name.text + " timeout")) return market::state.now += (long)host::number(name.text + " timeout"), -1;
  if (start + count > host::number("TERMINAL_MAXBARS")) return -1;
  return view.copy(view.count - start - count, view.count - start, rates);
}
int CopyRates(string name, ENUM_TIMEFRAMES period, datetime start, int count, Array<MqlRates> &rates) {
  auto view = market::view(name, period);
  return view.copy(view.opened_by(start.seconds) - count, view.opened_by(start.seconds), rates);
}
int CopyRates(string name, ENUM_TIMEFRAMES period, datetime start, datetime stop, Array<MqlRates> &rates) {
  auto view = market::view(name, period);
  return view.copy(view.opened_by(start.seconds - 1), view.opened_by(stop.seconds), rates);
}
int CopyTime(string name, ENUM_TIMEFRAMES period, int start, int count, Array<datetime> &times) {
  Array<MqlRates> rates;
  int copied = CopyRates(name, period, start, count, rates);
  times.resize(rates.size);
  for (int index = 0; index < rates.size; index++) times.items[index] = rates.items[index].time;
  return copied;
}
// A call that times out gives the later half of the ticks. The reference leaves open whether none is an error.
int CopyTicksRange(const string, Array<MqlTick> &ticks, uint, ulong from_msc, ulong to_msc) {
  bool late = host::number("withheld_ticks") > 0;
  const auto &all = market::state.ticks;
  auto from = [&](ulong msc) { return std::partition_point(all.begin(), all.end(), [=](const MqlTick &tick) { return (ulong)tick.time.seconds * 1000 < msc; }); };
  auto first = from(from_msc), stop = from(to_msc + 1);
  if (late) first += (stop - first) / 2, host::library.numbers["withheld_ticks"]--, host::library.error = 4403;
  if (first == stop && !late) return host::library.error = ERR_HISTORY_NOT_FOUND, -1;
  ticks.resize((int)(stop - first));
  std::copy(first, stop, ticks.items);
  return ticks.size;
}
datetime iTime(const string name, ENUM_TIMEFRAMES period, int shift) {
  auto view = market::view(name, period);
  return shift < 0 || shift >= view.count ? datetime(0) : view.bars[view.count - 1 - shift].time;
}
int iBarShift(const string name, ENUM_TIMEFRAMES period, datetime time, bool) {
  auto view = market::view(name, period);
  return view.opened_by(time.seconds) ? view.count - view.opened_by(time.seconds) : -1;
}
