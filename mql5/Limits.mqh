// The loss limits and the profit target. Times are on the trading clock.

#define WEEKEND_DAYS    3 // from a Friday to the next day with ticks
#define FUNDS_TOLERANCE 0.001

bool FundsAreSettled()
  {
   return MathAbs(g_account.late_transfer) < FUNDS_TOLERANCE;
  }

void SetMarks(const string symbol_name)
  {
   GlobalVariableSet(MarkName(symbol_name, "stamp"), (double)NextStamp());
   GlobalVariableSet(MarkName(symbol_name, "day"), (double)g_account.losses.day);
   GlobalVariableSet(MarkName(symbol_name, "day equity"), g_account.losses.day_equity);
   GlobalVariableSet(MarkName(symbol_name, "peak equity"), g_account.losses.peak_equity);
   GlobalVariableSet(MarkName(symbol_name, "deal"), (double)g_account.counted_deal);
   GlobalVariableSet(MarkName(symbol_name, "deals from"), (double)g_account.counted_from);
   GlobalVariableSet(MarkName(symbol_name, "day balance"), g_account.funded.day_balance);
   GlobalVariableSet(MarkName(symbol_name, "day seen"), (double)g_account.funded.day_seen);
  }

// The day's start and the peak are kept in the terminal's global variables too. From there the next EA on any of these
// symbols takes them over, although it has another magic number, or the state is lost or could not be saved.
// A new peak can come with every tick, so only this symbol's state is written.
void SaveMarks(const SymbolRecord &symbol)
  {
   if(InTester())
      return;
   for(int index = 0; index < ArraySize(g_account.names); index++)
      SetMarks(g_account.names[index]);
   if(g_account.funded.starting_balance > 0.0)
      GlobalVariableSet(StartingBalanceMark(), g_account.funded.starting_balance);
   SaveState(symbol);
  }

// Takes the marks where they are newer than the state. Transfers since then are allowed for as deals are followed.
void TakeOverMarks(const SymbolRecord &symbol, const long now)
  {
   if(!InTester() && g_account.funded.starting_balance <= 0.0)
      g_account.funded.starting_balance = GlobalVariableGet(StartingBalanceMark());
   long day = InTester() ? 0 : (long)GlobalVariableGet(MarkName(symbol.name, "day")); // 0 if there is none
   long today = ToTrading(g_account.clock, BarByTheClock(MODEL_TIMEFRAME, now)) / DAY_SECONDS;
   if(day == 0 || day < g_account.losses.day || (g_account.losses.day == 0 && day < today - WEEKEND_DAYS))
      return;
   // A symbol that was out of the portfolio has missed the reset.
   if((long)GlobalVariableGet(MarkName(symbol.name, "stamp")) < g_account.reset_at)
      return;
   ulong deal = (ulong)GlobalVariableGet(MarkName(symbol.name, "deal"));
   double peak_equity = GlobalVariableGet(MarkName(symbol.name, "peak equity"));
   if(day == g_account.losses.day && deal <= g_account.counted_deal)
     {
      if(deal == g_account.counted_deal)
         g_account.losses.peak_equity = MathMax(g_account.losses.peak_equity, peak_equity);
      return;
     }
   g_account.losses.day_lost = g_account.losses.day_lost && day == g_account.losses.day;
   g_account.losses.day = day;
   g_account.losses.day_equity = GlobalVariableGet(MarkName(symbol.name, "day equity"));
   g_account.funded.day_balance = GlobalVariableGet(MarkName(symbol.name, "day balance"));
   g_account.funded.day_seen = (long)GlobalVariableGet(MarkName(symbol.name, "day seen"));
   g_account.funded.last_balance = 0.0;
   g_account.losses.peak_equity = peak_equity;
   g_account.counted_deal = deal;
   g_account.counted_from = (long)GlobalVariableGet(MarkName(symbol.name, "deals from"));
  }

void ResetLossLimits(const SymbolRecord &symbol)
  {
   g_account.limits_reset = InpLimitsReset;
   g_account.reset_at = NextStamp();
   g_account.losses.day = 0;
   g_account.losses.day_equity = 0.0;
   g_account.losses.peak_equity = 0.0;
   g_account.losses.day_lost = false;
   g_account.losses.drawn_down = false;
   ZeroMemory(g_account.funded);
   if(!InTester())
      GlobalVariableSet(StartingBalanceMark(), 0.0);
   SaveMarks(symbol);
  }

bool HasLost(const double equity, const double from, const double percent)
  {
   return percent > 0.0 && equity <= from * (1.0 - percent / 100.0) + EQUITY_TOLERANCE;
  }

