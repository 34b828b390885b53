// Exports the chart's closed bars, and the symbol's specification and measured spreads, for `goexplore sync --file`.
// It writes MQL5\Files\SYMBOL_TF.csv and SYMBOL_TF.toml, and sends no order.
#property copyright   "goexplore, MIT licence"
#property version     "1.00"
#property description "Exports this chart's bars and specification for goexplore."
#property script_show_inputs

input bool InpReplace = false; // Replace the files of an earlier export

#define FIRST_REQUEST_BARS 100000
#define LOAD_ATTEMPTS      120
#define QUIET_ATTEMPTS     3
#define PAUSE_MILLISECONDS 1000

#define DAY_SECONDS      86400
#define HOURS_A_WEEK     168
#define TICK_DAYS        28
#define TICK_ATTEMPTS    3
#define MOST_FAILED_DAYS 3  // each may have cost a long wait for a download that does not come
#define PROMPT_SECONDS   10 // a tick this soon after a bar's time is its first, even with no earlier tick to show it
#define UNMEASURED       (-1.0)

// The first tick of a bar; `time` is 0 for a bar without one.
struct Opening
  {
   long              time;
   double            spread_points;
  };

// The mean spread at bars' opens in each hour of the week.
double g_hourly_spreads[];
int    g_measured_bars = 0;
long   g_last_tick = 0;

bool g_write_failed = false;

void WriteLine(const int file, const string line)
  {
   if(FileWriteString(file, line + "\r\n") == 0)
      g_write_failed = true;
  }

int OpenDraft(const string name)
  {
   int file = FileOpen(name + ".partial", FILE_WRITE | FILE_TXT | FILE_ANSI, '\t', CP_UTF8);
   if(file == INVALID_HANDLE)
      g_write_failed = true;
   return file;
  }

// History arrives lazily: ask until the count stays the same. Position 0, the forming bar, is left out.
int LoadBars(MqlRates &rates[])
  {
   int count = 0;
   int quiet = 0;
   for(int attempt = 0; attempt < LOAD_ATTEMPTS && !IsStopped(); attempt++)
     {
      // Asking for more than there is starts a download. "Unlimited" bars would be too much to ask at once.
      int wanted = (int)MathMin(TerminalInfoInteger(TERMINAL_MAXBARS) - 1, MathMax(FIRST_REQUEST_BARS, 2.0 * count));
      int copied = CopyRates(_Symbol, _Period, 1, wanted, rates);
      quiet = copied > 0 && copied == count ? quiet + 1 : 0;
      count = copied;
      if(quiet == QUIET_ATTEMPTS)
         return count;
      Sleep(PAUSE_MILLISECONDS);
     }
   return 0;
  }

// Ticks arrive lazily too. False if the day's may be incomplete.
bool LoadTicks(const long day_start, MqlTick &ticks[])
  {
   for(int attempt = 0; attempt < TICK_ATTEMPTS && !IsStopped(); attempt++)
     {
      ResetLastError();
      int count = CopyTicksRange(_Symbol, ticks, COPY_TICKS_INFO, (ulong)day_start * 1000, (ulong)(day_start + DAY_SECONDS) * 1000 - 1);
      int error = GetLastError();
      bool whole = count >= 0 && error == 0;
      ArrayResize(ticks, whole ? count : 0);
      if(whole || error == ERR_HISTORY_NOT_FOUND)
         return true;
      Sleep(PAUSE_MILLISECONDS);
     }
   return false;
  }

// Fills `openings`, which has a place for every bar from `first_bar` on, from the newest day back to `first_day`.
void FindOpenings(const long first_bar, const long first_day, Opening &openings[])
  {
   int failed_days = 0;
   MqlTick ticks[];
   for(long day = first_day + TICK_DAYS; day >= first_day && failed_days < MOST_FAILED_DAYS && !IsStopped(); day--)
     {
      if(!LoadTicks(day * DAY_SECONDS, ticks))
         failed_days++;
      for(int index = ArraySize(ticks) - 1; index >= 0; index--)
        {
         long time = (long)ticks[index].time;
         int bar = (int)((time - first_bar) / PeriodSeconds(_Period));
         if(ticks[index].bid <= 0.0 || ticks[index].ask < ticks[index].bid || bar < 0 || bar >= ArraySize(openings))
            continue;
         openings[bar].time = time;
         openings[bar].spread_points = (ticks[index].ask - ticks[index].bid) / _Point;
         if(time > g_last_tick)
            g_last_tick = time;
        }
     }
  }

