// The EA's state, in the chart's corner.

long g_panel_drawn = 0;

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

string StateLine()
  {
   if(g_fault != "")
      return "Not trading. " + g_fault + Promise();
   if(g_losses.drawn_down)
      return "Stopped by the drawdown limit. Raise the reset input to go on.";
   if(g_stops_refused)
      return "Stopped: the broker refuses stop losses.";
   if(g_losses.day_lost)
      return "Stopped for today by the daily loss limit.";
   if(g_state.in_flight)
      return "Waiting for the broker to confirm an order.";
   if(g_status != "" && (g_state.working || !g_state.decided))
      return "Holding back: " + g_status;
   if(InpSignalsOnly)
      return "Signals only: no orders are sent.";
   if(AlgoTradingIsOff())
      return "Algo trading is off: turn it on.";
   if(g_status != "")
      return "Trading. In this bar: " + g_status;
   return "Trading.";
  }

void DrawPanel(const long now)
  {
   if(now == g_panel_drawn || (InTester() && MQLInfoInteger(MQL_VISUAL_MODE) == 0) || !ReadPositions())
      return;
   g_panel_drawn = now;
   string clock = RuleName(g_clock);
   if(g_clock_fault != "" || g_clock_checked == 0)
      clock = "not settled";
   Comment(ModelLine() + "\n" + StateLine()
           + "\nHeld: long " + LotsText(HeldLots(true)) + ", short " + LotsText(HeldLots(false))
           + ". Target: long " + LotsText(TargetLots(true)) + ", short " + LotsText(TargetLots(false))
           + "\nLoss limits: daily " + LimitText(g_limits.daily_loss_percent) + ", drawdown " + LimitText(g_limits.drawdown_percent)
           + "\nEquity at the day's start " + MoneyText(g_losses.day_equity) + ", at its peak " + MoneyText(g_losses.peak_equity)
           + "\nServer clock: " + clock + ". Log: Common\\Files\\" + LogPath());
  }
