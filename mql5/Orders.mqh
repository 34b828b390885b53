// Sends orders, one at a time. None follows until the positions show what became of the last.

#define ORDER_LABEL           "goexplore"
#define OVERDUE_SECONDS       240
#define LAST_CHANCE_SECONDS   60
#define URGENT_SECONDS        5 // the longest wait for an order while a loss limit is reached
#define QUICK_RETRIES         3
#define FIRST_PAUSE_SECONDS   2
#define LONGEST_PAUSE_SECONDS 60
#define MOST_ORDERS_A_TICK    100

void ForgetFailures(SymbolRecord &symbol)
  {
   symbol.retry_at = 0;
   symbol.failures = 0;
   symbol.without_stops = false;
  }

ENUM_ORDER_TYPE_FILLING Filling(const SymbolRecord &symbol)
  {
   long allowed = SymbolInfoInteger(symbol.name, SYMBOL_FILLING_MODE);
   long execution = SymbolInfoInteger(symbol.name, SYMBOL_TRADE_EXEMODE);
   if((allowed & SYMBOL_FILLING_FOK) != 0 || execution == SYMBOL_TRADE_EXECUTION_INSTANT
      || execution == SYMBOL_TRADE_EXECUTION_REQUEST)
      return ORDER_FILLING_FOK;
   if((allowed & SYMBOL_FILLING_IOC) != 0)
      return ORDER_FILLING_IOC;
   return ORDER_FILLING_RETURN;
  }

bool IsRequote(const uint code)
  {
   return code == TRADE_RETCODE_REQUOTE || code == TRADE_RETCODE_PRICE_CHANGED || code == TRADE_RETCODE_PRICE_OFF;
  }

// Names the answers that mean "not executed, and it may work later in the bar"; otherwise "".
string PassingRefusal(const uint code)
  {
   if(IsRequote(code) || code == TRADE_RETCODE_INVALID_PRICE)
      return "requote";
   switch(code)
     {
      case TRADE_RETCODE_MARKET_CLOSED:
         return "market closed";
      case TRADE_RETCODE_TRADE_DISABLED:
         return "trading is disabled for this symbol or account";
      case TRADE_RETCODE_SERVER_DISABLES_AT:
      case TRADE_RETCODE_CLIENT_DISABLES_AT:
         return "algo trading is disabled";
      case TRADE_RETCODE_TOO_MANY_REQUESTS:
         return "too many requests";
      case TRADE_RETCODE_REJECT:
      case TRADE_RETCODE_CANCEL:
         return "rejected";
      case TRADE_RETCODE_FROZEN:
         return "frozen";
      case TRADE_RETCODE_POSITION_CLOSED:
      case TRADE_RETCODE_INVALID_CLOSE_VOLUME:
      case TRADE_RETCODE_CLOSE_ORDER_EXIST:
         return "position changed";
     }
   return "";
  }

// Names the answers that mean "not executed, and the same order would fail again"; otherwise "".
string LastingRefusal(const uint code)
  {
   switch(code)
     {
      case TRADE_RETCODE_NO_MONEY:
         return "margin";
      case TRADE_RETCODE_INVALID_VOLUME:
      case TRADE_RETCODE_LIMIT_VOLUME:
      case TRADE_RETCODE_LIMIT_ORDERS:
      case TRADE_RETCODE_LIMIT_POSITIONS:
         return "volume";
      case TRADE_RETCODE_INVALID_STOPS:
         return "invalid stops";
      case TRADE_RETCODE_INVALID_FILL:
         return "filling mode";
      case TRADE_RETCODE_LONG_ONLY:
      case TRADE_RETCODE_SHORT_ONLY:
      case TRADE_RETCODE_CLOSE_ONLY:
      case TRADE_RETCODE_HEDGE_PROHIBITED:
      case TRADE_RETCODE_FIFO_CLOSE:
      case TRADE_RETCODE_ONLY_REAL:
         return "not allowed by the broker";
      case TRADE_RETCODE_INVALID:
      case TRADE_RETCODE_INVALID_ORDER:
         return "invalid request";
     }
   return "";
  }

bool HasLiveOrder(const SymbolRecord &symbol)
  {
   for(int index = OrdersTotal() - 1; index >= 0; index--)
      if(OrderGetTicket(index) != 0 && OrderGetString(ORDER_SYMBOL) == symbol.name
         && OrderGetInteger(ORDER_MAGIC) == InpMagic)
         return true;
   return false;
  }

// No tick comes during an outage, so the first one after it must not end the wait.
bool OrderIsLost(SymbolRecord &symbol, const long now)
  {
   if(symbol.waiting_since == 0)
     {
      symbol.waiting_since = now;
      symbol.overdue_since = 0;
     }
   if(LimitIsReached())
      return now - symbol.waiting_since >= URGENT_SECONDS; // only closes follow, and a ticket cannot be closed twice
   if(symbol.overdue_since == 0 && now - symbol.waiting_since >= OVERDUE_SECONDS)
      symbol.overdue_since = now;
   return symbol.overdue_since != 0 && now - symbol.overdue_since >= LAST_CHANCE_SECONDS;
  }

