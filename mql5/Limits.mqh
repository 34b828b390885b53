// The loss limits. Days are those of the trading clock.

#define WEEKEND_DAYS    3 // from a Friday to the next day with ticks
#define FUNDS_TOLERANCE 0.001

// The day's start and the peak are kept in the terminal's global variables too. From there the next EA on this
// symbol takes them over, although it has another magic number, or the state is lost or could not be saved.
void SaveMarks(const SymbolRecord &symbol)
  {
   if(InTester())
      return;
   GlobalVariableSet(MarkName(symbol, "day"), (double)g_account.losses.day);
   GlobalVariableSet(MarkName(symbol, "day equity"), g_account.losses.day_equity);
   GlobalVariableSet(MarkName(symbol, "peak equity"), g_account.losses.peak_equity);
   GlobalVariableSet(MarkName(symbol, "deal"), (double)g_account.counted_deal);
   GlobalVariableSet(MarkName(symbol, "deals from"), (double)g_account.counted_from);
   SaveState(symbol);
  }

// From when the history is read for deals that the state has not seen.
long UnseenFrom(const SymbolRecord &symbol)
  {
   return (long)MathMax((double)(symbol.progress.last_deal_time - DAY_SECONDS), (double)symbol.progress.first_run);
  }

// Takes the marks where they are newer than the state. Transfers since then are allowed for as deals are followed.
void TakeOverMarks(const SymbolRecord &symbol, const long now)
  {
   g_account.counted_deal = symbol.progress.last_deal;
   g_account.counted_from = symbol.progress.bar == 0 ? now : UnseenFrom(symbol);
   long day = InTester() ? 0 : (long)GlobalVariableGet(MarkName(symbol, "day")); // 0 if there is none
   long today = ToTrading(g_account.clock, CurrentBar(symbol, MODEL_TIMEFRAME, now)) / DAY_SECONDS;
   if(day == 0 || day < g_account.losses.day || (g_account.losses.day == 0 && day < today - WEEKEND_DAYS))
      return;
   ulong deal = (ulong)GlobalVariableGet(MarkName(symbol, "deal"));
   double peak_equity = GlobalVariableGet(MarkName(symbol, "peak equity"));
   if(day == g_account.losses.day && deal <= g_account.counted_deal)
     {
      if(deal == g_account.counted_deal)
         g_account.losses.peak_equity = MathMax(g_account.losses.peak_equity, peak_equity);
      return;
     }
   g_account.losses.day_lost = g_account.losses.day_lost && day == g_account.losses.day;
   g_account.losses.day = day;
   g_account.losses.day_equity = GlobalVariableGet(MarkName(symbol, "day equity"));
   g_account.losses.peak_equity = peak_equity;
   g_account.counted_deal = deal;
   g_account.counted_from = (long)GlobalVariableGet(MarkName(symbol, "deals from"));
  }

void ResetLossLimits(const SymbolRecord &symbol)
  {
   g_account.limits_reset = InpLimitsReset;
   g_account.losses.day = 0;
   g_account.losses.day_equity = 0.0;
   g_account.losses.peak_equity = 0.0;
   g_account.losses.day_lost = false;
   g_account.losses.drawn_down = false;
   SaveMarks(symbol);
  }

bool HasLost(const double equity, const double from, const double percent)
  {
   return percent > 0.0 && equity <= from * (1.0 - percent / 100.0) + 0.0000001;
  }

bool LimitIsReached()
  {
   return g_account.losses.day_lost || g_account.losses.drawn_down;
  }

string LimitReason()
  {
   return g_account.losses.drawn_down ? "drawdown limit" : "daily loss limit";
  }

// Takes note of the equity at this tick. True at the tick that reaches a limit.
// Funds that no deal explains yet make no peak. Those that may be a transfer make no loss and no day's start either.
bool ReachesLimit(const SymbolRecord &symbol, const long day, const double unexplained)
  {
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   double lowest = MathMin(equity, equity - MathMax(unexplained, g_account.late_transfer));
   double highest = MathMax(equity, equity - g_account.late_transfer);
   bool begins_day = day > g_account.losses.day && MathAbs(g_account.late_transfer) < FUNDS_TOLERANCE;
   if(begins_day)
     {
      g_account.losses.day = day;
      g_account.losses.day_equity = equity;
      g_account.losses.day_lost = false;
     }
   if(begins_day || lowest > g_account.losses.peak_equity)
     {
      g_account.losses.peak_equity = MathMax(g_account.losses.peak_equity, lowest);
      SaveMarks(symbol);
     }
   bool loses_day = !g_account.losses.day_lost && day <= g_account.losses.day
                    && HasLost(highest, g_account.losses.day_equity, g_account.limits.daily_loss_percent);
   bool draws_down = !g_account.losses.drawn_down
                     && HasLost(highest, g_account.losses.peak_equity, g_account.limits.drawdown_percent);
   g_account.losses.day_lost = g_account.losses.day_lost || loses_day;
   g_account.losses.drawn_down = g_account.losses.drawn_down || draws_down;
   return loses_day || draws_down;
  }

// A deposit or withdrawal leaves the percentages lost as they were.
void AllowForTransfer(const SymbolRecord &symbol, const double amount)
  {
   double after = AccountInfoDouble(ACCOUNT_EQUITY);
   double before = after - amount;
   double scale = before > 0.0 && after > 0.0 ? after / before : 0.0;
   g_account.losses.day_equity *= scale;
   g_account.losses.peak_equity *= scale;
   if(scale == 0.0)
      g_account.losses.day = 0;
   SaveMarks(symbol);
  }
