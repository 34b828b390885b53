// Which bar it is, and how many have passed, even while the chart's history is behind the ticks.

#define FIRST_SUNDAY     259200 // 4 January 1970, from which bars of every timeframe can be counted
#define CATCH_UP_SECONDS 60
#define WEEKDAYS_SECONDS 432000

long BarByTheClock(const ENUM_TIMEFRAMES timeframe, const long time)
  {
   return time - (time - FIRST_SUNDAY) % PeriodSeconds(timeframe);
  }

long BarsBehind(const SymbolRecord &symbol, const ENUM_TIMEFRAMES timeframe, const long now)
  {
   return (now - (long)iTime(symbol.name, timeframe, 0)) / PeriodSeconds(timeframe);
  }

void WatchChart(SymbolRecord &symbol, const long now)
  {
   if(BarsBehind(symbol, MODEL_TIMEFRAME, now) <= 0)
      symbol.behind_since = 0;
   else
      if(symbol.behind_since == 0)
         symbol.behind_since = now;
  }

long CurrentBar(const SymbolRecord &symbol, const ENUM_TIMEFRAMES timeframe, const long now)
  {
   return BarsBehind(symbol, timeframe, now) > 0 ? BarByTheClock(timeframe, now) : (long)iTime(symbol.name, timeframe, 0);
  }

bool TradesOnSaturdays(const SymbolRecord &symbol)
  {
   datetime from;
   datetime to;
   for(uint index = 0; SymbolInfoSessionTrade(symbol.name, SATURDAY, index, from, to); index++)
      if((long)to > DAY_SECONDS / 2) // on some clocks Friday's session runs past midnight
         return true;
   return false;
  }

// Seconds from a fixed Monday to a time on the server's clock, without Saturdays and Sundays.
long WeekdaySeconds(const long time)
  {
   long trading = ToTrading(g_account.clock, time);
   long second = SecondOfWeek(trading);
   return (trading - second) / WEEK_SECONDS * WEEKDAYS_SECONDS + (second < WEEKDAYS_SECONDS ? second : WEEKDAYS_SECONDS);
  }

int AgeByTheClock(const SymbolRecord &symbol, const ENUM_TIMEFRAMES timeframe, const long opened, const long now)
  {
   long first = BarByTheClock(timeframe, opened);
   long last = BarByTheClock(timeframe, now);
   bool skips_weekends = PeriodSeconds(timeframe) < WEEK_SECONDS && !TradesOnSaturdays(symbol);
   long seconds = skips_weekends ? WeekdaySeconds(last) - WeekdaySeconds(first) : last - first;
   return (int)(seconds / PeriodSeconds(timeframe));
  }

int AgeBars(const SymbolRecord &symbol, const ENUM_TIMEFRAMES timeframe, const long opened, const long now)
  {
   int by_chart = iBarShift(symbol.name, timeframe, (datetime)opened, false);
   bool behind = BarsBehind(symbol, timeframe, now) > 0;
   if(by_chart >= 0 && !behind)
      return by_chart;
   int by_clock = AgeByTheClock(symbol, timeframe, opened, now);
   // After a night or a holiday the chart lacks one bar, and after a restart it may have none yet.
   if(behind && (symbol.behind_since == 0 || now - symbol.behind_since < CATCH_UP_SECONDS))
      return (int)MathMin(by_clock, by_chart + 1);
   return by_chart < 0 ? by_clock : (int)MathMin(by_clock, (double)(by_chart + BarsBehind(symbol, timeframe, now)));
  }

// `time` is on the trading clock.
bool InRollover(const SymbolRecord &symbol, const ENUM_TIMEFRAMES timeframe, const long time)
  {
   long second = time % DAY_SECONDS;
   return PeriodSeconds(timeframe) < DAY_SECONDS && (second >= ROLLOVER_START || second < symbol.member.rollover_end);
  }
