// How long positions may stay open. It is saved beside the state, so that it binds whichever EA finds them.

struct Lifetime
  {
   ENUM_TIMEFRAMES   timeframe;
   int               bars;
   bool              ends_before_weekend;
  };

Lifetime g_lifetime; // the shortest of the models that have held the present positions
bool     g_lifetime_saved = false;

void ModelsLifetime(Lifetime &lifetime)
  {
   ZeroMemory(lifetime);
   lifetime.timeframe = MODEL_TIMEFRAME;
   lifetime.bars = MODEL_LIFETIME_BARS;
   lifetime.ends_before_weekend = MODEL_CLOSE_BEFORE_WEEKEND;
  }

long LifetimeSeconds(const Lifetime &lifetime)
  {
   return (long)lifetime.bars * PeriodSeconds(lifetime.timeframe);
  }

bool ReadLifetime(const long magic, Lifetime &lifetime)
  {
   Lifetime box[];
   string path = MagicPath(magic, ".lifetime");
   if(InTester() || !FileIsExist(path) || FileLoad(path, box) != 1 || box[0].bars < 1 || PeriodSeconds(box[0].timeframe) <= 0)
      return false;
   lifetime = box[0];
   return true;
  }

void SaveLifetime()
  {
   Lifetime box[];
   ArrayResize(box, 1);
   box[0] = g_lifetime;
   g_lifetime_saved = InTester() || (InCharge() && FileSave(StatePath(".partial"), box)
                                     && FileMove(StatePath(".partial"), 0, StatePath(".lifetime"), FILE_REWRITE));
  }

void LoadLifetime()
  {
   ModelsLifetime(g_lifetime);
   g_lifetime_saved = ReadLifetime(InpMagic, g_lifetime);
   if(g_ran_here && !g_lifetime_saved)
      SaveLifetime();
  }

// A new model can shorten the lifetime of open positions, never lengthen it. False if it cannot be saved.
bool RecordLifetime()
  {
   Lifetime due;
   ModelsLifetime(due);
   // While it only signals, g_held does not tell whether real positions are open.
   if(ArraySize(g_held) > 0 || InpSignalsOnly)
     {
      if(LifetimeSeconds(g_lifetime) < LifetimeSeconds(due))
         due = g_lifetime;
      due.ends_before_weekend = g_lifetime.ends_before_weekend || MODEL_CLOSE_BEFORE_WEEKEND;
     }
   bool same = due.timeframe == g_lifetime.timeframe && due.bars == g_lifetime.bars
               && due.ends_before_weekend == g_lifetime.ends_before_weekend;
   g_lifetime = due;
   if(!same || !g_lifetime_saved)
      SaveLifetime();
   return g_lifetime_saved;
  }

// Why a position that opened then must be closed, or "".
string ExpiryReason(const Lifetime &lifetime, const long opened, const long now)
  {
   if(AgeBars(lifetime.timeframe, opened, now) >= lifetime.bars)
      return "lifetime";
   long bar_open = ToTrading(g_clock, CurrentBar(lifetime.timeframe, now));
   if(lifetime.ends_before_weekend && SecondOfWeek(bar_open) + PeriodSeconds(lifetime.timeframe) > WEEKEND_START)
      return "weekend";
   return "";
  }

string OwnExpiryReason(const long now)
  {
   Lifetime lifetime;
   lifetime = g_lifetime;
   if(InpSignalsOnly)
      ModelsLifetime(lifetime);
   return ExpiryReason(lifetime, OldestOpenedAt(now), now);
  }
