// Whether a symbol's last quote may be traded on. A shut market keeps its last one for days.

#define STALE_SECONDS 30

bool IsSameQuote(const MqlTick &one, const MqlTick &other)
  {
   return (long)one.time == (long)other.time && one.bid == other.bid && one.ask == other.ask;
  }

// The terminal has announced a tick of this symbol.
void NoteTick(SymbolRecord &symbol)
  {
   symbol.quoted_at = (long)TimeTradeServer();
   symbol.has_news = true;
  }

// TimeCurrent stands still when all markets are shut. TimeTradeServer runs on, but is as wrong as the computer's
// clock, so it only times how long ago a quote came.
bool IsFresh(const SymbolRecord &symbol)
  {
   return (long)TimeCurrent() - (long)symbol.tick.time <= STALE_SECONDS
          && (long)TimeTradeServer() - symbol.quoted_at <= STALE_SECONDS;
  }

// False if there is no quote, or it is stale.
bool ReadQuote(SymbolRecord &symbol, MqlTick &tick)
  {
   if(!symbol.listed)
      return false;
   if(!SymbolInfoTick(symbol.name, tick) || tick.bid <= 0.0 || tick.ask <= 0.0)
     {
      IsAvailable(symbol.name); // puts it back into the Market Watch, without which it has no quotes
      return false;
     }
   if(!IsSameQuote(tick, symbol.tick))
     {
      // The first quote that is seen may have come at any time.
      if((long)symbol.tick.time != 0)
         NoteTick(symbol);
      else
         symbol.quoted_at = (long)MathMax((double)symbol.quoted_at, (double)(long)tick.time);
      symbol.has_news = true;
      symbol.tick = tick;
     }
   return IsFresh(symbol);
  }

// Other symbols may have ticked since this quote.
long ServerTime(const MqlTick &tick)
  {
   return (long)MathMax((double)(long)tick.time, (double)(long)TimeCurrent());
  }
