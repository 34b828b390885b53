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

void LoadLimitInputs()
  {
   g_account.limits.daily_loss_percent = LimitInForce(InpMaxDailyLoss, MODEL_MAX_DAILY_LOSS_PERCENT);
   g_account.limits.drawdown_percent = LimitInForce(InpMaxDrawdown, MODEL_MAX_DRAWDOWN_PERCENT);
  }
