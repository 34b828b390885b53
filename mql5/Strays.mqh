// Closes, at their lifetime or a loss limit, the positions that this terminal opened in this symbol and that no
// chart trades any more: the magic number or the timeframe was changed, or this EA only signals.

#define GUARD_SECONDS 5

// A magic number whose positions no chart has been trading.
struct Stray
  {
   long              magic;
   long              since;
   bool              announced;
  };

Stray g_strays[];
long  g_guard_at = 0;

// The positions with this magic number that this terminal opened, and their claims. True if the claims have changed.
bool ReadClaimed(const long magic, Claim &claims[], Holding &holdings[])
  {
   LoadClaims(magic, claims);
   if(ArraySize(claims) > 0 && ReadHoldings(magic, holdings))
      return KeepClaimed(claims, holdings);
   ArrayResize(holdings, 0);
   return false;
  }

// Under any magic number. Until the terminal has listed the positions, the claims alone must tell.
bool MayOwnPositions()
  {
   long magics[];
   Claim claims[];
   Holding holdings[];
   if(!IsConnected() || !ListMagics(magics))
     {
      LoadClaims(InpMagic, claims);
      return HasOpenClaim(claims) || GlobalVariableGet(MarkName("guards strays")) != 0.0;
     }
   for(int index = 0; index < ArraySize(magics); index++)
     {
      ReadClaimed(magics[index], claims, holdings);
      if(ArraySize(holdings) > 0)
         return true;
     }
   return false;
  }

bool HoldsLockOf(const long magic)
  {
   return magic == InpMagic && InCharge();
  }

// -1 if the last look did not find it.
int FindStray(const long magic)
  {
   int at = ArraySize(g_strays) - 1;
   while(at >= 0 && g_strays[at].magic != magic)
      at--;
   return at;
  }

// A free lock may only mean that its EA is starting, unless that EA has said that it is gone.
bool IsAbandoned(const Stray &stray, const long now)
  {
   return HoldsLockOf(stray.magic) || GlobalVariableGet(RetiredMark(stray.magic)) != 0.0 || now - stray.since >= GUARD_SECONDS;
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
   if(magic == InpMagic)
     {
      g_state.requested_bid = tick.bid;
      g_state.requested_ask = tick.ask;
     }
   string outcome = "closing";
   if(!OrderSend(request, result))
      outcome = "cannot close (" + IntegerToString(result.retcode) + ")";
   Refuse(tick, reason + ": " + outcome + " positions with magic number " + IntegerToString(magic));
  }

// False if this magic number has no strays.
bool GuardMagic(Stray &stray, const long now)
  {
   Claim claims[];
   Holding holdings[];
   if(HoldsLockOf(stray.magic) && !InpSignalsOnly)
      return false;
   bool changed = ReadClaimed(stray.magic, claims, holdings);
   if(ArraySize(holdings) == 0 || !(HoldsLockOf(stray.magic) || LockIsFree(stray.magic)))
      return false;
   if(!IsAbandoned(stray, now))
      return true;
   if(changed)
      SaveClaims(stray.magic, claims);
   if(!stray.announced)
      SayAloud("GoExplore: no chart trades the " + _Symbol + " positions with magic number " + IntegerToString(stray.magic)
               + " any more. This one closes them at their lifetime and at the loss limits.");
   stray.announced = true;
   for(int index = 0; index < ArraySize(holdings); index++)
     {
      int at = FindClaim(claims, holdings[index]);
      string reason = LimitIsReached() ? LimitReason() : DueReason(claims[at].lifetime, holdings[index], now);
      if(reason != "")
         CloseStray(stray.magic, holdings[index], reason);
     }
   return true;
  }

void GuardStrays(const long now)
  {
   long magics[];
   if(InTester() || now < g_guard_at || !ListMagics(magics))
      return;
   g_guard_at = now + GUARD_SECONDS;
   Stray found[];
   for(int index = 0; index < ArraySize(magics); index++)
     {
      Stray stray;
      ZeroMemory(stray);
      stray.magic = magics[index];
      stray.since = now;
      int earlier = FindStray(stray.magic);
      if(earlier >= 0)
         stray = g_strays[earlier];
      if(!GuardMagic(stray, now))
         continue;
      ArrayResize(found, ArraySize(found) + 1);
      found[ArraySize(found) - 1] = stray;
     }
   ArrayResize(g_strays, ArraySize(found));
   for(int at = 0; at < ArraySize(found); at++)
      g_strays[at] = found[at];
   GlobalVariableSet(MarkName("guards strays"), ArraySize(found));
  }