// What has stopped trading until the reset input is raised, or "".
string FinalReason()
  {
   if(g_account.funded.reached_target)
      return "profit target";
   if(g_account.funded.lost_most)
      return "maximum loss limit";
   return g_account.losses.drawn_down ? "drawdown limit" : "";
  }

bool LimitIsReached()
  {
   return g_account.losses.day_lost || FinalReason() != "";
  }

string LimitReason()
  {
   return FinalReason() != "" ? FinalReason() : "daily loss limit";
  }

// A day ends at a reset that is later than its latest bar, so a change of the hour gives no second allowance.
bool DayIsOver(const long day_start)
  {
   return g_account.losses.day == 0
          || (day_start > g_account.funded.day_seen && day_start > g_account.losses.day * DAY_SECONDS);
  }

// True if there is something new to save.
bool FollowDay(const long bar, const long day_start, const double equity)
  {
   bool begins_day = DayIsOver(day_start);
   if(begins_day)
     {
      g_account.losses.day = day_start / DAY_SECONDS;
      g_account.losses.day_equity = equity;
      g_account.losses.day_lost = false;
      g_account.funded.day_balance = MathMax(Funds(), g_account.funded.last_balance);
     }
   bool is_new = begins_day || bar > g_account.funded.day_seen || Funds() != g_account.funded.last_balance;
   if(begins_day || bar > g_account.funded.day_seen)
      g_account.funded.day_seen = bar;
   g_account.funded.last_balance = Funds();
   return is_new;
  }

// The next day starts from no less than this day's last balance, and a deal may have no tick after it.
void NoteLastBalance(const SymbolRecord &symbol, const long bar)
  {
   long day_start = DayStart(g_account.limits.reset_clock, g_account.limits.reset_hour, bar);
   if(DayIsOver(day_start) || !FundsAreSettled() || Funds() == g_account.funded.last_balance)
      return;
   g_account.funded.last_balance = Funds();
   SaveState(symbol);
  }

bool HasLostDay(const double equity)
  {
   if(g_account.limits.max_loss_percent > 0.0)
      return HasLostFundedDay(equity);
   return HasLost(equity, g_account.losses.day_equity, g_account.limits.daily_loss_percent);
  }

// True if trading ends now. The equity is between `lowest` and `highest`.
bool ReachesEnd(const double lowest, const double highest)
  {
   if(FinalReason() != "")
      return false;
   g_account.funded.lost_most = HasLost(highest, g_account.funded.starting_balance, g_account.limits.max_loss_percent);
   g_account.losses.drawn_down = HasLost(highest, g_account.losses.peak_equity, g_account.limits.drawdown_percent);
   g_account.funded.reached_target = FinalReason() == "" && IsAtTarget(lowest);
   return FinalReason() != "";
  }

// Takes note of the equity at this tick. True at the tick that reaches a limit or the target.
// Funds that no deal explains yet make no peak. Those that may be a transfer make no loss and no day's start either.
bool ReachesLimit(const SymbolRecord &symbol, const long bar, const double unexplained)
  {
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   double lowest = MathMin(equity, equity - MathMax(unexplained, g_account.late_transfer));
   double highest = MathMax(equity, equity - g_account.late_transfer);
   bool settled = FundsAreSettled();
   long day_start = DayStart(g_account.limits.reset_clock, g_account.limits.reset_hour, bar);
   bool has_new_start = NoteStartingBalance(settled);
   bool has_new_marks = settled && FollowDay(bar, day_start, equity);
   if(has_new_start || has_new_marks || lowest > g_account.losses.peak_equity)
     {
      g_account.losses.peak_equity = MathMax(g_account.losses.peak_equity, lowest);
      SaveMarks(symbol);
     }
   bool loses_day = !g_account.losses.day_lost && !DayIsOver(day_start) && HasLostDay(highest);
   g_account.losses.day_lost = g_account.losses.day_lost || loses_day;
   return ReachesEnd(lowest, highest) || loses_day;
  }

// A deposit or withdrawal leaves the percentages lost in the day and from the peak as they were.
void AllowForTransfer(const SymbolRecord &symbol, const double amount)
  {
   double after = AccountInfoDouble(ACCOUNT_EQUITY);
   double before = after - amount;
   double scale = before > 0.0 && after > 0.0 ? after / before : 0.0;
   g_account.losses.day_equity *= scale;
   g_account.losses.peak_equity *= scale;
   g_account.funded.day_balance *= scale;
   g_account.funded.last_balance = 0.0;
   MoveStartingBalance(amount);
   if(scale == 0.0)
      g_account.losses.day = 0;
   SaveMarks(symbol);
  }
