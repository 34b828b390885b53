// The trade server: checks each request, then fills it or has the mishap that the test has queued.
#pragma once

namespace dealer {
using account::books;
using account::DUST;
using market::here;
using market::number;
using market::state;

// In the order of `Mishap` in terminal.py.
enum Mishap { NONE, REQUOTE, REJECTED, TIMEOUT_LOST, TIMEOUT_FILLED, TIMEOUT_LATE, DISCONNECTED_LATE, DONE_LATE, PLACED, PARTIAL, CRASH_LOST, CRASH_LATE };

struct Delayed {
  MqlTradeRequest request;
  long due;
  bool listed;
  long ticket;
};
struct Dealer {
  std::vector<std::pair<Mishap, long>> mishaps;  // with a delay in seconds; the next is the last
  std::vector<Delayed> delayed;
  std::vector<double> requests;  // a row each: see `Terminal.requests`
  MqlTradeRequest selected;
} desk;

bool is_multiple(double value, double step) { return fabs(value / step - round(value / step)) < 1e-6; }

bool allows_filling(ENUM_ORDER_TYPE_FILLING filling) {
  int execution = (int)number("SYMBOL_TRADE_EXEMODE"), mask = (int)number("SYMBOL_FILLING_MODE");
  if (filling == ORDER_FILLING_RETURN) return execution != SYMBOL_TRADE_EXECUTION_MARKET;
  return execution <= SYMBOL_TRADE_EXECUTION_INSTANT || mask & (filling == ORDER_FILLING_FOK ? SYMBOL_FILLING_FOK : SYMBOL_FILLING_IOC);
}
bool allows_level(double level, double side, bool buy) {
  double distance = round(side * (level - account::exit_price(buy)) / here->point);
  return level == 0 || (distance > 0 && distance >= number("SYMBOL_TRADE_STOPS_LEVEL") && is_multiple(level, number("SYMBOL_TRADE_TICK_SIZE")));
}

uint objection(const MqlTradeRequest &request) {
  bool buy = request.type == ORDER_TYPE_BUY;
  int index = account::addressed(request);
  bool whole = request.position && index >= 0 && fabs(books.positions[index].lots - request.volume) < DUST;
  if (request.action != TRADE_ACTION_DEAL || request.symbol != here->name) return TRADE_RETCODE_INVALID;
  if (number("trade_is_disabled")) return TRADE_RETCODE_TRADE_DISABLED;
  if (!number("TERMINAL_TRADE_ALLOWED")) return TRADE_RETCODE_CLIENT_DISABLES_AT;
  if (!market::is_open()) return TRADE_RETCODE_MARKET_CLOSED;
  if (!allows_filling(request.type_filling)) return TRADE_RETCODE_INVALID_FILL;
  if ((request.volume < number("SYMBOL_VOLUME_MIN") - DUST && !whole) || request.volume > number("SYMBOL_VOLUME_MAX") + DUST ||
      !is_multiple(request.volume, number("SYMBOL_VOLUME_STEP")))
    return TRADE_RETCODE_INVALID_VOLUME;
  if (request.price != account::exit_price(!buy)) return TRADE_RETCODE_INVALID_PRICE;
  if (!allows_level(request.sl, buy ? -1 : 1, buy) || !allows_level(request.tp, buy ? 1 : -1, buy)) return TRADE_RETCODE_INVALID_STOPS;
  if ((request.sl || request.tp) && number("refuses_stops_with_orders")) return TRADE_RETCODE_INVALID_STOPS;
  if (!request.position) return account::affords(request) ? 0 : TRADE_RETCODE_NO_MONEY;
  if (index < 0) return TRADE_RETCODE_POSITION_CLOSED;
  if (books.positions[index].is_long == buy || books.positions[index].symbol != request.symbol) return TRADE_RETCODE_INVALID;
  return request.volume > books.positions[index].lots + DUST ? TRADE_RETCODE_INVALID_CLOSE_VOLUME : 0;
}

void fill_what_is_due() {
  for (size_t index = 0; index < desk.delayed.size(); index++) {
    Delayed order = desk.delayed[index];
    if (order.due > state.now) continue;
    desk.delayed.erase(desk.delayed.begin() + index--);
    int held = account::addressed(order.request);
    if (!order.request.position || (held >= 0 && books.positions[held].lots > order.request.volume - DUST))
      account::execute(order.request, order.request.volume, order.ticket);
  }
}

uint set_stops(const MqlTradeRequest &request) {
  int index = account::addressed(request);
  if (!market::is_open()) return TRADE_RETCODE_MARKET_CLOSED;
  if (index < 0) return TRADE_RETCODE_POSITION_CLOSED;
  auto &held = books.positions[index];
  double side = held.is_long ? 1 : -1;
  if (number("refuses_stops_later") || !allows_level(request.sl, -side, held.is_long) || !allows_level(request.tp, side, held.is_long))
    return TRADE_RETCODE_INVALID_STOPS;
  held.sl = request.sl, held.tp = request.tp;
  return TRADE_RETCODE_DONE;
}

uint answer(const MqlTradeRequest &request, MqlTradeResult &result) {
  if (request.action == TRADE_ACTION_SLTP) return set_stops(request);
  if (uint code = objection(request)) return code;
  auto [mishap, delay] = desk.mishaps.empty() ? std::pair(NONE, 0L) : desk.mishaps.back();
  if (!desk.mishaps.empty()) desk.mishaps.pop_back();
  double step = number("SYMBOL_VOLUME_STEP"), half = NormalizeDouble(floor(request.volume / 2 / step + DUST) * step, 8);
  if (mishap == PARTIAL && request.type_filling == ORDER_FILLING_FOK) mishap = REJECTED;
  if (mishap == PARTIAL && half == 0) mishap = NONE;
  long ticket = ++books.last_ticket;
  if (mishap == NONE || mishap == TIMEOUT_FILLED || mishap == PARTIAL) account::execute(request, mishap == PARTIAL ? half : request.volume, ticket);
  if ((mishap >= TIMEOUT_LATE && mishap <= PLACED) || mishap == CRASH_LATE) desk.delayed.push_back({request, state.now + delay, mishap == PLACED, ticket});
  if (mishap == PARTIAL && request.type_filling == ORDER_FILLING_RETURN) {
    // The rest becomes a position of its own, which is the harder reading for the EA.
    desk.delayed.push_back({request, state.now + delay, true, ++books.last_ticket});
    desk.delayed.back().request.volume = NormalizeDouble(request.volume - half, 8);
  }
  if (mishap == NONE || mishap == DONE_LATE || mishap == PARTIAL) result.volume = mishap == PARTIAL ? half : request.volume;
  if (mishap == NONE || (mishap >= DONE_LATE && mishap <= PARTIAL)) result.order = ticket;
  const uint codes[] = {TRADE_RETCODE_DONE, TRADE_RETCODE_REQUOTE, TRADE_RETCODE_REJECT, TRADE_RETCODE_TIMEOUT, TRADE_RETCODE_TIMEOUT, TRADE_RETCODE_TIMEOUT,
                        TRADE_RETCODE_CONNECTION, TRADE_RETCODE_DONE, TRADE_RETCODE_PLACED, TRADE_RETCODE_DONE_PARTIAL, 0, 0};
  return codes[mishap];
}
}  // namespace dealer

