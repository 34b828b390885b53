// What a tick or the timer does to all symbols together. Start reading here.
//
// The terminal announces ticks only of the chart's symbol, so each event looks at every symbol's last quote.

#define TIMER_SECONDS     1
#define GATHER_SECONDS    3  // how long a model that reads the account waits for the other symbols to open their bars
#define SLOW_SECONDS      3
#define REST_SECONDS      300
#define TEST_POLL_SECONDS 10 // a test has a timer event for every second of its years, so most are passed over

bool TimerIsDue()
  {
   long now = (long)TimeTradeServer();
   bool at_open = now - BarByTheClock(MODEL_TIMEFRAME, now) <= GATHER_SECONDS
                  || now - g_account.bar_began_at <= GATHER_SECONDS;
   if(InTester() && !at_open && now < g_chart.polled_at + TEST_POLL_SECONDS)
      return false;
   g_chart.polled_at = now;
   return true;
  }

// The terminal answers a request for bars that it lacks only at a timeout, and all symbols wait for that.
void RestIfSlow(SymbolRecord &symbol, const long began)
  {
   long now = (long)TimeTradeServer();
   if(IsPortfolio() && symbol.history_fault != "" && now - began >= SLOW_SECONDS)
      symbol.rests_until = now + REST_SECONDS;
  }

bool Rests(const SymbolRecord &symbol)
  {
   long left = symbol.rests_until - (long)TimeTradeServer();
   return left > 0 && left <= REST_SECONDS; // the computer's clock can be set back
  }

// One that rests is due only to be closed at a limit, which needs no bars.
bool MayAskForBars(const SymbolRecord &symbol)
  {
   return symbol.is_due && !Rests(symbol);
  }

bool MustClose(const SymbolRecord &symbol)
  {
   return LimitIsReached() && symbol.holds;
  }

bool HasWork(const SymbolRecord &symbol)
  {
   if(MustClose(symbol))
      return true;
   return IsMember(symbol) && symbol.fault == ""
          && (!symbol.progress.decided || symbol.progress.working || symbol.progress.in_flight);
  }

// Marks the symbols that have a fresh quote and something to do with it. False if there is none.
// Those that rest are not marked, but they count: their quotes move the equity.
bool FindDueSymbols(SymbolRecord &symbols[], const string ticked)
  {
   bool any = false;
   for(int index = 0; index < ArraySize(symbols); index++)
     {
      MqlTick tick;
      if(symbols[index].name == ticked)
         NoteTick(symbols[index]);
      bool is_active = ReadQuote(symbols[index], tick) && (symbols[index].has_news || HasWork(symbols[index]));
      symbols[index].is_due = is_active && (!Rests(symbols[index]) || MustClose(symbols[index]));
      symbols[index].has_news = false;
      any = any || is_active;
     }
   return any;
  }

// The open of the account's present bar, on the trading clock.
long AccountsBar(const long now)
  {
   return ToTrading(g_account.clock, (long)MathMax((double)g_account.bar, (double)BarByTheClock(MODEL_TIMEFRAME, now)));
  }

// True if a limit or the target has just been reached.
bool WatchLossLimits(SymbolRecord &symbols[], const long now)
  {
   int keeper = Keeper(symbols);
   double unexplained = UnexplainedFunds(symbols[keeper], now);
   bool had_start = g_account.funded.starting_balance > 0.0;
   bool reaches = ReachesLimit(symbols[keeper], AccountsBar(now), unexplained);
   if(!had_start && g_account.funded.starting_balance > 0.0 && InpStartingBalance <= 0.0)
      SayAloud("GoExplore counts the maximum loss and the target from " + MoneyText(g_account.funded.starting_balance)
               + ". If the account started with another balance, set that input.");
   if(!reaches)
      return false;
   for(int index = 0; index < ArraySize(symbols); index++)
     {
      Halt(symbols[index]);
      symbols[index].is_due = IsFresh(symbols[index]);
     }
   return true;
  }

