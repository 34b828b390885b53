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
   return FirstFault(CheckLimitInputs(), FirstFault(CheckSizeInputs(), CheckNameInputs()));
  }

string CheckVerdict()
  {
   if(InTester() || AccountInfoInteger(ACCOUNT_TRADE_MODE) != ACCOUNT_TRADE_MODE_REAL)
      return "";
   if(MODEL_PRACTICE)
      return "This is a real account, and the model is for practice: it learned from made-up bars. Use a demo account.";
   if(MODEL_VERDICT == "edge" || InpAllowWithoutEdge || InpSignalsOnly)
      return "";
   return "This is a real account, and the model's verdict is '" + MODEL_VERDICT
          + "'. Use a demo account, or set the input that allows it.";
  }

// Once it has run here, a look at another timeframe does not stop it: it reads the model's bars anyway.
string CheckTimeframe(const SymbolRecord &symbols[])
  {
   bool ran_here = g_account.has_traded;
   for(int index = 0; index < MemberCount(); index++)
      ran_here = ran_here || symbols[index].ran_here;
   if(_Period == MODEL_TIMEFRAME || ran_here)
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
string TakeCharge(SymbolRecord &symbols[], const int index)
  {
   if(symbols[index].saves_state)
      return "";
   FindName(symbols[index]);
   string fault = FirstFault(CheckMagic(), FirstFault(CheckSymbol(symbols[index]), CheckIsOnlyOne(symbols, index)));
   if(fault == "" && symbols[index].lock == INVALID_HANDLE)
      fault = TakeLockAndClaims(symbols[index]);
   return fault == "" ? LoadState(symbols[index]) : fault;
  }

// The symbol in whose state the account's is saved, and through which it follows the deals.
int Keeper(const SymbolRecord &symbols[])
  {
   for(int index = 0; index < MemberCount(); index++)
      if(symbols[index].saves_state)
         return index;
   return 0;
  }

// The loss limits go on from the states that have just been loaded, and from the marks.
void RestoreAccount(const SymbolRecord &symbols[], const long now)
  {
   int keeper = Keeper(symbols);
   if(g_account.restored || (g_account.started && !symbols[keeper].saves_state))
      return;
   if(g_account.counted_from == 0)
      g_account.counted_from = now;
   for(int index = 0; index < MemberCount(); index++)
      TakeOverMarks(symbols[index], now);
   g_account.funds_known = false;
   g_account.restored = symbols[keeper].saves_state;
   if(g_account.restored && InpLimitsReset > g_account.limits_reset)
      ResetLossLimits(symbols[keeper]);
  }

// What stops every symbol.
string FindSharedFault(const SymbolRecord &symbols[])
  {
   return FirstFault(FirstFault(CheckInputs(), CheckMagic()), FirstFault(CheckVerdict(), CheckTimeframe(symbols)));
  }

// Every step is taken whatever the others find, because closing needs what they load.
string FindFault(const SymbolRecord &symbols[], SymbolRecord &symbol)
  {
   if(!symbol.listed)
      return symbol.charge_fault;
   LoadDigits(symbol);
   string fault = FirstFault(symbol.charge_fault, symbol.graph_fault);
   fault = FirstFault(fault, LoadSize(symbol));
   fault = FirstFault(fault, LoadContext(symbol));
   fault = FirstFault(fault, CheckPeers(symbols, symbol));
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
   if(!InCharge(symbol) && !LockIsFree(symbol.name, InpMagic))
      return " It leaves the positions to that chart.";
   return " It still closes its positions at their lifetime and at the loss limits.";
  }

bool MustStart(const SymbolRecord &symbol)
  {
   return !g_account.started || symbol.fault != "";
  }

// A fault may pass: a symbol loads, another chart goes, a damaged file is deleted. In a test none does.
bool StartIsDue(const SymbolRecord &symbols[], const long now)
  {
   if(g_account.started && (InTester() || now < g_account.started_at + START_RETRY_SECONDS))
      return false;
   for(int index = 0; index < MemberCount(); index++)
      if(MustStart(symbols[index]))
         return true;
   return false;
  }

// An order may yet fill, under any magic number; the list may yet arrive; or the trader may come back to the account.
bool MayFindPositions(const SymbolRecord &symbol)
  {
   return symbol.ran_here || GlobalVariableGet(MarkName(symbol.name, "has ordered")) != 0.0 || PositionsAreLoading()
          || GlobalVariableGet(AwayMark(symbol)) != 0.0;
  }

// Names the symbol in a message, where there are several.
string Which(const SymbolRecord &symbol)
  {
   if(IsPortfolio())
      return " " + symbol.name;
   return "";
  }

// Returns what is to be said aloud, or "".
string StartSymbol(const SymbolRecord &symbols[], SymbolRecord &symbol, const string shared_fault)
  {
   string earlier = symbol.fault;
   symbol.fault = FirstFault(shared_fault, FindFault(symbols, symbol));
   symbol.holds = !InTester() && MayOwnPositions(symbol);
   symbol.stays = !InTester() && (symbol.stays || symbol.holds || MayFindPositions(symbol));
   if(symbol.fault == earlier)
      return "";
   if(symbol.fault == "")
      return "GoExplore trades" + Which(symbol) + " again.";
   if(shared_fault != "")
      return "GoExplore will not trade. " + symbol.fault + Promise(symbol);
   return "GoExplore will not trade" + Which(symbol) + ". " + symbol.fault + Promise(symbol);
  }

// The part of start-up that needs the broker. False if the EA may trade no symbol and has nothing to stay for.
bool Start(SymbolRecord &symbols[], const long now)
  {
   ArrayResize(g_account.names, MemberCount());
   for(int index = 0; index < MemberCount(); index++)
     {
      symbols[index].charge_fault = TakeCharge(symbols, index);
      g_account.names[index] = symbols[index].name;
     }
   RestoreAccount(symbols, now);
   LoadLimitInputs();
   SearchOtherSymbols(symbols, now);
   string shared_fault = FindSharedFault(symbols);
   string said = "";
   bool trades = false;
   bool stays = false;
   for(int index = 0; index < ArraySize(symbols); index++)
     {
      string news = "";
      if(IsMember(symbols[index]) && MustStart(symbols[index]))
         news = StartSymbol(symbols, symbols[index], shared_fault);
      if(news != "" && StringFind(said, news) < 0)
         SayAloud(news);
      said += news;
      trades = trades || (IsMember(symbols[index]) && symbols[index].fault == "");
      stays = stays || symbols[index].stays || symbols[index].holds;
     }
   if(trades && !g_account.has_traded)
      MentionDifferences();
   g_account.has_traded = g_account.has_traded || trades;
   g_account.started_at = now;
   g_account.started = g_account.started || trades || stays;
   return g_account.started;
  }

void MakeRecords(SymbolRecord &symbols[])
  {
   ArrayResize(symbols, 0);
   ArrayResize(symbols, MemberCount());
   for(int index = 0; index < MemberCount(); index++)
     {
      NameRecord(symbols[index], MEMBER_SYMBOL[index]);
      DescribeMember(index, symbols[index].member);
      FindName(symbols[index]);
     }
   g_chart.searched_at = 0;
  }

// A terminal that has just opened is not connected yet; the EA then starts at the first tick.
bool Initialise(SymbolRecord &symbols[])
  {
   for(int index = 0; index < MemberCount(); index++)
     {
      if(g_chart.home_magic != 0 && g_chart.home_magic != InpMagic)
         GlobalVariableSet(RetiredMark(symbols[index], g_chart.home_magic), 1.0);
      symbols[index].holds = !InTester() && MayOwnPositions(symbols[index]);
      if(IsConnected())
         TakeCharge(symbols, index); // many graphs can take longer to load than another chart waits for a free lock
     }
   for(int index = 0; index < MemberCount(); index++)
      symbols[index].graph_fault = LoadGraph(symbols[index]);
   return !IsConnected() || Start(symbols, (long)TimeCurrent());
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
   bool another_chart_trades = !InCharge(symbol) && g_account.started && !LockIsFree(symbol.name, InpMagic)
                               && ArraySize(symbol.strays) == 0;
   if(another_chart_trades || !(symbol.progress.in_flight || MayOwnPositions(symbol)))
      return;
   g_chart.left_home = reason == REASON_CHARTCHANGE;
   if(removed)
      SayAloud("GoExplore is removed. Until a GoExplore EA runs again, " + symbol.name
               + " is untended: its positions have only their stops.");
  }
