// Clock rules, and their conversion to the trading clock: New York plus seven hours.

#define MINUTE_SECONDS 60
#define HOUR_SECONDS   3600
#define DAY_SECONDS    86400
#define WEEK_SECONDS   604800

#define ZONE_NEW_YORK  0
#define ZONE_LONDON    1
#define ZONE_UTC       2
#define ZONES          3
#define FIRST_HOURS    (-19)
#define CLOCK_RULES    117 // three zones, each from 19 hours behind to 19 ahead

// A wall clock that runs `hours` ahead of `zone` and changes to summer time with it.
struct ClockRule
  {
   int               zone;
   int               hours;
  };

// One year and its summer times, in UTC.
struct Summer
  {
   long              year_start;
   long              year_end;
   long              new_york_start;
   long              new_york_end;
   long              london_start;
   long              london_end;
  };

Summer g_summer;

// Seconds since Monday 00:00. 1 January 1970 was a Thursday.
long SecondOfWeek(const long time)
  {
   return (time + 3 * DAY_SECONDS) % WEEK_SECONDS;
  }

long DateSeconds(const int year, const int month, const int day)
  {
   MqlDateTime date;
   ZeroMemory(date);
   date.year = year;
   date.mon = month;
   date.day = day;
   return (long)StructToTime(date);
  }

long SundayFrom(const int year, const int month, const int day)
  {
   long date = DateSeconds(year, month, day);
   return date + 6 * DAY_SECONDS - SecondOfWeek(date);
  }

void LoadSummer(const long time)
  {
   if(time >= g_summer.year_start && time < g_summer.year_end)
      return;
   MqlDateTime date;
   TimeToStruct((datetime)time, date);
   int year = date.year;
   g_summer.year_start = DateSeconds(year, 1, 1);
   g_summer.year_end = DateSeconds(year + 1, 1, 1);
   g_summer.new_york_start = (year >= 2007 ? SundayFrom(year, 3, 8) : SundayFrom(year, 4, 1)) + 7 * HOUR_SECONDS;
   g_summer.new_york_end = (year >= 2007 ? SundayFrom(year, 11, 1) : SundayFrom(year, 10, 25)) + 6 * HOUR_SECONDS;
   g_summer.london_start = SundayFrom(year, 3, 25) + HOUR_SECONDS;
   g_summer.london_end = SundayFrom(year, 10, 25) + HOUR_SECONDS;
  }

long UtcToTrading(const long utc)
  {
   LoadSummer(utc);
   bool summer = utc >= g_summer.new_york_start && utc < g_summer.new_york_end;
   return utc + (TRADING_CLOCK_HOURS - (summer ? 4 : 5)) * HOUR_SECONDS;
  }

long ToTrading(const ClockRule &rule, const long time)
  {
   long wall = time - rule.hours * HOUR_SECONDS;
   if(rule.zone == ZONE_NEW_YORK)
      return wall + TRADING_CLOCK_HOURS * HOUR_SECONDS;
   if(rule.zone == ZONE_LONDON)
     {
      // The hour that spring skips is its first moment; the hour that autumn repeats is winter time.
      LoadSummer(wall);
      if(wall >= g_summer.london_start && wall < g_summer.london_end)
         wall = wall - HOUR_SECONDS > g_summer.london_start ? wall - HOUR_SECONDS : g_summer.london_start;
     }
   return UtcToTrading(wall);
  }

// When `rule` last struck `hour`. Both times are on the trading clock.
long DayStart(const ClockRule &rule, const int hour, const long time)
  {
   long wall = (time / DAY_SECONDS + 1) * DAY_SECONDS + hour * HOUR_SECONDS;
   while(ToTrading(rule, wall) > time)
      wall -= DAY_SECONDS;
   return ToTrading(rule, wall);
  }

void NthRule(const int index, ClockRule &rule)
  {
   rule.zone = index % ZONES;
   rule.hours = FIRST_HOURS + index / ZONES;
  }

int RuleIndex(const ClockRule &rule)
  {
   return (rule.hours - FIRST_HOURS) * ZONES + rule.zone;
  }

string RuleName(const ClockRule &rule)
  {
   string name = "utc";
   if(rule.zone == ZONE_NEW_YORK)
      name = "ny";
   if(rule.zone == ZONE_LONDON)
      name = "london";
   if(rule.hours > 0)
      name += "+";
   if(rule.hours != 0)
      name += IntegerToString(rule.hours);
   return name;
  }

// Reads the same spellings as the --clock option.
bool ParseRule(const string text, ClockRule &rule)
  {
   string name = text;
   StringToLower(name);
   StringReplace(name, " ", "");
   StringReplace(name, "gmt", "utc");
   StringReplace(name, "+0", "");
   if(name == "eu" || name == "eet")
      name = "london+2";
   if(name == "cet")
      name = "london+1";
   for(int index = 0; index < CLOCK_RULES; index++)
     {
      NthRule(index, rule);
      if(RuleName(rule) == name)
         return true;
     }
   return false;
  }
