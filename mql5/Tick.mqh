// What a tick does to one symbol, from the new bar to the orders.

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

// Brings the record up to its quote. The loss limits are looked at next.
void PrepareTick(const SymbolRecord &symbols[], SymbolRecord &symbol)
  {
   long now = (long)symbol.tick.time;
   if(InpSignalsOnly)
      MarkSignals(symbol, symbol.tick);
   WatchChart(symbol, now);
   long bar = CurrentBar(symbol, MODEL_TIMEFRAME, now);
   if(bar > symbol.progress.bar || !symbol.progress.decided || g_account.clock_checked == 0)
     {
      ReviewClock(symbols, now);
      FollowDeals(symbol);
     }
   if(bar > symbol.progress.bar)
      BeginBar(symbol, bar);
   if(symbol.progress.bar > g_account.bar)
     {
      g_account.bar = symbol.progress.bar;
      g_account.bar_began_at = (long)TimeTradeServer();
     }
  }

// A limit has just been reached. Nothing that the EA was waiting for may delay the close.
void Halt(SymbolRecord &symbol)
  {
   if(symbol.progress.bar != 0 && (long)symbol.tick.time != 0)
      Refuse(symbol, symbol.tick, LimitReason());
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
   ModelsLifetime(symbol, lifetime);
   return ExpiryReason(symbol, lifetime, OldestOpenedAt(symbol, now), now);
  }

// Without a decision what is held stays, but the rules still close it. The next tick tries again.
void Decide(SymbolRecord &symbols[], SymbolRecord &symbol)
  {
   MqlTick tick;
   tick = symbol.tick;
   long now = (long)tick.time;
   string overruled = FlatReason(symbol, now);
   float decision[];
   string fault = FirstFault(symbol.fault, g_account.clock_fault);
   if(fault == "")
      fault = AskGraph(symbols, symbol, now, decision);
   symbol.sizes.earlier_long_units = HeldUnits(symbol, true);
   symbol.sizes.earlier_short_units = HeldUnits(symbol, false);
   bool at_rollover = InRollover(symbol, MODEL_TIMEFRAME, ToTrading(g_account.clock, symbol.progress.bar));
   if(!at_rollover && overruled != "")
      SetTarget(symbol, 0.0, 0.0);
   if(fault == "")
      LogDecision(symbol, tick, decision, at_rollover ? "rollover" : overruled);
   else
      Refuse(symbol, tick, fault);
   if(!at_rollover && overruled == "" && fault == "")
     {
      Sizes earlier;
      earlier = symbol.sizes;
      SetTarget(symbol, decision[0], decision[1]);
      if(SizedByRisk())
         SizeTargetByRisk(symbol, earlier);
     }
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

// Sends the orders that are due: towards the target, for missing stops, and for strays.
void SendOrders(SymbolRecord &symbol)
  {
   if(IsMember(symbol))
     {
      WatchInheritedLifetime(symbol, symbol.tick);
      WorkTowardsTarget(symbol);
      if(!ProtectPositions(symbol))
        {
         CloseAtOnce(symbol);
         WorkTowardsTarget(symbol);
        }
     }
   GuardStrays(symbol, (long)symbol.tick.time);
   symbol.holds = symbol.progress.in_flight || ArraySize(symbol.strays) > 0
                  || (ArraySize(symbol.held) > 0 && !InpSignalsOnly);
  }

void Stop(SymbolRecord &symbol, const int reason)
  {
   // A test ends by closing what is open.
   if(g_account.started && InTester() && symbol.listed)
      FollowDeals(symbol);
   if(g_account.started && reason != REASON_ACCOUNT)
      FlushLog(symbol);
   if(!InTester())
      ProvideForPositions(symbol, reason);
   ReleaseState(symbol);
   ReleaseGraph(symbol);
  }
