// The EA's state, in the chart's corner. The terminal cuts a comment at 2,045 characters.

#define MOST_TROUBLE_LINES 3
#define TROUBLE_LETTERS    110
#define NAMES_LETTERS      100 // on a line
#define MOST_HELD_LINES    8

string ModelLine()
  {
   long age_days = ((long)TimeCurrent() - MODEL_LAST_TRAINED) / DAY_SECONDS;
   string age = IntegerToString(age_days) + " days old";
   if((long)TimeCurrent() <= MODEL_LAST_TRAINED)
      age = "these bars were trained on";
   return "GoExplore " + MODEL_NAME + ", verdict: " + MODEL_VERDICT + ", trained to "
          + TimeToString((datetime)MODEL_LAST_TRAINED, TIME_DATE) + " (" + age + ")";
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

// What stops every symbol, or "".
string HaltLine()
  {
   if(FinalReason() != "")
      return "Stopped by the " + FinalReason() + ". Raise the reset input to go on.";
   if(g_account.losses.day_lost)
      return "Stopped for today by the daily loss limit.";
   return "";
  }

// What keeps this symbol from its target, or "".
string ObstacleLine(const SymbolRecord &symbol)
  {
   if(symbol.fault != "")
      return "Not trading. " + symbol.fault + Promise(symbol);
   if(symbol.stops_refused)
      return "Stopped: the broker refuses stop losses.";
   if(HaltLine() != "")
      return "";
   if(symbol.progress.in_flight)
      return "Waiting for the broker to confirm an order.";
   if(symbol.status != "" && (symbol.progress.working || !symbol.progress.decided))
      return "Holding back: " + symbol.status;
   return "";
  }

string ModeLine()
  {
   if(HaltLine() != "")
      return HaltLine();
   if(InpSignalsOnly)
      return "Signals only: no orders are sent.";
   if(AlgoTradingIsOff())
      return "Algo trading is off: turn it on.";
   return "Trading.";
  }

string OneSymbolLines(const SymbolRecord &symbol)
  {
   string state = FirstFault(ObstacleLine(symbol), ModeLine());
   if(state == "Trading." && symbol.status != "")
      state += " In this bar: " + symbol.status;
   return state + "\nHeld: long " + LotsText(HeldLots(symbol, true)) + ", short " + LotsText(HeldLots(symbol, false))
          + ". Target: long " + LotsText(TargetLots(symbol, true)) + ", short " + LotsText(TargetLots(symbol, false));
  }

void AddItem(string &items[], const string item)
  {
   ArrayResize(items, ArraySize(items) + 1);
   items[ArraySize(items) - 1] = item;
  }

// The items after their heading, on at most `most_lines` lines of about `letters`. "" if there are none.
string ListLines(const string heading, const string &items[], const int letters, const int most_lines)
  {
   if(ArraySize(items) == 0)
      return "";
   string text = "";
   string line = heading + " (" + IntegerToString(ArraySize(items)) + "):";
   int lines = 1;
   for(int index = 0; index < ArraySize(items); index++)
     {
      string item = items[index];
      if(StringLen(item) > letters)
         item = StringSubstr(item, 0, letters) + "...";
      if(StringLen(line) + StringLen(item) > letters)
        {
         if(lines == most_lines)
            return text + "\n" + line + "  and " + IntegerToString(ArraySize(items) - index) + " more";
         text += "\n" + line;
         line = "";
         lines++;
        }
      line += "  " + item;
     }
   return text + "\n" + line;
  }

string HeldText(const SymbolRecord &symbol)
  {
   string text = symbol.name;
   if(HeldLots(symbol, true) > 0.0)
      text += " +" + LotsText(HeldLots(symbol, true));
   if(HeldLots(symbol, false) > 0.0)
      text += " -" + LotsText(HeldLots(symbol, false));
   return text;
  }

// Symbols that are flat and have nothing to report are only counted.
string PortfolioLines(const SymbolRecord &symbols[])
  {
   string troubles[];
   string held[];
   string quiet[];
   int traded = 0;
   for(int index = 0; index < MemberCount(); index++)
     {
      string trouble = FirstFault(ObstacleLine(symbols[index]), symbols[index].alerted);
      if(trouble != "")
         AddItem(troubles, symbols[index].name + ": " + trouble);
      if(ArraySize(symbols[index].held) > 0)
         AddItem(held, HeldText(symbols[index]));
      if(symbols[index].listed && !IsFresh(symbols[index]))
         AddItem(quiet, symbols[index].name);
      if(symbols[index].fault == "")
         traded++;
     }
   return (traded == 0 ? "Not trading." : ModeLine()) + " " + IntegerToString(traded) + " of " + IntegerToString(MemberCount())
          + " symbols have started." + ListLines("In trouble", troubles, TROUBLE_LETTERS, MOST_TROUBLE_LINES + 1)
          + ListLines("Held", held, NAMES_LETTERS, MOST_HELD_LINES) + ListLines("Shut or quiet", quiet, NAMES_LETTERS, 1);
  }

string StraysLine(const SymbolRecord &symbols[])
  {
   string names[];
   for(int index = 0; index < ArraySize(symbols); index++)
      if(ArraySize(symbols[index].strays) > 0)
         AddItem(names, symbols[index].name);
   return ListLines("Closing earlier positions in", names, NAMES_LETTERS, 1);
  }

string SizeLine()
  {
   if(SizedByRisk())
      return "\nSize: a usual daily move of " + DoubleToString(RiskPercent(), 2) + "%";
   return "\nSize: fixed lots";
  }

string LogLine(const SymbolRecord &symbols[])
  {
   if(IsPortfolio())
      return "A log for each symbol is in Common\\Files\\goexplore";
   return "Log: Common\\Files\\" + LogPath(symbols[0]);
  }

void DrawPanel(SymbolRecord &symbols[], const long now)
  {
   if(now == g_chart.panel_drawn || (InTester() && MQLInfoInteger(MQL_VISUAL_MODE) == 0))
      return;
   for(int index = 0; index < MemberCount(); index++)
      if(!ReadPositions(symbols[index]))
         return;
   g_chart.panel_drawn = now;
   string clock = RuleName(g_account.clock);
   if(g_account.clock_fault != "" || g_account.clock_checked == 0)
      clock = "not settled";
   Comment(ModelLine() + "\n" + (IsPortfolio() ? PortfolioLines(symbols) : OneSymbolLines(symbols[0]))
           + StraysLine(symbols) + SizeLine()
           + "\nLoss limits: daily " + LimitText(g_account.limits.daily_loss_percent) + ", drawdown "
           + LimitText(g_account.limits.drawdown_percent) + ". The day resets at "
           + IntegerToString(g_account.limits.reset_hour) + ":00 " + RuleName(g_account.limits.reset_clock) + FundedLine()
           + "\nEquity at the day's start " + MoneyText(g_account.losses.day_equity) + ", at its peak "
           + MoneyText(g_account.losses.peak_equity) + "\nServer clock: " + clock + ". " + LogLine(symbols));
  }
