// Whether the EA may trade here, and if not, whether it must stay for its positions.

#define START_RETRY_SECONDS 5

string FirstFault(const string one, const string other)
  {
   return one != "" ? one : other;
  }

string CheckMagic()
  {
   if(InpMagic <= 0)
      return "The magic number must be above 0, which is that of trades made by hand.";
   return "";
  }

string CheckInputs()
  {
   ClockRule rule;
   if(InpLot < 0.0 || InpMaxLots < 0.0 || InpMaxSpreadPoints < 0 || InpDeviationPoints < 0)
      return "Lots and points cannot be negative.";
   if(!IsEmpty(InpServerClock) && !ParseRule(InpServerClock, rule))
      return InpServerClock + " is not a clock rule. Use ny+7, eu, utc, or an offset such as utc+3.";
   return CheckLimitInputs();
  }

string CheckVerdict()
  {
   if(MODEL_VERDICT == "edge" || InpAllowWithoutEdge || InpSignalsOnly || InTester()
      || AccountInfoInteger(ACCOUNT_TRADE_MODE) != ACCOUNT_TRADE_MODE_REAL)
      return "";
   return "This is a real account, and the model's verdict is '" + MODEL_VERDICT
          + "'. Use a demo account, or set the input that allows it.";
  }

// Once it has run here, a look at another timeframe does not stop it: it reads the model's bars anyway.
string CheckTimeframe(const SymbolRecord &symbol)
  {
   if(_Period == MODEL_TIMEFRAME || symbol.ran_here)
      return "";
   return "The model is for " + MODEL_TIMEFRAME_NAME + ". Change the chart's timeframe.";
  }

string TakeLockAndClaims(SymbolRecord &symbol)
  {
   string fault = TakeLock(symbol);
   LoadSignals(symbol);
   if(fault != "" || InTester())
      return fault;
   LoadClaims(symbol, InpMagic, symbol.claims);
   if(ArraySize(symbol.claims) > 0)
      SaveClaims(symbol, InpMagic, symbol.claims); // before the state, from which they may have come, moves on
   return "";
  }

// Makes the positions that this terminal opened with this magic number the EA's own, with all that was saved.
string TakeCharge(SymbolRecord &symbol, const long now)
  {
   if(symbol.saves_state)
      return "";
   string fault = FirstFault(CheckMagic(), FirstFault(CheckSymbol(symbol), CheckCurrencies(symbol)));
   if(fault == "" && symbol.lock == INVALID_HANDLE)
      fault = TakeLockAndClaims(symbol);
   if(fault == "")
      fault = LoadState(symbol);
   if(fault == "" || !symbol.started)
     {
      TakeOverMarks(symbol, now);
      g_account.funds_known = false;
     }
   if(fault == "" && InpLimitsReset > g_account.limits_reset)
      ResetLossLimits(symbol);
   return fault;
  }

// Every step is taken whatever the others find, because closing needs what they load.
string FindFault(SymbolRecord &symbol, const long now)
  {
   symbol.point = SymbolInfoDouble(symbol.name, SYMBOL_POINT);
   symbol.digits = (int)SymbolInfoInteger(symbol.name, SYMBOL_DIGITS);
   string fault = TakeCharge(symbol, now);
   fault = FirstFault(CheckInputs(), fault);
   LoadLimitInputs();
   fault = FirstFault(fault, symbol.graph_fault);
   fault = FirstFault(fault, CheckVerdict());
   fault = FirstFault(fault, LoadSize(symbol));
   fault = FirstFault(fault, LoadContext(symbol));
   fault = FirstFault(fault, CheckTimeframe(symbol));
   return FirstFault(fault, StartLog(symbol));
  }

void MentionDifferences()
  {
   if(AnyIsOverruled())
      SayAloud("GoExplore keeps the model's loss limit or target, which is tighter than the input. Set the input to -1, or allow looser limits.");
   if(AccountIsNetting() != MODEL_NETTING)
      Print("GoExplore: of this account and the tested one, only one is netting. Deals will differ from the backtest's.");
   if(IsEmpty(InpServerClock) && HoursAreHidden())
      Print("GoExplore: a test above H1 cannot see the hours, so it takes the model's clock, ", MODEL_CLOCK);
  }

