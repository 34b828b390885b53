// The loss limits. Days are those of the trading clock.

#define WEEKEND_DAYS 3 // from a Friday to the next day with ticks

ulong g_counted_deal = 0; // the newest deal that the day's start and the peak allow for
long  g_counted_from = 0; // no later deal is older than this

// The day's start and the peak are kept in the terminal's global variables too. From there the next EA on this
// symbol takes them over, although it has another magic number, or the state is lost or could not be saved.
void SaveMarks()
  {
   if(InTester())
      return;
   GlobalVariableSet(MarkName("day"), (double)g_losses.day);
   GlobalVariableSet(MarkName("day equity"), g_losses.day_equity);
   GlobalVariableSet(MarkName("peak equity"), g_losses.peak_equity);
   GlobalVariableSet(MarkName("deal"), (double)g_counted_deal);
   GlobalVariableSet(MarkName("deals from"), (double)g_counted_from);
   SaveState();
  }

// From when the history is read for deals that the state has not seen.
long UnseenFrom()
  {
   return (long)MathMax((double)(g_state.last_deal_time - DAY_SECONDS), (double)g_state.started);
  }

// Takes the marks where they are newer than the state. Transfers since then are allowed for as deals are followed.
void TakeOverMarks(const long now)
  {
   g_counted_deal = g_state.last_deal;
   g_counted_from = g_state.bar == 0 ? now : UnseenFrom();
   long day = InTester() ? 0 : (long)GlobalVariableGet(MarkName("day")); // 0 if there is none
   long today = ToTrading(g_clock, CurrentBar(MODEL_TIMEFRAME, now)) / DAY_SECONDS;
   if(day == 0 || day < g_losses.day || (g_losses.day == 0 && day < today - WEEKEND_DAYS))
      return;
   ulong deal = (ulong)GlobalVariableGet(MarkName("deal"));
   double peak_equity = GlobalVariableGet(MarkName("peak equity"));
   if(day == g_losses.day && deal <= g_counted_deal)
     {
      if(deal == g_counted_deal)
         g_losses.peak_equity = MathMax(g_losses.peak_equity, peak_equity);
      return;
     }
   g_losses.day_lost = g_losses.day_lost && day == g_losses.day;
   g_losses.day = day;
   g_losses.day_equity = GlobalVariableGet(MarkName("day equity"));
   g_losses.peak_equity = peak_equity;
   g_counted_deal = deal;
   g_counted_from = (long)GlobalVariableGet(MarkName("deals from"));
  }

void ResetLossLimits()
  {
   g_limits_reset = InpLimitsReset;
   g_losses.day = 0;
   g_losses.day_equity = 0.0;
   g_losses.peak_equity = 0.0;
   g_losses.day_lost = false;
   g_losses.drawn_down = false;
   SaveMarks();
  }

bool HasLost(const double equity, const double from, const double percent)
  {
   return percent > 0.0 && equity <= from * (1.0 - percent / 100.0) + 0.0000001;
  }

bool LimitIsReached()
  {
   return g_losses.day_lost || g_losses.drawn_down;
  }

string LimitReason()
  {
   return g_losses.drawn_down ? "drawdown limit" : "daily loss limit";
  }

// Takes note of the equity at this tick. True at the tick that reaches a limit.
// Funds that no deal explains yet may be a transfer, so they make neither a loss, a peak nor a day's start.
bool ReachesLimit(const long day, const double unexplained)
  {
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   double lowest = MathMin(equity, equity - unexplained);
   double highest = MathMax(equity, equity - unexplained);
   bool begins_day = day > g_losses.day && unexplained == 0.0;
   if(begins_day)
     {
      g_losses.day = day;
      g_losses.day_equity = equity;
      g_losses.day_lost = false;
     }
   if(begins_day || lowest > g_losses.peak_equity)
     {
      g_losses.peak_equity = MathMax(g_losses.peak_equity, lowest);
      SaveMarks();
     }
   bool loses_day = !g_losses.day_lost && day <= g_losses.day
                    && HasLost(highest, g_losses.day_equity, g_limits.daily_loss_percent);
   bool draws_down = !g_losses.drawn_down && HasLost(highest, g_losses.peak_equity, g_limits.drawdown_percent);
   g_losses.day_lost = g_losses.day_lost || loses_day;
   g_losses.drawn_down = g_losses.drawn_down || draws_down;
   return loses_day || draws_down;
  }

// A deposit or withdrawal leaves the percentages lost as they were.
void AllowForTransfer(const double amount)
  {
   double after = AccountInfoDouble(ACCOUNT_EQUITY);
   double before = after - amount;
   double scale = before > 0.0 && after > 0.0 ? after / before : 0.0;
   g_losses.day_equity *= scale;
   g_losses.peak_equity *= scale;
   if(scale == 0.0)
      g_losses.day = 0;
   SaveMarks();
  }
