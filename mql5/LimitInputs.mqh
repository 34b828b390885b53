// Which loss limits are in force: the model's, unless the trader has typed others.
//
// A chart keeps its inputs when a new model is deployed. The first version of the EA had the model's limits as the
// inputs' defaults, so what a chart has kept from then may be an old model's. So a looser value needs
// an input that the first version did not have.

#define THE_MODELS (-1.0)

bool IsLimitInput(const double percent)
  {
   return percent == THE_MODELS || (percent >= 0.0 && percent < 100.0);
  }

bool IsOverruled(const double given, const double models)
  {
   return !InpAllowLooserLimits && models > 0.0 && (given == 0.0 || given > models);
  }

double LimitInForce(const double given, const double models)
  {
   return given == THE_MODELS || !IsLimitInput(given) || IsOverruled(given, models) ? models : given;
  }

bool IsResetHour(const int hour)
  {
   return hour >= 0 && hour < 24;
  }

string CheckLimitInputs()
  {
   ClockRule rule;
   if(!IsLimitInput(InpMaxDailyLoss) || !IsLimitInput(InpMaxDrawdown) || !IsLimitInput(InpMaxLoss)
      || !IsLimitInput(InpProfitTarget))
      return "A loss limit or target is a percentage from 0 to below 100, or -1 for the model's.";
   if(InpStartingBalance < 0.0)
      return "The starting balance cannot be negative.";
   if(InpDayResetHour != -1 && !IsResetHour(InpDayResetHour))
      return "The hour at which the day resets is from 0 to 23, or -1 for the model's.";
   if(!IsEmpty(InpDayResetClock) && !ParseRule(InpDayResetClock, rule))
      return InpDayResetClock + " is not a clock rule for the day's reset. Use ny+7, cet, utc, or an offset such as utc+3.";
   return "";
  }

bool AnyIsOverruled()
  {
   return IsOverruled(InpMaxDailyLoss, MODEL_MAX_DAILY_LOSS_PERCENT) || IsOverruled(InpMaxDrawdown, MODEL_MAX_DRAWDOWN_PERCENT)
          || IsOverruled(InpMaxLoss, MODEL_MAX_LOSS_PERCENT) || IsOverruled(InpProfitTarget, MODEL_PROFIT_TARGET_PERCENT);
  }

void LoadLimitInputs()
  {
   g_account.limits.daily_loss_percent = LimitInForce(InpMaxDailyLoss, MODEL_MAX_DAILY_LOSS_PERCENT);
   g_account.limits.drawdown_percent = LimitInForce(InpMaxDrawdown, MODEL_MAX_DRAWDOWN_PERCENT);
   g_account.limits.max_loss_percent = LimitInForce(InpMaxLoss, MODEL_MAX_LOSS_PERCENT);
   g_account.limits.target_percent = LimitInForce(InpProfitTarget, MODEL_PROFIT_TARGET_PERCENT);
   g_account.limits.reset_hour = IsResetHour(InpDayResetHour) ? InpDayResetHour : MODEL_DAY_RESET_HOUR;
   if(IsEmpty(InpDayResetClock) || !ParseRule(InpDayResetClock, g_account.limits.reset_clock))
      ParseRule(MODEL_DAY_RESET_CLOCK, g_account.limits.reset_clock);
  }
