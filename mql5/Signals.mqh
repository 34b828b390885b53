// Signals-only mode: orders become alerts, and g_held is what a trader who followed them would hold.

#define PUSH_PAUSE_SECONDS 7 // the terminal may disable notifications after two a second or ten a minute

string g_push = "";
int    g_unpushed = 0;
long   g_pushed_at = 0;

// Of several alerts at once the last is sent, since it has the resulting position.
void PushSignals(const long now)
  {
   if(g_unpushed == 0 || now < g_pushed_at + PUSH_PAUSE_SECONDS)
      return;
   if(g_unpushed > 1)
      g_push += " Last of " + IntegerToString(g_unpushed) + " alerts.";
   if(TerminalInfoInteger(TERMINAL_NOTIFICATIONS_ENABLED) != 0)
      SendNotification(g_push);
   g_unpushed = 0;
   g_pushed_at = now;
  }

void Announce(const string action)
  {
   string text = "GoExplore " + _Symbol + ": " + action + ". Now long " + LotsText(HeldLots(true)) + ", short "
                 + LotsText(HeldLots(false)) + ". Verdict: " + MODEL_VERDICT + ".";
   Alert(text);
   if(InTester())
      return;
   g_push = text;
   g_unpushed++;
   if(ArraySize(g_held) == 0)
      FileDelete(StatePath(".signals"));
   else
      if(FileSave(StatePath(".partial"), g_held))
         FileMove(StatePath(".partial"), 0, StatePath(".signals"), FILE_REWRITE);
  }

void LoadSignals()
  {
   ArrayResize(g_held, 0);
   g_foreign_position = false;
   g_unclaimed_position = false;
   g_pushed_at = 0;
   if(InTester() || !InCharge() || !FileIsExist(StatePath(".signals")))
      return;
   if(InpSignalsOnly)
      FileLoad(StatePath(".signals"), g_held);
   else
      FileDelete(StatePath(".signals"));
  }

void ReduceHolding(const int index, const double lots)
  {
   g_held[index].lots = NormalizeDouble(g_held[index].lots - lots, 8);
   if(g_held[index].lots < LOT_TOLERANCE)
      ArrayRemove(g_held, index, 1);
  }

void SignalOpen(const PlannedOrder &order, const MqlTick &tick)
  {
   int count = ArraySize(g_held);
   Holding holding;
   ZeroMemory(holding);
   holding.identifier = count == 0 ? 1 : g_held[count - 1].identifier + 1;
   holding.ticket = (ulong)holding.identifier;
   holding.time = (long)tick.time;
   holding.is_long = order.buy;
   holding.lots = order.lots;
   holding.price = FillPrice(order.buy, tick);
   holding.stop_loss = StopLossFor(order.buy, holding.price, tick);
   holding.take_profit = TakeProfitFor(order.buy, holding.price, tick);
   if(AccountIsNetting() && count > 0)
     {
      holding.lots = NormalizeDouble(order.lots + HeldLots(order.buy) - HeldLots(!order.buy), 8);
      if(g_held[0].is_long == order.buy)
        {
         holding.price = (holding.price * order.lots + g_held[0].price * g_held[0].lots) / holding.lots;
         holding.time = g_held[0].time;
        }
      ArrayResize(g_held, 0);
     }
   InsertHolding(g_held, holding);
   string action = "sell ";
   if(order.buy)
      action = "buy ";
   action += LotsText(order.lots) + " lots at " + DoubleToString(FillPrice(order.buy, tick), _Digits);
   if(holding.stop_loss > 0.0)
      action += ", stop loss " + DoubleToString(holding.stop_loss, _Digits);
   if(holding.take_profit > 0.0)
      action += ", take profit " + DoubleToString(holding.take_profit, _Digits);
   Announce(action);
  }

void SignalClose(const int index, const double lots, const string cause)
  {
   string side = "short";
   if(g_held[index].is_long)
      side = "long";
   string action = "close " + LotsText(lots) + " lots of the " + side + " from " + TimeText(g_held[index].time) + cause;
   ReduceHolding(index, lots);
   Announce(action);
  }

void SignalOrder(const PlannedOrder &order, const MqlTick &tick)
  {
   if(order.opens)
      SignalOpen(order, tick);
   else
      for(int index = ArraySize(g_held) - 1; index >= 0; index--)
         if(g_held[index].ticket == order.ticket)
            SignalClose(index, order.lots, "");
  }

// Does what the broker would: values the signalled positions, and closes those that have reached a stop.
void MarkSignals(const MqlTick &tick)
  {
   for(int index = ArraySize(g_held) - 1; index >= 0; index--)
     {
      Holding holding;
      holding = g_held[index];
      double price = FillPrice(!holding.is_long, tick);
      double side = holding.is_long ? 1.0 : -1.0;
      double profit = 0.0;
      if(OrderCalcProfit(holding.is_long ? ORDER_TYPE_BUY : ORDER_TYPE_SELL, _Symbol, holding.lots, holding.price, price, profit))
         g_held[index].profit = profit;
      if((holding.stop_loss > 0.0 && side * (price - holding.stop_loss) <= 0.0)
         || (holding.take_profit > 0.0 && side * (price - holding.take_profit) >= 0.0))
        {
         SignalClose(index, holding.lots, " at its stop loss or take profit");
         g_state.may_buy = false;
         g_state.may_sell = false;
        }
     }
  }