bool HasBar(const long time)
  {
   return (long)iTime(_Symbol, _Period, iBarShift(_Symbol, _Period, (datetime)time, false)) == time;
  }

// 1 January 1970 was a Thursday.
int HourOfWeek(const long time)
  {
   return (int)((time + 3 * DAY_SECONDS) / 3600 % HOURS_A_WEEK);
  }

void AverageOpenings(const long first_bar, const Opening &openings[])
  {
   double sums[HOURS_A_WEEK];
   int counts[HOURS_A_WEEK];
   ArrayInitialize(sums, 0.0);
   ArrayInitialize(counts, 0);
   long bar_seconds = PeriodSeconds(_Period);
   bool begun = false;
   for(int bar = 0; bar < ArraySize(openings); bar++)
     {
      if(openings[bar].time == 0)
         continue;
      long bar_time = first_bar + bar * bar_seconds;
      // Where the ticks start, or resume after leaving a bar out, they may do so in the middle of a bar.
      bool resumes = !begun || (openings[bar - 1].time == 0 && HasBar(bar_time - bar_seconds));
      begun = true;
      if(resumes && openings[bar].time - bar_time > PROMPT_SECONDS)
         continue;
      sums[HourOfWeek(bar_time)] += openings[bar].spread_points;
      counts[HourOfWeek(bar_time)]++;
      g_measured_bars++;
     }
   ArrayResize(g_hourly_spreads, HOURS_A_WEEK);
   double total = 0.0;
   for(int hour = 0; hour < HOURS_A_WEEK; hour++)
     {
      g_hourly_spreads[hour] = counts[hour] == 0 ? UNMEASURED : sums[hour] / counts[hour];
      total += sums[hour];
     }
   if(total == 0.0)
      g_measured_bars = 0; // a feed whose ask only copies its bid
  }

// A bar's own spread is the least within it. Orders pay the one at its first tick.
void MeasureSpreads()
  {
   long bar_seconds = PeriodSeconds(_Period);
   long last_bar = (long)iTime(_Symbol, _Period, 0);
   long first_day = (long)MathMin((double)(long)TimeCurrent(), (double)(last_bar + bar_seconds - 1)) / DAY_SECONDS - TICK_DAYS;
   int earlier_bars = (int)((last_bar - first_day * DAY_SECONDS) / bar_seconds) + 1;
   Opening openings[];
   ArrayResize(openings, earlier_bars + 1);
   for(int bar = 0; bar < ArraySize(openings); bar++)
      openings[bar].time = 0;
   long first_bar = last_bar - earlier_bars * bar_seconds;
   FindOpenings(first_bar, first_day, openings);
   AverageOpenings(first_bar, openings);
  }

void WriteBars(const string name, const MqlRates &rates[], const int count)
  {
   int file = OpenDraft(name);
   if(file == INVALID_HANDLE)
      return;
   WriteLine(file, "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>");
   for(int bar = 0; bar < count; bar++)
      WriteLine(file, TimeToString(rates[bar].time, TIME_DATE) + "\t" + TimeToString(rates[bar].time, TIME_SECONDS)
                + "\t" + DoubleToString(rates[bar].open, _Digits) + "\t" + DoubleToString(rates[bar].high, _Digits)
                + "\t" + DoubleToString(rates[bar].low, _Digits) + "\t" + DoubleToString(rates[bar].close, _Digits)
                + "\t" + IntegerToString(rates[bar].tick_volume) + "\t" + IntegerToString(rates[bar].real_volume)
                + "\t" + IntegerToString(rates[bar].spread));
   FileClose(file);
  }

string Quoted(const string text)
  {
   string escaped = text;
   StringReplace(escaped, "\\", "\\\\");
   StringReplace(escaped, "\"", "\\\"");
   return "\"" + escaped + "\"";
  }

void WriteText(const int file, const string key, const string value)
  {
   if(StringLen(value) > 0)
      WriteLine(file, key + " = " + Quoted(value));
  }

void WriteNumber(const int file, const string key, const double value)
  {
   WriteLine(file, key + " = " + DoubleToString(value, 8));
  }

void WriteFlag(const int file, const string key, const bool value)
  {
   if(value)
      WriteLine(file, key + " = true");
   else
      WriteLine(file, key + " = false");
  }

// SYMBOL_SWAP_MODE_POINTS becomes "points".
string ShortName(const string constant, const string prefix)
  {
   string name = StringSubstr(constant, StringLen(prefix));
   StringToLower(name);
   return name;
  }

string DayName(const int day)
  {
   return ShortName(EnumToString((ENUM_DAY_OF_WEEK)day), "");
  }

