// Which positions this terminal opened. A magic number does not prove it: another terminal may use the same.
//
// Each opening order is saved as a claim before it is sent, and the position that it becomes is saved by its
// identifier, with the lifetime of the model that opened it. The EA touches no position without a claim.

#define ANY_LOTS 1000000000.0

int AddClaim(Claim &claims[], const bool is_long, const double lots, const long until)
  {
   int at = ArraySize(claims);
   ArrayResize(claims, at + 1);
   ZeroMemory(claims[at]);
   claims[at].is_long = is_long;
   claims[at].lots = lots;
   claims[at].until = until;
   return at;
  }

bool SaveClaims(const SymbolRecord &symbol, const long magic, Claim &claims[])
  {
   string draft = MagicPath(symbol.name, magic, ".partial");
   return FileSave(draft, claims) && FileMove(draft, 0, MagicPath(symbol.name, magic, ".claims"), FILE_REWRITE);
  }

// Without claims, which the EA's first version did not save, the state shows whether it sent orders, and until when.
void ClaimFromState(const SymbolRecord &symbol, const long magic, Claim &claims[])
  {
   SavedState saved;
   if(!ReadState(symbol, magic, saved) || saved.older.common.progress.requested_bid == 0.0)
      return;
   long until = saved.older.common.progress.last_deal_time;
   if(saved.older.common.progress.in_flight)
      until = saved.older.common.progress.bar + WEEK_SECONDS;
   for(int side = 0; side < 2; side++)
     {
      int at = AddClaim(claims, side == 0, ANY_LOTS, until);
      ModelsLifetime(symbol, claims[at].lifetime);
      if(magic != InpMagic)
         claims[at].lifetime.bars = 0; // another model's, and unknown
     }
  }

// False if the file is missing or damaged.
bool ReadClaims(const SymbolRecord &symbol, const long magic, Claim &claims[])
  {
   string path = MagicPath(symbol.name, magic, ".claims");
   if(!FileIsExist(path) || FileLoad(path, claims) < 1)
      return false;
   for(int at = 0; at < ArraySize(claims); at++)
     {
      bool is_blank = claims[at].identifier == 0 && claims[at].until == 0;
      if(is_blank || !MathIsValidNumber(claims[at].lots) || MathAbs(claims[at].lots) > ANY_LOTS)
         return false;
     }
   return true;
  }

void LoadClaims(const SymbolRecord &symbol, const long magic, Claim &claims[])
  {
   ArrayResize(claims, 0);
   if(ReadClaims(symbol, magic, claims))
      return;
   ArrayResize(claims, 0);
   ClaimFromState(symbol, magic, claims);
  }

// -1 if there is none. A reversal on a netting account keeps the identifier, and is a new position to us.
int FindClaim(const Claim &claims[], const Holding &holding)
  {
   int at = ArraySize(claims) - 1;
   while(at >= 0 && (claims[at].identifier != holding.identifier || claims[at].is_long != holding.is_long))
      at--;
   return at;
  }

// The order that opened this position, or else the newest that can have opened it or added to it; -1 if there is none.
int FindOrder(const Claim &claims[], const Holding &holding)
  {
   for(int at = 0; at < ArraySize(claims); at++)
      if(claims[at].becomes == holding.identifier)
         return at;
   for(int at = ArraySize(claims) - 1; at >= 0; at--)
      if(claims[at].identifier == 0 && claims[at].becomes == 0 && claims[at].is_long == holding.is_long
         && claims[at].lots > LOT_TOLERANCE && holding.time <= claims[at].until)
         return at;
   return -1;
  }

// Sets what a position has gained against an order. True if the claims have changed.
bool FollowHolding(Claim &claims[], const Holding &holding)
  {
   int at = FindClaim(claims, holding);
   double earlier_lots = at < 0 ? 0.0 : claims[at].lots;
   int order = holding.lots > earlier_lots ? FindOrder(claims, holding) : -1;
   if(holding.lots == earlier_lots || (at < 0 && order < 0))
      return false;
   if(at < 0)
      at = AddClaim(claims, holding.is_long, 0.0, 0);
   claims[at].identifier = holding.identifier;
   claims[at].lots = holding.lots;
   if(order >= 0)
      claims[order].lots -= holding.lots - earlier_lots;
   if(order >= 0 && earlier_lots == 0.0)
      claims[at].lifetime = claims[order].lifetime;
   return true;
  }

bool IsListed(const Claim &claim, const Holding &holdings[])
  {
   for(int index = 0; index < ArraySize(holdings); index++)
      if(holdings[index].identifier == claim.identifier && holdings[index].is_long == claim.is_long)
         return true;
   return false;
  }

// Brings the claims up to date, and drops the holdings that have none. True if the claims have changed.
bool KeepClaimed(Claim &claims[], Holding &holdings[])
  {
   bool changed = false;
   for(int at = 0; at < ArraySize(claims); at++)
      if(claims[at].identifier != 0 && claims[at].lots > 0.0 && !IsListed(claims[at], holdings))
        {
         claims[at].lots = 0.0; // it stays until the next order, in case the list was not whole
         changed = true;
        }
   for(int index = ArraySize(holdings) - 1; index >= 0; index--)
     {
      if(FollowHolding(claims, holdings[index]))
         changed = true;
      if(FindClaim(claims, holdings[index]) < 0)
         ArrayRemove(holdings, index, 1);
     }
   return changed;
  }

bool HasOpenClaim(const Claim &claims[])
  {
   for(int at = 0; at < ArraySize(claims); at++)
      if(claims[at].lots > LOT_TOLERANCE)
         return true;
   return false;
  }

bool HasInheritedClaim(const SymbolRecord &symbol)
  {
   for(int at = 0; at < ArraySize(symbol.claims); at++)
      if(symbol.claims[at].lots > LOT_TOLERANCE && !IsModels(symbol, symbol.claims[at].lifetime))
         return true;
   return false;
  }

// False if it cannot be saved. A test is alone on its account, and needs no claims.
bool ClaimOrder(SymbolRecord &symbol, const bool is_long, const double lots, const long now)
  {
   if(InTester())
      return true;
   for(int at = ArraySize(symbol.claims) - 1; at >= 0; at--)
      if(symbol.claims[at].lots < LOT_TOLERANCE || (symbol.claims[at].identifier == 0 && symbol.claims[at].until < now))
         ArrayRemove(symbol.claims, at, 1);
   int order = AddClaim(symbol.claims, is_long, lots, now + WEEK_SECONDS);
   ModelsLifetime(symbol, symbol.claims[order].lifetime);
   GlobalVariableSet(MarkName(symbol.name, "has ordered"), 1.0);
   return SaveClaims(symbol, InpMagic, symbol.claims);
  }

// On a hedging account a position's identifier is the ticket of the order that opens it.
void NameClaim(SymbolRecord &symbol, const ulong order_ticket)
  {
   if(InTester() || AccountIsNetting())
      return;
   symbol.claims[ArraySize(symbol.claims) - 1].becomes = (long)order_ticket;
   SaveClaims(symbol, InpMagic, symbol.claims);
  }

// So many lots of the order just claimed will not fill.
void WithdrawClaim(SymbolRecord &symbol, const double lots)
  {
   if(InTester())
      return;
   symbol.claims[ArraySize(symbol.claims) - 1].lots -= lots;
   SaveClaims(symbol, InpMagic, symbol.claims);
  }
