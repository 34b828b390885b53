// How long positions may stay open.

void ModelsLifetime(const SymbolRecord &symbol, Lifetime &lifetime)
  {
   ZeroMemory(lifetime);
   lifetime.timeframe = MODEL_TIMEFRAME;
   lifetime.bars = symbol.member.lifetime_bars;
   lifetime.ends_before_weekend = symbol.member.close_before_weekend;
  }

bool IsModels(const SymbolRecord &symbol, const Lifetime &lifetime)
  {
   return lifetime.timeframe == MODEL_TIMEFRAME && lifetime.bars == symbol.member.lifetime_bars
          && lifetime.ends_before_weekend == symbol.member.close_before_weekend;
  }

// Why a position that opened then must be closed, or "".
string ExpiryReason(const SymbolRecord &symbol, const Lifetime &lifetime, const long opened, const long now)
  {
   if(AgeBars(symbol, lifetime.timeframe, opened, now) >= lifetime.bars)
      return "lifetime";
   long bar_open = ToTrading(g_account.clock, CurrentBar(symbol, lifetime.timeframe, now));
   if(lifetime.ends_before_weekend && SecondOfWeek(bar_open) + PeriodSeconds(lifetime.timeframe) > WEEKEND_START)
      return "weekend";
   return "";
  }

// The same, but "" while the rollover holds the close back.
string DueReason(const SymbolRecord &symbol, const Lifetime &lifetime, const Holding &holding, const long now)
  {
   if(InRollover(symbol, lifetime.timeframe, ToTrading(g_account.clock, now)))
      return "";
   return ExpiryReason(symbol, lifetime, OpenedAt(holding), now);
  }