// Such a model was tested on the account as it stands once all have opened, and before any order.
bool AwaitsOtherSymbols(const SymbolRecord &symbols[], const SymbolRecord &symbol)
  {
   if(!symbol.member.reads_account || (long)TimeTradeServer() - g_account.bar_began_at >= GATHER_SECONDS)
      return false;
   for(int index = 0; index < MemberCount(); index++)
      if(symbols[index].fault == "" && symbols[index].progress.bar < symbol.progress.bar)
         return true;
   return false;
  }

// All decide before any orders, so that none sees what another's orders have done to the account.
void DecideAll(SymbolRecord &symbols[])
  {
   for(int index = 0; index < MemberCount(); index++)
     {
      long began = (long)TimeTradeServer();
      if(MayAskForBars(symbols[index]) && !symbols[index].progress.decided && !AwaitsOtherSymbols(symbols, symbols[index])
         && PositionsAreSettled(symbols[index], (long)symbols[index].tick.time))
         Decide(symbols, symbols[index]);
      RestIfSlow(symbols[index], began);
     }
  }

// True if it stopped because the orders' own costs have reached a limit.
bool SendAllOrders(SymbolRecord &symbols[], const long now)
  {
   for(int index = 0; index < ArraySize(symbols); index++)
     {
      if(!symbols[index].is_due)
         continue;
      double equity = AccountInfoDouble(ACCOUNT_EQUITY);
      SendOrders(symbols[index]);
      if(!LimitIsReached() && AccountInfoDouble(ACCOUNT_EQUITY) < equity && WatchLossLimits(symbols, now))
         return true;
     }
   return false;
  }

long LatestQuoteTime(const SymbolRecord &symbols[])
  {
   long latest = 0;
   for(int index = 0; index < ArraySize(symbols); index++)
      if((long)symbols[index].tick.time > latest)
         latest = (long)symbols[index].tick.time;
   return latest;
  }

void FollowDueSymbols(SymbolRecord &symbols[])
  {
   long now = LatestQuoteTime(symbols);
   if(g_account.first_event == 0)
      g_account.first_event = now;
   for(int index = 0; index < MemberCount(); index++)
     {
      long began = (long)TimeTradeServer();
      if(MayAskForBars(symbols[index]))
         PrepareTick(symbols, symbols[index]);
      RestIfSlow(symbols[index], began);
     }
   WatchLossLimits(symbols, now);
   DecideAll(symbols);
   if(SendAllOrders(symbols, now))
      SendAllOrders(symbols, now);
   for(int index = 0; index < MemberCount(); index++)
     {
      AlertOfSymbol(symbols[index], now);
      FlushLog(symbols[index]);
     }
   AlertOfAccount(symbols);
  }

// `ticked` is the chart's symbol, or "" for the timer.
void FollowEvent(SymbolRecord &symbols[], const string ticked)
  {
   long now = (long)TimeCurrent();
   if(g_account.started)
      SearchOtherSymbols(symbols, now);
   bool any_is_due = FindDueSymbols(symbols, ticked);
   if((any_is_due || ticked != "") && StartIsDue(symbols, now) && !Start(symbols, now))
      ExpertRemove();
   if(!g_account.started)
      return;
   if(any_is_due)
      FollowDueSymbols(symbols);
   PushSignals(now);
   if(any_is_due || ticked != "")
      DrawPanel(symbols, now);
  }

void FollowTrade(SymbolRecord &symbols[])
  {
   for(int index = 0; index < MemberCount(); index++)
      if(symbols[index].listed)
         FollowDeals(symbols[index]);
   int keeper = Keeper(symbols);
   long now = (long)TimeCurrent();
   // If there are any, the wait for the history starts now.
   UnexplainedFunds(symbols[keeper], now);
   NoteLastBalance(symbols[keeper], AccountsBar(now));
  }
