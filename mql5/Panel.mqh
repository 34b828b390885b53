// The EA's state, in the chart's corner.

string ModelLine()
  {
   long age_days = ((long)TimeCurrent() - MODEL_LAST_TRAINED) / DAY_SECONDS;
   string age = IntegerToString(age_days) + " days old";
   if((long)TimeCurrent() <= MODEL_LAST_TRAINED)
      age = "these bars were trained on";
   return "GoExplore " + MODEL_NAME + ", verdict: " + MODEL_VERDICT + ", trained to "
          + TimeToString((datetime)MODEL_LAST_TRAINED, TIME_DATE) + " (" + age + ")";
  }

bool AlgoTradingIsOff()
  {
   return !InTester() && (TerminalInfoInteger(TERMINAL_TRADE_ALLOWED) == 0 || MQLInfoInteger(MQL_TRADE_ALLOWED) == 0);
  }

string LimitText(const double percent)
  {
   return percent == 0.0 ? "none" : DoubleToString(percent, 2) + "%";
  }

string FundedLine()
  {
   if(!NeedsStartingBalance())
      return "";
   return "\nStarting balance " + MoneyText(g_account.funded.starting_balance) + ": maximum loss "
          + LimitText(g_account.limits.max_loss_percent) + ", target " + LimitText(g_account.limits.target_percent);
  }

string StateLine(const SymbolRecord &symbol)
  {
   if(symbol.fault != "")
      return "Not trading. " + symbol.fault + Promise(symbol);
   if(FinalReason() != "")
      return "Stopped by the " + FinalReason() + ". Raise the reset input to go on.";
   if(symbol.stops_refused)
      return "Stopped: the broker refuses stop losses.";
   if(g_account.losses.day_lost)
      return "Stopped for today by the daily loss limit.";
   if(symbol.progress.in_flight)
      return "Waiting for the broker to confirm an order.";
   if(symbol.status != "" && (symbol.progress.working || !symbol.progress.decided))
      return "Holding back: " + symbol.status;
   if(InpSignalsOnly)
      return "Signals only: no orders are sent.";
   if(AlgoTradingIsOff())
      return "Algo trading is off: turn it on.";
   if(symbol.status != "")
      return "Trading. In this bar: " + symbol.status;
   return "Trading.";
  }

void DrawPanel(SymbolRecord &symbol, const long now)
  {
   if(now == g_chart.panel_drawn || (InTester() && MQLInfoInteger(MQL_VISUAL_MODE) == 0) || !ReadPositions(symbol))
      return;
   g_chart.panel_drawn = now;
   string clock = RuleName(g_account.clock);
   if(g_account.clock_fault != "" || g_account.clock_checked == 0)
      clock = "not settled";
   Comment(ModelLine() + "\n" + StateLine(symbol)
           + "\nHeld: long " + LotsText(HeldLots(symbol, true)) + ", short " + LotsText(HeldLots(symbol, false))
           + ". Target: long " + LotsText(TargetLots(symbol, true)) + ", short " + LotsText(TargetLots(symbol, false))
           + "\nLoss limits: daily " + LimitText(g_account.limits.daily_loss_percent) + ", drawdown "
           + LimitText(g_account.limits.drawdown_percent) + ". The day resets at "
           + IntegerToString(g_account.limits.reset_hour) + ":00 " + RuleName(g_account.limits.reset_clock) + FundedLine()
           + "\nEquity at the day's start " + MoneyText(g_account.losses.day_equity) + ", at its peak "
           + MoneyText(g_account.losses.peak_equity)
           + "\nServer clock: " + clock + ". Log: Common\\Files\\" + LogPath(symbol));
  }