bool OrderSend(MqlTradeRequest &request, MqlTradeResult &result) {
  auto &desk = dealer::desk;
  market::Focus focus(request.symbol);
  int index = account::addressed(request);
  double owner = index < 0 ? request.magic : account::books.positions[index].magic;
  double unfilled = std::count_if(desk.delayed.begin(), desk.delayed.end(), [&](const auto &order) { return order.request.symbol == request.symbol; });
  double quote_age = market::state.now - market::here->quoted_at;
  result.retcode = dealer::answer(request, result);
  desk.requests.insert(desk.requests.end(), {(double)market::state.now, (double)(request.type == ORDER_TYPE_BUY), request.volume,
                                             (double)request.position, request.sl, request.tp, owner, unfilled, (double)result.retcode, quote_age});
  if (result.retcode == 0) stop_program("crash");
  return result.retcode >= TRADE_RETCODE_PLACED && result.retcode <= TRADE_RETCODE_DONE_PARTIAL;
}
int OrdersTotal() {
  return (int)std::count_if(dealer::desk.delayed.begin(), dealer::desk.delayed.end(), [](const auto &order) { return order.listed; });
}
ulong OrderGetTicket(int index) {
  for (const auto &order : dealer::desk.delayed)
    if (order.listed && index-- == 0) return dealer::desk.selected = order.request, order.due;
  return 0;
}
long OrderGetInteger(ENUM_ORDER_PROPERTY_INTEGER) { return dealer::desk.selected.magic; }
string OrderGetString(ENUM_ORDER_PROPERTY_STRING) { return dealer::desk.selected.symbol; }
