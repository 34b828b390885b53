// Which clock the server keeps. The model's own clock is that of its training file, and may be another.
//
// The currency week runs from Monday 00:00 to Saturday 00:00 on the trading clock; metals and indices open
// an hour later. Each rule is scored by how many of the past year's weeks it puts there.

#define HISTORY_BARS      6600 // a year of H1, so that it holds both changes of summer time
#define OPEN_SCORE        2
#define CLOSE_SCORE       3    // counts more: some brokers open late while only America has summer time
#define FEWEST_WEEKS      2
#define SETTLED_FIT       0.7
#define PLAUSIBLE_FIT     0.35
#define CONTRADICTED_FIT  0.8  // of the best rule's
#define DRIFT_SECONDS     1200 // how wrong the computer's clock may be

// Counts weeks from Saturday noon, when no currency trades on any clock.
long WeekNumber(const long time)
  {
   return (time + 4 * DAY_SECONDS + 12 * HOUR_SECONDS) / WEEK_SECONDS;
  }

bool IsCurrencyPair(const string symbol_name)
  {
   long mode = SymbolInfoInteger(symbol_name, SYMBOL_TRADE_CALC_MODE);
   string base = SymbolInfoString(symbol_name, SYMBOL_CURRENCY_BASE);
   return (mode == SYMBOL_CALC_MODE_FOREX || mode == SYMBOL_CALC_MODE_FOREX_NO_LEVERAGE)
          && base != SymbolInfoString(symbol_name, SYMBOL_CURRENCY_PROFIT)
          && StringFind("XAU XAG XPT XPD BTC ETH", base) < 0;
  }

// The tester's open-prices mode stops an EA that asks for a timeframe below the tested one.
bool HoursAreHidden()
  {
   return InTester() && PeriodSeconds(MODEL_TIMEFRAME) > HOUR_SECONDS;
  }

bool BarHolds(const long bar_open, const long bar_seconds, const long second_of_week)
  {
   return SecondOfWeek(bar_open - second_of_week + bar_seconds - 1) < bar_seconds;
  }

// Fills `fits` with each rule's share of the full score and returns the best. All are 0 with too few weeks.
double FitWeeks(const string symbol_name, double &fits[])
  {
   ArrayResize(fits, CLOCK_RULES);
   ArrayInitialize(fits, 0.0);
   ENUM_TIMEFRAMES timeframe = PERIOD_H1;
   if(HoursAreHidden())
      timeframe = MODEL_TIMEFRAME;
   long bar_seconds = PeriodSeconds(timeframe);
   long opening = IsCurrencyPair(symbol_name) ? 0 : HOUR_SECONDS;
   datetime times[];
   // In that mode the first timeframe asked of a symbol is the lowest that it serves from then on.
   if(InTester())
      CopyTime(symbol_name, MODEL_TIMEFRAME, 0, 1, times);
   // Asking for more than "Max bars in chart" can fail whole.
   int wanted = InTester() ? HISTORY_BARS : (int)MathMin(HISTORY_BARS, TerminalInfoInteger(TERMINAL_MAXBARS) - 1);
   int count = CopyTime(symbol_name, timeframe, 0, wanted, times);
   int weeks = 0;
   for(int bar = 1; bar < count; bar++)
     {
      long last = (long)times[bar - 1];
      long first = (long)times[bar];
      if(first - last < bar_seconds + DAY_SECONDS || WeekNumber(first) != WeekNumber(last) + 1
         || first < (long)times[count - 1] - 55 * WEEK_SECONDS)
         continue;
      weeks++;
      for(int index = 0; index < CLOCK_RULES; index++)
        {
         ClockRule rule;
         NthRule(index, rule);
         if(BarHolds(ToTrading(rule, first), bar_seconds, opening))
            fits[index] += OPEN_SCORE;
         if(BarHolds(ToTrading(rule, last), bar_seconds, 5 * DAY_SECONDS - 1))
            fits[index] += CLOSE_SCORE;
        }
     }
   double best = 0.0;
   for(int each = 0; each < CLOCK_RULES; each++)
     {
      fits[each] = weeks < FEWEST_WEEKS ? 0.0 : fits[each] / (weeks * (OPEN_SCORE + CLOSE_SCORE));
      best = MathMax(best, fits[each]);
     }
   return best;
  }

// The fit of the first of the model's currency pairs, or of its other symbols, that has enough weeks.
double FitMembers(const SymbolRecord &symbols[], const bool pairs, double &fits[])
  {
   double best = 0.0;
   for(int index = 0; index < MemberCount() && best == 0.0; index++)
      if(symbols[index].listed && IsCurrencyPair(symbols[index].name) == pairs)
         best = FitWeeks(symbols[index].name, fits);
   return best;
  }

