// Sends orders, one at a time. None follows until the positions show what became of the last.

#define ORDER_LABEL           "goexplore"
#define OVERDUE_SECONDS       240
#define LAST_CHANCE_SECONDS   60
#define URGENT_SECONDS        5 // the longest wait for an order while a loss limit is reached
#define QUICK_RETRIES         3
#define FIRST_PAUSE_SECONDS   2
#define LONGEST_PAUSE_SECONDS 60
#define MOST_ORDERS_A_TICK    100

long g_waiting_since = 0;
long g_overdue_since = 0;
long g_live_since = 0;        // since when the terminal has listed an order of ours
long g_retry_at = 0;
long g_protect_at = 0;        // when the positions' stops are next looked at
int  g_failures = 0;          // in a row
bool g_without_stops = false; // the server has refused this order with its stops

void ForgetFailures()
  {
   g_retry_at = 0;
   g_failures = 0;
   g_without_stops = false;
  }

ENUM_ORDER_TYPE_FILLING Filling()
  {
   long allowed = SymbolInfoInteger(_Symbol, SYMBOL_FILLING_MODE);
   long execution = SymbolInfoInteger(_Symbol, SYMBOL_TRADE_EXEMODE);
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

bool HasLiveOrder()
  {
   for(int index = OrdersTotal() - 1; index >= 0; index--)
      if(OrderGetTicket(index) != 0 && OrderGetString(ORDER_SYMBOL) == _Symbol && OrderGetInteger(ORDER_MAGIC) == InpMagic)
         return true;
   return false;
  }

// No tick comes during an outage, so the first one after it must not end the wait.
bool OrderIsLost(const long now)
  {
   if(g_waiting_since == 0)
     {
      g_waiting_since = now;
      g_overdue_since = 0;
     }
   if(LimitIsReached())
      return now - g_waiting_since >= URGENT_SECONDS; // only closes follow, and a ticket cannot be closed twice
   if(g_overdue_since == 0 && now - g_waiting_since >= OVERDUE_SECONDS)
      g_overdue_since = now;
   return g_overdue_since != 0 && now - g_overdue_since >= LAST_CHANCE_SECONDS;
  }

// An order that stays listed stops further opening for good, and closing for a while.
bool AwaitsLiveOrder(const long now)
  {
   if(!HasLiveOrder())
      g_live_since = 0;
   else
      if(g_live_since == 0)
         g_live_since = now;
   return g_live_since != 0 && !LimitIsReached() && now - g_live_since < OVERDUE_SECONDS + LAST_CHANCE_SECONDS;
  }

// Reads the positions, and says whether they can be relied on.
bool PositionsAreSettled(const long now)
  {
   if(AwaitsLiveOrder(now))
     {
      g_waiting_since = 0;
      return false;
     }
   if(!ReadPositions())
      return false;
   if(!g_state.in_flight)
      return true;
   bool arrived = MathAbs(HeldLots(true) - g_state.expected_long_lots) < LOT_TOLERANCE
                  && MathAbs(HeldLots(false) - g_state.expected_short_lots) < LOT_TOLERANCE;
   if(!arrived && !OrderIsLost(now))
      return false;
   g_protect_at = 0;
   g_state.in_flight = false;
   SaveState();
   return true;
  }

void Expect(const PlannedOrder &order, const double filled_lots)
  {
   double longs = HeldLots(true);
   double shorts = HeldLots(false);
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
   g_state.expected_long_lots = longs;
   g_state.expected_short_lots = shorts;
   g_state.in_flight = true;
   g_waiting_since = 0;
  }

void HandleRefusal(const PlannedOrder &order, const MqlTick &tick, const uint code)
  {
   string lasting = LastingRefusal(code);
   g_state.in_flight = false;
   if(order.opens)
      WithdrawClaim(order.lots);
   Refuse(tick, lasting + PassingRefusal(code) + " (" + IntegerToString(code) + ")");
   if(code == TRADE_RETCODE_INVALID_STOPS && order.opens && !g_without_stops)
     {
      g_without_stops = true; // ProtectPositions sets them afterwards
      return;
     }
   if(lasting != "" && order.opens)
     {
      if(order.buy)
         g_state.may_buy = false;
      else
         g_state.may_sell = false;
      if(code == TRADE_RETCODE_NO_MONEY && AccountIsNetting())
         g_state.working = false; // a reversal is refused whole, as in a backtest
      return;
     }
   // A close is tried again whatever the reason.
   g_failures++;
   if(!IsRequote(code) || g_failures > QUICK_RETRIES)
      g_retry_at = (long)tick.time + (long)MathMin(LONGEST_PAUSE_SECONDS, MathPow(FIRST_PAUSE_SECONDS, MathMin(g_failures, 10.0)));
  }

void WriteRequest(const PlannedOrder &order, const MqlTick &tick, const long magic, MqlTradeRequest &request)
  {
   ZeroMemory(request);
   request.action = TRADE_ACTION_DEAL;
   request.symbol = _Symbol;
   request.magic = (ulong)magic;
   request.position = order.ticket;
   request.type = order.buy ? ORDER_TYPE_BUY : ORDER_TYPE_SELL;
   request.type_filling = Filling();
   request.volume = order.lots;
   request.price = FillPrice(order.buy, tick);
   if(order.opens && !g_without_stops)
     {
      request.sl = StopLossFor(order.buy, request.price, tick);
      request.tp = TakeProfitFor(order.buy, request.price, tick);
     }
   request.deviation = (ulong)MathMax(0.0, InpDeviationPoints);
   request.comment = ORDER_LABEL;
  }

void SendOrder(const PlannedOrder &order, const MqlTick &tick)
  {
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(result);
   WriteRequest(order, tick, InpMagic, request);

   // Saved first: a crash during OrderSend must not lead to the same order again.
   double reversed_lots = AccountIsNetting() ? HeldLots(!order.buy) : 0.0;
   bool claimed = !order.opens || ClaimOrder(order.buy, order.lots - reversed_lots, (long)tick.time);
   if(claimed)
     {
      Expect(order, order.lots);
      g_state.requested_bid = tick.bid;
      g_state.requested_ask = tick.ask;
     }
   bool saved = claimed && SaveState();
   if(order.opens && !saved)
     {
      WithdrawClaim(order.lots);
      g_state.in_flight = false;
      g_retry_at = (long)tick.time + LONGEST_PAUSE_SECONDS;
      Refuse(tick, "disk: cannot save MQL5\\Files\\goexplore");
      return;
     }
   FlushLog();
   bool accepted = OrderSend(request, result);
   uint code = result.retcode;
   if(accepted && (code == TRADE_RETCODE_DONE || code == TRADE_RETCODE_DONE_PARTIAL || code == TRADE_RETCODE_PLACED))
     {
      ForgetFailures();
      // Under the return policy the rest of the order is still out.
      if(code != TRADE_RETCODE_PLACED && result.volume > 0.0 && request.type_filling != ORDER_FILLING_RETURN)
        {
         Expect(order, result.volume);
         if(order.opens && result.volume < order.lots)
            WithdrawClaim(order.lots - result.volume);
        }
     }
   else
      if(PassingRefusal(code) != "" || LastingRefusal(code) != "")
         HandleRefusal(order, tick, code);
      else
         Refuse(tick, "no answer (" + IntegerToString(code) + "): waiting to see whether the order filled");
   SaveState();
  }

// The replica sees one spread in a bar, that of its open. So one wide spread ends opening for the bar.
void HoldBackIfWide(const MqlTick &tick)
  {
   PlannedOrder order;
   if(g_max_spread_points == 0.0 || SpreadPoints(tick) <= g_max_spread_points || !PlanAnyOpen(order))
      return;
   Refuse(tick, "spread above " + DoubleToString(g_max_spread_points, 0) + " points");
   g_state.may_buy = false;
   g_state.may_sell = false;
  }

// A retry must not slip into the rollover or the next bar.
bool MayFollowTarget(const long now)
  {
   return g_state.working && now < g_state.bar + PeriodSeconds(MODEL_TIMEFRAME)
          && !InRollover(MODEL_TIMEFRAME, ToTrading(g_clock, now));
  }

bool PlanCutBack(PlannedOrder &order)
  {
   bool had_surplus = g_has_surplus;
   g_has_surplus = (g_cuts_back || LimitIsReached()) && PlanAnyClose(order);
   if(g_has_surplus != had_surplus)
      SaveState();
   return g_has_surplus;
  }

// False if there is none to send at this tick.
bool NextOrder(const MqlTick &tick, PlannedOrder &order)
  {
   if(!MayFollowTarget((long)tick.time))
      return PlanCutBack(order);
   // Opening needs the history, which tells of stops.
   bool may_open = FollowDeals() && g_live_since == 0;
   HoldBackIfWide(tick);
   if(PlanOrder(order))
      return may_open || PlanAnyClose(order);
   g_state.working = false;
   SaveState();
   return false;
  }

// Takes one step towards the target. False when there is no more to do on this tick.
bool WorkOnce()
  {
   MqlTick tick;
   bool was_in_flight = g_state.in_flight;
   if(!SymbolInfoTick(_Symbol, tick) || !PositionsAreSettled((long)tick.time))
      return false;
   if(was_in_flight)
      FollowDeals(); // while the order's quote is still the last
   PlannedOrder order;
   ZeroMemory(order);
   if((long)tick.time < g_retry_at || !NextOrder(tick, order))
      return false;
   if(g_foreign_position)
     {
      Refuse(tick, "foreign position on a netting account");
      return false;
     }
   if(InpSignalsOnly)
      SignalOrder(order, tick);
   else
      SendOrder(order, tick);
   return true;
  }

void WorkTowardsTarget()
  {
   for(int step = 0; step < MOST_ORDERS_A_TICK; step++)
      if(!(g_state.working || g_state.in_flight || g_cuts_back || LimitIsReached()) || !WorkOnce())
         return;
  }
