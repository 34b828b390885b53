// The rules that override the model. Times here are on the trading clock.

bool g_stops_refused = false; // until the EA starts again

void ResetLossLimits()
  {
   g_state.day = 0;
   g_state.day_equity = 0.0;
   g_state.peak_equity = 0.0;
   g_state.day_lost = false;
   g_state.drawn_down = false;
  }

bool HasLost(const double equity, const double from, const double percent)
  {
   return percent > 0.0 && equity <= from * (1.0 - percent / 100.0) + 0.0000001;
  }

void UpdateLossLimits(const long bar_open)
  {
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   if(bar_open / DAY_SECONDS != g_state.day)
     {
      g_state.day = bar_open / DAY_SECONDS;
      g_state.day_equity = equity;
      g_state.day_lost = false;
     }
   g_state.peak_equity = MathMax(g_state.peak_equity, equity);
   if(HasLost(equity, g_state.day_equity, InpMaxDailyLoss))
      g_state.day_lost = true;
   if(HasLost(equity, g_state.peak_equity, InpMaxDrawdown))
      g_state.drawn_down = true;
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
  }

// Why everything must be closed at this bar, or "".
string FlatReason(const long bar_open, const int age_bars)
  {
   if(g_state.drawn_down)
      return "drawdown limit";
   if(g_stops_refused)
      return "stop loss refused";
   if(g_state.day_lost)
      return "daily loss limit";
   if(age_bars >= MODEL_LIFETIME_BARS)
      return "lifetime";
   if(MODEL_CLOSE_BEFORE_WEEKEND && SecondOfWeek(bar_open) + PeriodSeconds(MODEL_TIMEFRAME) > WEEKEND_START)
      return "weekend";
   return "";
  }

bool InRollover(const long time)
  {
   long second = time % DAY_SECONDS;
   return PeriodSeconds(MODEL_TIMEFRAME) < DAY_SECONDS && (second >= ROLLOVER_START || second < ROLLOVER_END);
  }