// An order that stays listed stops further opening for good, and closing for a while.
bool AwaitsLiveOrder(SymbolRecord &symbol, const long now)
  {
   if(!HasLiveOrder(symbol))
      symbol.live_since = 0;
   else
      if(symbol.live_since == 0)
         symbol.live_since = now;
   return symbol.live_since != 0 && !LimitIsReached() && now - symbol.live_since < OVERDUE_SECONDS + LAST_CHANCE_SECONDS;
  }

// Reads the positions, and says whether they can be relied on.
bool PositionsAreSettled(SymbolRecord &symbol, const long now)
  {
   if(AwaitsLiveOrder(symbol, now))
     {
      symbol.waiting_since = 0;
      return false;
     }
   if(!ReadPositions(symbol))
      return false;
   if(!symbol.progress.in_flight)
      return true;
   bool arrived = MathAbs(HeldLots(symbol, true) - symbol.progress.expected_long_lots) < LOT_TOLERANCE
                  && MathAbs(HeldLots(symbol, false) - symbol.progress.expected_short_lots) < LOT_TOLERANCE;
   if(!arrived && !OrderIsLost(symbol, now))
      return false;
   symbol.protect_at = 0;
   symbol.progress.in_flight = false;
   SaveState(symbol);
   return true;
  }

void Expect(SymbolRecord &symbol, const PlannedOrder &order, const double filled_lots)
  {
   double longs = HeldLots(symbol, true);
   double shorts = HeldLots(symbol, false);
   double bought = order.buy ? filled_lots : -filled_lots;
   if(AccountIsNetting())
     {
      double net = longs - shorts + bought;
      longs = MathMax(net, 0.0);
      shorts = MathMax(-net, 0.0);
     }
   else
      if(order.buy == order.opens)
         longs += bought;
      else
         shorts -= bought;
   symbol.progress.expected_long_lots = longs;
   symbol.progress.expected_short_lots = shorts;
   symbol.progress.in_flight = true;
   symbol.waiting_since = 0;
  }

void HandleRefusal(SymbolRecord &symbol, const PlannedOrder &order, const MqlTick &tick, const uint code)
  {
   string lasting = LastingRefusal(code);
   symbol.progress.in_flight = false;
   if(order.opens)
      WithdrawClaim(symbol, order.lots);
   string reason = lasting + PassingRefusal(code) + " (" + IntegerToString(code) + ")";
   Refuse(symbol, tick, reason);
   if(code == TRADE_RETCODE_INVALID_STOPS && order.opens && !symbol.without_stops)
     {
      symbol.without_stops = true; // ProtectPositions sets them afterwards
      return;
     }
   if(lasting != "" || (symbol.failures > QUICK_RETRIES && code != TRADE_RETCODE_MARKET_CLOSED))
      symbol.rejection = "The broker refuses its orders: " + reason + ".";
   if(lasting != "" && order.opens)
     {
      if(order.buy)
         symbol.progress.may_buy = false;
      else
         symbol.progress.may_sell = false;
      if(code == TRADE_RETCODE_NO_MONEY && AccountIsNetting())
         symbol.progress.working = false; // a reversal is refused whole, as in a backtest
      return;
     }
   // A close is tried again whatever the reason.
   symbol.failures++;
   if(!IsRequote(code) || symbol.failures > QUICK_RETRIES)
      symbol.retry_at = (long)tick.time
                        + (long)MathMin(LONGEST_PAUSE_SECONDS, MathPow(FIRST_PAUSE_SECONDS, MathMin(symbol.failures, 10.0)));
  }

void WriteRequest(const SymbolRecord &symbol, const PlannedOrder &order, const MqlTick &tick, const long magic,
                  MqlTradeRequest &request)
  {
   ZeroMemory(request);
   request.action = TRADE_ACTION_DEAL;
   request.symbol = symbol.name;
   request.magic = (ulong)magic;
   request.position = order.ticket;
   request.type = order.buy ? ORDER_TYPE_BUY : ORDER_TYPE_SELL;
   request.type_filling = Filling(symbol);
   request.volume = order.lots;
   request.price = FillPrice(order.buy, tick);
   if(order.opens && !symbol.without_stops)
     {
      request.sl = StopLossFor(symbol, order.buy, request.price, tick);
      request.tp = TakeProfitFor(symbol, order.buy, request.price, tick);
     }
   request.deviation = (ulong)MathMax(0.0, InpDeviationPoints);
   request.comment = ORDER_LABEL;
  }

