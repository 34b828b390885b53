// The loss limits. Days are those of the trading clock.

#define WEEKEND_DAYS 3 // from a Friday to the next day with ticks

// The day's start and the peak are kept in the terminal's global variables too. From there the next EA on this
// symbol takes them over, although it has another magic number, or the state is lost or could not be saved.
string MarkName(const string mark)
  {
   return "goexplore " + _Symbol + " " + AccountTag() + " " + mark;
  }

void SaveMarks()
  {
   if(InTester())
      return;
   GlobalVariableSet(MarkName("day"), (double)g_state.day);
   GlobalVariableSet(MarkName("day equity"), g_state.day_equity);
   GlobalVariableSet(MarkName("peak equity"), g_state.peak_equity);
   SaveState();
  }

void ResetLossLimits()
  {
   g_state.limits_reset = InpLimitsReset;
   g_state.day = 0;
   g_state.day_equity = 0.0;
   g_state.peak_equity = 0.0;
   g_state.day_lost = false;
   g_state.drawn_down = false;
   SaveMarks();
  }

void BeginDay(const long day, const double equity)
  {
   g_state.day = day;
   g_state.day_equity = equity;
   g_state.day_lost = false;
   long marked_day = InTester() ? 0 : (long)GlobalVariableGet(MarkName("day")); // 0 if there is none
   if(marked_day == day)
      g_state.day_equity = GlobalVariableGet(MarkName("day equity"));
   if(g_state.peak_equity == 0.0 && marked_day <= day && marked_day >= day - WEEKEND_DAYS)
      g_state.peak_equity = GlobalVariableGet(MarkName("peak equity"));
  }

bool HasLost(const double equity, const double from, const double percent)
  {
   return percent > 0.0 && equity <= from * (1.0 - percent / 100.0) + 0.0000001;
  }

bool LimitIsReached()
  {
   return g_state.day_lost || g_state.drawn_down;
  }

string LimitReason()
  {
   return g_state.drawn_down ? "drawdown limit" : "daily loss limit";
  }

// Takes note of the equity at this tick. True at the tick that reaches a limit.
bool ReachesLimit(const long day)
  {
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   bool moved = day > g_state.day || equity > g_state.peak_equity;
   if(day > g_state.day)
      BeginDay(day, equity);
   g_state.peak_equity = MathMax(g_state.peak_equity, equity);
   if(moved)
      SaveMarks();
   bool loses_day = !g_state.day_lost && HasLost(equity, g_state.day_equity, g_limits.daily_loss_percent);
   bool draws_down = !g_state.drawn_down && HasLost(equity, g_state.peak_equity, g_limits.drawdown_percent);
   g_state.day_lost = g_state.day_lost || loses_day;
   g_state.drawn_down = g_state.drawn_down || draws_down;
   return loses_day || draws_down;
  }

// A deposit or withdrawal leaves the percentages lost as they were.
void AllowForTransfer(const double amount)
  {
   double after = AccountInfoDouble(ACCOUNT_EQUITY);
   double before = after - amount;
   double scale = before > 0.0 && after > 0.0 ? after / before : 0.0;
   g_state.day_equity *= scale;
   g_state.peak_equity *= scale;
   if(scale == 0.0)
      g_state.day = 0;
   SaveMarks();
  }
