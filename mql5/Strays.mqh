// Closes, at their lifetime or a loss limit, the positions that a GoExplore EA opened in this symbol and that
// no chart trades any more: its magic number or timeframe was changed, or this EA only signals or cannot take charge.

#define GUARD_SECONDS  5
#define STILL_CLOSES   "It still closes its positions at their lifetime and at the loss limits."

long   g_guard_at = 0;
long   g_looked_at = 0;
string g_strays = "";           // the magic numbers found at the last look, each between bars: |123|
string g_announced_strays = "";

void ForgetStrays()
  {
   g_guard_at = 0;
   g_looked_at = 0;
   g_strays = "";
   g_announced_strays = "";
  }

// A magic number that was once ours may have gone to another program, so the opening deal is asked too.
bool IsGoExplores(const long magic, const Holding &holding)
  {
   if(magic == InpMagic && InCharge())
      return true;
   if(!FileIsExist(MagicPath(magic, ".lock")) || !HistorySelectByPosition(holding.identifier) || HistoryDealsTotal() == 0)
      return false;
   return StringFind(HistoryDealGetString(HistoryDealGetTicket(0), DEAL_COMMENT), ORDER_LABEL) >= 0;
  }

// Those with this magic number that a GoExplore EA of this terminal opened. False if there are none.
bool ReadGoExplores(const long magic, Holding &holdings[])
  {
   if(!ReadHoldings(magic, holdings))
      return false;
   for(int index = ArraySize(holdings) - 1; index >= 0; index--)
      if(!IsGoExplores(magic, holdings[index]))
         ArrayRemove(holdings, index, 1);
   return ArraySize(holdings) > 0;
  }

// True too while the terminal has not listed the positions.
bool MayOwnPositions()
  {
   long magics[];
   if(!ListMagics(magics))
      return true;
   Holding holdings[];
   for(int index = 0; index < ArraySize(magics); index++)
      if(ReadGoExplores(magics[index], holdings))
         return true;
   return false;
  }

// The EA in charge sets this at every tick. If that has stopped, whatever holds the lock is no EA.
string PulseName()
  {
   return MarkName(IntegerToString(InpMagic));
  }

bool HasFallenSilent(const long now)
  {
   return (long)GlobalVariableGet(PulseName()) < (g_looked_at == 0 ? now : g_looked_at);
  }

bool IsUntraded(const long magic, const long now)
  {
   if(magic == InpMagic && InCharge())
      return InpSignalsOnly;
   return LockIsFree(magic) || (magic == InpMagic && HasFallenSilent(now));
  }

// Why a stray position must be closed now, or "". `confirmed` is whether the last look found it too.
string StrayReason(const long magic, const Holding &holding, const bool confirmed, const long now)
  {
   if(LimitIsReached())
      return LimitReason();
   Lifetime lifetime;
   ModelsLifetime(lifetime);
   bool known = ReadLifetime(magic, lifetime);
   if(InRollover(lifetime.timeframe, ToTrading(g_clock, now)))
      return "";
   if(!known && confirmed)
      return "unknown lifetime";
   return known ? ExpiryReason(lifetime, OpenedAt(holding), now) : "";
  }

// By its ticket, so that an order sent twice cannot close more than the position.
void CloseStray(const long magic, const Holding &holding, const string reason)
  {
   MqlTick tick;
   if(!SymbolInfoTick(_Symbol, tick))
      return;
   PlannedOrder order;
   PlanCloseOf(holding, holding.lots, order);
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(result);
   WriteRequest(order, tick, magic, request);
   g_state.requested_bid = tick.bid;
   g_state.requested_ask = tick.ask;
   string outcome = "closing";
   if(!OrderSend(request, result))
      outcome = "cannot close (" + IntegerToString(result.retcode) + ")";
   Refuse(tick, reason + ": " + outcome + " positions with magic number " + IntegerToString(magic));
  }

void GuardMagic(const long magic, const Holding &holdings[], const bool confirmed, const long now)
  {
   for(int index = 0; index < ArraySize(holdings); index++)
     {
      string reason = StrayReason(magic, holdings[index], confirmed, now);
      if(reason != "")
         CloseStray(magic, holdings[index], reason);
     }
  }

void GuardStrays(const MqlTick &tick)
  {
   long now = (long)tick.time;
   if(g_lock != INVALID_HANDLE)
      GlobalVariableSet(PulseName(), (double)now);
   long magics[];
   if(InTester() || now < g_guard_at || !ListMagics(magics))
      return;
   g_guard_at = now + GUARD_SECONDS;
   string found = "";
   for(int index = 0; index < ArraySize(magics); index++)
     {
      Holding holdings[];
      if(!ReadGoExplores(magics[index], holdings) || !IsUntraded(magics[index], now))
         continue;
      string number = IntegerToString(magics[index]);
      string mark = "|" + number + "|";
      found += mark;
      // At the first look, another chart's EA may only be starting.
      bool confirmed = StringFind(g_strays, mark) >= 0 || (magics[index] == InpMagic && InCharge());
      if(confirmed && StringFind(g_announced_strays, mark) < 0)
        {
         g_announced_strays += mark;
         SayAloud("GoExplore: no chart trades the " + _Symbol + " positions with magic number " + number
                  + " any more. This one closes them at their lifetime and at the loss limits.");
        }
      GuardMagic(magics[index], holdings, confirmed, now);
     }
   g_strays = found;
   g_looked_at = now;
  }
