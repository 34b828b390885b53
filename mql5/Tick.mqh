// What a tick does to one symbol, from the loss limits to the orders.

void BeginBar(SymbolRecord &symbol, const long bar)
  {
   symbol.progress.bar = bar;
   symbol.progress.decided = false;
   symbol.progress.working = false;
   symbol.refusals = "";
   symbol.status = "";
   symbol.guard_at = 0;
   ForgetFailures(symbol);
   SaveState(symbol);
  }

// On every tick. Nothing that the EA was waiting for may delay the close.
void WatchLossLimits(SymbolRecord &symbol, const MqlTick &tick)
  {
   double unexplained = UnexplainedFunds(symbol, (long)tick.time);
   bool had_start = g_account.funded.starting_balance > 0.0;
   bool reaches = ReachesLimit(symbol, ToTrading(g_account.clock, symbol.progress.bar), unexplained);
   if(!had_start && g_account.funded.starting_balance > 0.0 && InpStartingBalance <= 0.0)
      SayAloud("GoExplore counts the maximum loss and the target from " + MoneyText(g_account.funded.starting_balance)
               + ". If the account started with another balance, set that input.");
   if(!reaches)
      return;
   Refuse(symbol, tick, LimitReason());
   SetTarget(symbol, 0.0, 0.0);
   symbol.progress.in_flight = false;
   symbol.guard_at = 0;
   ForgetFailures(symbol);
   SaveState(symbol);
  }

// Why everything must be closed at this bar, or "".
string FlatReason(const SymbolRecord &symbol, const long now)
  {
   if(LimitIsReached())
      return LimitReason();
   if(symbol.stops_refused)
      return "stop loss refused";
   Lifetime lifetime;
   ModelsLifetime(lifetime);
   return ExpiryReason(symbol, lifetime, OldestOpenedAt(symbol, now), now);
  }

// Without a decision what is held stays, but the rules still close it. The next tick tries again.
void Decide(SymbolRecord &symbol, const MqlTick &tick)
  {
   long now = (long)tick.time;
   string overruled = FlatReason(symbol, now);
   float decision[];
   string fault = FirstFault(symbol.fault, g_account.clock_fault);
   if(fault == "")
      fault = AskGraph(symbol, AgeBars(symbol, MODEL_TIMEFRAME, OldestOpenedAt(symbol, now), now), decision);
   bool at_rollover = InRollover(MODEL_TIMEFRAME, ToTrading(g_account.clock, symbol.progress.bar));
   if(!at_rollover && overruled != "")
      SetTarget(symbol, 0.0, 0.0);
   if(!at_rollover && overruled == "" && fault == "")
      SetTarget(symbol, decision[0], decision[1]);
   if(fault == "")
      LogDecision(symbol, tick, decision, at_rollover ? "rollover" : overruled);
   else
      Refuse(symbol, tick, fault);
   symbol.progress.decided = fault == "" || overruled != "";
   if(symbol.progress.decided)
      SaveState(symbol);
  }

void CloseAtOnce(SymbolRecord &symbol)
  {
   SetTarget(symbol, 0.0, 0.0);
   symbol.cuts_back = true;
  }

// An earlier model's bars need not end with this one's, so its lifetime is looked at on every tick.
void WatchInheritedLifetime(SymbolRecord &symbol, const MqlTick &tick)
  {
   string reason = InheritedExpiryReason(symbol, (long)tick.time);
   if(reason == "")
      return;
   Refuse(symbol, tick, reason);
   CloseAtOnce(symbol);
  }

// What needs the trader is said aloud, once.
void AlertIfStopped(SymbolRecord &symbol)
  {
   if(symbol.foreign_position || symbol.unclaimed_position)
      ReadPositions(symbol); // it may be gone
   string cause = symbol.run_fault;
   if(symbol.unclaimed_position)
      cause = "This terminal did not open some " + symbol.name
              + " positions that have its magic number, and leaves them alone. "
              + "If another terminal trades them, change the number here. If none does, they are yours to close.";
   if(symbol.foreign_position && !MayOwnPositions(symbol))
      cause = "This netting account has a position in " + symbol.name
              + " that is not its own. One that you added to is now yours to close.";
   if(ArraySize(symbol.held) > 0 && !InpSignalsOnly && AlgoTradingIsOff())
      cause = "Algo trading is off, so it cannot close its positions either. Turn it on.";
   if(g_account.clock_doubts > 1)
      cause = g_account.clock_fault;
   if(symbol.stops_refused)
      cause = "The broker refuses its stop losses. Ask the broker why, then attach the EA again.";
   if(FinalReason() != "" && InCharge(symbol))
      cause = "The " + FinalReason() + " is reached. Raise the reset input to go on.";
   if(cause != "" && cause != symbol.alerted)
      SayAloud("GoExplore will not trade. " + cause);
   symbol.alerted = cause;
  }

void FollowTick(SymbolRecord &symbol)
  {
   MqlTick tick;
   if(!SymbolInfoTick(symbol.name, tick) || tick.bid <= 0.0 || tick.ask <= 0.0)
      return;
   long now = (long)tick.time;
   if(StartIsDue(symbol, now) && !Start(symbol, now))
     {
      ExpertRemove();
      return;
     }
   if(InpSignalsOnly)
      MarkSignals(symbol, tick);
   WatchChart(symbol, now);
   long bar = CurrentBar(symbol, MODEL_TIMEFRAME, now);
   if(bar > symbol.progress.bar || !symbol.progress.decided || g_account.clock_checked == 0)
     {
      ReviewClock(symbol, now);
      FollowDeals(symbol);
     }
   if(bar > symbol.progress.bar)
      BeginBar(symbol, bar);
   WatchLossLimits(symbol, tick);
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   if(!symbol.progress.decided && PositionsAreSettled(symbol, now))
      Decide(symbol, tick);
   WatchInheritedLifetime(symbol, tick);
   WorkTowardsTarget(symbol);
   if(!ProtectPositions(symbol, tick))
     {
      CloseAtOnce(symbol);
      WorkTowardsTarget(symbol);
     }
   GuardStrays(symbol, now);
   // The orders' own costs may have reached a limit.
   if(!LimitIsReached() && AccountInfoDouble(ACCOUNT_EQUITY) < equity)
     {
      WatchLossLimits(symbol, tick);
      WorkTowardsTarget(symbol);
      GuardStrays(symbol, now);
     }
   symbol.holds = symbol.progress.in_flight || ArraySize(symbol.strays) > 0
                  || (ArraySize(symbol.held) > 0 && !InpSignalsOnly);
   AlertIfStopped(symbol);
   FlushLog(symbol);
  }

void FollowTrade(SymbolRecord &symbol)
  {
   if(!symbol.started)
      return;
   FollowDeals(symbol);
   UnexplainedFunds(symbol, (long)TimeCurrent()); // if there are any, the wait for the history starts now
  }

void Stop(SymbolRecord &symbol, const int reason)
  {
   // A test ends by closing what is open.
   if(symbol.started && InTester())
      FollowDeals(symbol);
   if(symbol.started && reason != REASON_ACCOUNT)
      FlushLog(symbol);
   if(!InTester())
      ProvideForPositions(symbol, reason);
   ReleaseState(symbol);
   ReleaseGraph(symbol);
  }
