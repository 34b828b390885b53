// Closes, at their lifetime or a loss limit, the positions that this terminal opened and that no chart trades any
// more: the magic number or the timeframe was changed, a new model has dropped the symbol, or this EA only signals.

#define GUARD_SECONDS 5
#define UNTENDED_LIFETIME_BARS 48

// The positions with this magic number that this terminal opened, and their claims. True if the claims have changed.
bool ReadClaimed(const SymbolRecord &symbol, const long magic, Claim &claims[], Holding &holdings[])
  {
   LoadClaims(symbol, magic, claims);
   if(ArraySize(claims) > 0 && ReadHoldings(symbol, magic, holdings))
      return KeepClaimed(claims, holdings);
   ArrayResize(holdings, 0);
   return false;
  }

// Under any magic number. Until the terminal has listed the positions, the claims alone must tell.
bool MayOwnPositions(const SymbolRecord &symbol)
  {
   long magics[];
   Claim claims[];
   Holding holdings[];
   if(!IsConnected() || !ListMagics(symbol, magics))
     {
      LoadClaims(symbol, InpMagic, claims);
      return HasOpenClaim(claims) || GlobalVariableGet(MarkName(symbol.name, "guards strays")) != 0.0;
     }
   for(int index = 0; index < ArraySize(magics); index++)
     {
      ReadClaimed(symbol, magics[index], claims, holdings);
      if(ArraySize(holdings) > 0)
         return true;
     }
   return false;
  }

bool HoldsLockOf(const SymbolRecord &symbol, const long magic)
  {
   return magic == InpMagic && InCharge(symbol);
  }

// An EA of this terminal has had this symbol and magic number, and none holds their lock now.
bool IsUntended(const string symbol_name, const long magic)
  {
   return (FileIsExist(MagicPath(symbol_name, magic, ".claims")) || FileIsExist(MagicPath(symbol_name, magic, ".state")))
          && LockIsFree(symbol_name, magic);
  }

// -1 if the last look did not find it.
int FindStray(const SymbolRecord &symbol, const long magic)
  {
   int at = ArraySize(symbol.strays) - 1;
   while(at >= 0 && symbol.strays[at].magic != magic)
      at--;
   return at;
  }

// A free lock may only mean that its EA is starting, unless that EA has said that it is gone.
bool IsAbandoned(const SymbolRecord &symbol, const Stray &stray, const long now)
  {
   return HoldsLockOf(symbol, stray.magic) || GlobalVariableGet(RetiredMark(symbol, stray.magic)) != 0.0
          || now - stray.since >= GUARD_SECONDS;
  }

// False if the order is not accepted.
bool SendStrayClose(SymbolRecord &symbol, const long magic, const PlannedOrder &order, const string reason)
  {
   MqlTick tick;
   if(!ReadQuote(symbol, tick))
      return false;
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(result);
   WriteRequest(symbol, order, tick, magic, request);
   if(magic == InpMagic)
     {
      symbol.progress.requested_bid = tick.bid;
      symbol.progress.requested_ask = tick.ask;
     }
   string outcome = "closing";
   bool accepted = OrderSend(request, result);
   if(!accepted)
      outcome = "cannot close (" + IntegerToString(result.retcode) + ")";
   Refuse(symbol, tick, reason + ": " + outcome + " positions with magic number " + IntegerToString(magic));
   return accepted;
  }

// By its ticket, so that an order sent twice cannot close more than the position. A large one takes several orders.
void CloseStray(SymbolRecord &symbol, const long magic, const Holding &holding, const string reason)
  {
   Holding rest;
   rest = holding;
   PlannedOrder order;
   while(rest.lots > LOT_TOLERANCE && PlanCloseOf(symbol, rest, rest.lots, order)
         && SendStrayClose(symbol, magic, order, reason))
      rest.lots = NormalizeDouble(rest.lots - order.lots, 8);
  }

// False if this magic number has no strays.
bool GuardMagic(SymbolRecord &symbol, Stray &stray, const long now)
  {
   Claim claims[];
   Holding holdings[];
   if(HoldsLockOf(symbol, stray.magic) && !InpSignalsOnly)
      return false;
   if(!HoldsLockOf(symbol, stray.magic) && !IsUntended(symbol.name, stray.magic))
      return false;
   bool changed = ReadClaimed(symbol, stray.magic, claims, holdings);
   if(ArraySize(holdings) == 0)
      return false;
   if(!IsAbandoned(symbol, stray, now))
      return true;
   if(changed)
      SaveClaims(symbol, stray.magic, claims);
   if(!stray.announced)
      SayAloud("GoExplore: no chart trades the " + symbol.name + " positions with magic number "
               + IntegerToString(stray.magic)
               + " any more. This one closes them at their lifetime and at the loss limits.");
   stray.announced = true;
   for(int index = 0; index < ArraySize(holdings); index++)
     {
      int at = FindClaim(claims, holdings[index]);
      // Only its rule would have closed it, and that no longer runs.
      if(claims[at].lifetime.bars == NO_LIFETIME)
         claims[at].lifetime.bars = UNTENDED_LIFETIME_BARS;
      string reason = LimitIsReached() ? LimitReason() : DueReason(symbol, claims[at].lifetime, holdings[index], now);
      if(reason != "")
         CloseStray(symbol, stray.magic, holdings[index], reason);
     }
   return true;
  }

void GuardStrays(SymbolRecord &symbol, const long now)
  {
   long magics[];
   if(InTester() || now < symbol.guard_at || !ListMagics(symbol, magics))
      return;
   // A lifetime ends with a bar, and so with a minute.
   symbol.guard_at = now + (long)MathMin(GUARD_SECONDS, (double)(MINUTE_SECONDS - now % MINUTE_SECONDS));
   Stray found[];
   for(int index = 0; index < ArraySize(magics); index++)
     {
      Stray stray;
      ZeroMemory(stray);
      stray.magic = magics[index];
      stray.since = now;
      int earlier = FindStray(symbol, stray.magic);
      if(earlier >= 0)
         stray = symbol.strays[earlier];
      if(!GuardMagic(symbol, stray, now))
         continue;
      ArrayResize(found, ArraySize(found) + 1);
      found[ArraySize(found) - 1] = stray;
     }
   ArrayResize(symbol.strays, ArraySize(found));
   for(int at = 0; at < ArraySize(found); at++)
      symbol.strays[at] = found[at];
   GlobalVariableSet(MarkName(symbol.name, "guards strays"), ArraySize(found));
  }

bool HasRecord(const SymbolRecord &symbols[], const string name)
  {
   for(int index = 0; index < ArraySize(symbols); index++)
      if(symbols[index].name == name)
         return true;
   return false;
  }

// Gives a record to each symbol outside the model that may have strays.
void SearchOtherSymbols(SymbolRecord &symbols[], const long now)
  {
   if(InTester() || (now >= g_chart.searched_at && now < g_chart.searched_at + GUARD_SECONDS))
      return;
   g_chart.searched_at = now;
   for(int index = 0; index < PositionsTotal(); index++)
     {
      if(PositionGetTicket(index) == 0)
         continue;
      string name = PositionGetString(POSITION_SYMBOL);
      if(HasRecord(symbols, name) || !IsUntended(name, PositionGetInteger(POSITION_MAGIC)))
         continue;
      int at = ArraySize(symbols);
      ArrayResize(symbols, at + 1);
      NameRecord(symbols[at], name);
      symbols[at].listed = true;
      symbols[at].holds = MayOwnPositions(symbols[at]);
      LoadDigits(symbols[at]);
     }
  }
