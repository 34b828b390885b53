// The whole stand-in terminal as one library, and the calls by which terminal.py drives it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <set>
#include <string>
#include <unordered_map>

#define TERMINAL
#include "api.hpp"
#include "library.hpp"
#include "market.hpp"
#include "account.hpp"
#include "dealer.hpp"

using account::books;
using host::library;
using market::here;
using market::state;

static void set_quote(double bid, double spread_points) {
  here->bid = market::quoted(bid);
  here->ask = market::quoted(bid + spread_points * here->point);
}

extern "C" {
void reset(decltype(host::onnx_create) create, decltype(host::onnx_shape) shape, decltype(host::onnx_execute) execute) {
  library = {}, state = {}, books = {}, dealer::desk = {};
  host::onnx_create = create, host::onnx_shape = shape, host::onnx_execute = execute;
}
void set_number(const char *name, double value) { library.numbers[name] = value; }
void set_text(const char *name, const char *value, long size) {
  const std::string &text = library.texts[name].assign(value, size);
  if (host::constants().count(text)) library.numbers[name] = host::constants()[text];
}
int is_set(const char *name) { return host::has(name); }
void forget(const char *name) { library.numbers.erase(name), library.texts.erase(name); }
long get_text(const char *name, const char **text) {
  auto found = library.texts.find(name);
  return found == library.texts.end() ? 0 : (*text = found->second.data(), found->second.size());
}
const char *file_names() {
  static std::string names;
  names.clear();
  for (const auto &entry : library.texts)
    if (entry.first.find('\\') != std::string::npos) names += entry.first + "\n";
  return names.c_str();
}
void close_files() { library.files.clear(); }

void add_series(const char *name, const MqlRates *bars, long count) { state.series[name].assign(bars, bars + count); }
void open_chart(const char *symbol, const char *period, long digits) {
  state.shown_symbol = state.symbol = string(symbol), state.shown_period = state.period = (ENUM_TIMEFRAMES)host::constants()[period];
  state.shown_digits = (int)digits, state.shown_point = pow(10.0, -digits);
}
// The calls below that name no symbol are about this one.
void turn_to(const char *symbol) { here = &state.quoted.at(symbol); }
void add_symbol(const char *symbol, const char *period, long digits, const market::Terms *terms) {
  here = &state.quoted[symbol];
  here->name = string(symbol), here->digits = (int)digits, here->point = pow(10.0, -digits);
  here->bars = state.series[here->name.text + " " + period];
  here->terms.assign(terms, terms + here->bars.size());
}
void pass_time(long time) { state.now = time, dealer::fill_what_is_due(); }
void add_ticks(const MqlTick *ticks, long count) { state.ticks.assign(ticks, ticks + count); }
void show_symbol(const char *symbol) { state.shown_symbol = string(symbol); }
void show_period(const char *period) { state.shown_period = (ENUM_TIMEFRAMES)host::constants()[period]; }

// A tick `seconds` into the bar. The bid is the open moved by `move_points`; a negative spread is the bar's own.
void quote(long seconds, double move_points, double spread_points) {
  const MqlRates &bar = here->bars[here->bar];
  here->quoted_at = state.last_quote = state.now = bar.time.seconds + seconds;
  set_quote(bar.open + move_points * here->point, spread_points < 0 ? market::terms().spread_points : spread_points);
  dealer::fill_what_is_due();
  account::stop_out(true);
  account::trigger_stops(here->bid, here->bid, true);
}
// The price runs to `bid` without a gap, at the time and spread of the last tick.
void glide(double bid) {
  set_quote(bid, round((here->ask - here->bid) / here->point));
  account::stop_out(false);
  account::trigger_stops(here->bid, here->bid, false);
}
// Moves the quote towards `bid`, to a point before any stop or take profit, and returns the bid.
double quote_short_of_levels(double bid) {
  double way = bid >= here->bid ? 1 : -1, distance = fabs(bid - here->bid);
  for (const auto &held : books.positions)
    for (double level : {held.sl, held.tp})
      if (double ahead = way * (level - account::exit_price(held.is_long)); level != 0 && ahead > 0)
        distance = std::min(distance, ahead - here->point);
  return set_quote(here->bid + way * distance, market::terms().spread_points), here->bid;
}
void open_bar(long bar, long seconds) {
  long day = (long)here->terms[bar].trading_day, previous = here->bar < 0 ? day : (long)market::terms().trading_day;
  here->bar = (int)bar;
  set_quote(here->bars[bar].open, market::terms().spread_points);
  account::roll_over(previous, day);
  quote(seconds, 0, -1);
}
void fill_stop_losses() { account::trigger_stops(here->bars[here->bar].low, here->bars[here->bar].high, false, false); }
// The tester's hidden ticks.
void finish_bar() {
  const MqlRates &bar = here->bars[here->bar];
  double net_lots = 0;
  for (const auto &held : books.positions)
    if (held.symbol == here->name) net_lots += held.is_long ? held.lots : -held.lots;
  bool low_hurts = net_lots > -account::DUST;
  for (double extreme : {low_hurts ? bar.low : bar.high, low_hurts ? bar.high : bar.low})
    set_quote(extreme, market::terms().spread_points), account::stop_out(false);
  account::trigger_stops(bar.low, bar.high, false);
  set_quote(bar.close, market::terms().spread_points);
}
// The same, as a last tick `seconds` into the bar.
void close_bar(long seconds) {
  here->quoted_at = state.last_quote = state.now = here->bars[here->bar].time.seconds + seconds;
  finish_bar();
}
// A negative magic number stands for any.
void close_all(const char *comment, long magic) {
  for (size_t index = books.positions.size(); index-- > 0;)
    if (books.positions[index].symbol == here->name && (magic < 0 || books.positions[index].magic == magic))
      account::close(index, account::exit_price(books.positions[index].is_long), DEAL_REASON_CLIENT, comment);
}
void transfer(double amount) { account::book({0, 0, DEAL_TYPE_BALANCE, DEAL_ENTRY_IN, DEAL_REASON_CLIENT, 0, 0, 0, 0, 0, amount}); }
void place(const char *symbol, long magic, double lots, const char *comment) {
  MqlTradeRequest request = {TRADE_ACTION_DEAL, (ulong)magic, string(symbol)};
  request.comment = string(comment);
  request.type = lots > 0 ? ORDER_TYPE_BUY : ORDER_TYPE_SELL;
  account::execute(request, fabs(lots));
}
void queue_mishap(long mishap, long delay) { dealer::desk.mishaps.insert(dealer::desk.mishaps.begin(), {(dealer::Mishap)mishap, delay}); }
void clear_mishaps() { dealer::desk.mishaps.clear(); }
long is_stopped_out() { return books.stopped_out; }
double equity() { return account::equity(); }
long server_time() { return state.now; }
long deal_count() { return books.deals.size(); }
double held_lots(long magic, long is_long) {
  double lots = 0;
  for (const auto &held : books.positions)
    if (held.symbol == here->name && held.magic == magic && held.is_long == is_long) lots += held.lots;
  return NormalizeDouble(lots, 8);
}
long position_table(const double **rows) {
  static std::vector<double> table;
  table.clear();
  for (const auto &held : books.positions) table.insert(table.end(), {(double)held.identifier, (double)held.magic, held.is_long ? held.lots : -held.lots});
  return *rows = table.data(), table.size();
}
long stop_table(const double **rows) {
  static std::vector<double> table;
  table.clear();
  for (const auto &held : books.positions) table.insert(table.end(), {held.sl, held.tp});
  return *rows = table.data(), table.size();
}
long request_table(const double **rows) { return *rows = dealer::desk.requests.data(), dealer::desk.requests.size(); }
long deal_table(const double **rows) {
  static std::vector<double> table;
  table.clear();
  for (const auto &deal : books.deals)
    if (deal.type <= DEAL_TYPE_SELL && deal.symbol == here->name)
      table.insert(table.end(), {(double)deal.time, (double)deal.position, (double)deal.type, (double)deal.entry, (double)deal.reason,
                                 (double)deal.magic, deal.lots, deal.price, deal.commission, deal.swap, deal.profit, deal.balance});
  return *rows = table.data(), table.size();
}
}
