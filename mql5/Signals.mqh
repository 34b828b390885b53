// Signals-only mode: orders become alerts, and `held` is what a trader who followed them would hold.

#define PUSH_PAUSE_SECONDS 7 // the terminal may disable notifications after two a second or ten a minute

// Of a symbol's alerts that are waiting the last is sent, since it has the resulting position.
void QueuePush(const SymbolRecord &symbol, const string text)
  {
   int at = 0;
   while(at < ArraySize(g_chart.pushes) && g_chart.pushes[at].symbol != symbol.name)
      at++;
   if(at == ArraySize(g_chart.pushes))
     {
      ArrayResize(g_chart.pushes, at + 1);
      g_chart.pushes[at].symbol = symbol.name;
      g_chart.pushes[at].alerts = 0;
     }
   g_chart.pushes[at].text = text;
   g_chart.pushes[at].alerts++;
  }

// ArrayRemove fails on structures that have strings.
void DropOldestPush()
  {
   int left = ArraySize(g_chart.pushes) - 1;
   for(int at = 0; at < left; at++)
      g_chart.pushes[at] = g_chart.pushes[at + 1];
   ArrayResize(g_chart.pushes, left);
  }

void PushSignals(const long now)
  {
   if(ArraySize(g_chart.pushes) == 0 || now < g_chart.pushed_at + PUSH_PAUSE_SECONDS)
      return;
   string text = g_chart.pushes[0].text;
   if(g_chart.pushes[0].alerts > 1)
      text += " Last of " + IntegerToString(g_chart.pushes[0].alerts) + " alerts.";
   if(TerminalInfoInteger(TERMINAL_NOTIFICATIONS_ENABLED) != 0)
      SendNotification(text);
   DropOldestPush();
   g_chart.pushed_at = now;
  }

void Announce(SymbolRecord &symbol, const string action)
  {
   string text = "GoExplore " + symbol.name + ": " + action + ". Now long " + LotsText(HeldLots(symbol, true)) + ", short "
                 + LotsText(HeldLots(symbol, false)) + ". Verdict: " + MODEL_VERDICT + ".";
   Alert(text);
   if(InTester())
      return;
   QueuePush(symbol, text);
   if(ArraySize(symbol.held) == 0)
      FileDelete(StatePath(symbol, ".signals"));
   else
      if(FileSave(StatePath(symbol, ".partial"), symbol.held))
         FileMove(StatePath(symbol, ".partial"), 0, StatePath(symbol, ".signals"), FILE_REWRITE);
  }

void LoadSignals(SymbolRecord &symbol)
  {
   if(InTester() || !InCharge(symbol) || !FileIsExist(StatePath(symbol, ".signals")))
      return;
   if(InpSignalsOnly)
      FileLoad(StatePath(symbol, ".signals"), symbol.held);
   else
      FileDelete(StatePath(symbol, ".signals"));
  }

void ReduceHolding(SymbolRecord &symbol, const int index, const double lots)
  {
   symbol.held[index].lots = NormalizeDouble(symbol.held[index].lots - lots, 8);
   if(symbol.held[index].lots < LOT_TOLERANCE)
      ArrayRemove(symbol.held, index, 1);
  }

void SignalOpen(SymbolRecord &symbol, const PlannedOrder &order, const MqlTick &tick)
  {
   int count = ArraySize(symbol.held);
   Holding holding;
   ZeroMemory(holding);
   holding.identifier = count == 0 ? 1 : symbol.held[count - 1].identifier + 1;
   holding.ticket = (ulong)holding.identifier;
   holding.time = (long)tick.time;
   holding.is_long = order.buy;
   holding.lots = order.lots;
   holding.price = FillPrice(order.buy, tick);
   holding.stop_loss = StopLossFor(symbol, order.buy, holding.price, tick);
   holding.take_profit = TakeProfitFor(symbol, order.buy, holding.price, tick);
   if(AccountIsNetting() && count > 0)
     {
      holding.lots = NormalizeDouble(order.lots + HeldLots(symbol, order.buy) - HeldLots(symbol, !order.buy), 8);
      if(symbol.held[0].is_long == order.buy)
        {
         holding.price = (holding.price * order.lots + symbol.held[0].price * symbol.held[0].lots) / holding.lots;
         holding.time = symbol.held[0].time;
        }
      ArrayResize(symbol.held, 0);
     }
   InsertHolding(symbol.held, holding);
   string action = "sell ";
   if(order.buy)
      action = "buy ";
   action += LotsText(order.lots) + " lots at " + DoubleToString(FillPrice(order.buy, tick), symbol.digits);
   if(holding.stop_loss > 0.0)
      action += ", stop loss " + DoubleToString(holding.stop_loss, symbol.digits);
   if(holding.take_profit > 0.0)
      action += ", take profit " + DoubleToString(holding.take_profit, symbol.digits);
   Announce(symbol, action);
  }

void SignalClose(SymbolRecord &symbol, const int index, const double lots, const string cause)
  {
   string side = "short";
   if(symbol.held[index].is_long)
      side = "long";
   string action = "close " + LotsText(lots) + " lots of the " + side + " from " + TimeText(symbol.held[index].time)
                   + cause;
   ReduceHolding(symbol, index, lots);
   Announce(symbol, action);
  }

void SignalOrder(SymbolRecord &symbol, const PlannedOrder &order, const MqlTick &tick)
  {
   if(order.opens)
      SignalOpen(symbol, order, tick);
   else
      for(int index = ArraySize(symbol.held) - 1; index >= 0; index--)
         if(symbol.held[index].ticket == order.ticket)
            SignalClose(symbol, index, order.lots, "");
  }

// Does what the broker would: values the signalled positions, and closes those that have reached a stop.
void MarkSignals(SymbolRecord &symbol, const MqlTick &tick)
  {
   for(int index = ArraySize(symbol.held) - 1; index >= 0; index--)
     {
      Holding holding;
      holding = symbol.held[index];
      double price = FillPrice(!holding.is_long, tick);
      double side = holding.is_long ? 1.0 : -1.0;
      double profit = 0.0;
      if(OrderCalcProfit(holding.is_long ? ORDER_TYPE_BUY : ORDER_TYPE_SELL, symbol.name, holding.lots, holding.price,
                         price, profit))
         symbol.held[index].profit = profit;
      if((holding.stop_loss > 0.0 && side * (price - holding.stop_loss) <= 0.0)
         || (holding.take_profit > 0.0 && side * (price - holding.take_profit) >= 0.0))
        {
         SignalClose(symbol, index, holding.lots, " at its stop loss or take profit");
         symbol.progress.may_buy = false;
         symbol.progress.may_sell = false;
        }
     }
  }