string CalcModeName()
  {
   ENUM_SYMBOL_CALC_MODE mode = (ENUM_SYMBOL_CALC_MODE)SymbolInfoInteger(_Symbol, SYMBOL_TRADE_CALC_MODE);
   if(mode == SYMBOL_CALC_MODE_CFDINDEX)
      return "cfd_index";
   if(mode == SYMBOL_CALC_MODE_CFDLEVERAGE)
      return "cfd_leverage";
   return ShortName(EnumToString(mode), "SYMBOL_CALC_MODE_");
  }

string TripleDayName()
  {
   long day = SymbolInfoInteger(_Symbol, SYMBOL_SWAP_ROLLOVER3DAYS);
   bool charges_weekends = SymbolInfoDouble(_Symbol, SYMBOL_SWAP_SATURDAY) > 0.0 && SymbolInfoDouble(_Symbol, SYMBOL_SWAP_SUNDAY) > 0.0;
   if(charges_weekends || day < SUNDAY || day > SATURDAY)
      return "none";
   return DayName((int)day);
  }

string HourText(const long seconds)
  {
   return IntegerToString(seconds / 3600, 2, '0') + ":" + IntegerToString(seconds % 3600 / 60, 2, '0');
  }

void WriteSessions(const int file)
  {
   string sessions = "";
   for(int count = 1; count <= 7; count++)
     {
      int day = count % 7;
      datetime from;
      datetime to;
      for(uint index = 0; SymbolInfoSessionTrade(_Symbol, (ENUM_DAY_OF_WEEK)day, index, from, to); index++)
        {
         // Only the time of day counts; a session that ends at midnight ends at 24:00.
         long end = (long)to % 86400;
         sessions += "    " + Quoted(DayName(day) + " " + HourText((long)from % 86400) + "-" + HourText(end == 0 ? 86400 : end)) + ",\r\n";
        }
     }
   if(sessions != "")
      WriteLine(file, "sessions = [\r\n" + sessions + "]");
  }

void WriteSpreads(const int file)
  {
   if(g_measured_bars == 0)
      return;
   string measured_on = TimeToString((datetime)g_last_tick, TIME_DATE);
   StringReplace(measured_on, ".", "-");
   WriteLine(file, "spreads_measured_on = " + measured_on);
   WriteLine(file, "hourly_spread_points = [");
   for(int day = 0; day < 7; day++)
     {
      string line = "   ";
      for(int hour = 0; hour < 24; hour++)
         line += " " + DoubleToString(g_hourly_spreads[day * 24 + hour], 2) + ",";
      WriteLine(file, line + " # " + DayName((day + 1) % 7));
     }
   WriteLine(file, "]");
  }

void WriteMargin(const int file)
  {
   double tick_size = SymbolInfoDouble(_Symbol, SYMBOL_TRADE_TICK_SIZE);
   double tick_value = SymbolInfoDouble(_Symbol, SYMBOL_TRADE_TICK_VALUE);
   if(CalcModeName() == "cfd_index" && tick_size > 0.0 && tick_value > 0.0)
      WriteNumber(file, "tick_value_ratio", tick_value / tick_size);
   double buy_rate = 0.0;
   double sell_rate = 0.0;
   double maintenance_rate = 0.0;
   if(SymbolInfoMarginRate(_Symbol, ORDER_TYPE_BUY, buy_rate, maintenance_rate)
      && SymbolInfoMarginRate(_Symbol, ORDER_TYPE_SELL, sell_rate, maintenance_rate) && MathMax(buy_rate, sell_rate) > 0.0)
      WriteNumber(file, "margin_rate", MathMax(buy_rate, sell_rate));
   WriteNumber(file, "margin_initial", SymbolInfoDouble(_Symbol, SYMBOL_MARGIN_INITIAL));
   WriteNumber(file, "margin_hedged", SymbolInfoDouble(_Symbol, SYMBOL_MARGIN_HEDGED));
   WriteFlag(file, "margin_hedged_use_leg", SymbolInfoInteger(_Symbol, SYMBOL_MARGIN_HEDGED_USE_LEG) != 0);
  }

void WriteAccount(const int file)
  {
   long leverage = AccountInfoInteger(ACCOUNT_LEVERAGE);
   if(leverage <= 0)
      return; // not logged in
   WriteText(file, "deposit_currency", AccountInfoString(ACCOUNT_CURRENCY));
   WriteLine(file, "leverage = " + IntegerToString(leverage));
   WriteFlag(file, "netting", AccountInfoInteger(ACCOUNT_MARGIN_MODE) != ACCOUNT_MARGIN_MODE_RETAIL_HEDGING);
   if(AccountInfoInteger(ACCOUNT_MARGIN_SO_MODE) == ACCOUNT_STOPOUT_MODE_PERCENT)
      WriteNumber(file, "stop_out_percent", AccountInfoDouble(ACCOUNT_MARGIN_SO_SO));
  }

