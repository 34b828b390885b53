// Which bar it is, and how many have passed, even while the chart's history is behind the ticks.

#define FIRST_SUNDAY     259200 // 4 January 1970, from which bars of every timeframe can be counted
#define CATCH_UP_SECONDS 60

long g_behind_since = 0;

long BarByTheClock(const ENUM_TIMEFRAMES timeframe, const long time)
  {
   return time - (time - FIRST_SUNDAY) % PeriodSeconds(timeframe);
  }

long BarsBehind(const ENUM_TIMEFRAMES timeframe, const long now)
  {
   return (now - (long)iTime(_Symbol, timeframe, 0)) / PeriodSeconds(timeframe);
  }

void WatchChart(const long now)
  {
   if(BarsBehind(MODEL_TIMEFRAME, now) <= 0)
      g_behind_since = 0;
   else
      if(g_behind_since == 0)
         g_behind_since = now;
  }

long CurrentBar(const ENUM_TIMEFRAMES timeframe, const long now)
  {
   return BarsBehind(timeframe, now) > 0 ? BarByTheClock(timeframe, now) : (long)iTime(_Symbol, timeframe, 0);
  }

int AgeBars(const ENUM_TIMEFRAMES timeframe, const long opened, const long now)
  {
   int by_chart = iBarShift(_Symbol, timeframe, (datetime)opened, false);
   long behind = BarsBehind(timeframe, now);
   if(by_chart >= 0 && behind <= 0)
      return by_chart;
   int by_clock = (int)((BarByTheClock(timeframe, now) - BarByTheClock(timeframe, opened)) / PeriodSeconds(timeframe));
   if(by_chart < 0)
      return by_clock;
   // At the first tick after a weekend the chart lacks one bar, not two days of them.
   if(g_behind_since == 0 || now - g_behind_since < CATCH_UP_SECONDS)
      behind = 1;
   return (int)MathMin(by_clock, (double)(by_chart + behind));
  }

// `time` is on the trading clock.
bool InRollover(const ENUM_TIMEFRAMES timeframe, const long time)
  {
   long second = time % DAY_SECONDS;
   return PeriodSeconds(timeframe) < DAY_SECONDS && (second >= ROLLOVER_START || second < ROLLOVER_END);
  }