// Set while the EA waits on another account for the trader to come back to its positions.
string AwayMark(const SymbolRecord &symbol)
  {
   return "goexplore " + symbol.name + " " + IntegerToString(InpMagic) + " away";
  }

// What it does while it may not trade, as the end of a message.
string Promise(const SymbolRecord &symbol)
  {
   if(!symbol.stays)
      return "";
   if(!InCharge(symbol) && !LockIsFree(symbol, InpMagic))
      return " It leaves the positions to that chart.";
   return " It still closes its positions at their lifetime and at the loss limits.";
  }

// A fault may pass: a symbol loads, another chart goes, a damaged file is deleted.
bool StartIsDue(const SymbolRecord &symbol, const long now)
  {
   return !symbol.started || (symbol.fault != "" && now >= symbol.started_at + START_RETRY_SECONDS);
  }

// An order may yet fill, under any magic number; the list may yet arrive; or the trader may come back to the account.
bool MayFindPositions(const SymbolRecord &symbol)
  {
   return symbol.ran_here || GlobalVariableGet(MarkName(symbol, "has ordered")) != 0.0 || PositionsAreLoading()
          || GlobalVariableGet(AwayMark(symbol)) != 0.0;
  }

// The part of start-up that needs the broker. False if the EA may not trade and has nothing to stay for.
bool Start(SymbolRecord &symbol, const long now)
  {
   string earlier = symbol.fault;
   symbol.fault = FindFault(symbol, now);
   symbol.started_at = now;
   symbol.holds = !InTester() && MayOwnPositions(symbol);
   symbol.stays = !InTester() && (symbol.stays || symbol.holds || MayFindPositions(symbol));
   if(symbol.fault == "")
      MentionDifferences();
   if(symbol.fault == "" && earlier != "")
      SayAloud("GoExplore trades again.");
   if(symbol.fault != "" && symbol.fault != earlier)
      SayAloud("GoExplore will not trade. " + symbol.fault + Promise(symbol));
   symbol.started = symbol.fault == "" || symbol.stays;
   return symbol.started;
  }

// A terminal that has just opened is not connected yet; the symbol then starts at its first tick.
bool Initialise(SymbolRecord &symbol)
  {
   if(g_chart.home_magic != 0 && g_chart.home_magic != InpMagic)
      GlobalVariableSet(RetiredMark(symbol, g_chart.home_magic), 1.0);
   symbol.holds = !InTester() && MayOwnPositions(symbol);
   symbol.graph_fault = LoadGraph(symbol);
   return !IsConnected() || Start(symbol, (long)TimeCurrent());
  }

// The EA is being stopped, perhaps before its first tick. Unless it is removed, it comes back by itself.
void ProvideForPositions(const SymbolRecord &symbol, const int reason)
  {
   bool removed = reason == REASON_REMOVE || reason == REASON_CHARTCLOSE || reason == REASON_TEMPLATE;
   if(InCharge(symbol) && removed)
      GlobalVariableSet(RetiredMark(symbol, InpMagic), 1.0);
   if(InCharge(symbol) && reason == REASON_PARAMETERS)
      g_chart.home_magic = InpMagic;
   if(removed)
      GlobalVariableSet(AwayMark(symbol), 0.0);
   // By now the terminal may show the next account.
   if(reason == REASON_ACCOUNT && symbol.holds)
     {
      GlobalVariableSet(AwayMark(symbol), 1.0);
      SayAloud("GoExplore: the account is changed. Until you log in to the last one again, its " + symbol.name
               + " positions have only their stops.");
     }
   bool another_chart_trades = !InCharge(symbol) && symbol.started && !LockIsFree(symbol, InpMagic)
                               && ArraySize(symbol.strays) == 0;
   if(another_chart_trades || !(symbol.progress.in_flight || MayOwnPositions(symbol)))
      return;
   g_chart.left_home = reason == REASON_CHARTCHANGE;
   if(removed)
      SayAloud("GoExplore is removed. Until a GoExplore EA runs on " + symbol.name
               + ", its positions have only their stops.");
  }