void WriteSpecification(const string name)
  {
   int file = OpenDraft(name);
   if(file == INVALID_HANDLE)
      return;
   WriteLine(file, "# From the terminal. Commission is not among its values: add commission_entry and commission_exit.");
   WriteLine(file, "digits = " + IntegerToString(_Digits));
   WriteNumber(file, "contract_size", SymbolInfoDouble(_Symbol, SYMBOL_TRADE_CONTRACT_SIZE));
   WriteNumber(file, "volume_min", SymbolInfoDouble(_Symbol, SYMBOL_VOLUME_MIN));
   WriteNumber(file, "volume_max", SymbolInfoDouble(_Symbol, SYMBOL_VOLUME_MAX));
   WriteNumber(file, "volume_step", SymbolInfoDouble(_Symbol, SYMBOL_VOLUME_STEP));
   WriteText(file, "currency_base", SymbolInfoString(_Symbol, SYMBOL_CURRENCY_BASE));
   WriteText(file, "currency_profit", SymbolInfoString(_Symbol, SYMBOL_CURRENCY_PROFIT));
   WriteText(file, "currency_margin", SymbolInfoString(_Symbol, SYMBOL_CURRENCY_MARGIN));
   WriteText(file, "calc_mode", CalcModeName());
   WriteMargin(file);
   ENUM_SYMBOL_SWAP_MODE swap_mode = (ENUM_SYMBOL_SWAP_MODE)SymbolInfoInteger(_Symbol, SYMBOL_SWAP_MODE);
   WriteText(file, "swap_mode", ShortName(EnumToString(swap_mode), "SYMBOL_SWAP_MODE_"));
   WriteNumber(file, "swap_long", SymbolInfoDouble(_Symbol, SYMBOL_SWAP_LONG));
   WriteNumber(file, "swap_short", SymbolInfoDouble(_Symbol, SYMBOL_SWAP_SHORT));
   WriteText(file, "swap_triple_day", TripleDayName());
   WriteAccount(file);
   WriteSessions(file);
   WriteSpreads(file);
   FileClose(file);
  }

string ExportChart()
  {
   string timeframe = StringSubstr(EnumToString(_Period), StringLen("PERIOD_"));
   string stem = _Symbol + "_" + timeframe;
   StringReplace(stem, "/", "");
   StringReplace(stem, "*", "");
   string bars_name = stem + ".csv";
   string specification_name = stem + ".toml";
   if(timeframe == "MN1")
      return "Monthly bars are too few to learn from. Choose a timeframe up to W1.";
   if(!InpReplace && (FileIsExist(bars_name) || FileIsExist(specification_name)))
      return bars_name + " or its .toml already exists. Run the script again with Replace set to true.";
   MqlRates rates[];
   int count = LoadBars(rates);
   if(count == 0)
      return "The history of " + _Symbol + " is missing or still loading. Check the connection, and run the script again.";
   MeasureSpreads();
   WriteBars(bars_name, rates, count);
   WriteSpecification(specification_name);
   if(g_write_failed || !FileMove(specification_name + ".partial", 0, specification_name, FILE_REWRITE)
      || !FileMove(bars_name + ".partial", 0, bars_name, FILE_REWRITE))
     {
      FileDelete(bars_name + ".partial");
      FileDelete(specification_name + ".partial");
      return "Cannot write " + bars_name + ". Free some disk space, and close any program that has it open.";
     }
   string report = "Exported " + IntegerToString(count) + " bars to " + TerminalInfoString(TERMINAL_DATA_PATH)
                   + "\\MQL5\\Files\\" + bars_name + ". Keep the .toml beside it, and run: goexplore sync --file " + bars_name;
   if(g_measured_bars > 0)
      report += " (Spreads are measured at the opens of " + IntegerToString(g_measured_bars) + " bars.)";
   else
      report += " (No spreads are measured: the terminal gave no ticks that show them. Run the script again once it is connected.)";
   if(count >= TerminalInfoInteger(TERMINAL_MAXBARS) - 1)
      report += " (Max bars in chart cut the history: raise it in Tools, Options, Charts, and restart.)";
   return report;
  }

void OnStart()
  {
   Alert(ExportChart());
  }
