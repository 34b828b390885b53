// Whether the EA may trade here, and if not, whether it must stay for its positions.

#define START_RETRY_SECONDS 5

bool   g_started = false;
bool   g_stays = false;      // whatever its fault
long   g_started_at = 0;
string g_graph_fault = "";
string g_home_symbol = "";   // the chart's, at the last start
long   g_home_magic = 0;     // whose lock it held when its inputs were changed
bool   g_holds = false;      // when last seen, it had positions on this account or an order out
bool   g_left_home = false;  // the chart's symbol or timeframe was changed under open positions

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
   if(!IsLimitInput(InpMaxDailyLoss) || !IsLimitInput(InpMaxDrawdown))
      return "A loss limit is a percentage from 0 to below 100, or -1 for the model's.";
   if(!IsEmpty(InpServerClock) && !ParseRule(InpServerClock, rule))
      return InpServerClock + " is not a clock rule. Use ny+7, eu, utc, or an offset such as utc+3.";
   return "";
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
string CheckTimeframe()
  {
   if(_Period == MODEL_TIMEFRAME || g_ran_here)
      return "";
   return "The model is for " + MODEL_TIMEFRAME_NAME + ". Change the chart's timeframe.";
  }

string TakeLockAndClaims()
  {
   string fault = TakeLock();
   LoadSignals();
   if(fault != "" || InTester())
      return fault;
   LoadClaims(InpMagic, g_claims);
   if(ArraySize(g_claims) > 0)
      SaveClaims(InpMagic, g_claims); // before the state, from which they may have come, moves on
   return "";
  }

// Makes the positions that this terminal opened with this magic number the EA's own, with all that was saved.
string TakeCharge(const long now)
  {
   if(g_saves_state)
      return "";
   string fault = FirstFault(CheckMagic(), FirstFault(CheckSymbol(), CheckCurrencies()));
   if(fault == "" && g_lock == INVALID_HANDLE)
      fault = TakeLockAndClaims();
   if(fault == "")
      fault = LoadState();
   if(fault == "" || !g_started)
     {
      TakeOverMarks(now);
      g_funds_known = false;
     }
   if(fault == "" && InpLimitsReset > g_limits_reset)
      ResetLossLimits();
   return fault;
  }

// Every step is taken whatever the others find, because closing needs what they load.
string FindFault(const long now)
  {
   string fault = TakeCharge(now);
   fault = FirstFault(CheckInputs(), fault);
   LoadLimitInputs();
   fault = FirstFault(fault, g_graph_fault);
   fault = FirstFault(fault, CheckVerdict());
   fault = FirstFault(fault, LoadSize());
   fault = FirstFault(fault, LoadContext());
   fault = FirstFault(fault, CheckTimeframe());
   return FirstFault(fault, StartLog());
  }

void MentionDifferences()
  {
   if(IsOverruled(InpMaxDailyLoss, MODEL_MAX_DAILY_LOSS_PERCENT) || IsOverruled(InpMaxDrawdown, MODEL_MAX_DRAWDOWN_PERCENT))
      SayAloud("GoExplore keeps the model's loss limit, which is tighter than the input. Set the input to -1, or allow looser limits.");
   if(AccountIsNetting() != MODEL_NETTING)
      Print("GoExplore: of this account and the tested one, only one is netting. Deals will differ from the backtest's.");
   if(IsEmpty(InpServerClock) && HoursAreHidden())
      Print("GoExplore: a test above H1 cannot see the hours, so it takes the model's clock, ", MODEL_CLOCK);
  }

// Set while the EA waits on another account for the trader to come back to its positions.
string AwayMark()
  {
   return "goexplore " + _Symbol + " " + IntegerToString(InpMagic) + " away";
  }

// What it does while it may not trade, as the end of a message.
string Promise()
  {
   if(!g_stays)
      return "";
   if(!InCharge() && !LockIsFree(InpMagic))
      return " It leaves the positions to that chart.";
   return " It still closes its positions at their lifetime and at the loss limits.";
  }

// A fault may pass: a symbol loads, another chart goes, a damaged file is deleted.
bool StartIsDue(const long now)
  {
   return !g_started || (g_fault != "" && now >= g_started_at + START_RETRY_SECONDS);
  }

// The part of start-up that needs the broker. False if the EA may not trade and has nothing to stay for.
bool Start(const long now)
  {
   string earlier = g_fault;
   g_fault = FindFault(now);
   g_started_at = now;
   // Where it has run, an order of its own may yet fill.
   g_holds = !InTester() && MayOwnPositions();
   g_stays = !InTester() && (g_stays || g_ran_here || g_holds || GlobalVariableGet(AwayMark()) != 0.0);
   if(g_fault == "")
      MentionDifferences();
   if(g_fault == "" && earlier != "")
      SayAloud("GoExplore trades again.");
   if(g_fault != "" && g_fault != earlier)
      SayAloud("GoExplore will not trade. " + g_fault + Promise());
   g_started = g_fault == "" || g_stays;
   return g_started;
  }

// Ticks come only for the chart's symbol, so the chart is turned back to that of the positions.
bool ReturnsToItsSymbol()
  {
   if(!g_left_home || _Symbol == g_home_symbol)
      return false;
   ChartSetSymbolPeriod(0, g_home_symbol, MODEL_TIMEFRAME);
   return true;
  }

// A terminal that has just opened is not connected yet; the EA then starts at its first tick.
bool Initialise()
  {
   g_started = false;
   g_stays = false;
   g_fault = "";
   ArrayResize(g_held, 0);
   if(ReturnsToItsSymbol())
     {
      SayAloud("GoExplore has positions in " + g_home_symbol + ", so it turns its chart back. Open another for " + _Symbol + ".");
      return true;
     }
   if(g_home_magic != 0 && g_home_magic != InpMagic)
      GlobalVariableSet(RetiredMark(g_home_magic), 1.0);
   g_home_magic = 0;
   g_left_home = false;
   g_home_symbol = _Symbol;
   g_holds = !InTester() && MayOwnPositions();
   g_graph_fault = LoadGraph();
   return !IsConnected() || Start((long)TimeCurrent());
  }

// The EA is being stopped, perhaps before its first tick. Unless it is removed, it comes back by itself.
void ProvideForPositions(const int reason)
  {
   if(_Symbol != g_home_symbol)
      return; // on its way back
   bool removed = reason == REASON_REMOVE || reason == REASON_CHARTCLOSE || reason == REASON_TEMPLATE;
   if(InCharge() && removed)
      GlobalVariableSet(RetiredMark(InpMagic), 1.0);
   if(InCharge() && reason == REASON_PARAMETERS)
      g_home_magic = InpMagic;
   if(removed)
      GlobalVariableSet(AwayMark(), 0.0);
   // By now the terminal may show the next account.
   if(reason == REASON_ACCOUNT && g_holds)
     {
      GlobalVariableSet(AwayMark(), 1.0);
      SayAloud("GoExplore: the account is changed. Until you log in to the last one again, its " + _Symbol
               + " positions have only their stops.");
     }
   bool another_chart_trades = !InCharge() && g_started && !LockIsFree(InpMagic) && ArraySize(g_strays) == 0;
   if(another_chart_trades || !(g_state.in_flight || MayOwnPositions()))
      return;
   g_left_home = reason == REASON_CHARTCHANGE;
   if(removed)
      SayAloud("GoExplore is removed. Until a GoExplore EA runs on " + _Symbol + ", its positions have only their stops.");
  }