// Stocks and crypto do not keep the currency week, so the server's EURUSD speaks for them.
double FitServer(const SymbolRecord &symbols[], double &fits[])
  {
   ArrayResize(fits, CLOCK_RULES);
   ArrayInitialize(fits, 0.0);
   double best = FitMembers(symbols, true, fits);
   if(best == 0.0 && BrokersName("EURUSD") != "")
      best = FitWeeks(BrokersName("EURUSD"), fits);
   return best == 0.0 ? FitMembers(symbols, false, fits) : best;
  }

// In the tester TimeGMT is the server's time, and tells nothing.
bool AgreesWithGmt(const ClockRule &rule)
  {
   if(InTester())
      return true;
   long error = ToTrading(rule, (long)TimeTradeServer()) - UtcToTrading((long)TimeGMT());
   return error > -DRIFT_SECONDS && error < DRIFT_SECONDS;
  }

string GmtContradiction()
  {
   double hours = (double)((long)TimeTradeServer() - (long)TimeGMT()) / HOUR_SECONDS;
   return "the server is " + DoubleToString(hours, 1) + " hours ahead of GMT by this computer's clock. "
          + "Correct the computer's time and zone or the server clock input";
  }

string CheckStatedClock(const SymbolRecord &symbols[], const ClockRule &rule)
  {
   string stated = "clock: " + RuleName(rule) + " is contradicted: ";
   if(!AgreesWithGmt(rule))
      return stated + GmtContradiction();
   if(InTester())
     {
      double fits[];
      double best = FitServer(symbols, fits);
      if(best >= SETTLED_FIT && fits[RuleIndex(rule)] < CONTRADICTED_FIT * best)
         return stated + "the server's weeks open and close at other hours. Set the server clock input";
     }
   g_account.clock = rule;
   return "";
  }

string InferClock(const SymbolRecord &symbols[], const long now)
  {
   double fits[];
   double best = FitServer(symbols, fits);
   // A test has no GMT to confirm a loose fit, but the model's own clock will do if no rule fits better.
   ClockRule trained;
   if(InTester() && best >= PLAUSIBLE_FIT && ParseRule(MODEL_CLOCK, trained) && fits[RuleIndex(trained)] == best)
     {
      g_account.clock = trained;
      return "";
     }
   double chosen_fit = 0.0;
   bool rivalled = false;
   ClockRule chosen;
   chosen = g_account.clock;
   for(int index = 0; index < CLOCK_RULES; index++)
     {
      ClockRule rule;
      NthRule(index, rule);
      if(fits[index] < chosen_fit || !AgreesWithGmt(rule))
         continue;
      if(fits[index] > chosen_fit)
        {
         chosen = rule;
         chosen_fit = fits[index];
         rivalled = false;
        }
      // Rules that fit equally well are harmless while they tell the same time.
      if(ToTrading(rule, now) != ToTrading(chosen, now))
         rivalled = true;
     }
   if(best >= SETTLED_FIT && chosen_fit < CONTRADICTED_FIT * best)
      return "clock: the hours at which the server's weeks open are contradicted: " + GmtContradiction();
   if(rivalled || chosen_fit < (InTester() ? SETTLED_FIT : PLAUSIBLE_FIT))
      return "clock: the server's history does not settle its clock. Set the server clock input (ny+7 on most servers)";
   g_account.clock = chosen;
   return "";
  }

// Sets the account's clock, or its fault. It is looked at again each week, and each minute while in doubt.
void ReviewClock(const SymbolRecord &symbols[], const long now)
  {
   bool due = WeekNumber(now) != WeekNumber(g_account.clock_checked);
   if(g_account.clock_fault == "" ? !AgreesWithGmt(g_account.clock) : now - g_account.clock_checked >= MINUTE_SECONDS)
      due = true;
   if(due)
     {
      string stated = InpServerClock;
      if(IsEmpty(stated) && HoursAreHidden())
         stated = MODEL_CLOCK;
      ClockRule rule;
      if(ParseRule(stated, rule))
         g_account.clock_fault = CheckStatedClock(symbols, rule);
      else
         g_account.clock_fault = InferClock(symbols, now);
      g_account.clock_checked = now;
      g_account.clock_doubts = g_account.clock_fault == "" ? 0 : g_account.clock_doubts + 1;
     }
  }