void SendOrder(SymbolRecord &symbol, const PlannedOrder &order, const MqlTick &tick)
  {
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(result);
   WriteRequest(symbol, order, tick, InpMagic, request);

   // Saved first: a crash during OrderSend must not lead to the same order again.
   double reversed_lots = AccountIsNetting() ? HeldLots(symbol, !order.buy) : 0.0;
   bool claimed = !order.opens || ClaimOrder(symbol, order.buy, order.lots - reversed_lots, (long)tick.time);
   if(claimed)
     {
      Expect(symbol, order, order.lots);
      symbol.progress.requested_bid = tick.bid;
      symbol.progress.requested_ask = tick.ask;
     }
   bool saved = claimed && SaveState(symbol);
   if(order.opens && !saved)
     {
      WithdrawClaim(symbol, order.lots);
      symbol.progress.in_flight = false;
      symbol.retry_at = (long)tick.time + LONGEST_PAUSE_SECONDS;
      Refuse(symbol, tick, "disk: cannot save MQL5\\Files\\goexplore");
      return;
     }
   FlushLog(symbol);
   bool accepted = OrderSend(request, result);
   uint code = result.retcode;
   if(accepted && (code == TRADE_RETCODE_DONE || code == TRADE_RETCODE_DONE_PARTIAL || code == TRADE_RETCODE_PLACED))
     {
      ForgetFailures(symbol);
      symbol.rejection = "";
      // Under the return policy the rest of the order is still out, and may become another position.
      if(order.opens && (code != TRADE_RETCODE_DONE_PARTIAL || request.type_filling != ORDER_FILLING_RETURN))
         NameClaim(symbol, result.order);
      if(code != TRADE_RETCODE_PLACED && result.volume > 0.0 && request.type_filling != ORDER_FILLING_RETURN)
        {
         Expect(symbol, order, result.volume);
         if(order.opens && result.volume < order.lots)
            WithdrawClaim(symbol, order.lots - result.volume);
        }
     }
   else
      if(PassingRefusal(code) != "" || LastingRefusal(code) != "")
         HandleRefusal(symbol, order, tick, code);
      else
         Refuse(symbol, tick, "no answer (" + IntegerToString(code) + "): waiting to see whether the order filled");
   SaveState(symbol);
  }

// The replica sees one spread in a bar, that of its open. So one wide spread ends opening for the bar.
void HoldBackIfWide(SymbolRecord &symbol, const MqlTick &tick)
  {
   PlannedOrder order;
   if(symbol.max_spread_points == 0.0 || SpreadPoints(symbol, tick) <= symbol.max_spread_points
      || !PlanAnyOpen(symbol, order))
      return;
   Refuse(symbol, tick, "spread above " + DoubleToString(symbol.max_spread_points, 0) + " points");
   symbol.progress.may_buy = false;
   symbol.progress.may_sell = false;
  }

// A retry must not slip into the rollover or the next bar.
bool MayFollowTarget(const SymbolRecord &symbol, const long now)
  {
   return symbol.progress.working && now < symbol.progress.bar + PeriodSeconds(MODEL_TIMEFRAME)
          && !InRollover(symbol, MODEL_TIMEFRAME, ToTrading(g_account.clock, now));
  }

bool PlanCutBack(SymbolRecord &symbol, PlannedOrder &order)
  {
   bool had_surplus = symbol.has_surplus;
   symbol.has_surplus = (symbol.cuts_back || LimitIsReached()) && PlanAnyClose(symbol, order);
   if(symbol.has_surplus != had_surplus)
      SaveState(symbol);
   return symbol.has_surplus;
  }

// False if there is none to send at this tick.
bool NextOrder(SymbolRecord &symbol, const MqlTick &tick, PlannedOrder &order)
  {
   if(!MayFollowTarget(symbol, ServerTime(tick)))
      return PlanCutBack(symbol, order);
   // Opening needs the history, which tells of stops.
   bool may_open = FollowDeals(symbol) && symbol.live_since == 0;
   HoldBackIfWide(symbol, tick);
   if(PlanOrder(symbol, order))
      return may_open || PlanAnyClose(symbol, order);
   symbol.progress.working = false;
   SaveState(symbol);
   return false;
  }

// Takes one step towards the target. False when there is no more to do on this tick.
bool WorkOnce(SymbolRecord &symbol)
  {
   MqlTick tick;
   bool was_in_flight = symbol.progress.in_flight;
   if(!ReadQuote(symbol, tick) || !PositionsAreSettled(symbol, (long)tick.time))
      return false;
   if(was_in_flight)
      FollowDeals(symbol); // while the order's quote is still the last
   PlannedOrder order;
   ZeroMemory(order);
   if((long)tick.time < symbol.retry_at || !NextOrder(symbol, tick, order))
      return false;
   if(symbol.foreign_position)
     {
      Refuse(symbol, tick, "foreign position on a netting account");
      return false;
     }
   if(InpSignalsOnly)
      SignalOrder(symbol, order, tick);
   else
      SendOrder(symbol, order, tick);
   return true;
  }

void WorkTowardsTarget(SymbolRecord &symbol)
  {
   for(int step = 0; step < MOST_ORDERS_A_TICK; step++)
      if(!(symbol.progress.working || symbol.progress.in_flight || symbol.cuts_back || LimitIsReached())
         || !WorkOnce(symbol))
         return;
  }
