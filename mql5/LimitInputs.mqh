// Which loss limits are in force: the model's, unless the trader has typed others.
//
// A chart keeps its inputs when a new model is deployed. The first version of the EA had the model's limits as the
// inputs' defaults, so what a chart has kept from then may be an old model's. Such a value can only tighten a limit.

#define THE_MODELS (-1.0)

struct LimitInputs
  {
   double            daily_loss_percent;
   double            drawdown_percent;
  };

LimitInputs g_limits;

bool IsLimitInput(const double percent)
  {
   return percent == THE_MODELS || (percent >= 0.0 && percent < 100.0);
  }

double LimitInForce(const double given, const double kept, const double models)
  {
   if(given == THE_MODELS || !IsLimitInput(given))
      return models;
   bool looser = models > 0.0 && (given == 0.0 || given > models);
   return given == kept && looser ? models : given;
  }

// The inputs that have not been changed since the first version ran here; THE_MODELS for one that has.
void LoadKeptInputs(LimitInputs &kept)
  {
   kept.daily_loss_percent = THE_MODELS;
   kept.drawdown_percent = THE_MODELS;
   LimitInputs box[];
   bool upgraded = g_ran_here && !FileIsExist(StatePath(".lifetime")); // the first version saved none
   if(!upgraded && (!g_ran_here || !FileIsExist(StatePath(".inputs")) || FileLoad(StatePath(".inputs"), box) != 1))
      return;
   if(upgraded || box[0].daily_loss_percent == InpMaxDailyLoss)
      kept.daily_loss_percent = InpMaxDailyLoss;
   if(upgraded || box[0].drawdown_percent == InpMaxDrawdown)
      kept.drawdown_percent = InpMaxDrawdown;
   ArrayResize(box, 1);
   box[0] = kept;
   FileSave(StatePath(".inputs"), box);
  }

void LoadLimitInputs()
  {
   LimitInputs kept;
   LoadKeptInputs(kept);
   g_limits.daily_loss_percent = LimitInForce(InpMaxDailyLoss, kept.daily_loss_percent, MODEL_MAX_DAILY_LOSS_PERCENT);
   g_limits.drawdown_percent = LimitInForce(InpMaxDrawdown, kept.drawdown_percent, MODEL_MAX_DRAWDOWN_PERCENT);
  }
